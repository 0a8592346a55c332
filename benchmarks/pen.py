"""PEN on 1.6 million tweets: cleaning, the sharded fit and the whole command, beside their peers.

The peers that work post by post, and MLlib, get a part of the tweets, and their time is scaled up.
"""

import re
from functools import partial
from importlib.resources import files
from itertools import islice

import lemminflect
import pyarrow as pa
from gibbs import PEER_SCHEMES, designed, paper_settings, tomotopy_model
from nltk.stem import PorterStemmer
from nltk.tokenize import TweetTokenizer
from pyspark.ml.clustering import LDA
from pyspark.ml.feature import CountVectorizer
from symspellpy import SymSpell, Verbosity
from timing import REPEATS, WORK, command, report, seconds
from tweets import tweets, tweets_file

from traitscope.settings.run import SparkSettings
from traitscope.slda.documents import Documents
from traitscope.spark.session import spark_session
from traitscope.text.function_words import FUNCTION_WORDS
from traitscope.text.words import LINK, MENTION

POSTS, PART = 1_600_000, 40_000
SWEEPS = 10
_TOKENISE, _STEM = TweetTokenizer(preserve_case=False).tokenize, PorterStemmer().stem
_SPELLER = SymSpell(max_dictionary_edit_distance=1)
_SPELLER.load_dictionary(files("symspellpy") / "frequency_dictionary_en_82_765.txt", 0, 1)


def tokenise_and_stem(texts: list[str]) -> None:
    for text in texts:
        list(map(_STEM, _TOKENISE(text)))


def papers_cleaning(texts: list[str]) -> None:
    """NLTK's tagger and WordNet need downloads, so lemminflect stands in for both.

    NLTK has no spelling correction, so that is SymSpell's.
    """
    for text in texts:
        tokens = _TOKENISE(re.sub(f"{LINK}|{MENTION}", " ", text))
        for word in (word for word in tokens if word.isalpha() and word not in FUNCTION_WORDS):
            word = _SPELLER.lookup(word, Verbosity.TOP, include_unknown=True)[0].term
            lemmas = lemminflect.getAllLemmas(word)
            _STEM(next(iter(lemmas.values()))[0] if lemmas else word)


def mllib_pass(posts: Documents) -> list[float]:
    """Seconds for one more pass of online LDA over the posts."""
    with spark_session(SparkSettings(), WORK / "spark.log") as spark:
        terms = pa.table({"terms": posts.to_arrow().cast(pa.list_(pa.string()))}).to_pandas()
        rows = spark.createDataFrame(terms).repartition(2)
        counter = CountVectorizer(inputCol="terms", outputCol="features")
        counts = counter.fit(rows).transform(rows).select("features").cache()
        lda = LDA(k=3, subsamplingRate=1.0, optimizeDocConcentration=False, seed=0)

        def fit(passes: int) -> float:
            return seconds(partial(lda.setMaxIter(passes).fit, counts))

        fit(1)
        return [(fit(3) - fit(1)) / 2 for _ in range(REPEATS)]


def main() -> None:
    file, part = tweets_file(POSTS), list(islice(tweets(POSTS), PART))
    texts, settings = pa.array(list(tweets(POSTS // 4))), paper_settings(3)
    design = designed(texts, settings)
    posts = design.vocabulary.encode(texts)
    model, ours, theirs = tomotopy_model(posts, design, settings), [], []
    for _ in range(REPEATS):
        run = command("score", file, "--only", "pen")
        stages = run.manifest["seconds"]
        # The default fits only a sample, and more topics than the peers are given.
        paper = command("fit-topics", file, "--config", "paper", "--set", "slda.chains=1").manifest
        fit = paper["fit"]
        passes = len(fit["log_likelihoods"]) * paper["settings"]["slda"]["sweeps_per_round"]
        ours.append((run.seconds, stages["clean"], paper["seconds"]["fit"] / passes))
        trainings = (partial(model.train, SWEEPS, **how) for how in PEER_SCHEMES.values())
        sweep = min(map(seconds, trainings)) / SWEEPS
        by_post = [seconds(partial(work, part)) for work in (tokenise_and_stem, papers_cleaning)]
        theirs.append(
            (*(each * POSTS / PART for each in by_post), sweep * fit["tokens"] / len(posts.terms))
        )
        print(f"  stages: {stages}; MiB: {run.memory}", flush=True)
    titles = [
        ("Raw file to labels", "NLTK's tokenizer and stemmer"),
        ("Cleaning", "the paper's steps, post by post"),
        ("A pass of the sharded fit", "tomotopy"),
    ]
    columns = zip(titles, zip(*ours, strict=True), zip(*theirs, strict=True), strict=True)
    for names, own, peer in columns:
        report(*names, own, peer)
    few = design.vocabulary.encode(texts[: POSTS // 16])
    scaled = [each * fit["tokens"] / len(few.terms) for each in mllib_pass(few)]
    report("A pass of the sharded fit", "Spark MLlib", [own[2] for own in ours], scaled)


if __name__ == "__main__":
    main()
