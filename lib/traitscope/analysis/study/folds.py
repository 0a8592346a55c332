"""One fold of the classifiers' test. Features and SMOTE see its training posts alone."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

# The paper's.
FEWEST_USES = 3
SMOTE_NEIGHBOURS = 5
BASELINE = "majority"


@dataclass(frozen=True)
class Problem:
    """`counts` are posts by n-grams, and `folds` gives each post the fold that tests it."""

    counts: csr_matrix
    most_features: int
    classes: NDArray[np.int64]
    folds: NDArray[np.int64]


@dataclass(frozen=True)
class Outcome:
    """`auc` is the mean over the classes, each against the rest."""

    truth: NDArray[np.int64]
    predicted: NDArray[np.int64]
    auc: float


def run_fold(problem: Problem, fold: int, trees: int, seed: int) -> dict[tuple[str, bool], Outcome]:
    """The outcome for each classifier, without SMOTE and with it."""
    is_tested = problem.folds == fold
    uses = np.ravel(problem.counts[~is_tested].sum(axis=0))
    ranked = np.argsort(-uses, kind="stable")[: problem.most_features]
    features = problem.counts[:, ranked[uses[ranked] >= FEWEST_USES]]
    plain = features[~is_tested], problem.classes[~is_tested]
    training = {False: plain, True: plain}
    if features.shape[1]:
        training[True] = SMOTE(k_neighbors=SMOTE_NEIGHBOURS, random_state=seed).fit_resample(*plain)
    outcomes = {}
    for smote, examples in training.items():
        classifiers = _classifiers(trees, seed)
        for name, classifier in classifiers.items():
            # With no n-gram to go by, every classifier can only name the largest class.
            model = classifier if features.shape[1] else classifiers[BASELINE]
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model.fit(*examples)
            outcomes[name, smote] = _outcome(model, features[is_tested], problem.classes[is_tested])
    del outcomes[BASELINE, True]
    return outcomes


def _classifiers(trees: int, seed: int) -> dict[str, Any]:
    return {
        BASELINE: DummyClassifier(),
        "SVM": LinearSVC(random_state=seed),
        "naive Bayes": MultinomialNB(),
        "decision tree": DecisionTreeClassifier(criterion="entropy", random_state=seed),
        "nearest neighbour": KNeighborsClassifier(1),
        "random forest": RandomForestClassifier(trees, random_state=seed),
        "AdaBoost": AdaBoostClassifier(n_estimators=trees, random_state=seed),
    }


def _outcome(model: Any, features: csr_matrix, truth: NDArray[np.int64]) -> Outcome:
    scores = (model.decision_function if isinstance(model, LinearSVC) else model.predict_proba)(
        features
    )
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    auc = np.mean([roc_auc_score(truth == k, column) for k, column in enumerate(scores.T)])
    return Outcome(truth, scores.argmax(axis=1), float(auc))
