"""What can be known before the work fails before Spark starts, and a failure changes nothing."""

import json
import shutil

import pytest

import traitscope
from conftest import DEMO
from traitscope.den.starter import STARTER_MODEL
from traitscope.pen.instrument import Instrument
from traitscope.store.output import Output
from traitscope.store.saved_models import read_description, write_description
from traitscope.tracking.aliases import champion_of


@pytest.fixture
def refused_at_once(tmp_path, monkeypatch):
    monkeypatch.delattr("traitscope.pipeline.run.spark_session")

    def refused(command, message, **options):
        with pytest.raises(traitscope.TraitscopeError, match=message):
            command(DEMO, tmp_path / "out", **options)
        assert not (tmp_path / "out").exists()

    return refused


@pytest.mark.parametrize("command", [traitscope.score, traitscope.evaluate])
def test_an_encoder_that_cannot_be_fetched(command, refused_at_once, tmp_path, monkeypatch):
    def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    model = shutil.copytree(STARTER_MODEL, tmp_path / "model")
    description = read_description(model)
    description["encoder"]["name"] = "made/up"
    write_description(model, **description)
    refused_at_once(command, "Cannot download the encoder made/up", model=model)


def test_the_encoder_of_refine(refused_at_once, tmp_path):
    Instrument.shipped(refined=True).save(instrument := tmp_path / "instrument")
    described = json.loads((instrument / "instrument.json").read_text())
    described["refined"]["encoder"]["name"] = str(tmp_path)
    (instrument / "instrument.json").write_text(json.dumps(described))
    settings = {"slda.refine": True, "slda.instrument": instrument}
    refused_at_once(traitscope.fit_topics, "lacks config.json", settings=settings)


@pytest.mark.parametrize("file", ["tables.safetensors", "encoder/model.safetensors"])
def test_a_model_that_is_cut_off(file, den, refused_at_once, tmp_path):
    model = shutil.copytree(next(den.glob("den-*")), tmp_path / "model")
    (model / file).write_bytes((model / file).read_bytes()[:-100])
    refused_at_once(traitscope.score, "not a whole|damaged", model=model)


def test_a_promotion_whose_commit_fails_moves_no_alias(spark, tmp_path, monkeypatch):
    def failing(*_):
        raise traitscope.TraitscopeError("The disk is full.")

    quick = {"slda.max_rounds": 1}
    traitscope.fit_topics(DEMO, tmp_path / "topics", register="uncommitted", settings=quick)
    with monkeypatch.context() as patch, pytest.raises(traitscope.TraitscopeError, match="full"):
        patch.setattr(Output, "commit", failing)
        traitscope.promote("uncommitted", 1, DEMO)
    assert champion_of("uncommitted") is None
    assert traitscope.promote("uncommitted", 1, DEMO) and champion_of("uncommitted") == 1
