"""The stages of SLDA that `score`, `fit-topics` and the Python API share."""

from dataclasses import asdict, replace
from functools import partial
from typing import NamedTuple

from pyspark.sql import DataFrame

from traitscope.encoder.files import fetch_encoder
from traitscope.report.fit_notes import fit_notes
from traitscope.report.slda_card import slda_card
from traitscope.settings.encoder import EncoderSettings
from traitscope.slda.design import Designer
from traitscope.slda.fit import fit
from traitscope.slda.model import SldaModel
from traitscope.slda.seeds import read_seeds
from traitscope.spark.den_udfs import ShippedEncoder
from traitscope.spark.slda_fit import write_shards
from traitscope.spark.slda_refine import with_refiner
from traitscope.spark.slda_scores import estimate_norms, scored_schema, write_scored_posts
from traitscope.spark.slda_words import design_topics, tokenise_posts
from traitscope.spark.tables import materialise, parquet_files, read_table
from traitscope.spark.users import user_sums
from traitscope.store.checkpoints import once
from traitscope.store.location import Location
from traitscope.store.saved_models import amend_description
from traitscope.workflows.den_stages import ship_encoder
from traitscope.workflows.run import Run
from traitscope.workflows.workspace import Workspace

_SAVED = "slda"


class Labelled(NamedTuple):
    model: SldaModel
    files: list[Location]
    posts: DataFrame
    user_sums: DataFrame


def prepare_topics(run: Run, reference: str | None) -> SldaModel | Designer:
    """The model of that reference, or else what fits one. Both can fail before Spark starts."""
    if not reference:
        return Designer(run.settings.slda)
    resolved = run.use_model("slda", reference)
    # The output holds its own copy, so that it may replace the folder that the model came from.
    run.models["slda"]["folder"] = run.output.add_model("slda", resolved.folder)
    return SldaModel.load(resolved.folder)


def label_posts(space: Workspace, topics: SldaModel | Designer, posts: DataFrame) -> Labelled:
    """The posts with their shares, after fitting and publishing a model if need be."""
    model, shards = (topics, None) if isinstance(topics, SldaModel) else _fit(space, topics, posts)
    encoder = ship_refiner(space, model)
    if model.settings.refine and model is not topics:
        with space.stage("refine", "Teaching the encoder's head"):
            encoder = _ship(space, space.settings.encoder.model_copy(update={"pooling": "mean"}))
            model = with_refiner(posts, model, encoder)
    with space.stage("label", "Labelling posts"):
        keep_text = space.settings.output.text
        write = partial(write_scored_posts, posts, model, keep_text=keep_text, encoder=encoder)
        depends_on = space.versions.get("slda") or _design_of(space), encoder and encoder.settings
        folder = space.checkpoint("label", *depends_on, keep_text)
        once(folder, partial(write, work=space.work / "label", shards=shards))
        files = parquet_files(folder)
        scored = read_table(space.spark, files, scored_schema(posts, model, keep_text=keep_text))
        sums = user_sums(scored, model)
        if model is not topics:
            sums = materialise(sums, space.work / "user-sums")
            model = replace(model, norms=estimate_norms(sums, model.share_columns))
            _publish(space, model)
    return Labelled(model, files, scored, sums)


def ship_refiner(space: Workspace, model: SldaModel) -> ShippedEncoder | None:
    """The encoder that `score_posts` needs for a refined model."""
    return _ship(space, model.refiner.encoder) if model.refiner else None


def _publish(space: Workspace, model: SldaModel) -> None:
    """Complete the model that `_fit` saved, with what only the labelled posts could tell."""
    saved = space.scratch / _SAVED
    amend_description(
        saved,
        norms=[asdict(norm) for norm in model.norms],
        refiner=model.refiner and model.refiner.save(saved),
    )
    (saved / "README.md").write_text(slda_card(model), encoding="utf-8")
    space.publish_model("slda", saved)


def _design_of(space: Workspace) -> object:
    return space.settings.slda, read_seeds(space.settings.slda.seeds)


def _ship(space: Workspace, settings: EncoderSettings) -> ShippedEncoder:
    folder = fetch_encoder(settings.name, settings.revision)
    local = {"name": str(folder), "precision": space.settings.encoder.precision}
    return ship_encoder(space, folder, settings.model_copy(update=local))


def _fit(
    space: Workspace, designer: Designer, posts: DataFrame
) -> tuple[SldaModel, Location | None]:
    """The model and, unless an earlier run fitted it, the folder of the posts' shards."""
    settings, saved = designer.settings, space.scratch / _SAVED
    encoded = space.work / "shards"
    fresh: list[SldaModel] = []

    def fit_and_save(folder: Location) -> None:
        with space.stage("clean", "Cleaning posts"):
            tokenised = tokenise_posts(posts, space.work / "words")
            design = design_topics(tokenised, designer)
            shards = write_shards(tokenised, design, settings.shards, encoded)
            tokenised.tokens.delete()
        with space.stage("fit", "Fitting topics"):
            fresh.append(fit(design, shards, settings, space.checkpoints))
        fresh[0].save(saved)
        Location.of(saved).copy_to(folder / "model")

    checkpoint = space.checkpoint("fit", _design_of(space))
    once(checkpoint, fit_and_save)
    if not fresh:
        (checkpoint / "model").copy_to(Location.of(saved))
    model = fresh[0] if fresh else SldaModel.load(saved)
    # The topics' words are in the model and the report, which masks them.
    space.facts["fit"] = {name: value for name, value in model.fit.items() if name != "topics"}
    space.notes.extend(fit_notes(model.fit, has_own_seeds=bool(settings.seeds)))
    likelihoods = model.fit["log_likelihoods"]
    space.log_history([{"slda.log_likelihood": value} for value in likelihoods])
    figures = {name: model.fit[name] for name in ("tokens", "terms", "shards", "chain_agreement")}
    space.metrics |= {f"slda.{name}": value for name, value in figures.items() if value is not None}
    return model, encoded if fresh else None
