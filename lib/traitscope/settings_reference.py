"""Prints `conf/default.toml`: every setting with its default, from the schema."""

import json
import textwrap

from traitscope.config import Settings, declared_settings, flag_of

_HEADER = """\
# Every setting, with its default. Copy what you want to change into a file for --config,
# or give it as --set section.key=value.
# Generated from the schema: python -m traitscope.settings_reference > conf/default.toml
"""


def reference() -> str:
    lines = [_HEADER.rstrip()]
    declared = declared_settings()
    for section, values in Settings().model_dump(mode="json").items():
        lines += ["", f"[{section}]"]
        for name, value in values.items():
            field = declared[f"{section}.{name}"]
            flag = f" Also {flag_of(field)}." if flag_of(field) else ""
            comment = f"{field.description}{flag}"
            lines += textwrap.wrap(comment, 100, initial_indent="# ", subsequent_indent="# ")
            # JSON's scalars, lists and empty table are TOML too.
            lines.append(f"{name} = {json.dumps(value)}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
