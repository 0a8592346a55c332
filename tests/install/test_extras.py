import shutil
import sys

from conftest import ROOT
from den.made_up import TINY_BERT
from traitscope.cli import main
from traitscope.encoder.files import TOKENIZER, fetch_encoder
from traitscope.encoder.model import Encoder
from traitscope.settings.den import EncoderSettings


def test_evaluate_names_its_extra_before_the_input_is_read(monkeypatch, capsys, tmp_path):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    named = "--set", "evaluate.baselines=xgboost"
    assert main(["evaluate", "nowhere.csv", *named, "--out", str(tmp_path)]) == 1
    assert "pip install '.[xgboost]'" in capsys.readouterr().err


def test_evaluate_does_without_xgboost_unless_it_is_named(monkeypatch, traitscope):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    labelled = ROOT / "examples" / "made_up_held_out.csv"
    manifest = traitscope("evaluate", labelled, "--set", "evaluate.leakage=false").manifest
    assert {"den", "logistic"} <= set(manifest["evaluation"]["models"])
    assert "xgboost" not in manifest["evaluation"]["models"]
    assert any(".[xgboost]" in note for note in manifest["notes"])


def test_an_encoder_without_a_fast_tokenizers_file_needs_no_extra(tmp_path):
    shutil.copytree(fetch_encoder(TINY_BERT), tmp_path / "bert", ignore=lambda *_: [TOKENIZER])
    assert Encoder(EncoderSettings(name=str(tmp_path / "bert"))).embed(["Hello"]).shape == (1, 256)
