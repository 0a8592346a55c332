"""Fits what turns outputs into scores: slopes, intervals, thresholds and norms."""

import numpy as np
from scipy.special import logit

from traitscope.den import views
from traitscope.den.corpus import Corpus
from traitscope.den.domain import Accuracy
from traitscope.den.metrics import Predictions, figures, macro_f1
from traitscope.den.model import DenModel
from traitscope.den.regression import fit_line
from traitscope.den.traits import Trait

# A few hundred validation users are a small sample, so the fit is drawn towards what theory
# expects, as if by about as many again.
_PRIOR_STRENGTH = np.array([50.0, 50.0, 5.0, 5.0])
# Besides all of a user's posts, calibration sees two samples of each of these shares of them.
_SHARES = np.array([0.4, 0.15, 0.05])
_FEWEST_FOR_ACCURACY = 100


def calibrate(
    model: DenModel, corpus: Corpus, rows: np.ndarray
) -> tuple[list[Trait], list[Accuracy]]:
    """The model's traits, calibrated on users that it has not been fitted to; and its accuracy."""
    order, outputs, tokens, gaps, variances = _observe(model, corpus, rows)
    settings, traits = model.description.train, []
    for number, trait in enumerate(model.description.traits):
        update: dict[str, object] = {}
        if settings.calibrate:
            targets = trait.target(corpus.labels[order, number])
            coefficients = _coefficients(
                trait, settings.balance_classes, outputs[..., number], tokens, targets
            )
            update["calibration"] = coefficients.tolist()
        if variances[number] > 0:
            update["spread"] = float(np.sqrt(gaps[number] / variances[number]))
        trait = trait.model_copy(update=update)
        calibrated = trait.calibrated(outputs[:, 0, number], tokens[:, 0])
        trait.norms = np.quantile(calibrated, np.linspace(0, 1, 101)).round(5).tolist()
        if settings.calibrate and trait.kind == "class":
            trait.threshold = _threshold(trait.score(calibrated))
        traits.append(trait)
    return traits, _accuracy(traits, corpus.labels[order], outputs, tokens)


def _accuracy(
    traits: list[Trait], labels: np.ndarray, outputs: np.ndarray, tokens: np.ndarray
) -> list[Accuracy]:
    """From the smallest samples to the whole text."""
    curve = []
    for own in [[0], *np.arange(1, tokens.shape[1]).reshape(-1, 2)]:
        users, columns = np.nonzero(tokens[:, own])
        cells = users, np.array(own)[columns]
        found = figures(traits, labels[users], Predictions.by_thresholds(traits, outputs[cells]))
        metric = "auc" if any(trait.kind == "class" for trait in traits) else "correlation"
        if len(set(users)) >= _FEWEST_FOR_ACCURACY and metric in found["mean"]:
            size = float(np.median(tokens[cells]))
            curve.append(Accuracy(tokens=size, metric=metric, value=found["mean"][metric]))
    return sorted(curve, key=lambda point: point.tokens)


def _coefficients(
    trait: Trait, is_balanced: bool, outputs: np.ndarray, tokens: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """With no text at all, theory expects the training users' mean, whatever the output."""
    base_rate = float(logit(trait.mean)) if trait.kind == "class" else 0.0
    intercept = base_rate if is_balanced else 0.0
    prior = np.array([intercept, 1, base_rate - intercept, -1])
    # A user's samples together count as much as their whole text.
    weights = (tokens > 0) * np.array([1, *[1 / (2 * len(_SHARES))] * 2 * len(_SHARES)])
    terms = trait.calibration_terms(outputs, tokens).reshape(-1, len(prior))
    repeated = np.repeat(targets, tokens.shape[1])
    fitted = fit_line(trait, terms, repeated, weights.ravel(), prior, _PRIOR_STRENGTH)
    # However short the text, a higher output never means a lower score.
    fitted[1] = max(fitted[1], 1e-3)
    fitted[3] = max(fitted[3], -fitted[1])
    return fitted


def _threshold(probabilities: np.ndarray) -> float:
    """The best by expected macro-F1, which is far steadier than that of a few hundred labels."""
    weights = np.ones((1, len(probabilities)))
    candidates = sorted(np.arange(1, 100) / 100, key=lambda value: abs(value - 0.5))
    return float(
        max(candidates, key=lambda at: macro_f1(probabilities, probabilities >= at, weights)[0])
    )


def _observe(model: DenModel, corpus: Corpus, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """The users' rows, outputs and tokens for each view; and two sums that set the intervals.

    Those are the squared gap between two halves of a user's posts, and the variance that
    resampling within each half predicts for it.
    """
    rng = np.random.default_rng(model.description.train.seed)
    order, outputs, tokens = [], [], []
    gaps, variances = np.zeros((2, len(corpus.traits)))
    for group, graphs in corpus.groups(rows):
        model.builder.embed(graphs)
        shown = [
            views.whole_and_samples(graph.lengths, graph.lengths.sum() * _SHARES, rng)
            for graph in graphs
        ]
        order += group
        outputs.append(model.outputs(graphs, shown))
        tokens += [graph.lengths @ view for graph, view in zip(graphs, shown, strict=True)]
        if halves := views.split_in_two(graphs, rng):
            resampled = model.resampled_outputs(halves)
            gaps += ((resampled[::2, 0] - resampled[1::2, 0]) ** 2).sum(0)
            variances += (views.standard_error(resampled) ** 2).sum(0)
    return np.array(order), np.concatenate(outputs), np.array(tokens), gaps, variances
