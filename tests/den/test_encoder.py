import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import scaled_dot_product_attention
from transformers import AutoModel, AutoTokenizer, DistilBertConfig, DistilBertModel

from den.made_up import TINY_BERT, labelled_posts
from traitscope.encoder.files import fetch_encoder
from traitscope.encoder.linear import has_onednn
from traitscope.encoder.model import Encoder
from traitscope.encoder.tokens import PostTokenizer
from traitscope.errors import TraitscopeError
from traitscope.lists import Lists
from traitscope.settings.den import MINILM, EncoderSettings

TEXTS = ["Hello there!", "", "Ünïcode 😀 and a few more words", "long " * 200, "Hello there!"]


def padded_vectors(folder, pooling):
    inputs = AutoTokenizer.from_pretrained(fetch_encoder(TINY_BERT))(
        TEXTS, padding=True, truncation=True, max_length=70, return_tensors="pt"
    )
    mask = inputs["attention_mask"]
    model = AutoModel.from_pretrained(folder)
    layers = model(
        inputs["input_ids"], attention_mask=mask, output_hidden_states=True
    ).hidden_states
    means = [(layer * mask[..., None]).sum(1) / mask.sum(1, keepdim=True) for layer in layers]
    pooled = {"cls": layers[2][:, 0], "mean": means[2], "two_layers": torch.cat(means[1:], 1)}
    return pooled[pooling].detach().numpy()


@pytest.fixture(scope="module", params=["bert", "distilbert"])
def folder(request, tmp_path_factory):
    if request.param == "bert":
        return fetch_encoder(TINY_BERT)
    folder = tmp_path_factory.mktemp("encoder")
    DistilBertModel(DistilBertConfig(n_layers=2, dim=24, hidden_dim=8)).save_pretrained(folder)
    PostTokenizer(fetch_encoder(TINY_BERT), 70).save(folder)
    return folder


@pytest.mark.parametrize("pooling", ["cls", "mean", "two_layers"])
def test_packed_posts_give_what_transformers_gives_padded(folder, pooling):
    encoder = Encoder(EncoderSettings(name=str(folder), pooling=pooling, precision="fp32"))
    np.testing.assert_allclose(encoder.embed(TEXTS), padded_vectors(folder, pooling), atol=2e-5)


def test_a_saved_encoder_loads_here_and_in_transformers(folder, tmp_path):
    settings = EncoderSettings(name=str(folder), precision="fp32")
    Encoder(settings).save(tmp_path)
    again = Encoder(settings.model_copy(update={"name": str(tmp_path)})).embed(TEXTS)
    np.testing.assert_array_equal(again, Encoder(settings).embed(TEXTS))
    np.testing.assert_allclose(again, padded_vectors(tmp_path, "two_layers"), atol=2e-5)


def test_a_vector_does_not_depend_on_its_neighbours(recipe):
    texts = list(labelled_posts(20)["text"])
    alone = np.vstack([recipe.encoder.embed([text]) for text in texts[:10]])
    np.testing.assert_allclose(recipe.encoder.embed(texts)[:10], alone, atol=1e-5)
    assert recipe.encoder.embed([]).shape == (0, 256)


@given(st.lists(st.sampled_from(["a", "unbelievableness", "!?", "[SEP]", "x" * 90]), max_size=60))
def test_cutting_a_text_loses_nothing(recipe, words):
    tokenizer, text = recipe.encoder.tokenizer, " ".join(words)
    pieces = tokenizer.cut([text])
    assert all(len(ids) <= 70 and list(ids).count(102) == 1 for ids in pieces.ids)
    assert "".join(pieces.texts).replace(" ", "") == "".join(words)
    in_pieces, in_words = (
        [n for ids in each.ids for n in ids[1:-1]] for each in (pieces, tokenizer.truncate(words))
    )
    assert in_pieces == in_words


