"""A fitted topic model, frozen: the same post always gets the same shares."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from traitscope.settings.slda import SldaSettings
from traitscope.slda import inference
from traitscope.slda.documents import Documents
from traitscope.slda.norms import Norm
from traitscope.slda.refiner import Refiner
from traitscope.slda.seeds import PEN
from traitscope.slda.vocabulary import Vocabulary
from traitscope.store.saved_models import read_description, write_description
from traitscope.text.terms import TermRules
from traitscope.text.words import count_words

FORMAT_VERSION = 1
_ARRAYS = ("counts", "phi", "alpha", "evidence")


@dataclass(frozen=True)
class SldaModel:
    """The matrices have a row for each term and a column for each topic, the seeded ones first.

    `counts` are the tokens that the sampler assigned, `phi` is p(term | topic), and `evidence` is
    p(topic | term) for the seeded topics. `seeds` gives each of those its seeds and their rows.
    """

    settings: SldaSettings
    vocabulary: Vocabulary
    words: list[str]
    seeds: dict[str, dict[str, int]]
    counts: NDArray[np.float64]
    phi: NDArray[np.float64]
    alpha: NDArray[np.float64]
    evidence: NDArray[np.float64]
    # How the fit went, as `diagnostics.describe_fit` tells it.
    fit: dict[str, Any] = field(default_factory=dict)
    norms: list[Norm] = field(default_factory=list)
    refiner: Refiner | None = None

    @property
    def topics(self) -> list[str]:
        """The seeded topics, which are those that posts get shares of."""
        return list(self.seeds)

    @property
    def share_columns(self) -> list[str]:
        return [f"{self._prefix}_{topic}" for topic in self.topics]

    @property
    def label_column(self) -> str:
        return f"{self._prefix}_label"

    @property
    def score_schema(self) -> pa.Schema:
        shares = [(name, pa.float64()) for name in self.share_columns]
        return pa.schema([*shares, (self.label_column, pa.string())])

    @property
    def is_pen(self) -> bool:
        return all(topic.removeprefix("not_") in PEN for topic in self.seeds)

    @property
    def _prefix(self) -> str:
        return "pen" if self.is_pen else "topic"

    def shares_and_labels(
        self, texts: pa.Array, encoded: Documents | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """`encoded` saves encoding the texts again."""
        documents = self.vocabulary.encode(texts) if encoded is None else encoded
        if self.settings.shares == "evidence":
            shares, labels = inference.evidence_shares(documents, self.evidence)
        else:
            theta = inference.topic_mixtures(documents, self.phi, self.alpha)
            shares, labels = theta[:, : len(self.seeds)], theta.argmax(axis=1)
            labels[(labels >= len(self.seeds)) | (documents.lengths == 0)] = inference.NO_LABEL
        if self.refiner:
            shares, labels = self.refiner.refine(texts, shares, labels)
        if self.settings.min_words:
            labels[count_words(texts).to_numpy() < self.settings.min_words] = inference.NO_LABEL
        return shares, labels

    def score(
        self, texts: pa.Array, english: pa.BooleanArray, encoded: Documents | None = None
    ) -> pa.RecordBatch:
        """The shares and the label of each text; all null where it is not English."""
        shares, labels = self.shares_and_labels(texts, encoded)
        is_foreign = ~np.asarray(english)
        columns = [pa.array(share, mask=is_foreign) for share in np.ascontiguousarray(shares.T)]
        labelled = pa.array(labels, mask=is_foreign | (labels == inference.NO_LABEL))
        return pa.record_batch([*columns, pa.array(self.topics).take(labelled)], self.score_schema)

    def save(self, folder: Path) -> None:
        write_description(
            folder,
            "slda",
            FORMAT_VERSION,
            settings=self.settings.model_dump(),
            seeds=self.seeds,
            fit=self.fit,
            norms=[asdict(norm) for norm in self.norms],
            refiner=self.refiner.save(folder) if self.refiner else None,
        )
        rules = self.vocabulary.rules
        # Words of few users stay out: they may name a person, and are worked out again when met.
        vocabulary = {
            "terms": self.vocabulary.terms,
            "words": self.words,
            "frequent": dict(sorted(self.vocabulary.frequent.items())),
            "seeds": sorted(rules.seeds),
            "marks": rules.marks,
        }
        (folder / "vocabulary.json").write_text(json.dumps(vocabulary), encoding="utf-8")
        arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in _ARRAYS}
        save_file(arrays, folder / "topics.safetensors")

    @classmethod
    def load(cls, folder: Path) -> SldaModel:
        description = read_description(folder, FORMAT_VERSION)
        settings = SldaSettings(**description["settings"])
        stored = json.loads((folder / "vocabulary.json").read_bytes())
        rules = TermRules(frozenset(stored["seeds"]), stored["marks"], settings.negation)
        return cls(
            settings,
            Vocabulary(stored["terms"], rules, stored["frequent"]),
            stored["words"],
            description["seeds"],
            fit=description["fit"],
            norms=[Norm(**norm) for norm in description["norms"]],
            refiner=description["refiner"] and Refiner.load(folder, description["refiner"]),
            **load_file(folder / "topics.safetensors"),
        )
