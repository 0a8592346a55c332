"""Trains the starter models, and measures their recipes, without Spark.

python benchmarks/den_starters.py table   # static:minilm; this step alone starts Spark
python benchmarks/den_starters.py graphs
python benchmarks/den_starters.py train fast all fold0 ... fold4 without-reddit without-forum
python benchmarks/den_starters.py baseline fast fold0 ... fold4 without-reddit without-forum
python benchmarks/den_starters.py train fast/no_gcn fold0   # a variant of `ablate`
python benchmarks/den_starters.py graphs clusters          # with another dictionary
python benchmarks/den_starters.py train clusters/network fold0
python benchmarks/den_starters.py train big5 without-essays ... without-youtube
python benchmarks/den_starters.py train essays fold0 ... fold4
python benchmarks/den_starters.py train big5 all
python benchmarks/den_starters.py encode
python benchmarks/den_starters.py imitate
python benchmarks/den_starters.py train contextual fold0 all

Each step leaves its results in BENCH_FOLDER, so that steps can run side by side.
`den_accuracy.py` reports on them, and installs the models.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from den_corpora import BIG_FIVE, MBTI, WITH_TYPES, users
from den_dictionary import clustered_words
from timing import WORK

from traitscope.analysis.validation.ablations import AS_SET, NETWORK, variants
from traitscope.analysis.validation.baselines import baseline_scores, count_terms, stratified_folds
from traitscope.den import views
from traitscope.den.builder import GraphBuilder
from traitscope.den.corpus import Corpus, Split, read_with_arrow
from traitscope.den.domain import MEASURES
from traitscope.den.graph import UserGraph
from traitscope.den.model import DenModel
from traitscope.den.sample import samples_of_posts
from traitscope.den.training import Recipe, train_model
from traitscope.den.traits import Trait
from traitscope.den.word_vectors import word_vectors
from traitscope.encoder.device import choose_device
from traitscope.encoder.distillation import fit_table
from traitscope.encoder.files import fetch_encoder
from traitscope.encoder.model import Encoder
from traitscope.encoder.packed import Packed
from traitscope.encoder.static import StaticTable
from traitscope.lists import Lists
from traitscope.settings.den import MINILM, DenSettings, EncoderSettings, TrainSettings
from traitscope.store.location import Location
from traitscope.text.dictionary import Dictionary, open_dictionary
from traitscope.text.masking import clean_for_den

RESULTS = WORK / "starters"
CONTEXTUAL = EncoderSettings(name=MINILM, revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
TRAIN = TrainSettings(test_share=0, epochs=1, keep_encoder=False, users_at_once=32)
TWEET = 140
_DISTILLED_WORDS = 1_600_000
_USERS_IN_A_FILE = 128
_READ = (WORK / "read-validation.parquet", WORK / "read-fold0.parquet")
_READ_FOR_VALIDATION = 300


class Design(NamedTuple):
    traits: list[str]
    den: DenSettings = DenSettings()
    encoder: EncoderSettings = EncoderSettings()
    reference: str = ""
    graphs: Path = WORK / "graphs-static-minilm"
    dictionary: Callable[[], Dictionary] = open_dictionary


_FEWER_PAIRS = DenSettings(word_pairs=20_000)
DESIGNS = {
    "fast": Design(MBTI),
    "contextual": Design(MBTI, encoder=CONTEXTUAL, graphs=WORK / "graphs-minilm"),
    "clusters": Design(MBTI, graphs=WORK / "graphs-clusters", dictionary=clustered_words),
    "big5": Design(BIG_FIVE, _FEWER_PAIRS, reference="essays"),
    # What `train` makes of that corpus alone.
    "essays": Design(BIG_FIVE),
}


def recipe_of(design: Design) -> Recipe:
    encoder, dictionary = Encoder(design.encoder, choose_device()), design.dictionary()
    vectors = word_vectors(design.den, dictionary, encoder)
    train = TRAIN.model_copy(update={"reference": design.reference})
    return Recipe(design.den, train, design.encoder, encoder, dictionary, vectors)


def table() -> None:
    """`traitscope distil` on the text of all corpora. It reads no label."""
    posts = users().posts.explode().rename("text").rename_axis("user_id").reset_index()
    posts.astype(str).to_parquet(WORK / "starter-posts.parquet")
    changes = [f"encoder.revision={CONTEXTUAL.revision}", f"distil.max_words={_DISTILLED_WORDS}"]
    line = ["distil", WORK / "starter-posts.parquet", "--out", WORK / "table"]
    subprocess.run(["traitscope", *line, *(f"--set={change}" for change in changes)], check=True)
    for name in ("config.json", "model.safetensors", "tokenizer.json"):
        shutil.copyfile(WORK / "table" / name, fetch_encoder(EncoderSettings().name) / name)


def graphs(name: str = "fast") -> None:
    design, everyone = DESIGNS[name], users()
    builder = GraphBuilder(design.den, design.dictionary(), Encoder(design.encoder))
    # Each file has users of every platform, since training shuffles within files.
    files = -(-len(everyone) // _USERS_IN_A_FILE)
    for number in range(files):
        some = everyone.iloc[number::files]
        samples = samples_of_posts(list(some.posts), design.den.max_posts)
        built = (graph for group in builder.build(samples) for _, graph in group)
        scored = {key: graph for key, graph in zip(some.index, built, strict=True) if graph}
        _write(scored, design.graphs / f"{number}.parquet")


def encode() -> None:
    """The transformer reads the users on whom `starter:contextual` is calibrated and tested."""
    corpus, encoder = _corpus("fast")[0], Encoder(CONTEXTUAL, choose_device())
    for file, rows in zip(_READ, _read_rows(corpus), strict=True):
        if file.exists():
            continue
        read = {int(corpus.keys[row]): graph for row, graph in corpus.graphs(rows)}
        for graph in read.values():
            graph.vectors = encoder.embed_tokens(graph.tokens).astype(np.float16)
        _write(read, file)


def imitate() -> None:
    """The graphs of `starter:contextual`.

    The transformer takes over an hour of a core to read everyone. So the others get their vectors
    from a static table of its full width, which is fitted to the validation users' posts.
    """
    encoder = Encoder(CONTEXTUAL, choose_device())
    validation, tested = map(_read, _READ)
    posts = Lists.together([graph.tokens for graph in validation.values()])
    targets = torch.tensor(np.vstack([graph.vectors for graph in validation.values()])).float()
    alone, centre = encoder.embed_tokens(encoder.tokenizer.each_token()), targets.mean(0)
    table = StaticTable(fit_table(posts, targets - centre, torch.tensor(alone)) + centre, {})
    for file in DESIGNS["fast"].graphs.glob("*.parquet"):
        some = _read(file)
        for graph in some.values():
            packed = Packed.of(graph.tokens, torch.device("cpu"))
            graph.vectors = table(packed, "mean", "fp32").half().numpy()
        graphs = {key: validation.get(key) or tested.get(key, g) for key, g in some.items()}
        _write(graphs, DESIGNS["contextual"].graphs / file.name)


def train(name: str, *trials: str) -> None:
    starter, _, variant = name.partition("/")
    recipe, (corpus, everyone) = recipe_of(DESIGNS[starter]), _corpus(starter)
    if variant:
        designs = variants(recipe.den, [] if variant in (AS_SET, NETWORK) else [variant])
        # Only the AUC is compared, and the forum's users are the quickest to calibrate on.
        longer = recipe.train.model_copy(update={"epochs": 4, "reference": "forum"})
        # Only the linear branch reads pairs, which take long to count.
        pairs = {} if variant == AS_SET else {"word_pairs": 0}
        recipe = replace(recipe, den=designs[variant].model_copy(update=pairs), train=longer)
    for trial in trials:
        split, own = _split(starter, corpus, trial), recipe
        if trial == f"without-{recipe.train.reference}":
            own = replace(recipe, train=TRAIN.model_copy(update={"reference": "persuasion"}))
        with tempfile.TemporaryDirectory() as scratch:
            model = train_model(own, corpus, split, Location.of(Path(scratch) / "epochs"))
        stem, tested = _stem(name, trial), corpus.keys[split.test]
        print(name, trial, f"{time.process_time():.0f} s", flush=True)
        _score(model, everyone, tested).to_parquet(f"{stem}.parquet")
        Path(f"{stem}.json").write_text(json.dumps(model.description.model_dump()))
        if trial == "all":
            learnt = corpus.keys[np.union1d(split.train, split.validation)]
            model.description.record["trained_on"] = learnt.tolist()
            model.save(stem)
        if (name, trial) == ("fast", "all"):
            congress = everyone.keys[(everyone.platforms == "congress") & (everyone.keys % 2 == 1)]
            _score(model, everyone, congress).to_parquet(f"{stem}-congress.parquet")
        if name == "fast" and trial.startswith("fold"):
            _score_cut(model, tested).to_parquet(f"{stem}-cut.parquet")


def baseline(starter: str, *trials: str) -> None:
    """`evaluate`'s TF-IDF with logistic regression, on the same users and all their text."""
    corpus, _ = _corpus(starter)
    den, posts = DenSettings(), users().posts[corpus.keys]
    documents = pa.array(
        ["\n".join(each.texts) for each in samples_of_posts(list(posts), den.max_posts)]
    )
    terms = count_terms(clean_for_den(documents, den.masking).to_pylist())
    traits = [Trait(name=name, kind="class", mean=0.5, deviation=0.5) for name in corpus.traits]
    for trial in trials:
        fold = _rows(starter, corpus, trial)
        scores = baseline_scores("logistic", terms, traits, corpus.labels, [fold])[fold[1]]
        table = pd.DataFrame(scores, corpus.keys[fold[1]], corpus.traits)
        table.to_parquet(f"{_stem(f'{starter}/tfidf', trial)}.parquet")


