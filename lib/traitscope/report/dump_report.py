"""The report of `score` and `fit-topics`. Each scorer gives its own part of it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from traitscope.limits_of_use import LIMITS_OF_USE, SMALLEST_GROUP
from traitscope.report import score_charts
from traitscope.report.aggregates import MOST_COMMUNITIES, Aggregates, Score
from traitscope.report.chart import BLUE, PALETTE, Chart
from traitscope.report.page import Section, Table, Tile, render_page
from traitscope.store.manifest import Manifest


@dataclass(frozen=True)
class ReportPart:
    """What one scorer has to say. Whatever it leaves empty is left out."""

    title: str
    # Goes on from the title.
    definition: str
    # What the page is about, if not personality.
    heading: str = ""
    limits: str = ""
    tiles: Sequence[Tile] = ()
    # How many users it could score, and whether their `status` is its verdict.
    coverage: str = ""
    decides_status: bool = False
    # Of its scores.
    figures: Sequence[str | Chart] = ()
    sections: Sequence[Section] = ()
    # Whether it suits the dump.
    verdict: str = ""
    evidence: Sequence[str | Chart | Table | None] = ()


def dump_report(manifest: Manifest, parts: Sequence[ReportPart], found: Aggregates) -> str:
    counts = manifest.counts
    sections = [_reading(manifest), _users(parts, found), _traits(parts, found)]
    sections += [section for part in parts for section in part.sections]
    if verdict := _joined(part.verdict for part in parts):
        evidence = [each for part in parts for each in part.evidence]
        sections.append(Section("Suitability", "Do the models suit this dump?", verdict, evidence))
    heading = next((part.heading for part in parts if part.heading), "Personality language")
    return render_page(
        f"{heading} of {found.users:,} users",
        manifest,
        _joined([LIMITS_OF_USE, *(part.limits for part in parts)]),
        [
            Tile(f"{counts.kept:,}", f"posts kept, of {counts.read:,} records"),
            *(tile for part in parts for tile in part.tiles),
        ],
        sections,
        _subject(manifest, found),
        {part.title: part.definition for part in parts},
    )


def score_figures(
    scores: Sequence[Score],
    title: str,
    found: Aggregates,
    colours: Sequence[str] = PALETTE,
    key: str = "",
) -> list[str | Chart]:
    """One scorer's scores over all users, over time and by community. `key` starts their names."""
    if not scores:
        return []
    return [
        score_charts.distributions(scores, title, colours, key),
        score_charts.over_time(scores, title, found.period, colours, key)
        or f"{title} is not shown over time: the rule above leaves under two periods.",
        score_charts.by_community(scores, title, colours, key)
        or f"{title} is not shown by community: the rule above leaves under two.",
    ]


def _joined(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def _files(manifest: Manifest) -> str:
    formats = Counter(each["format"] for each in manifest.inputs)
    return ", ".join(f"{n:,} {name} file{'s' * (n != 1)}" for name, n in formats.most_common())


def _subject(manifest: Manifest, found: Aggregates) -> str:
    dates = f"dated {' to '.join(dict.fromkeys(found.dates))}" if found.dates else "without dates"
    sources = [_files(manifest), "the dumps of earlier runs, if any" * bool(manifest.incremental)]
    origin = " and ".join(filter(None, sources))
    return f"Posts {dates}{f', from {origin}' if origin else ''}."


def _reading(manifest: Manifest) -> Section:
    counts, files = manifest.counts, _files(manifest)
    answer = (
        f"{counts.read:,} records were read{f' from {files}' if files else ''}. "
        f"{counts.kept:,} were kept as posts, and {counts.read - counts.kept:,} dropped."
    )
    if increment := manifest.incremental:
        answer += (
            " Those are this run's new dumps; the sections below describe all "
            f"{increment.posts:,} posts so far."
        )
    fates = {"kept": counts.kept, **counts.dropped}
    bars = score_charts.count_bars("records", "Records by outcome", fates, {"kept": BLUE})
    return Section("Input", "What was read, and what was dropped?", answer, [bars])


def _users(parts: Sequence[ReportPart], found: Aggregates) -> Section:
    statuses = {"scored" if key == "ok" else key: n for key, n in found.statuses.items()}
    whose = next((f"{part.title}'s " for part in parts if part.decides_status), "")
    bars = score_charts.count_bars("users", f"Users by {whose}status", statuses, {"scored": BLUE})
    answer = _joined(part.coverage for part in parts)
    return Section("Users", "How many users could be scored?", answer, [bars] if statuses else [])


def _traits(parts: Sequence[ReportPart], found: Aggregates) -> Section:
    question = "How are the traits distributed?"
    if not (found.shares or found.traits):
        answer = f"Fewer than {SMALLEST_GROUP} users have scores, so none are shown."
        return Section("Traits", question, answer)
    answer = (
        "Each user counts once, however much they wrote, and intervals are over users. A period, "
        f"subject or community is left out if it has under {SMALLEST_GROUP} users, or would give "
        f"away the mean of so few others. At most {MOST_COMMUNITIES} communities are shown."
    )
    if found.sampled < 1:
        answer += (
            f" Periods, subjects and communities are measured on a random {found.sampled:.1%} of "
            "the users."
        )
    return Section("Traits", question, answer, [each for part in parts for each in part.figures])
