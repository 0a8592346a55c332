"""Reads the planned files into the posts table.

Tasks parse the files and stage their posts in the work folder. Then the keys alone are shuffled, to
find duplicates and deletions, and a second round of tasks cleans and writes what is left. On Spark,
no text passes through the JVM.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pydantic import BaseModel

from traitscope.errors import TraitscopeError
from traitscope.sources.audit import commonest_damage, damaged_lines, describe
from traitscope.sources.cleaning import Cleaning
from traitscope.sources.csv_rows import CutInsideRow
from traitscope.sources.duplicates import keys_by_bucket, verdicts
from traitscope.sources.erasure import CLOSED, Erased, Erasures, closed
from traitscope.sources.handover import Lost
from traitscope.sources.kept import kept_names, kinds_of, require_earlier_kinds
from traitscope.sources.parsing import LISTED_DAMAGE, Parsing, Tally
from traitscope.sources.plan import Plan
from traitscope.sources.records import Spans
from traitscope.sources.shares import Share, shared_out
from traitscope.sources.source import Source
from traitscope.sources.staging import Staging
from traitscope.sources.tasks import Step, Tasks
from traitscope.store.arrow_tables import parquet_files
from traitscope.store.checkpoints import once
from traitscope.store.location import Location
from traitscope.store.manifest import Counts, Kind
from traitscope.store.progress import UNWATCHED, Meter, Progress
from traitscope.store.schema import USER_KEY

_KEYS_PER_BUCKET = 1_000_000
_FILES_PER_CORE = 4
_FEWEST_POSTS_PER_FILE = 50
_MENDED_BY_ONE_PIECE = (CutInsideRow, Lost)


class Audit(BaseModel):
    """What became of the input. Files are known by their identity."""

    counts: Counts
    inputs: list[dict[str, Any]]
    damaged: list[dict[str, Any]]
    # Only where files may fail on their own: why each did, and those still being written.
    broken: dict[str, str]
    waiting: list[str]
    # The accounts that turned out to be closed, or on a list of opt-outs.
    erased: list[Erased]
    # The columns of `--keep`, and what was found in each.
    kept: dict[str, Kind] = {}
    found_in_kept: list[tuple[int, Kind]] = []


@dataclass(frozen=True)
class Reading:
    """`files` have `schema.POSTS`, or `schema.ARRIVALS` for an inbox."""

    files: list[Location]
    label_files: list[Location]
    name_files: list[Location]
    audit: Audit


def read_posts(
    plan: Plan, folder: Location, tasks: Tasks, progress: Progress = UNWATCHED
) -> Reading:
    """The posts are kept in `folder`, which every task must reach. A retry finds them there."""
    staging = Staging(folder / "staged")
    audit = once(
        folder, lambda _: _read(plan, staging, folder / "posts", tasks, progress).model_dump()
    )
    posts, labels, names = map(parquet_files, (folder / "posts", staging.labels, staging.names))
    return Reading(posts, labels, names, Audit(**audit))


def _read(
    plan: Plan, staging: Staging, target: Location, tasks: Tasks, progress: Progress
) -> Audit:
    with progress.of(sum(source.file.size for source in plan.sources), "MB") as meter:
        parsed = zip(plan.sources, _parse(plan, staging, tasks, meter), strict=True)
    checked = {i: (s, own, _check(plan, s, own)) for i, (s, own) in enumerate(parsed)}
    checked = {i: each for i, each in checked.items() if each[0].file.location not in plan.failures}
    tallies = [tally for _, of_source, _ in checked.values() for tally in of_source]
    damaged = [entry for *_, of_source in checked.values() for entry in of_source]

    erasures = plan.erasures.with_accounts(each for tally in tallies for each in tally.erased)
    found = set().union(*(tally.kinds for tally in tallies))
    kinds = kinds_of(plan.settings, found, plan.earlier_kinds)
    with progress.of(sum(sum(tally.chunks.values()) for tally in tallies), "posts") as meter:
        fates, erased = _clean(plan, staging, tallies, erasures, kinds, target, tasks, meter)
    staging.posts.delete()
    if revised := plan.without_false_ids(fates):
        for folder in (target, staging.folder):
            folder.delete()
        return _read(revised, staging, target, tasks, progress)
    dropped = sum((*(tally.dropped for tally in tallies), *fates.values()), Counter[str]())
    kept = dropped.pop("kept", 0)
    counts = Counts(read=kept + dropped.total(), kept=kept, dropped=dict(sorted(dropped.items())))
    if not kept and not plan.is_inbox:
        raise TraitscopeError(_why_nothing_is_kept(counts, damaged))
    return Audit(
        counts=counts,
        inputs=[describe(source, own, fates[i]) for i, (source, own, _) in checked.items()],
        damaged=damaged[:LISTED_DAMAGE],
        broken=plan.failures.broken,
        waiting=sorted(plan.failures.waiting),
        erased=sorted((erasures.accounts | erased) - plan.erasures.accounts),
        kept=kinds,
        found_in_kept=sorted(found),
    )


def _check(plan: Plan, source: Source, tallies: list[Tally]) -> list[dict[str, Any]]:
    """The source's damaged lines. One that changed meanwhile, or has too many, fails."""
    file = source.file.location
    if plan.is_inbox and file.stamp() != plan.stamps[file.identity]:
        plan.failures.wait_for(file)
        return []
    with plan.failures.of(file):
        require_earlier_kinds(source, set().union(*(t.kinds for t in tallies)), plan.earlier_kinds)
        return damaged_lines(source, tallies, plan.settings)
    return []