def _write(graphs: dict[int, UserGraph], file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    table = pa.table({"key": list(graphs), "graph": [g.to_bytes() for g in graphs.values()]})
    pq.write_table(table, file, compression="none")


def _read(file: Path) -> dict[int, UserGraph]:
    return {key: UserGraph.from_bytes(graph) for key, graph in read_with_arrow(Location.of(file))}


def _stem(name: str, trial: str) -> Path:
    RESULTS.mkdir(parents=True, exist_ok=True)
    return RESULTS / f"{name.replace('/', '.')}-{trial}"


def _corpus(starter: str) -> tuple[Corpus, Corpus]:
    """The users that it can learn from, and everyone who has enough text."""
    files = sorted(DESIGNS[starter].graphs.glob("*.parquet"))
    keys = np.sort(np.concatenate([pq.read_table(file, columns=["key"])["key"] for file in files]))
    table, traits = users().loc[keys], DESIGNS[starter].traits

    held = {file.name: list(read_with_arrow(Location.of(file))) for file in files}

    def in_memory(file: Location) -> Iterator[tuple[int, bytes]]:
        return iter(held[file.name])

    def of(rows: pd.DataFrame) -> Corpus:
        keys, labels = rows.index.to_numpy(), rows[traits].to_numpy()
        located = list(map(Location.of, files))
        return Corpus(located, in_memory, keys, keys, traits, labels, rows.platform.to_numpy(str))

    if starter == "essays":
        return of(table[table.platform == starter]), of(table)
    labelled = of(table.dropna(subset=traits, how="all"))
    others = table[table[traits].isna().all(axis=1)]
    # Half of the Congress is kept for testing.
    others = others[(others.platform != "congress") | (others.index % 2 == 0)]
    return replace(labelled, unlabelled=of(others)), of(table)


def _rows(starter: str, corpus: Corpus, trial: str) -> tuple[np.ndarray, np.ndarray]:
    """Those to learn from, and those to test."""
    rows = np.arange(len(corpus.keys))
    if starter == "big5":
        # A quarter of the users with types, so that they do not outweigh the questionnaires.
        rows = rows[~np.isin(corpus.platforms, WITH_TYPES) | (corpus.keys % 4 == 0)]
    if trial.startswith("fold"):
        return stratified_folds(rows, corpus.strata(), 5)[int(trial[-1])]
    is_left_out = corpus.platforms[rows] == trial.removeprefix("without-")
    return rows[~is_left_out], rows[is_left_out]


def _split(starter: str, corpus: Corpus, trial: str) -> Split:
    learnt, tested = _rows(starter, corpus, trial)
    if starter != "contextual":
        return corpus.split(TRAIN.validation_share, 0, TRAIN.seed, learnt)._replace(test=tested)
    if trial not in ("all", "fold0"):
        raise SystemExit("The transformer has read the test users of fold0 alone.")
    # Calibration needs the transformer's own vectors.
    read = np.concatenate(_read_rows(corpus))
    validation = np.intersect1d(learnt, read)
    return Split(np.setdiff1d(learnt, read), validation, np.intersect1d(tested, read))


def _read_rows(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Those whom the transformer reads: some of Reddit for validation, and users to test.

    Those are the first fold, but of Reddit only the users with odd numbers.
    """
    learnt, tested = _rows("fast", corpus, "fold0")
    of_reddit = learnt[corpus.platforms[learnt] == "reddit"]
    validation = np.sort(np.random.default_rng(0).permutation(of_reddit)[:_READ_FOR_VALIDATION])
    return validation, tested[
        (corpus.platforms[tested] == "forum") | (corpus.keys[tested] % 2 == 1)
    ]


def _score(model: DenModel, corpus: Corpus, keys: np.ndarray) -> pd.DataFrame:
    tables = [pd.DataFrame(columns=model.traits, dtype=float)]
    for rows, some in corpus.groups(np.searchsorted(corpus.keys, keys)):
        scores = model.view_scores(some, list(map(views.whole, some)))[:, 0]
        table = pd.DataFrame(scores, corpus.keys[rows], model.traits)
        tables.append(
            table.assign(
                **dict(zip(MEASURES, model.description.domain.measure(some).T, strict=True))
            )
        )
    return pd.concat(tables)


def _score_cut(model: DenModel, keys: np.ndarray) -> pd.DataFrame:
    """Reddit's users, with each post cut to a tweet's length."""
    posts = users().loc[keys].query("platform == 'reddit'").posts
    most = model.description.den.max_posts
    samples = samples_of_posts([[text[:TWEET] for text in own] for own in posts], most)
    return model.score_samples(samples).set_index(posts.index)


if __name__ == "__main__":
    steps = {step.__name__: step for step in (table, graphs, encode, imitate, train, baseline)}
    steps[sys.argv[1]](*sys.argv[2:])
