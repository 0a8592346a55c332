"""How well classifiers learn the posts' labels from n-grams (the paper's section 5.3)."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd
from imblearn.metrics import geometric_mean_score
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import StratifiedKFold

from traitscope.analysis.study.corpus import Labelled
from traitscope.analysis.study.folds import (
    BASELINE,
    FEWEST_USES,
    SMOTE_NEIGHBOURS,
    Outcome,
    Problem,
    run_fold,
)
from traitscope.analysis.study.tables import JobRunner, Table, TooLittleData
from traitscope.settings.analysis import StudySettings

LEARNABILITY = (
    "The classifiers predict traitscope's own labels. Their scores measure how learnable the "
    "labels are, not whether the labels are right."
)
# Each size of n-gram, with the most features that the paper gives it.
_NGRAMS = {"unigrams": (1, 3000), "bigrams": (2, 1500), "trigrams": (3, 1500)}
_KEYS = ["distribution", "features", "classifier", "smote"]

Post = tuple[int, ...]


def classify(
    distributions: Mapping[str, Labelled], study: StudySettings, seed: int, run_jobs: JobRunner
) -> list[Table]:
    # Every fold must test each label, and leave SMOTE a post of it and its neighbours.
    fewest = max(study.folds, 2 * (SMOTE_NEIGHBOURS + 1))
    scores, confusions = [], []
    for distribution, labelled in distributions.items():
        examples = _examples(labelled, study.classified_posts, fewest)
        names, classes = np.unique(list(examples.values()), return_inverse=True)
        if len(names) < 2:
            continue
        folds = _folds(classes, study.folds, seed)
        for ngrams, (size, most_features) in _NGRAMS.items():
            problem = Problem(_ngram_counts(list(examples), size), most_features, classes, folds)
            job = partial(run_fold, trees=study.trees, seed=seed)
            by_fold = run_jobs(problem, [partial(job, fold=fold) for fold in range(study.folds)])
            for method in by_fold[0]:
                key = dict(zip(_KEYS, (distribution, ngrams, *method), strict=True))
                pooled = _pooled([outcomes[method] for outcomes in by_fold])
                scores.append(key | _scores(pooled))
                confusions += [key | cell for cell in _confusion(pooled, names.tolist())]
    if not scores:
        raise TooLittleData(f"Classifiers need two labels with {fewest} distinct posts each.")
    return _tables(pd.DataFrame(scores), pd.DataFrame(confusions), study.folds, fewest)


def _examples(labelled: Labelled, most: int, fewest: int) -> dict[Post, str]:
    """Distinct posts with their labels: a repeated post would be tested on its own copy."""
    posts = map(tuple, labelled.posts.to_arrow().to_pylist())
    distinct = dict(zip(posts, labelled.labels.tolist(), strict=True))
    chosen = dict(itertools.islice(distinct.items(), most))
    sizes = Counter(chosen.values())
    return {post: label for post, label in chosen.items() if sizes[label] >= fewest}


def _folds(classes: NDArray[np.int64], n_folds: int, seed: int) -> NDArray[np.int64]:
    folds = np.empty_like(classes)
    splits = StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(classes, classes)
    for fold, (_, tested) in enumerate(splits):
        folds[tested] = fold
    return folds


def _ngram_counts(posts: list[Post], size: int) -> csr_matrix:
    """Less those that are too rare for any fold."""
    if max(map(len, posts)) < size:
        return csr_matrix((len(posts), 0))
    counter = CountVectorizer(
        analyzer=lambda post: [post[i : i + size] for i in range(len(post) - size + 1)], dtype=float
    )
    counts = counter.fit_transform(posts)
    return counts[:, np.ravel(counts.sum(axis=0)) >= FEWEST_USES]


def _pooled(outcomes: list[Outcome]) -> Outcome:
    """Scores of different folds' models do not rank together, so their AUCs are averaged."""
    return Outcome(
        np.concatenate([outcome.truth for outcome in outcomes]),
        np.concatenate([outcome.predicted for outcome in outcomes]),
        float(np.mean([outcome.auc for outcome in outcomes])),
    )


def _scores(outcome: Outcome) -> dict[str, float]:
    pair = outcome.truth, outcome.predicted
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        *pair, average="macro", zero_division=0
    )
    return {
        "posts": len(outcome.truth),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "auc": outcome.auc,
        "geometric_mean": geometric_mean_score(*pair, average="macro"),
        "accuracy": metrics.accuracy_score(*pair),
    }


def _confusion(outcome: Outcome, names: list[str]) -> Iterator[dict[str, str | int]]:
    for (i, j), posts in np.ndenumerate(metrics.confusion_matrix(outcome.truth, outcome.predicted)):
        yield {"label": names[i], "predicted": names[j], "posts": int(posts)}


def _tables(scores: pd.DataFrame, confusions: pd.DataFrame, folds: int, fewest: int) -> list[Table]:
    f1 = scores.pivot_table("f1", ["distribution", "smote", "classifier"], "features", sort=False)
    example = confusions.query(
        "features == 'unigrams' and classifier == 'SVM' and not smote "
        "and distribution == distribution.iloc[0]"
    ).pivot(index="label", columns="predicted", values="posts")
    return [
        Table(
            "classifiers",
            "How learnable the labels are",
            f"{LEARNABILITY} Each figure is over {folds} stratified folds of distinct labelled "
            "posts, and all but accuracy weigh the labels alike. SMOTE acts inside the training "
            f"folds only. `{BASELINE}` always names the largest class. A label with fewer than "
            f"{fewest} posts is left out. Shown here: F1. The file adds precision, recall, AUC, "
            "the geometric mean and accuracy.",
            scores,
            shown=f1.reset_index(),
            keys=_KEYS,
            figures=["f1"],
        ),
        Table(
            "confusion",
            "Confusion matrices",
            "Posts by SLDA's label (rows) and the classifier's, summed over the folds. Shown "
            "here: the first distribution's SVM on unigrams, without SMOTE.",
            confusions,
            shown=example.reset_index(),
        ),
    ]
