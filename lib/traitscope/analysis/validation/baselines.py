"""What a user would try before DEN, fitted to the same users."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC, LinearSVR

from traitscope.den.traits import Trait

# Rows to fit to, and rows to predict.
Fold = tuple[np.ndarray, np.ndarray]

# The most frequent words and pairs of words. Trees cannot use rare ones.
_TERMS = {"svm": 50_000, "logistic": 50_000, "xgboost": 2_000}
_TREES = {"n_estimators": 200, "max_depth": 3, "learning_rate": 0.08, "colsample_bytree": 0.2}


def stratified_folds(rows: np.ndarray, strata: np.ndarray, folds: int) -> list[Fold]:
    """scikit-learn's, shuffled with seed 0. Classes too rare for every fold count as one."""
    strata = strata[rows]
    strata = np.where(np.bincount(strata)[strata] < folds, np.bincount(strata).argmax(), strata)
    splitter = StratifiedKFold if len(set(strata)) > 1 else KFold
    splits = splitter(folds, shuffle=True, random_state=0).split(rows, strata)
    return [(rows[train], rows[test]) for train, test in splits]


def count_terms(documents: Iterable[str]) -> sparse.csr_matrix:
    return CountVectorizer(ngram_range=(1, 2), dtype=np.float32).fit_transform(documents)


def baseline_scores(
    name: str, features: Any, traits: Sequence[Trait], labels: np.ndarray, folds: list[Fold]
) -> np.ndarray:
    """Users x traits, NaN outside the folds' test rows. From 0.5 a score guesses the class.

    `features` are the users' mean vectors for `mean_encoder`, and otherwise `count_terms`.
    """
    scores = np.full(labels.shape, np.nan)
    for train, test in folds:
        inputs = _tf_idf(features, train, _TERMS[name]) if name in _TERMS else features
        for number, trait in enumerate(traits):
            known = train[np.isfinite(labels[train, number])]
            targets = labels[known, number]
            if len(set(targets)) < 2:
                scores[test, number] = targets[0] if len(targets) else trait.mean
            elif trait.kind == "score":
                fitted = _regressor(name).fit(inputs[known], trait.target(targets))
                scores[test, number] = trait.score(fitted.predict(inputs[test]))
            else:
                fitted = _classifier(name, targets.mean()).fit(inputs[known], targets)
                scores[test, number] = (
                    expit(fitted.decision_function(inputs[test]))
                    if name == "svm"
                    else fitted.predict_proba(inputs[test])[:, 1]
                )
    return scores


def _tf_idf(counts: sparse.csr_matrix, train: np.ndarray, terms: int) -> sparse.csr_matrix:
    """Terms and weights come from the training rows alone."""
    totals = np.asarray(counts[train].sum(0)).ravel()
    kept = counts[:, np.argsort(-totals, kind="stable")[: min(terms, np.count_nonzero(totals))]]
    return TfidfTransformer(sublinear_tf=True).fit(kept[train]).transform(kept)


def _classifier(name: str, share: float) -> Any:
    if name == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(**_TREES, max_bin=32, scale_pos_weight=(1 - share) / share)
    return {
        "majority": DummyClassifier(strategy="most_frequent"),
        "svm": LinearSVC(C=0.3, class_weight="balanced", random_state=0),
        "logistic": LogisticRegression(C=3, class_weight="balanced", max_iter=1000),
        "mean_encoder": make_pipeline(
            StandardScaler(), LogisticRegression(C=0.003, class_weight="balanced", max_iter=1000)
        ),
    }[name]


def _regressor(name: str) -> Any:
    if name == "xgboost":
        from xgboost import XGBRegressor

        return XGBRegressor(**_TREES, max_bin=32)
    return {
        "majority": DummyRegressor(),
        "svm": LinearSVR(C=0.3, loss="squared_epsilon_insensitive", random_state=0),
        "logistic": Ridge(1.0),
        "mean_encoder": make_pipeline(StandardScaler(), Ridge(1000.0)),
    }[name]
