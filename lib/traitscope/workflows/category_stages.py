"""The stages of `score --categories`."""

from pyspark.sql import DataFrame

from traitscope.spark.categories import category_rates, category_schema
from traitscope.store.checkpoints import lasting_digest
from traitscope.text.dictionary import Dictionary
from traitscope.text.liwc import load_dictionary
from traitscope.workflows.run import Run


def prepare_dictionary(run: Run) -> Dictionary:
    """The user's or the open one. It can fail before Spark starts."""
    dictionary = load_dictionary(
        run.settings.score.dictionary, run.settings.den.dictionary_encoding
    )
    category_schema(dictionary)
    return dictionary


def add_categories(run: Run, dictionary: Dictionary, posts: DataFrame) -> None:
    with run.stage("categories", "Counting dictionary categories"):
        run.write_table("categories", category_rates(posts, dictionary))
    run.notes.append(f"categories/ has {len(dictionary.members):,} rates for each user.")
    run.facts["categories"] = {
        "dictionary": lasting_digest(dictionary.members),
        "categories": len(dictionary.members),
    }
