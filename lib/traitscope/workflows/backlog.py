"""What an incremental run has to do, as far as that is known without Spark or MLflow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from traitscope.errors import Outcome, TraitscopeError
from traitscope.sources.inbox import Inbox
from traitscope.sources.plan import Plan
from traitscope.sources.user_lists import listed_as, read_names
from traitscope.store.checkpoints import lasting_digest
from traitscope.store.location import Location
from traitscope.store.manifest import live_files, read_manifest
from traitscope.workflows.request import Request

# The settings of the input that choose posts for good. Opt-outs can follow, and the others say
# how a file is read.
_SELECTION = {
    "since",
    "until",
    "communities",
    "exclude_communities",
    "sample",
    "sample_seed",
    "platform",
}
_NAMED_IN_MESSAGE = 3


@dataclass(frozen=True)
class Backlog:
    request: Request
    # The manifest of the last incremental run; empty before the first.
    last: dict[str, Any]
    inbox: Inbox
    plan: Plan

    @classmethod
    def of(cls, request: Request) -> "Backlog":
        last = read_manifest(Location.of(request.out)) or {}
        last = last if "incremental" in last else {}
        inbox = Inbox.at(request.inputs, request.settings.input)
        known = last["incremental"]["dumps"] if last and not request.backfill else {}
        backlog = cls(request, last, inbox, inbox.plan(inbox.other_than(known)))
        if backlog.differs_in("pseudonyms"):
            raise TraitscopeError(
                f"{request.out} was written with another --pseudonymise or another key, so its "
                "users would not be recognised. Use the same, or another --out."
            )
        if backlog.differs_in("selection") and not request.backfill:
            raise TraitscopeError(
                f"{request.out} was scored with other filters, --only, --keep-text or den "
                "settings. Use the same, or add --backfill to score every dump again with these."
            )
        return backlog

    @property
    def dumps(self) -> dict[str, str]:
        """The stamps of those scored so far."""
        return self.last["incremental"]["dumps"] if self.last else {}

    @cached_property
    def opted_out(self) -> set[str]:
        names = read_names(self.request.settings.input.exclude_users)
        return {listed_as(name, self.plan.pseudonyms) for name in names}

    @cached_property
    def conditions(self) -> dict[str, str]:
        """Fingerprints of what the results depend on, beside the dumps and the models."""
        request, pseudonyms = self.request, self.plan.pseudonyms
        settings = request.settings
        selection = (
            settings.input.model_dump(include=_SELECTION),
            [sorted(read_names(path)) for path in (settings.input.users, settings.input.bots)],
            settings.den.model_dump(include={"min_words", "population"}),
            settings.output.text,
            request.only,
        )
        return {
            "selection": lasting_digest(selection),
            "opt_outs": lasting_digest(sorted(self.opted_out)),
            "pseudonyms": pseudonyms.fingerprint if pseudonyms else "",
        }

    def differs_in(self, condition: str) -> bool:
        return bool(self.last) and self.last["incremental"][condition] != self.conditions[condition]

    @property
    def is_empty(self) -> bool:
        is_backfill = self.request.backfill and self.last
        has_dumps = self.plan.sources or self.plan.stamps.keys() & self.dumps.keys()
        return not (has_dumps or is_backfill or self.differs_in("opt_outs"))

    def files(self, table: str) -> list[Location]:
        return live_files(Location.of(self.request.out), self.last, table) if self.last else []

    def report_broken(self) -> None:
        if broken := list(self.inbox.failures.broken.values()):
            reasons = [reason.splitlines()[0] for reason in broken[:_NAMED_IN_MESSAGE]]
            heading = f"{len(broken)} of the dumps cannot be read, and will be tried again:"
            raise Outcome("\n".join([heading, *reasons]))

    @property
    def waiting_note(self) -> str:
        waiting = sorted(self.inbox.failures.waiting)
        names = ", ".join(path.rpartition("/")[2] for path in waiting[:_NAMED_IN_MESSAGE])
        return f"Left for the next run, as still being written: {names}." if waiting else ""
