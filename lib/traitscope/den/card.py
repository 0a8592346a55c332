"""The model card that goes with every trained model."""

from collections.abc import Sequence

from traitscope.den.description import DenDescription
from traitscope.limits_of_use import LIMITS_OF_USE

CARD = "README.md"

_MASKING = {
    "strict": "type codes with their plurals and wildcards, function codes and temperament pairs",
    "paper": "the 16 type codes only, so their variants can still give the label away",
    "none": "nothing, so users who name their type give the label away",
}
METRIC_TITLES = {
    "macro_f1": "Macro-F1",
    "auc": "AUC",
    "accuracy": "Accuracy",
    "calibration_error": "Calibration error",
    "correlation": "Correlation",
    "mean_error": "Mean absolute error",
}
COMPARED_METRICS = ("macro_f1", "auc", "accuracy", "correlation")
MODEL_TITLES = {
    "den": "DEN",
    "majority": "Majority class",
    "svm": "TF-IDF, SVM",
    "logistic": "TF-IDF, logistic regression",
    "xgboost": "TF-IDF, XGBoost",
    "mean_encoder": "Mean-pooled encoder",
}
_LIMITS = """\
- The model has been tested only on users like those above. On other platforms, communities and
  years it is untested, and will do worse; `traitscope evaluate` measures it on your labelled users.
- Probabilities assume the training shares above, which may be far from your users'. Give yours with
  `--set den.population.TRAIT=SHARE`. Percentiles compare a user with the validation users.
- An interval (90%) says how much a score depends on which posts were read, not how near it is to
  the truth.
- It reads English only.
- It holds hashes of each training user's id and of one post, which keep them out of evaluations.
  Whoever has the model can test a guess of either; `--pseudonymise` protects the ids."""


def plain(text: str) -> str:
    """So that Markdown shows it as it is."""
    return text.translate({ord(mark): f"\\{mark}" for mark in "\\|<[`"} | {ord("\n"): " "})


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return plain(f"{value:.3f}" if isinstance(value, float) else str(value))

    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def figures_table(figures: dict[str, dict[str, float]]) -> str:
    metrics = list(figures["mean"])
    rows = [[name, *(row.get(metric, "") for metric in metrics)] for name, row in figures.items()]
    return markdown_table(["Trait", *(METRIC_TITLES[metric] for metric in metrics)], rows)


def model_card(model: DenDescription) -> str:
    record, den, encoder = model.record, model.den, model.encoder
    users = record["users"]
    labels = [
        [trait.name, trait.kind, trait.mean, trait.threshold if trait.kind == "class" else ""]
        for trait in model.traits
    ]
    held_out = (
        f"On the {users['test']:,} test users, who took no part in training or calibration:\n\n"
        + figures_table(record["test"])
        if users["test"]
        else "None: no users were held out (`train.test_share` was 0)."
    )
    if method := record.get("tested_by"):
        held_out = f"{method}\n\n{figures_table(record['test'])}"
    platforms = ", ".join(f"{plain(name)} {n:,}" for name, n in record["platforms"].items())
    calibration = (
        "Scores were calibrated on the validation users, and shrink towards the mean for users "
        f"with fewer than {model.traits[0].typical_tokens:,.0f} tokens. A threshold is the "
        "probability from which guessing the class gives the best macro-F1."
        if model.train.calibrate
        else "The scores are not calibrated."
    )
    dictionary = "Empath, with function words and marks of style"
    if den.dictionary:
        dictionary = f"`{den.dictionary}`, which the model holds, so its licence applies"
    return f"""\
# DEN model card

## Data

{model.train.about or "No description was given (`train.about`)."}

Users: {users["train"]:,} for training, {users["validation"]:,} for validation, {users["test"]:,} \
for testing. No user or repeated post is in two of these.
Those for training and validation, by platform: {platforms}.

{markdown_table(["Trait", "Kind", "Share or mean in training", "Threshold"], labels)}

## Model

- Encoder: `{encoder.name}`, {"fine-tuned" if model.train.fine_tune else "frozen"}.
- Reads up to {den.max_posts:,} posts of {encoder.max_tokens} tokens, from users with at least \
{den.min_words} words.
- Masked, in training and scoring: {_MASKING[den.masking]}.
- Dictionary: {dictionary}.
- Kept epoch {record["best_epoch"]} of {len(record["history"])}. `model.json` has every setting.

## Held-out figures

{held_out}

## Calibration

{calibration}

## Limits

{LIMITS_OF_USE}

{_LIMITS}
"""
