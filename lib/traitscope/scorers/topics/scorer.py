"""The scorer of a topic model: PEN's, or one with the user's own seeds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
import pyarrow as pa

from traitscope.encoder.files import check_encoder, fetch_encoder
from traitscope.scorers.base import Fitted, Request, Scorer
from traitscope.scorers.topics.shares import ShrunkShares
from traitscope.slda.documents import Documents
from traitscope.slda.model import SldaModel
from traitscope.slda.norms import Norm
from traitscope.store.manifest import Facts, ModelEntry
from traitscope.tracking.registry import ResolvedModel, resolve_model

if TYPE_CHECKING:
    from traitscope.analysis.explanation import Explanation
    from traitscope.report.aggregates import Aggregates
    from traitscope.report.dump_report import ReportPart
    from traitscope.settings.loading import Settings
    from traitscope.slda.design import Designer
    from traitscope.spark.devices import ShippedEncoder
    from traitscope.spark.tables import Table
    from traitscope.spark.workspace import Workspace

# How far another precision of the encoder may move a refined share.
_REFINED_TOLERANCE = 0.04


@dataclass(repr=False)
class Topics(ShrunkShares):
    model: SldaModel
    saved: ResolvedModel | None = None
    encoder: ShippedEncoder | None = None
    # Stands for the version until a new fit is saved.
    design: str = ""

    requirements = ("lemminflect", "nltk", "numba", "symspellpy")

    def __post_init__(self) -> None:
        self.title = "PEN" if self.model.is_pen else "Topics"

    @classmethod
    def requested(cls, request: Request) -> Scorer | None:
        if request.only not in (None, "pen"):
            if request.topics:
                request.note(f"--topics has no effect with --only {request.only}.")
            return None
        if not request.topics:
            return UnfittedTopics.of(request.settings)
        return cls.load(resolve_model(request.topics, cls.name, request.scratch)).with_settings(
            request
        )

    def with_settings(self, request: Request) -> Self:
        asked, own = request.settings.slda, self.model.settings
        differing = (
            key
            for key in sorted(asked.model_fields_set)
            if getattr(asked, key) != getattr(own, key)
        )
        request.note_ignored([f"slda.{key}" for key in differing])
        return self

    @property
    def post_scores(self) -> list[str]:
        return self.model.share_columns

    @property
    def label_column(self) -> str:
        return self.model.label_column

    @property
    def norms(self) -> list[Norm]:
        return self.model.norms

    def score_posts(self, posts: pa.RecordBatch) -> dict[str, Any]:
        # A fit hands on the `terms` of the posts that it has encoded.
        encoded = Documents.from_arrow(posts["terms"]) if "terms" in posts.schema.names else None
        scores = self._model_here().score(posts["text"], posts["is_english"], encoded)
        return dict(zip(scores.schema.names, scores.columns, strict=True))

    def _model_here(self) -> SldaModel:
        """With its head on this executor's copy of the encoder, and on this task's device."""
        if not (self.model.refiner and self.encoder):
            return self.model
        here = {"encoder": self.encoder.settings_in_task(), "device": self.encoder.task_device()}
        return replace(self.model, refiner=replace(self.model.refiner, **here))  # type: ignore[arg-type]

    def calibrated(self, corpus_sums: list[int]) -> Self:
        return replace(self, model=replace(self.model, norms=self.norms_of(corpus_sums)))

    def on_executors(self, space: Workspace, earlier: ModelEntry | None = None) -> Self:
        if not (refiner := self.model.refiner):
            return self
        settings = refiner.encoder.model_copy(
            update={"precision": space.settings.encoder.precision}
        )
        return replace(self, encoder=space.ship_encoder(settings, earlier))

    def save(self, folder: Path) -> None:
        from traitscope.scorers.topics.summary import topics_card

        self.model.save(folder)
        (folder / "README.md").write_text(topics_card(self.model), encoding="utf-8")

    @classmethod
    def load(cls, saved: ResolvedModel) -> Topics:
        return cls(SldaModel.load(saved.folder), saved)

    @property
    def version(self) -> str:
        return self.saved.version if self.saved else self.design

    def entry(self) -> ModelEntry:
        return super().entry().model_copy(update={"chosen_by": "--topics"})

    def report(self, found: Aggregates, facts: Facts) -> ReportPart:
        from traitscope.scorers.topics.report import topics_part

        return topics_part(self.model, self.title, found, is_new=facts.fit is not None)

    def explain(self, posts: pd.DataFrame, names: Sequence[str], top: int) -> list[Explanation]:
        from traitscope.scorers.deletions import explain_by_deletion

        means = {name: norm.mean for name, norm in zip(self.post_scores, self.norms, strict=True)}
        return [
            replace(each, parts={"corpus_mean": mean, "posts": each.score - mean})
            for each in explain_by_deletion(self, self.shrunk_means, posts, names, top)
            for mean in [means[each.name]]
        ]

    def tolerance(self, name: str) -> float:
        return _REFINED_TOLERANCE if self.model.refiner else super().tolerance(name)


@dataclass
class UnfittedTopics(Scorer):
    designer: Designer

    name = Topics.name
    title = "Topics"
    needs_fit = True

    @classmethod
    def of(cls, settings: Settings) -> Self:
        from traitscope.slda.design import Designer

        designer = Designer(settings.slda)
        if settings.slda.refine:
            check_encoder(fetch_encoder(settings.encoder.name, settings.encoder.revision))
        return cls(designer)

    def fit(self, posts: Table, space: Workspace) -> Fitted:
        from traitscope.scorers.topics.fitting import fit_topics

        return fit_topics(self.designer, posts, space)

    @classmethod
    def load(cls, saved: ResolvedModel) -> Topics:
        return Topics.load(saved)