def test_a_cached_encoder_is_found_without_any_connection():
    fetch_encoder(TINY_BERT)
    script = (
        "import os, sys; from traitscope.encoder.files import fetch_encoder\n"
        "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') "
        f"and os._exit(1)); fetch_encoder({TINY_BERT!r})"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_wrong_encoder_is_explained(tmp_path):
    with pytest.raises(TraitscopeError, match="lacks config"):
        fetch_encoder(str(tmp_path))
    with pytest.raises(TraitscopeError, match="neither a folder"):
        fetch_encoder(str(tmp_path / "missing"))


@pytest.mark.parametrize(("precision", "error"), [("bf16", 0.02), ("int8", 0.03)])
def test_a_faster_precision_is_close_and_ignores_the_batch(recipe, precision, error):
    if precision == "int8" and not has_onednn("cpu"):
        pytest.skip("int8 is for x86 processors")
    texts = [f"post {'about the very long garden ' * (n % 7)}{n}" for n in range(60)]
    encoder = Encoder(recipe.encoder_settings.model_copy(update={"precision": precision}))
    exact, fast = recipe.encoder.embed(texts), encoder.embed(texts)
    assert 0 < np.linalg.norm(fast - exact) < error * np.linalg.norm(exact)
    assert np.abs(encoder.embed(texts[5:6]) - fast[5]).max() < np.abs(fast - exact).max() / 4


def test_prepared_weights_follow_the_encoders_own(recipe):
    encoder = Encoder(recipe.encoder_settings)
    before = encoder.embed(["a post"])
    changed = {n: w * (0.5 if "dense" in n else 1) for n, w in encoder.state_dict().items()}
    encoder.load_state_dict(changed)
    after = encoder.embed(["a post"])
    with_gradients = encoder(encoder.tokenizer.ids(["a post"])).detach()
    assert np.abs(after - before).max() > 0.01
    np.testing.assert_allclose(after, with_gradients, atol=1e-4)


def test_the_gpus_one_call_for_attention_gets_each_posts_tokens(recipe, monkeypatch):
    def flash(query, key, value, starts, key_starts, longest, longest_key):
        assert starts.dtype == torch.int32 and longest == longest_key == starts.diff().max()
        posts = (
            part.transpose(0, 1).split(starts.diff().tolist(), 1) for part in (query, key, value)
        )
        return torch.cat(list(map(scaled_dot_product_attention, *posts)), 1).transpose(0, 1)

    texts = ["one", "a longer post than that", "two", "and a third"]
    expected = recipe.encoder.embed(texts)
    monkeypatch.setattr("traitscope.encoder.packed._ROWS", 1)
    monkeypatch.setattr("traitscope.encoder.attention._varlen", lambda *_: flash)
    np.testing.assert_allclose(recipe.encoder.embed(texts), expected, atol=1e-5)


def test_for_a_gpu_the_next_group_is_prepared_meanwhile(recipe, monkeypatch):
    second_is_ready = threading.Event()

    def groups():
        yield ["first"]
        second_is_ready.set()
        yield ["second"]

    monkeypatch.setattr(recipe.encoder, "device", torch.device("cuda"))
    coming = recipe.encoder.ahead(groups())
    assert next(coming) == ["first"]
    assert second_is_ready.wait(10)
    assert list(coming) == [["second"]]


@pytest.mark.parametrize("pooling", ["cls", "two_layers"])
@pytest.mark.skipif(not has_onednn("cpu"), reason="int8 is for x86 processors")
def test_int8_does_not_overflow_on_a_processor_without_vnni(pooling):
    script = (
        "from numpy.linalg import norm; from traitscope.encoder.model import Encoder\n"
        "from traitscope.settings.den import EncoderSettings as Settings\n"
        f"own = dict(name={TINY_BERT!r}, pooling={pooling!r})\n"
        f"a, b = (Encoder(Settings(precision=p, **own)).embed({TEXTS}) for p in ('fp32', 'int8'))\n"
        "print(norm(a - b) / norm(a))"
    )
    older = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert 0 < float(subprocess.check_output([sys.executable, "-c", script], env=older)) < 0.03


@pytest.mark.skipif(not has_onednn("cpu"), reason="int8 is for x86 processors")
def test_an_older_processor_defaults_to_int8_for_minilm_alone():
    script = (
        "from traitscope.encoder.model import Encoder\n"
        "from traitscope.settings.den import EncoderSettings as Settings\n"
        f"print(*(Encoder(Settings(name=name)).precision for name in {(MINILM, TINY_BERT)!r}))"
    )
    older = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=older) == b"int8 fp32\n"


def test_each_distinct_post_is_encoded_once_with_hardly_a_spare_row(recipe):
    texts = [f"post {'about the very long garden ' * (n % 7)}{n}" for n in range(40)]
    tokens, rows = recipe.encoder.tokenizer.ids(texts), []
    expected = np.tile(recipe.encoder.embed(texts), (3, 1))
    with recipe.encoder.transformer.register_forward_pre_hook(
        lambda _, arguments: rows.append(len(arguments[0].ids))
    ):
        np.testing.assert_array_equal(recipe.encoder.embed(texts * 3), expected)
        np.testing.assert_array_equal(
            recipe.encoder.embed_tokens(Lists.together([tokens] * 3)), expected
        )
    assert sum(rows) < 2 * 1.05 * sum(map(len, tokens))


def test_several_cores_give_what_one_does_and_torch_keeps_its_threads(recipe):
    texts = [f"post {'about the very long garden ' * (n % 13)}{n}" for n in range(400)]
    usual, vectors, threads = torch.get_num_threads(), [], set()
    note = recipe.encoder.transformer.register_forward_pre_hook
    try:
        for cores in (1, 2):
            torch.set_num_threads(cores)
            with note(lambda *_: threads.add(threading.get_ident())):
                vectors.append(recipe.encoder.embed(texts))
            assert torch.get_num_threads() == cores
    finally:
        torch.set_num_threads(usual)
    assert len(threads) > 1
    np.testing.assert_allclose(*vectors, atol=1e-5)


def test_the_gpu_benchmark_runs_on_a_machine_without_the_other_libraries():
    script = Path(__file__).with_name("bare_machine.py")
    benchmark = Path(__file__).parents[2] / "benchmarks" / "encoder_gpu.py"
    tiny = ["--device", "cpu", "--posts", "20", "--shape", "minilm"]
    printed = subprocess.check_output([sys.executable, script, benchmark, *tiny], text=True)
    assert "transformers, padded" in printed and "posts a second" in printed
