"""A DEN model: saving, loading and scoring."""

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from safetensors.numpy import load_file, save_file
from threadpoolctl import ThreadpoolController
from torch import Tensor

from traitscope.den import views
from traitscope.den.batch import Batch
from traitscope.den.branch import LinearBranch
from traitscope.den.builder import Built, GraphBuilder
from traitscope.den.class_combinations import ClassCombinations
from traitscope.den.description import DICTIONARY, ENCODER_FOLDER, TABLES, DenDescription
from traitscope.den.domain import MEASURES
from traitscope.den.features import Features
from traitscope.den.graph import UserGraph
from traitscope.den.network import Network, network_of
from traitscope.den.ridge import Ridge
from traitscope.den.sample import Sample
from traitscope.encoder.batching import Batches
from traitscope.encoder.model import Encoder
from traitscope.lists import Lists
from traitscope.text.dictionary import Dictionary

# Users x views in one pass through the network; its activations grow with both.
_VIEWS_AT_ONCE = {"cpu": 48, "cuda": 512}
# Posts x views in one pass through the linear branch, whose counts should stay in the cache.
_COUNTED_AT_ONCE = 16384


@dataclass
class DenModel:
    description: DenDescription
    dictionary: Dictionary
    encoder: Encoder
    features: Features
    network: Network
    linear: LinearBranch | None
    # For each training user, hashes of their id and of a post, to keep them out of evaluations.
    marks: np.ndarray

    @classmethod
    def load(
        cls,
        folder: Path,
        device: str = "cpu",
        description: DenDescription | None = None,
        encoder: Encoder | None = None,
    ) -> "DenModel":
        """A caller that has the model's description or encoder already can pass them."""
        description = description or DenDescription.load(folder)
        if encoder is None:
            name = str(description.encoder_folder(folder))
            encoder = Encoder(description.encoder.model_copy(update={"name": name}), device)
        description.require_files(folder)
        dictionary = Dictionary(json.loads((folder / DICTIONARY).read_bytes()))
        stored = load_file(folder / TABLES)
        tables: dict[str, dict[str, np.ndarray]] = {}
        for key, table in stored.items():
            group, _, name = key.partition("/")
            tables.setdefault(group, {})[name] = table
        network = network_of(
            description.den,
            tables["words"]["vectors"],
            dictionary.membership,
            encoder.width,
            len(description.traits),
        )
        network.load_state_dict({k: torch.tensor(v) for k, v in tables["network"].items()})
        linear = None
        if "ridge" in tables:
            linear = LinearBranch(
                Ridge(**tables["ridge"]), ClassCombinations(**tables["joint"]), **tables["linear"]
            )
        return cls(
            description,
            dictionary,
            encoder,
            Features(**tables["features"]),
            network.to(encoder.device),
            linear,
            tables["training"]["marks"],
        )

    def save(self, folder: Path) -> None:
        self.description.save(folder)
        (folder / DICTIONARY).write_text(json.dumps(self.dictionary.members), encoding="utf-8")
        groups = {
            "words": {"vectors": self.network.word_vectors.cpu().half().numpy()},
            "network": {k: v.cpu().numpy() for k, v in self.network.state_dict().items()},
            "features": asdict(self.features),
            "training": {"marks": self.marks},
        }
        if linear := self.linear:
            groups |= {"ridge": asdict(linear.ridge), "joint": asdict(linear.joint)}
            groups["linear"] = {"blend": linear.blend}
        tables = {
            f"{group}/{name}": np.ascontiguousarray(table)
            for group, members in groups.items()
            for name, table in members.items()
            if table is not None
        }
        save_file(tables, folder / TABLES)
        if self.description.holds_encoder:
            self.encoder.save(folder / ENCODER_FOLDER)

    @property
    def traits(self) -> list[str]:
        return self.description.trait_names

    @cached_property
    def builder(self) -> GraphBuilder:
        return GraphBuilder(self.description.den, self.dictionary, self.encoder)

    @cached_property
    def _passes(self) -> Batches:
        device = self.encoder.device.type
        # A fine-tuned encoder runs within the passes, and shares out the cores itself.
        on_cores = device == "cpu" and not self.description.train.fine_tune
        return Batches(_VIEWS_AT_ONCE[device], on_cores)

    def score_samples(self, samples: Sequence[Sample]) -> pd.DataFrame:
        """A row for each user: `status`, the description's `columns`, and the `MEASURES`."""
        groups = list(map(self._table, self.builder.build(samples))) or [self._table([])]
        return pd.concat(groups, ignore_index=True)

    def score_graphs(self, graphs: Sequence[UserGraph]) -> np.ndarray:
        """Users x the description's `columns`."""
        if not graphs:
            return np.empty((0, len(self.description.columns)))
        outputs = self.resampled_outputs(graphs)
        errors = views.standard_error(outputs)
        errors[[len(graph.texts) < 2 for graph in graphs]] = np.nan
        tokens = np.array([len(graph.tokens.values) for graph in graphs])
        columns = []
        for number, trait in enumerate(self.description.traits):
            output = outputs[:, 0, number]
            margin = views.INTERVAL_ERRORS * trait.spread * errors[:, number]
            centre, *ends = (trait.calibrated(output + by, tokens) for by in (0, -margin, margin))
            share = self.description.den.population.get(trait.name)
            scores = [trait.score(value, share) for value in (centre, *np.sort(ends, axis=0))]
            columns.append([*scores, trait.percentile(centre)])
        return np.transpose(columns).reshape(len(graphs), -1)

    def view_scores(self, graphs: Sequence[UserGraph], shown: Sequence[np.ndarray]) -> np.ndarray:
        """Users x views x traits: the score that each view would get as a user of its own."""
        tokens = np.array([graph.lengths @ view for graph, view in zip(graphs, shown, strict=True)])
        return self.scores_of(self.outputs(graphs, shown), tokens)

    def scores_of(self, outputs: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """`outputs` has a last axis of traits, and `tokens` is how much text each rests on."""
        population = self.description.den.population
        scores = [
            trait.score(trait.calibrated(outputs[..., number], tokens), population.get(trait.name))
            for number, trait in enumerate(self.description.traits)
        ]
        return np.stack(scores, -1)

    def resampled_outputs(self, graphs: Sequence[UserGraph]) -> np.ndarray:
        """The `outputs` for `views.whole_and_halves`."""
        shown = list(map(views.whole_and_halves, graphs))
        if self.description.den.resample_network or not self.linear:
            return self.outputs(graphs, shown)
        return self._of_network(graphs, list(map(views.whole, graphs))) + self._of_branch(
            graphs, shown
        )

    def outputs(self, graphs: Sequence[UserGraph], shown: Sequence[np.ndarray]) -> np.ndarray:
        """Users x views x traits, before calibration. All users have equally many views."""
        return self._of_network(graphs, shown) + self._of_branch(graphs, shown)

    @torch.no_grad()
    def _of_network(self, graphs: Sequence[UserGraph], shown: Sequence[np.ndarray]) -> np.ndarray:
        with one_blas_thread():
            passes = self._passes.map(
                lambda users: self.network_outputs(graphs[users], shown[users]),
                [view.shape[1] for view in shown],
            )
        return passes.cpu().double().numpy()

    def _of_branch(self, graphs: Sequence[UserGraph], shown: Sequence[np.ndarray]) -> np.ndarray:
        if not (linear := self.linear):
            return np.zeros(())

        def outputs(users: slice) -> Tensor:
            profile = self.features.profile(graphs[users], self.dictionary, shown[users])
            return torch.from_numpy(linear(profile)).unflatten(0, (len(graphs[users]), -1))

        with one_blas_thread():
            return Batches(_COUNTED_AT_ONCE).map(outputs, [view.size for view in shown]).numpy()

    def network_outputs(self, graphs: Sequence[UserGraph], shown: Sequence[np.ndarray]) -> Tensor:
        """The network's part of the outputs. Graphs without vectors go through the encoder."""
        stored = [graph.vectors for graph in graphs if graph.vectors is not None]
        if stored:
            posts = torch.from_numpy(np.concatenate(stored)).to(self.encoder.device).float()
        else:
            posts = self.encoder(Lists.together([graph.tokens for graph in graphs]))
        return self.network(Batch.of(graphs, posts, shown), self.features if stored else None)

    def _table(self, users: list[Built]) -> pd.DataFrame:
        table = _by_user(users, self.score_graphs, self.description.columns)
        table.insert(0, "status", pd.Series([status for status, _ in users], dtype=object))
        domain = self.description.domain
        measures = _by_user(users, domain.measure if domain else lambda _: np.nan, MEASURES)
        return table.join(measures)


def _by_user(
    users: list[Built], work: Callable[[list[UserGraph]], ArrayLike], columns: Sequence[str]
) -> pd.DataFrame:
    """What `work` gives for the users who have a graph, and NaN for the others."""
    values = np.full((len(users), len(columns)), np.nan)
    values[[graph is not None for _, graph in users]] = work([graph for _, graph in users if graph])
    return pd.DataFrame(values, columns=list(columns))


def one_blas_thread() -> AbstractContextManager:
    """Both pools spin while they wait, so small products that take turns slow each other down."""
    return _pools().limit(limits=1, user_api="blas")


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()
