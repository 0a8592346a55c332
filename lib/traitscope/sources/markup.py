"""Plain text from HTML entities, Reddit's Markdown and Mastodon's HTML."""

import html
import re
from collections.abc import Callable
from functools import lru_cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from traitscope.store.arrow_tables import changed_where

ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
TAG = r"<(?:br ?/?|/?(?:p|b|i|em|strong|a|span|div|li|blockquote)|(?:a|p|span|div) [^<>=]*=[^<>]*)>"
_ENTITIES = re.compile(ENTITY)
_unescaped = lru_cache(1024)(html.unescape)

# An escaped character hides in the private use area while the rules run.
_ESCAPABLE = "*_~`>#^[]()|-+.!\\"
_HIDDEN = 0xF0000
_ESCAPE = re.compile(rf"\\([{re.escape(_ESCAPABLE)}])")
_HIDING = re.compile(f"[{''.join(chr(_HIDDEN + ord(mark)) for mark in _ESCAPABLE)}]")

_TARGET = r"\((?:[^()\n]|\([^()\n]*\))*\)"
# For each rule: a quick test for the posts that may need it, its pattern, and the replacement.
_MARKDOWN = (
    ("```", r"(?ms)^ {0,3}```.*?```", ""),
    # An emoticon that only looks like a quote.
    (r">[._]<", r">([._]<)", chr(_HIDDEN + ord(">")) + r"\1"),
    (">!", r">!(.*?)!<", r"\1"),
    (">", r"(?m)^[ \t]*>.*\n?", ""),
    (r"!\[", rf"!\[[^\]\n]*\]{_TARGET}", ""),
    (r"\] ?\(", rf"\[([^\]\n]*)\](?:{_TARGET}| \(https?:[^)\s]*\))", r"\1"),
    (r"\|", r"(?m)^[ |:-]*(?:-:? *\||\| *:?-)[ |:-]*$\n?", ""),
    (r"(?m)^ *[-*_#+]", r"(?m)^ *(?:(?:[-*_] *){3,}$|#{1,6} +|#{2,6}|[-*+] +)", ""),
    (r"\*\*", r"\*\*(\S(?:.*?\S)??)\*\*", r"\1"),
    (r"\*", r"\B\*([^\s*](?:[^*\n]*[^\s*])?)\*\B", r"\1"),
    ("_", r"(^|[\s(])_{1,2}([^\s_](?:[^_\n]*[^\s_])?)_{1,2}\b", r"\1\2"),
    ("~~", r"~~(.+?)~~", r"\1"),
    ("`", r"`([^`\n]+)`", r"\1"),
    (r"\^", r"\^+\(([^()\n]*)\)|\^+(\pL)", r"\1\2"),
)
_ANY_MARKDOWN = r"[&\\`>\]|*_~^#]|(?m:^ *[-+])"

# Servers add a link to the post that a user quotes. The older ones do not mark it with a class.
_ADDED_LINK = ".quote-inline, .reference-link-inline"
_QUOTE_LINE = re.compile(
    r"(?m)^(?:RE|RN|RT|QT):[^\S\n]*(?:https?://|[\w-]+\.[\w.-]+/)\S+[^\S\n]*$\n*"
)


def unescape(texts: pa.Array) -> pa.Array:
    """Entities become characters, once: `&amp;lt;` is how a user's own `&lt;` is stored."""
    return _each_match(texts, _ENTITIES, _character)


def from_markdown(texts: pa.Array) -> pa.Array:
    """Without quoted lines, code blocks, link targets and marks of emphasis."""
    return pc.utf8_trim_whitespace(_where(texts, _ANY_MARKDOWN, _from_markdown))


def from_markup(texts: pa.Array) -> pa.Array:
    """From HTML. A text without tags is spared the parser."""
    has_tags = pc.match_substring_regex(texts, "<[a-zA-Z/]")
    parsed = _each(from_html)(texts.filter(has_tags))
    return pc.replace_with_mask(unescape(texts), has_tags, parsed)


def from_html(content: str) -> str:
    """Paragraphs stay apart, while the spans within a link or mention join. Quotes go."""
    # Few dumps need this, and every worker imports this module.
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(f"<body>{content}")
    page.strip_tags(["script", "style", "blockquote"])
    # From the last, since removing a node also removes those within it.
    for node in reversed(page.css(_ADDED_LINK)):
        node.replace_with("\n")
    for node in page.css("br, p, div, li, pre, h1, h2, h3, h4, h5, h6"):
        node.insert_after("\n" if node.tag in ("br", "li") else "\n\n")
    return _QUOTE_LINE.sub("", page.text()).strip()


def _from_markdown(texts: pa.Array) -> pa.Array:
    texts = _where(unescape(texts), "&#x200B;|&nbsp;", _replacing("&#x200B;|&nbsp;", " "))
    texts = _each_match(texts, _ESCAPE, _hidden)
    for sign, pattern, replacement in _MARKDOWN:
        texts = _where(texts, sign, _replacing(pattern, replacement))
    return _each_match(texts, _HIDING, _revealed)


def _where(texts: pa.Array, sign: str, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    return changed_where(texts, pc.match_substring_regex(texts, sign), change)


def _each_match(
    texts: pa.Array, pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str]
) -> pa.Array:
    return _where(texts, pattern.pattern, _each(partial(pattern.sub, replacement)))


def _each(change: Callable[[str], str]) -> Callable[[pa.Array], pa.Array]:
    return lambda texts: pa.array(map(change, texts.to_pylist()), texts.type)


def _replacing(pattern: str, replacement: str) -> Callable[[pa.Array], pa.Array]:
    return lambda texts: pc.replace_substring_regex(texts, pattern, replacement)


def _character(entity: re.Match[str]) -> str:
    return _unescaped(entity[0])


def _hidden(escape: re.Match[str]) -> str:
    return chr(_HIDDEN + ord(escape[1]))


def _revealed(hidden: re.Match[str]) -> str:
    return chr(ord(hidden[0]) - _HIDDEN)