def _parse(plan: Plan, staging: Staging, tasks: Tasks, meter: Meter) -> list[list[Tally]]:
    """For each source, the tallies of its pieces."""
    rules = plan.filters, plan.erasures, plan.pseudonyms
    keep = tuple(kept_names(plan.settings).values())

    def parse_shares(_: int, shares: Iterable[Share]) -> Iterator[tuple[int, int, Tally | None]]:
        for share in shares:
            for number, tally in share.tallies(
                lambda p: Parsing(p, staging, keep, *rules).run(), meter
            ):
                yield share.index, number, tally

    def parse(spans: dict[int, Spans]) -> dict[int, list[Tally]]:
        hands = shared_out(plan.sources, spans, tasks, staging.stretches)
        sent = [(task, share) for task, hand in enumerate(hands) for share in hand]
        found = tasks.run(sent, Step(len(hands), parse_shares)) if sent else []
        staging.stretches.delete()
        return _in_order(found)

    tallies = parse(dict(enumerate(source.container.spans() for source in plan.sources)))
    again = [
        i for i in tallies if any(isinstance(t.refusal, _MENDED_BY_ONE_PIECE) for t in tallies[i])
    ]
    for index in again:
        staging.discard(index)
    return list((tallies | parse({index: [None] for index in again})).values())


def _in_order(found: list[tuple[int, int, Tally | None]]) -> dict[int, list[Tally]]:
    """Each source's. Where a task has failed, a piece may have two tallies, or none."""
    pieces: dict[tuple[int, int], Tally | None] = {}
    for index, number, tally in found:
        known = pieces.get((index, number))
        pieces[index, number] = known if known and known.refusal else tally or known
    tallies = defaultdict(list)
    for index, number in sorted(pieces):
        tallies[index].append(pieces[index, number] or Tally(refusal=Lost()))
    return tallies


def _clean(
    plan: Plan,
    staging: Staging,
    tallies: list[Tally],
    erasures: Erasures,
    kinds: dict[str, Kind],
    target: Location,
    tasks: Tasks,
    meter: Meter,
) -> tuple[dict[int, Counter[str]], set[Erased]]:
    """Each source's staged posts by fate, and the accounts that their copies show to be closed."""
    fates: dict[int, Counter[str]] = defaultdict(Counter)
    sizes = {chunk: size for tally in tallies for chunk, size in tally.chunks.items()}
    if not sizes:
        return fates, set()
    chunks, rows = list(sizes), sum(sizes.values())
    cleaning = Cleaning(
        staging,
        [source.format for source in plan.sources],
        plan.pseudonyms,
        target,
        max(rows // (_FILES_PER_CORE * tasks.cores), _FEWEST_POSTS_PER_FILE),
        [source.file.location.identity for source in plan.sources] if plan.is_inbox else None,
        kinds,
        plan.describes_texts,
        plan.codec,
    )
    dumps, pseudonyms = cleaning.dumps, cleaning.pseudonyms
    buckets, hands = math.ceil(rows / _KEYS_PER_BUCKET), tasks.deal(list(sizes.values()))
    task_of = {place: task for task, hand in enumerate(hands) for place in hand}

    def send_keys(_: int, places: Iterable[int]) -> Iterator[tuple[int, pa.Table]]:
        for place in places:
            yield from keys_by_bucket(staging, place, chunks[place], buckets)

    def judge(_: int, parts: Iterable[pa.Table]) -> Iterator[tuple[int, Any]]:
        if not (keys := list(parts)):
            return
        found = verdicts(pa.concat_tables(keys), dumps)
        for place, own in found.groupby("place"):
            yield task_of[place], (place, own[["row", "reason", "repeat"]])
        # The other posts of a closed account may lie in any chunk.
        if len(left := found[found.reason == CLOSED]):
            accounts = closed(pa.Table.from_pandas(left[USER_KEY]), pseudonyms)
            yield from ((task, (None, accounts)) for task in range(len(hands)))

    def clean(task: int, sent: Iterable[Any]) -> Iterator[tuple[list[Any], set[Erased]]]:
        by_place = defaultdict(list)
        for place, value in sent:
            by_place[place].append(value)
        accounts = set().union(*by_place[None])
        erased = erasures.with_accounts(accounts)
        counts = []
        for place in hands[task]:
            chunk = chunks[place]
            counts.append((chunk.source, cleaning.clean(chunk, by_place[place], erased)))
            meter.add(sizes[chunk], str(place))
        yield counts, accounts if task == 0 else set()

    steps = Step(len(hands), send_keys), Step(buckets, judge), Step(len(hands), clean)
    results = tasks.run([(task, place) for place, task in task_of.items()], *steps)
    for index, counts in (each for of_task, _ in results for each in of_task):
        fates[index] += counts
    return fates, results[0][1]


def _why_nothing_is_kept(counts: Counts, damaged: list[dict[str, Any]]) -> str:
    if not counts.read:
        return "The input holds no posts."
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in counts.dropped.items())
    message = f"No post is left of the {counts.read:,} records read. Dropped: {reasons}."
    return f"{message}\n{commonest_damage(damaged)}" if damaged else message
