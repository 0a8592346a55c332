"""The compiled network and the adapted transformer, against torch's and transformers' layers."""

import numpy as np
import pyarrow as pa
import pytest
import torch
from safetensors.torch import load
from torch.func import functional_call
from transformers import AutoModel, AutoTokenizer

from den.made_up import TINY_BERT
from traitscope.encoder.adapter import AdaptingBert
from traitscope.encoder.files import fetch_encoder
from traitscope.encoder.packed import Packed
from traitscope.lists import Lists
from traitscope.pen.building.student import Student
from traitscope.pen.instrument import WEIGHTS, Instrument
from traitscope.pen.network import Network, TokenTable, rows_of
from traitscope.pen.sentences import cut
from traitscope.pen.spelling import Speller


def test_the_compiled_network_is_torchs():
    torch.manual_seed(0)
    random, vocabulary = np.random.default_rng(0), ["cat", "dog", "sat", "not", ",", ":)"]
    student = Student(torch.randn(len(rows_of(vocabulary)), 8)).eval()
    with torch.no_grad():
        for weights in student.parameters():
            weights.normal_(0, 0.25)
    choices = [*vocabulary, "Cat", "DOG", "other", "@sam"]
    texts = [" ".join(random.choice(choices, length)) for length in range(1, 80)]
    lists = dict.fromkeys(["groups", "members", "swearing", "slurs", "often_masked", "glued"], ())
    sentences = cut(pa.array(texts), Speller(vocabulary, lists))
    table = TokenTable.of(sentences.tokens, rows_of(vocabulary))

    expected = []
    for ids in np.split(sentences.ids, sentences.offsets[1:-1]):
        odds = student(torch.tensor(table.rows[ids])[None], torch.tensor(table.cases[ids])[None])
        expected.append(np.average(odds[0].softmax(1).detach(), 0, table.weights[ids]))
    assert np.ptp(expected, axis=0).min() > 0.1
    # The words' vectors are rounded to eight bits.
    assert Network(vocabulary, student.arrays()).shares(sentences) == pytest.approx(
        np.array(expected), abs=0.01
    )


def test_the_refined_reading_is_that_of_transformers_with_the_adapter():
    instrument = Instrument.shipped(refined=True)
    folder = fetch_encoder(instrument.encoder.name, instrument.encoder.revision)
    model, adapter = AutoModel.from_pretrained(folder), load(instrument.files[WEIGHTS[True]])
    adapter = {name: values.float() for name, values in adapter.items()}
    texts, changed = ["We walked home", "Nobody asked for your awful opinion!"], 0
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if (stem := name.removesuffix(".weight").replace(".", "/")) + ":up" in adapter:
                weight += adapter[f"{stem}:up"] @ adapter[f"{stem}:down"]
                changed += 1
        tokenise = AutoTokenizer.from_pretrained(folder)
        states = [model(**tokenise(text, return_tensors="pt")).last_hidden_state for text in texts]
    vectors = torch.cat([each.mean(1) for each in states])
    expected = (vectors @ adapter["weight"].T + adapter["bias"]).softmax(1)[:, :3]
    exact = instrument.encoder.model_copy(update={"precision": "fp32"})
    assert changed == (len(adapter) - 2) / 2 > 0
    assert instrument.read(pa.array(texts), exact).shares == pytest.approx(
        expected.numpy(), abs=1e-4
    )


def test_an_adapter_learns_as_if_it_were_added_to_the_weights():
    torch.manual_seed(0)
    folder, ids = fetch_encoder(TINY_BERT), np.array([101, 2204, 2851, 102], np.int32)
    bert, model = AdaptingBert(folder, 1, 2, "cpu"), AutoModel.from_pretrained(folder)
    with torch.no_grad():
        for values in bert.adapter.values():
            values.normal_(0, 0.1)
    added = {
        name: weight + bert.adapter[f"{stem}:up"] @ bert.adapter[f"{stem}:down"]
        for name, weight in model.named_parameters()
        if (stem := name.removesuffix(".weight").replace(".", "/")) + ":up" in bert.adapter
    }
    assert len(added) == 6 and all(".layer.1." in name for name in added)
    ours = bert(Packed.of(Lists.of([ids]), torch.device("cpu")), "mean", "fp32")
    theirs = functional_call(model, added, torch.tensor(ids)[None]).last_hidden_state.mean(1)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    own, expected = (torch.autograd.grad(v[0, 0], [*bert.adapter.values()]) for v in (ours, theirs))
    torch.testing.assert_close(own, expected, atol=1e-4, rtol=1e-3)
