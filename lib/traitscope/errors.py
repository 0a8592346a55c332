"""Failures that a user can put right."""

import re
import textwrap

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


class TraitscopeError(Exception):
    """Shown as its message alone, also when raised on an executor.

    The message names the cause and the next step, and holds no post text or user name.
    """


def without_credentials(text: str) -> str:
    """The text with `user:password@` cut out of every URI in it."""
    return _CREDENTIALS.sub("", text)


def brief(error: BaseException) -> str:
    """Another library's error in one line."""
    return textwrap.shorten(without_credentials(str(error)), 300) or type(error).__name__


def require_known_format(what: str, version: int, newest: int) -> None:
    if version > newest:
        raise TraitscopeError(
            f"{what} has format version {version}, and this release reads up to {newest}. "
            "Upgrade traitscope."
        )
