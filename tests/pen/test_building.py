"""`build-instrument` on made-up corpora, with a tiny BERT in place of its two transformers."""

import re
from random import Random

import numpy as np
import pyarrow as pa
import pytest
from transformers import AutoTokenizer, BertForSequenceClassification

from den.made_up import TINY_BERT
from pen.made_up_corpora import MARKS, write_corpora
from traitscope.cli import main
from traitscope.encoder.files import fetch_encoder
from traitscope.pen.building import build, material, student, toxicity
from traitscope.pen.building.corpora import Corpora
from traitscope.pen.instrument import Instrument
from traitscope.settings.den import EncoderSettings


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    return write_corpora(tmp_path_factory.mktemp("corpora"))


@pytest.fixture
def small_models(tmp_path, monkeypatch):
    names, folder = (
        dict(enumerate(["toxic", "insult", "threat", "identity_hate"])),
        tmp_path / "bert",
    )
    tiny = fetch_encoder(TINY_BERT)
    BertForSequenceClassification.from_pretrained(tiny, id2label=names).save_pretrained(folder)
    AutoTokenizer.from_pretrained(tiny).save_pretrained(folder)
    settings = EncoderSettings(name=str(folder), revision="", pooling="mean")
    monkeypatch.setattr(build, "TEACHER", settings)
    monkeypatch.setattr(toxicity, "TOXIC_BERT", settings)
    monkeypatch.setattr(build, "_STUDENT_EPOCHS", 2)
    monkeypatch.setattr(student, "_TOKENS_IN_A_BATCH", 3000)
    few = list(material.made_up_sentences(Random(0)))[::40]
    monkeypatch.setattr(material, "made_up_sentences", lambda *_, **__: few)


def test_a_built_instrument_has_learnt_the_labels_and_its_card_says_so(
    corpora, small_models, tmp_path
):
    out = tmp_path / "built"
    arguments = [str(corpora), "--out", str(out), "--name", "mine", "--leave-out", "brighter"]
    assert main(["build-instrument", *arguments]) == 0

    texts = pa.array([f"today we saw that {mark}" for mark in MARKS.values()])
    default, refined = (Instrument.load(out, refined=each) for each in (False, True))
    assert (default.name, refined.name) == ("mine", "mine-refined")
    assert list(default.read(texts).labels) == [0, 1, 2, -1]
    assert list(np.argmax(refined.read(texts).shares, axis=0)) == [0, 1, 2]
    card = (out / "README.md").read_text()
    assert float(re.search(r"\| BRIGHTER: joy \(40\) \| ([\d.]+)", card)[1]) > 0.95
    assert default.digest in card and "built without brighter" in card


def test_nothing_that_reads_like_a_withheld_text_is_learnt(corpora):
    data = Corpora(corpora)
    texts = [data.goemotions(held_out=False)["text"][0], data.reddit()["text"][0]]

    def learnt(withheld):
        made, random = material.Material.of(data, [], withheld, Random(0)), Random(0)
        return {
            *made.answers["text"],
            *made.to_be_taught(random),
            *made.known_shares(random)["text"],
        }

    assert set(texts) <= learnt([])
    assert set(texts).isdisjoint(learnt([f"{text.upper()}!" for text in texts]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--leave-out", "reviews"], "--leave-out takes goemotions"),
        (["--sentences", "missing.csv"], "Cannot read --sentences"),
        ([], "lacks tweeteval/offensive/val_text.txt"),
    ],
)
def test_mistakes_are_named_before_any_work(tmp_path, capsys, arguments, message):
    assert main(["build-instrument", str(tmp_path), "--out", str(tmp_path / "out"), *arguments])
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()
