"""Which task parses which pieces of the files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

import psutil

from traitscope.errors import TraitscopeError
from traitscope.sources.handover import Handover
from traitscope.sources.parsing import Piece, Tally
from traitscope.sources.records import Span, Spans
from traitscope.sources.source import Source
from traitscope.sources.stretches import Stream, Stretch
from traitscope.sources.tasks import Tasks
from traitscope.store.location import Location
from traitscope.store.progress import Meter

_LARGE_FILE = 2**24
_SHARE_OF_MEMORY = 0.7
# Parsing takes three to six times as long as decompressing, which more readers would wait for.
_MOST_READERS = 8

Parse = Callable[[Piece], Tally]
# Each piece's number and its tally, or None for a piece that is left to another task.
Tallies = Iterator[tuple[int, Tally | None]]


@dataclass(frozen=True)
class Share:
    """What a task reads of the source at `index`."""

    source: Source
    index: int

    def tallies(self, parse: Parse, meter: Meter) -> Tallies:
        raise NotImplementedError

    def _piece(self, stretch: Stretch) -> Piece:
        return Piece(self.source, self.index, stretch.number, stretch)


@dataclass(frozen=True)
class OneSpan(Share):
    """Span `number` of `count`."""

    number: int
    count: int
    span: Span

    def tallies(self, parse: Parse, meter: Meter) -> Tallies:
        yield self.number, parse(Piece(self.source, self.index, self.number, self.span))
        meter.add(self.source.file.size // self.count, f"{self.index}-{self.number}")


@dataclass(frozen=True)
class Decompressing(Share):
    """All of a stream. Of every `count` stretches, it parses or hands over that at `turn`."""

    stream: Stream
    turn: int = 0
    count: int = 1
    handover: Handover | None = None

    def tallies(self, parse: Parse, meter: Meter) -> Tallies:
        with closing(self.handover) if self.handover else nullcontext():
            yield from self._up_to_a_refusal(parse, meter)
        for left in self.handover.taken() if self.handover else ():
            yield left.number, parse(self._piece(left))

    def _up_to_a_refusal(self, parse: Parse, meter: Meter) -> Tallies:
        def passed(number: int, stored_bytes: int) -> None:
            if number % self.count == self.turn:
                meter.add(stored_bytes, f"{self.index}-{number}")

        number = 0
        try:
            with closing(self.stream.stretches(passed)) as stretches:
                for number, stretch in enumerate(stretches):
                    if number % self.count != self.turn:
                        continue
                    if self.handover and self.handover.offer(stretch):
                        yield number, None
                        continue
                    yield number, (tally := parse(self._piece(stretch)))
                    if tally.refusal:
                        return
        except TraitscopeError as error:
            yield number, Tally(refusal=error)


@dataclass(frozen=True)
class Helping(Share):
    """Whichever stretches it can take over, up to a refusal."""

    handover: Handover

    def tallies(self, parse: Parse, meter: Meter) -> Tallies:
        for stretch in self.handover.taken():
            yield stretch.number, (tally := parse(self._piece(stretch)))
            if tally.refusal:
                return


def shared_out(
    sources: Sequence[Source], spans: Mapping[int, Spans], tasks: Tasks, scratch: Location
) -> list[list[Share]]:
    """Each task's. Every large share has a task, unless their zstd windows would not all fit."""
    nearby = Path(scratch.address) if tasks.is_local and scratch.is_local else None
    at_once = _most_at_once([sources[index] for index in spans], tasks)
    streams = [sources[i].file.size for i, own in spans.items() if isinstance(own, Stream)]
    shares: list[Share] = []
    for index, own in spans.items():
        source = sources[index]
        if isinstance(own, Stream):
            fair = round(at_once * source.file.size / sum(streams))
            readers = min(max(fair, 1), _MOST_READERS)
            shares += _of_stream(source, index, own, readers, nearby)
        else:
            shares += [OneSpan(source, index, n, len(own), span) for n, span in enumerate(own)]
    large = sum(share.source.file.size > _LARGE_FILE for share in shares)
    is_short_of_memory = tasks.is_local and at_once < tasks.cores
    count = at_once if is_short_of_memory else max(large, tasks.count_for(len(shares)))
    hands: list[list[Share]] = [[] for _ in range(count)]
    for place, share in enumerate(shares):
        hands[place * count // len(shares)].append(share)
    return hands


def _of_stream(
    source: Source, index: int, stream: Stream, readers: int, scratch: Path | None
) -> list[Share]:
    """Decompressing once more costs less than sending the content to another machine."""
    if not scratch or readers == 1:
        return [Decompressing(source, index, stream, turn, readers) for turn in range(readers)]
    handover = Handover.opened(scratch / str(index), most_waiting=readers)
    helpers = [Helping(source, index, handover)] * (readers - 1)
    return [Decompressing(source, index, stream, handover=handover), *helpers]


def _most_at_once(sources: Sequence[Source], tasks: Tasks) -> int:
    large = (source.file for source in sources if source.file.size > _LARGE_FILE)
    if not (windows := list(filter(None, (file.memory_to_decompress() for file in large)))):
        return tasks.cores
    # An executor has room for about one window of 2 GiB for every two of its cores.
    if not tasks.is_local:
        return max(tasks.cores // 2, 1)
    fitting = max(int(psutil.virtual_memory().available * _SHARE_OF_MEMORY // max(windows)), 1)
    return tasks.cores if len(windows) <= fitting else min(fitting, tasks.cores)
