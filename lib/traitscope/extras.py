"""Libraries that only some work needs, and that are installed on request."""

from importlib.util import find_spec

from traitscope.errors import TraitscopeError

_MODULES = {
    "encoders": ["transformers"],
    "xgboost": ["xgboost"],
    "s3": ["boto3"],
    "study": ["imblearn", "tomotopy"],
}


def missing_from(extra: str) -> list[str]:
    return [name for name in _MODULES[extra] if not find_spec(name)]


def require_extra(extra: str, purpose: str) -> None:
    if missing := missing_from(extra):
        raise TraitscopeError(
            f"{purpose} needs {' and '.join(missing)}, from traitscope's `{extra}` extra.\n"
            f"Install traitscope again with it. In its folder: pip install '.[{extra}]'"
        )
