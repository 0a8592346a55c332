"""SLDA's settings."""

from typing import Literal, Self

from pydantic import model_validator

from traitscope.settings.section import Section, setting


class SldaSettings(Section):
    """The seed-guided topic model. With `--topics`, the saved model's own settings apply."""

    seeds: str = setting(
        "", "A TOML or JSON file of topics and their seed words; if empty, PEN's.", flag="--seeds"
    )
    seeds_per_topic: int = setting(
        0,
        "Keep each topic's most frequent seeds, adding words by valence if short; 0 is all.",
        ge=0,
    )
    against_rest: str = setting("", "Fit two topics: this one, and all the others together.")
    unseeded_topics: int = setting(
        1,
        "Topics without seeds. The first takes the neutral words, and others are free.",
        ge=0,
        le=500,
    )
    lexicon: bool = setting(True, "Use the valence lexicon as a prior of the PEN topics.")
    negation: bool = setting(True, "Count a negated word with feeling as a term of its own.")
    min_count: int = setting(
        5,
        "How many different users must write a word for the model to learn, store and show it.",
        ge=1,
    )
    max_terms: int = setting(
        100_000, "The vocabulary's cap, beside seeds and the lexicon.", ge=1, le=2_000_000
    )
    alpha: float = setting(0.3, "The prior of a post's topics, for each topic on average.", gt=0)
    beta: float = setting(0.01, "The flat part of the prior of a topic's words.", gt=0)
    gamma: float = setting(0.01, "The prior of a topic's seed distribution.", gt=0)
    rho: float = setting(
        0.8, "How far co-occurrence with seeds is trusted (equation 5).", gt=0, lt=1
    )
    prior_weight: float = setting(
        1.0,
        "The weight of what is believed of a word, against the corpus; 0 is a flat prior.",
        ge=0,
    )
    shares: Literal["evidence", "theta"] = setting(
        "evidence", "`evidence` leaves a neutral rest; `theta` is the paper's topic mixture."
    )
    refine: bool = setting(
        False, "Average the shares with a head on the encoder: more exact, slower.", flag="--refine"
    )
    refine_posts: int = setting(20_000, "The most posts that teach that head.", ge=1, le=10**7)
    min_words: int = setting(0, "Posts with fewer words get no label.", ge=0)
    chains: int = setting(1, "Independent chains, which are averaged.", ge=1, le=64)
    shards: int = setting(
        0,
        "Parts that are sampled side by side; 0 follows the corpus's size.",
        flag="--shards",
        ge=0,
        le=100_000,
    )
    seed: int = setting(0, "The seed of the random streams.", flag="--seed", ge=0, lt=2**32)
    sweeps_per_round: int = setting(5, "Sweeps between two synchronisations of the counts.", ge=1)
    max_rounds: int = setting(60, "The most synchronisations.", ge=1)
    tolerance: float = setting(
        2e-4, "Stop when a round gains less log-likelihood than this, for each token.", ge=0
    )

    @model_validator(mode="after")
    def _evidence_needs_a_neutral_topic(self) -> Self:
        if self.shares == "evidence" and not (self.unseeded_topics and self.prior_weight):
            raise ValueError(
                "shares = evidence needs unseeded_topics and prior_weight above 0; or use theta"
            )
        return self
