"""Explanations as the terminal shows them."""

import json
from dataclasses import asdict, dataclass

from traitscope.analysis.explanation import Explanation, WordEffect
from traitscope.analysis.terminal import paragraph, printable
from traitscope.limits_of_use import LIMITS_OF_USE

_LONGEST_POST = 400
_LEGEND = (
    "The number beside a post, word or category is how much it raised or lowered the score, "
    "found by scoring the user again without it. These numbers overlap, so only the parts "
    "add up to the score."
)


@dataclass(frozen=True)
class Explained:
    """A user's scores, each with what moved it. As text, it is what the command prints."""

    platform: str
    user_id: str
    status: str
    n_posts: int
    n_words: int
    scores: list[Explanation]
    notes: list[str]
    as_json: bool = False

    def __str__(self) -> str:
        if self.as_json:
            fields = asdict(self)
            shown = ("platform", "user_id", "status", "scores", "notes")
            return json.dumps({name: fields[name] for name in shown}, indent=1)
        heading = (
            f"{self.user_id} ({self.platform}): {self.n_posts:,} posts, {self.n_words:,} words"
        )
        blocks = ["\n".join(_lines(each)) for each in self.scores]
        closing = "\n".join(map(paragraph, [*self.notes, _LEGEND, LIMITS_OF_USE]))
        return "\n\n".join([paragraph(heading), *blocks, closing])


def _lines(found: Explanation) -> list[str]:
    parts = (f"{name.replace('_', ' ')} {value:+.3f}" for name, value in found.parts.items())
    read = "1 post" if found.posts_read == 1 else f"{found.posts_read:,} posts"
    lines = [printable(f"{found.name} = {found.score:.3f}, from {read}")]
    if found.parts:
        lines.append(_entry("Parts", ", ".join(parts)))
    if found.gate is not None:
        terms = f"{found.gate:.0%} long term (the word graph), {1 - found.gate:.0%} short term"
        lines.append(_entry("Gate", f"{terms} (the posts), within the network's part"))
    lines += [*_words("Words", found.words), *_words("Categories", found.categories)]
    for number, post in enumerate(found.posts):
        source = ", ".join(filter(None, [post.post_id, (post.created_at or "")[:10]]))
        text = post.text[:_LONGEST_POST] + "…" * (len(post.text) > _LONGEST_POST)
        lines.append(paragraph(f"[{source}] {text}", _label("Posts" * (not number), post.effect)))
    return lines


def _words(label: str, effects: list[WordEffect]) -> list[str]:
    visible = [each for each in effects if round(each.effect, 3)]
    directions = ([each for each in visible if (each.effect > 0) == up] for up in (True, False))
    return [
        _entry(
            label * (not number),
            ", ".join(f"{each.effect:+.3f} {each.name} (×{each.count})" for each in some),
        )
        for number, some in enumerate(filter(None, directions))
    ]


def _entry(label: str, text: str) -> str:
    return paragraph(text, _label(label))


def _label(label: str, effect: float | None = None) -> str:
    return f"  {label:<12}" + ("" if effect is None else f"{effect:+.3f} ")
