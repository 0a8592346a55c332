"""DEN's settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from traitscope.settings.section import Section, setting

Share = Annotated[float, Field(gt=0, lt=1)]
ReaderName = Literal["auto", "arrow", "petastorm"]


class DenSettings(Section):
    """What a model reads, and its design. A trained model scores by its own.

    Only `min_words` and `population` can be changed when scoring.
    """

    masking: Literal["strict", "paper", "none"] = setting(
        "strict", "Type labels taken out of the text: with their variants, the 16 codes, or none."
    )
    min_words: int = setting(100, "The English words that a user needs for a score.", ge=1)
    max_posts: int = setting(100, "The most posts read for one user.", ge=1, le=1000)
    long_posts: Literal["cut", "truncate"] = setting(
        "cut", "A text over `encoder.max_tokens` is cut into several posts, or loses its end."
    )
    dictionary: str = setting("", "A LIWC .dic or .dicx; if empty, Empath and function words.")
    dictionary_encoding: str = setting("utf-8", "The encoding of that file.")
    glove: str = setting("", "A GloVe text file; if empty, word vectors come from the encoder.")
    word_width: int = setting(
        64, "Word vectors are reduced to this many dimensions; 0 keeps them whole.", ge=0
    )
    width: int = setting(32, "The width of the graphs' nodes; 0 is the encoder's own.", ge=0)
    short_term: bool = setting(True, "Use the posts' vectors.")
    long_term: bool = setting(True, "Use the word graph.")
    word_layers: int = setting(2, "GCN layers over the word graph.", ge=0, le=8)
    interaction_layers: int = setting(1, "GCN layers over the post-word graph.", ge=0, le=8)
    word_edges: Literal["categories", "all"] = setting(
        "categories", "Join words that share a category, or all words."
    )
    gate: Literal["learned"] | float = setting(
        "learned", "The long term's share of a user's vector: `learned`, or from 0 to 1."
    )
    residual: bool = setting(True, "A GCN layer adds to its input, so that nodes stay distinct.")
    weighted_pooling: bool = setting(True, "Frequent words and long posts weigh more.")
    linear_branch: bool = setting(
        True, "Add a ridge regression on words, category rates and the mean post."
    )
    population: dict[str, Share] = setting(
        {}, "When scoring: a class's share of your users, as in den.population.mbti_e=0.3."
    )

    @model_validator(mode="after")
    def _is_a_network(self) -> Self:
        if not (self.short_term or self.long_term):
            raise ValueError("short_term and long_term cannot both be off")
        if self.gate != "learned" and not 0 <= self.gate <= 1:
            raise ValueError("a fixed gate lies between 0 and 1")
        return self


class TrainSettings(Section):
    """How DEN is trained."""

    traits: list[str] = setting(
        [], "A label column to learn; repeat it for several. Default: all.", flag="--trait"
    )
    about: str = setting("", "What the data is, for the model card.", flag="--about")
    seed: int = setting(1, "Fixes the split and the training.", flag="--seed", ge=0, lt=2**32)
    validation_share: float = setting(0.15, "Users who stop and calibrate it.", gt=0, lt=0.5)
    test_share: float = setting(0.15, "Users held out for the model's figures.", ge=0, lt=0.5)
    epochs: int = setting(10, "The most passes over the training users.", flag="--epochs", ge=1)
    patience: int = setting(3, "Stop after this many epochs without a better one.", ge=1)
    stop_on: Literal["loss", "macro_f1"] = setting("loss", "What makes an epoch the best.")
    batch_users: int = setting(32, "Users in one step of the optimiser.", ge=1)
    users_at_once: int = setting(8, "Users in memory; a step accumulates its gradient.", ge=1)
    learning_rate: float = setting(4e-3, "Adam's rate for the network.", gt=0)
    weight_decay: float = setting(1.0, "Decoupled weight decay of the network.", ge=0)
    post_dropout: float = setting(0.5, "The share of posts hidden at each step.", ge=0, lt=1)
    balance_classes: bool = setting(True, "A rare class weighs as much as a common one.")
    calibrate: bool = setting(True, "Fit probabilities and thresholds on the validation users.")
    fine_tune: bool = setting(False, "Train the encoder too.", flag="--fine-tune")
    encoder_learning_rate: float = setting(2e-5, "Adam's rate for the encoder.", gt=0)
    keep_encoder: bool = setting(
        True, "Copy a frozen encoder into the model; if not, the model names it on the hub."
    )
    processes: int = setting(1, "Train in this many processes, one for each GPU.", ge=1)
    reader: ReaderName = setting("auto", "What streams the graphs; Petastorm if it is installed.")
    graph_cache: str = setting(
        "", "A folder that keeps the graphs, vectors and text of the users for later runs."
    )


class EvaluateSettings(Section):
    """How a model is measured."""

    folds: int = setting(
        0, "Without --model: cross-validate training in this many folds.", flag="--folds", ge=0
    )
    baselines: list[Literal["majority", "svm", "logistic", "xgboost", "mean_encoder"]] = setting(
        ["majority", "svm", "logistic", "xgboost", "mean_encoder"], "What DEN is set beside."
    )
    leakage: bool = setting(True, "Measure what type labels in the text are worth.")
    resamples: int = setting(1000, "Bootstrap resamples of the users.", ge=100)


class AblateSettings(Section):
    """The table of DEN's variants."""

    seeds: int = setting(3, "Splits and trainings for each variant.", flag="--seeds", ge=1)
    variants: list[str] = setting(
        [], "A variant to train; repeat it for several. Default: all.", flag="--variant"
    )
