import json
import re
import shutil
from dataclasses import replace

import mlflow
import numpy as np
import pyarrow as pa
import pytest
import torch

from den.made_up import score_users
from slda_support import score_texts
from traitscope.den.sample import sample_of
from traitscope.den.views import whole
from traitscope.scorers.den.explanation import explain_traits
from traitscope.slda.model import SldaModel
from traitscope.text.words import count_words

USER = "demo_user_05"


@pytest.fixture(scope="module")
def own(posts):
    return posts[posts.user_id == USER].reset_index(drop=True)


@pytest.fixture(scope="module")
def ingested(traitscope, dump):
    return traitscope("ingest", dump).folder


@pytest.fixture(scope="module")
def found(starter, own):
    return explain_traits(starter, own[:8], ["mbti_t"], top=1000)[0]


def without(words, texts):
    pattern = "|".join(map(re.escape, words))
    return [re.sub(rf"(?i)\b({pattern})\b", "", text) for text in texts]


def falls(model, texts, variants):
    """How much lower the score is for each variant of the posts, by the public route."""
    settings = model.description.den.model_copy(update={"min_words": 1})
    model = replace(model, description=model.description.model_copy(update={"den": settings}))
    scores = score_users(model, [list(texts), *variants]).mbti_t.to_numpy()
    return pytest.approx(scores[0] - scores[1:], abs=1e-3)


def test_a_posts_effect_is_that_of_deleting_it(found, starter, own):
    own = own[:8]
    variants = [list(own.text[own.post_id != post.post_id]) for post in found.posts]
    assert len(variants) == 8
    assert [post.effect for post in found.posts] == falls(starter, own.text, variants)


def test_a_words_effect_is_that_of_deleting_it(found, starter, own):
    words = [word for word in found.words if word.name.isalpha()]
    words = words[:3] + words[-3:]
    variants = [without([word.name], own.text[:8]) for word in words]
    assert [word.effect for word in words] == falls(starter, own.text[:8], variants)
    assert words[0].effect > 0.005 and words[-1].effect < -0.005


def test_a_categorys_effect_is_that_of_deleting_its_words(found, starter, own):
    categories = [each for each in found.categories if each.name in ("sadness", "function.article")]
    members = starter.dictionary.members
    variants = [without(members[each.name], own.text[:8]) for each in categories]
    assert len(variants) == 2
    assert [each.effect for each in categories] == falls(starter, own.text[:8], variants)


def test_the_gate_is_the_one_that_the_network_uses(found, starter, own):
    """Fixed at the reported value, it changes nothing; at the opposite one, it does."""
    ((_, graph),) = next(starter.builder.build([sample_of(list(own.text[:8]), 100)]))
    settings, outputs = starter.network.settings, []
    try:
        for gate in ("learned", found.gate, 1 - found.gate):
            starter.network.settings = settings.model_copy(update={"gate": gate})
            with torch.no_grad():
                outputs.append(starter.network_outputs([graph], [whole(graph)]).numpy())
    finally:
        starter.network.settings = settings
    assert np.allclose(outputs[0], outputs[1], atol=1e-6)
    assert not np.allclose(outputs[0], outputs[2], atol=1e-6)


def test_the_pieces_of_one_long_post_name_it_without_a_linear_branch_too(starter, own):
    essay = own[:1].assign(text=" ".join(own.text[8:12]))
    (found,) = explain_traits(replace(starter, linear=None), essay, ["mbti_e"], top=5)
    assert [post.post_id for post in found.posts] == [essay.post_id[0]] * 2
    assert list(found.parts) == ["start", "network"] and found.words


def test_the_command_explains_the_scores_that_score_gave(scored, own, ask):
    told = json.loads(ask("explain", scored.folder, USER, "--json"))
    user = scored.table("users").set_index("user_id").loc[USER]
    scores = {each["name"]: each for each in told["scores"]}
    assert len(scores) == 8
    for name, each in scores.items():
        assert each["score"] == pytest.approx(user[name], abs=1e-3 if "mbti" in name else 1e-6)
        assert sum(each["parts"].values()) == pytest.approx(each["score"], abs=1e-5)

    model = SldaModel.load(next(scored.folder.glob("slda-*")))

    def share(texts):
        values = score_texts(model, list(texts)).pen_neuroticism
        return np.average(values, weights=count_words(pa.array(list(texts))))

    pen = scores["pen_neuroticism"]
    for post in pen["posts"]:
        rest = own.text[own.post_id != post["post_id"]]
        assert post["effect"] == pytest.approx(pen["score"] - share(rest), abs=1e-6)
    for word in pen["words"]:
        rest = without([word["name"]], own.text)
        assert word["effect"] == pytest.approx(pen["score"] - share(rest), abs=1e-6)
    assert len(pen["posts"]) == len(pen["words"]) == 6


def test_text_reaches_the_terminal_harmless_and_no_mlflow_run(scored, ingested, ask):
    runs = len(mlflow.search_runs(search_all_experiments=True))
    options = "--dump", ingested, "--trait", "pen_neuroticism", "--top", 20
    said = ask("explain", scored.folder, USER.upper(), *options)
    assert "\ufffd[2J" in said and "mbti" not in said
    assert said.replace("\n", "").isprintable()
    assert len(mlflow.search_runs(search_all_experiments=True)) == runs


def test_a_user_without_a_den_score_still_has_shares_explained(scored, ingested, ask):
    users = scored.table("users")
    short = users.user_id[users.status == "too_little_text"].iloc[0]
    said = ask("explain", scored.folder, short, "--dump", ingested)
    assert "pen_extraversion =" in said and "too_little_text" in said
    assert "too_little_text" in ask("explain", scored.folder, short, "--trait=mbti_e", fails=True)


def test_a_wrong_question_is_refused_without_naming_the_user(scored, ask):
    assert "nobody" not in ask("explain", scored.folder, "nobody", fails=True)
    assert "There are: pen_" in ask("explain", scored.folder, USER, "--trait=big5_o", fails=True)


def test_a_dump_that_changed_or_is_gone_is_not_explained(scored, dump, ask, tmp_path):
    question = USER, "--trait", "pen_neuroticism"
    (tmp_path / "edited.jsonl").write_text(dump.read_text().replace("So sad", "So glad"))
    edited = ask(
        "explain", scored.folder, *question, "--dump", tmp_path / "edited.jsonl", fails=True
    )
    assert "has changed since" in edited

    manifest = shutil.copytree(scored.folder, tmp_path / "out") / "manifest.json"
    manifest.write_text(manifest.read_text().replace("dump.jsonl", "moved.jsonl"))
    assert "--dump" in ask("explain", tmp_path / "out", *question, fails=True)
