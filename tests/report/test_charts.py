"""What the figures and the page say, from made-up aggregates and without Spark or a browser."""

import html
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from slda_support import FILLER, PLANTED, fit_texts, planted_posts, write_planted_seeds
from traitscope.errors import TraitscopeError
from traitscope.report import score_charts, topic_charts
from traitscope.report.aggregates import Aggregates, Bin, Mean, Score
from traitscope.report.dump_report import dump_report
from traitscope.scorers.den.report import den_part
from traitscope.scorers.topics.report import topics_part
from traitscope.scorers.topics.scorer import Topics
from traitscope.scorers.topics.summary import fit_notes
from traitscope.settings.slda import SldaSettings
from traitscope.store.manifest import Manifest

SVG = "{http://www.w3.org/2000/svg}"
FEW, MANY = Mean(12, 0.071, 0.066, 0.076), Mean(40, 0.072, 0.069, 0.075)
BINS = [Bin(0.075, 0.077, 10), Bin(0.077, 0.078, 30), Bin(0.078, 0.082, 12)]
WEEKS, PLACES = {"2024-01-01": FEW, "2024-01-08": MANY}, {"cooking": MANY, "books": FEW}
SCORES = [
    Score(f"pen_{trait}", Mean(52, 0.072, 0.066, 0.077), BINS, WEEKS, PLACES, 0.078)
    for trait in ("psychoticism", "extraversion", "neuroticism")
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    settings = SldaSettings(seeds=write_planted_seeds(folder), max_rounds=4)
    return fit_texts(planted_posts(300)[0], settings, folder)


def texts(svg):
    return [" ".join(text.itertext()) for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def test_a_histograms_line_is_the_mean_of_its_bars():
    chart = score_charts.distributions(SCORES[:1], "PEN")
    bars, line = (part["data"]["values"] for part in chart.spec["concat"][0]["layer"])
    assert line == [{"mean": 0.078}]
    assert [bar["height"] for bar in bars] == [5, 30, 3]
    shown = {"n = 52 users Mean 0.078", "Users per 0.001", "User's share, shrunk"}
    assert shown <= set(texts(chart.to_svg()))


def test_a_saved_figure_says_what_it_shows():
    *shown, note = texts(score_charts.over_time(SCORES, "PEN", "week").to_svg())
    assert {"Mean share, unshrunk", "Week beginning, 2024", "n = 12 to 40 users a week"} <= {*shown}
    assert "The band is its 95% interval" in note
    traits = [replace(score, kind="overall") for score in SCORES]
    assert "--window does not" in score_charts.over_time(traits, "DEN", "week").caption


def test_tick_labels_are_centred_on_their_ticks():
    svg = score_charts.by_community(SCORES * 4, "PEN").to_svg()
    labels = re.findall(r'<text text-anchor="(\w+)" transform="translate\(([\d.]+),.*?>(.*?)<', svg)
    assert {anchor for anchor, _, text in labels if text.startswith("0.0")} == {"middle"}


def test_a_rate_has_one_mean_and_subjects_keep_their_order():
    rates = [replace(s, kind="rate", table_mean=0.072, by_subject=PLACES) for s in SCORES]
    shown = texts(score_charts.distributions(rates, "PEN").to_svg())
    assert "n = 52 users Mean 0.072 (0.066 to 0.077)" in shown and "shrunk" not in " ".join(shown)
    for chart in (
        score_charts.by_subject(rates, "PEN", ["books", "too few users", "cooking"]),
        score_charts.subject_sizes({"books": FEW, "cooking": MANY}),
    ):
        named = [text for text in texts(chart.to_svg()) if text in (*PLACES, "too few users")]
        assert named == ["books", "cooking"]


def test_one_community_is_no_comparison():
    alone = [replace(score, by_community={"books": FEW}) for score in SCORES]
    assert score_charts.by_community(alone, "PEN") is None


@pytest.mark.parametrize(("inches", "lines"), [(6.5, 1), (3.3, 3)])
def test_a_figure_is_saved_at_a_papers_width_in_readable_type(inches, lines, tmp_path):
    for kind in ("svg", "pdf", "png"):
        score_charts.by_community(SCORES, "PEN").save(tmp_path / f"f.{kind}", width=inches)
    svg = ElementTree.parse(tmp_path / "f.svg").getroot()
    assert svg.get("width") == f"{inches}in"
    assert 7.5 < 11 * 72 * inches / float(svg.get("viewBox").split()[2]) < 9
    assert list(svg.itertext()).count("cooking") == lines
    box = re.search(rb"/MediaBox \[0 0 ([\d.]+)", (tmp_path / "f.pdf").read_bytes())
    assert float(box[1]) == pytest.approx(72 * inches, abs=1)
    dots = int.from_bytes((tmp_path / "f.png").read_bytes()[16:20], "big")
    assert dots == pytest.approx(300 * inches, abs=3)


def test_a_figure_that_cannot_be_read_so_small_is_refused(model, tmp_path):
    for chart in (topic_charts.word_map(model), topic_charts.seed_heat_map(model)):
        chart.save(tmp_path / "page.svg", width=6.5)
    with pytest.raises(TraitscopeError, match="word_map needs a width of"):
        topic_charts.word_map(model).save(tmp_path / "column.svg", width=3.3)


def test_one_panel_under_another_name(model):
    chart = score_charts.by_community(SCORES, "PEN")
    shown = texts(chart.panel("Neuroticism").rename({"Neuroticism": "Worry"}).to_svg())
    assert {"Worry", "cooking"} <= set(shown)
    assert not {"Neuroticism", "Extraversion"} & set(shown)
    assert texts(chart.to_svg()).count("cooking") == 1
    for draw in (topic_charts.word_map, topic_charts.seed_heat_map):
        svg = draw(model).rename({"Food": "Meals"}).to_svg()
        assert "Meals" in texts(svg) and "Food" not in svg
    with pytest.raises(TraitscopeError, match="Its panels: Psychoticism, Extra"):
        chart.panel("Worry")
    with pytest.raises(TraitscopeError, match="nothing called 'Worry'"):
        chart.rename({"Worry": "Fear"})


def test_the_map_colours_a_top_word_by_its_topic_though_a_larger_one_uses_it_more(model):
    counts = model.counts.copy()
    counts[[model.words.index(word) for word in PLANTED["food"]], -1] = 200
    counts[[n for n, word in enumerate(model.words) if word in FILLER], -1] = 5000
    swamped = replace(model, counts=counts, phi=counts / counts.sum(axis=0))
    rows = topic_charts.word_map(swamped).spec["data"]["values"]
    food = [row for row in rows if row["word"] in PLANTED["food"]]
    assert max(row["share"] for row in food) < 0.5
    assert {row["topic"] for row in food} == {"Food"}


def test_a_topic_that_lost_its_seeds_is_named_without_its_words(model):
    def warnings(fit):
        return [note for note in fit_notes(replace(model, fit=fit)) if "No seed" in note]

    assert not warnings(model.fit)
    topics = model.fit["topics"]
    lost = topics | {"food": topics["food"] | {"seed_words": []}}
    (note,) = warnings(model.fit | {"topics": lost})
    assert "Food" in note
    assert not [word for word in PLANTED["food"] if word in note]


def test_the_page_counts_the_users_of_each_model_and_names_no_file(model):
    statuses, dates = {"ok": 118, "too_little_text": 275}, ("2005-12-12", "2005-12-31")
    found = Aggregates(statuses, {}, {}, [], [], "day", 1, 390, dates)
    fields = {
        "counts": {"read": 9, "kept": 9, "dropped": {}},
        "inputs": [{"path": "/home/ann/dump.zst", "format": "reddit"}] * 2,
        "models": {"den": {"title": "DEN", "version": "1", "min_words": 50}},
        "finished_at": "2025-01-04T15:52:03+00:00",
        "mlflow": {"run_id": None},
        "version": "1",
        "notes": [],
    }
    parts = [topics_part(Topics.of(model), found, is_new=False), den_part([], 50, {}, found)]
    page = html.unescape(dump_report(Manifest(**fields), parts, found))
    assert "Posts dated 2005-12-12 to 2005-12-31, from 2 reddit files." in page
    assert "390 of 393 users have topic shares" in page
    assert "118 of 393 users have DEN scores, which need 50 English words" in page
    assert "<b>DEN</b> is a neural network" in page
    assert "/home/ann" not in page
