"""The stages of `score --categories`."""

from pathlib import Path

from pyspark.sql import DataFrame

from traitscope.checkpoints import lasting_digest
from traitscope.spark.categories import category_rates, category_schema
from traitscope.text.dictionary import Dictionary, open_dictionary
from traitscope.text.liwc import read_liwc
from traitscope.workflows.run import Run


def prepare_dictionary(run: Run) -> Dictionary:
    """The user's or the open one. It can fail before Spark starts."""
    path, encoding = run.settings.score.dictionary, run.settings.den.dictionary_encoding
    dictionary = read_liwc(Path(path).expanduser(), encoding) if path else open_dictionary()
    category_schema(dictionary)
    return dictionary


def add_categories(run: Run, dictionary: Dictionary, posts: DataFrame) -> None:
    with run.stage("categories", "Counting dictionary categories"):
        run.write_table("categories", category_rates(posts, dictionary))
    run.facts["categories"] = {
        "dictionary": lasting_digest(dictionary.members),
        "categories": len(dictionary.members),
    }
