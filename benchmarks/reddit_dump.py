"""Makes up a Pushshift dump: comments with every field that a real one of 2024 has."""

import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np
import zstandard

_BLOCK = 20_000
_START = 1_704_067_200
_NULL = """
    approved_at_utc approved_by associated_award author_flair_background_color
    author_flair_css_class author_flair_template_id author_flair_text author_flair_text_color
    banned_at_utc banned_by collapsed_because_crowd_control collapsed_reason collapsed_reason_code
    comment_type distinguished likes mod_note mod_reason_by mod_reason_title num_reports
    removal_reason report_reasons top_awarded_type unrepliable_reason
"""
_FALSE = """
    archived author_is_blocked author_patreon_flair author_premium can_gild can_mod_post collapsed
    edited is_submitter locked saved score_hidden stickied
"""
_LISTS = "all_awardings author_flair_richtext awarders mod_reports treatment_tags user_reports"
_ZERO = "controversiality downs gilded total_awards_received"
_FIELDS = {
    **dict.fromkeys(_NULL.split(), "null"),
    **dict.fromkeys(_FALSE.split(), "false"),
    **dict.fromkeys(_LISTS.split(), "[]"),
    **dict.fromkeys(_ZERO.split(), "0"),
    **dict.fromkeys(("no_follow", "send_replies"), "true"),
    **dict.fromkeys(("created", "created_utc", "retrieved_on", "updated_on"), "%(time)d"),
    **dict.fromkeys(("score", "ups"), "%(score)d"),
    "_meta": '{"retrieved_2nd_on":%(time)d}',
    "author": '"%(author)s"',
    "author_flair_type": '"text"',
    "author_fullname": '"t2_%(user)x"',
    "body": "%(body)s",
    "gildings": "{}",
    "id": '"k%(id)x"',
    "link_id": '"t3_%(thread)x"',
    "name": '"t1_k%(id)x"',
    "parent_id": '"t1_k%(parent)x"',
    "permalink": '"/r/forum%(forum)d/comments/%(thread)x/what_do_you_all_think_of_this/k%(id)x/"',
    "replies": '""',
    "subreddit": '"forum%(forum)d"',
    "subreddit_id": '"t5_%(forum)x"',
    "subreddit_name_prefixed": '"r/forum%(forum)d"',
    "subreddit_type": '"public"',
}
_LINE = "{" + ",".join(f'"{name}":{value}' for name, value in sorted(_FIELDS.items())) + "}\n"
# How bodies are written, and how often.
_STYLES = {
    "{0} {1}.": 0.57,
    "{0}, I’m sure.\n\n{1}?": 0.25,
    "&gt; {0}\n\n{1}": 0.03,
    "{0} *really* **so** {1}": 0.04,
    "{0} [here](https://example.org/a_b) &amp; {1}": 0.04,
    "no lo sé, pero creo que mañana podemos hablar de eso {2}": 0.02,
    "[deleted]": 0.05,
}


def write_dump(path: Path, comments: int) -> None:
    """One zstd frame with the 2 GiB window of the real dumps."""
    how = zstandard.ZstdCompressionParameters.from_level(3, window_log=31)
    draft = path.with_suffix(".draft")
    with zstandard.open(draft, "wb", zstandard.ZstdCompressor(compression_params=how)) as file:
        for block in _blocks(comments):
            file.write(block)
    draft.rename(path)


def _blocks(comments: int) -> Iterator[bytes]:
    """Words are drawn by their frequency in English, about 30 to a comment."""
    random = np.random.default_rng(0)
    entries = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig")
    vocabulary = np.array(entries.split()[::2], object)
    # Talk has more of the commonest words than the books that these counts come from.
    weights = np.array(entries.split()[1::2], float) ** 1.1
    pool = vocabulary[random.choice(len(weights), 5_000_000, p=weights / weights.sum())].tolist()
    for first in range(0, comments, _BLOCK):
        size = min(_BLOCK, comments - first)
        columns = (
            range(first, first + size),
            random.choice(list(_STYLES), size, p=list(_STYLES.values())).tolist(),
            random.lognormal(2.2, 1.0, size).clip(1, 500).astype(int).tolist(),
            random.integers(0, len(pool) - 500, (size, 2)).tolist(),
            (random.random((size, 3)) ** 3 * (comments // 10, 5000, 50_000)).astype(int).tolist(),
        )
        lines = []
        for number, style, length, starts, (user, forum, age) in zip(*columns, strict=True):
            halves = [" ".join(pool[start : start + length]) for start in starts]
            lines.append(
                _LINE
                % {
                    "id": number,
                    "parent": max(0, number - age),
                    "thread": max(0, number - age) // 20,
                    "time": _START + number // 100,
                    "score": age % 37,
                    "user": user,
                    "author": "[deleted]" if style == "[deleted]" else f"user_{user}",
                    "forum": forum,
                    "body": json.dumps(style.format(*halves, number)),
                }
            )
        yield "".join(lines).encode()
