"""SLDA's settings."""

from typing import Literal, Self

from pydantic import model_validator

from traitscope.settings.section import Section, setting


class SldaSettings(Section):
    """The seed-guided topic model. With `--topics`, the saved model's own settings apply."""

    seeds: str = setting(
        "",
        "A TOML or JSON file of topics and their seed words. Default: the PEN seeds.",
        flag="--seeds",
    )
    seeds_per_topic: int = setting(
        0,
        "Use only this many of each topic's most frequent seeds, adding words from the sentiment "
        "lexicon if it has too few. 0 uses all seeds.",
        ge=0,
    )
    against_rest: str = setting(
        "", "Fit only two topics: the one named here, and all the others together."
    )
    unseeded_topics: int = setting(
        1,
        "The number of topics without seeds. The first takes the neutral words, and any others "
        "find subjects of their own.",
        ge=0,
        le=500,
    )
    lexicon: bool = setting(
        True, "Use the sentiment lexicon, as well as the seeds, to guide the PEN topics."
    )
    negation: bool = setting(
        True, "Treat a negated emotional word, as in 'not happy', as a separate term."
    )
    min_count: int = setting(
        5,
        "How many different users must write a word for the model to learn, store and show it.",
        ge=1,
    )
    max_terms: int = setting(
        100_000,
        "The maximum size of the vocabulary, not counting seeds and the lexicon.",
        ge=1,
        le=2_000_000,
    )
    alpha: float = setting(
        0.3, "The Dirichlet prior on a post's topics, as an average per topic.", gt=0
    )
    beta: float = setting(0.01, "The uniform part of the Dirichlet prior on a topic's words.", gt=0)
    gamma: float = setting(0.01, "The Dirichlet prior on a topic's seed words.", gt=0)
    rho: float = setting(
        0.8,
        "How much to trust a word's co-occurrence with seeds (the paper's equation 5).",
        gt=0,
        lt=1,
    )
    prior_weight: float = setting(
        1.0,
        "The weight of the prior belief about each word, relative to the corpus. 0 gives a "
        "uniform prior.",
        ge=0,
    )
    shares: Literal["evidence", "theta"] = setting(
        "evidence",
        "How shares are computed. With `evidence`, part of a post stays neutral. `theta` is the "
        "paper's topic mixture.",
    )
    refine: bool = setting(
        False,
        "Refine the shares with a regression on the encoder's embeddings. This is more accurate, "
        "but slower.",
        flag="--refine",
    )
    refine_posts: int = setting(
        20_000, "The maximum number of posts on which that regression is trained.", ge=1, le=10**7
    )
    min_words: int = setting(0, "Posts with fewer words than this get no label.", ge=0)
    chains: int = setting(
        1, "The number of independent runs of the sampler, which are averaged.", ge=1, le=64
    )
    shards: int = setting(
        0,
        "The number of parts of the corpus that are sampled in parallel. 0 chooses it from the "
        "corpus's size.",
        flag="--shards",
        ge=0,
        le=100_000,
    )
    seed: int = setting(0, "The random seed of the fit.", flag="--seed", ge=0, lt=2**32)
    sweeps_per_round: int = setting(
        5,
        "The passes over the posts in each round. The shards' counts are merged after a round.",
        ge=1,
    )
    max_rounds: int = setting(60, "The maximum number of rounds.", ge=1)
    tolerance: float = setting(
        2e-4, "Stop when a round improves the log-likelihood per token by less than this.", ge=0
    )

    @model_validator(mode="after")
    def _evidence_needs_a_neutral_topic(self) -> Self:
        if self.shares == "evidence" and not (self.unseeded_topics and self.prior_weight):
            raise ValueError(
                "shares = evidence needs unseeded_topics and prior_weight above 0; or use theta"
            )
        return self
