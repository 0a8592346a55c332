"""The report of `score` and `fit-topics`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from traitscope.limits_of_use import ABOUT_PSYCHOTICISM, LIMITS_OF_USE, SMALLEST_GROUP
from traitscope.report import score_charts, topic_charts
from traitscope.report.aggregates import MOST_COMMUNITIES, MOST_SCORES, Aggregates, Score
from traitscope.report.chart import BLUE, INDIGO, Chart
from traitscope.report.display import label, title
from traitscope.report.drift_notes import ABOUT_DRIFT, is_out_of_domain
from traitscope.report.page import Section, Table, Tile, render_page
from traitscope.slda.diagnostics import TINY_CORPUS
from traitscope.slda.model import SldaModel

Manifest = Mapping[str, Any]

_WORDS_IN_A_ROW = 8
_TERMS = {
    "PEN": (
        "stands for Eysenck's three traits: Psychoticism, Extraversion and Neuroticism. A topic "
        "model, steered by a few seed words for each, gives every English post a share of each "
        "trait from 0 to 1: how much of its language points to that trait."
    ),
    "Topics": (
        "come from a topic model, steered by a few seed words for each. It gives every English "
        "post a share of each topic from 0 to 1: how much of its language points to that topic."
    ),
    "DEN": (
        "is a neural network that learnt from users with known traits, and scores a user from "
        "their posts. For a class, such as a Myers-Briggs letter, the score is its probability. "
        "It is “out of domain” on text unlike that which it learnt from, and then less accurate."
    ),
}


def dump_report(manifest: Manifest, slda: SldaModel | None, found: Aggregates) -> str:
    sections = [_reading(manifest), _users(manifest, slda, found), _traits(slda, found)]
    if slda:
        sections += [_topics(slda, found), _convergence(manifest, slda)]
    sections.append(_suitability(manifest, slda, found))
    is_pen = slda is not None and slda.is_pen
    limits = f"{LIMITS_OF_USE} {ABOUT_PSYCHOTICISM}" if is_pen else LIMITS_OF_USE
    heading = "Personality language" if is_pen or not slda else "Topics"
    tiles = list(_tiles(manifest, slda, found))
    models = [_topic_model(slda)] * bool(slda) + ["DEN"] * ("den" in manifest["models"])
    return render_page(
        f"{heading} of {found.users:,} users",
        manifest,
        limits,
        tiles,
        sections,
        _subject(manifest, found),
        {model: _TERMS[model] for model in models},
    )


def _topic_model(slda: SldaModel | None) -> str:
    return "PEN" if slda and slda.is_pen else "Topics"


def _files(manifest: Manifest) -> str:
    formats = Counter(each["format"] for each in manifest["inputs"])
    return ", ".join(f"{n:,} {name} file{'s' * (n != 1)}" for name, n in formats.most_common())


def _subject(manifest: Manifest, found: Aggregates) -> str:
    dates = f"dated {' to '.join(dict.fromkeys(found.dates))}" if found.dates else "without dates"
    sources = [_files(manifest), "the dumps of earlier runs, if any" * ("incremental" in manifest)]
    origin = " and ".join(filter(None, sources))
    return f"Posts {dates}{f', from {origin}' if origin else ''}."


def _tiles(manifest: Manifest, slda: SldaModel | None, found: Aggregates) -> Iterator[Tile]:
    counts = manifest["counts"]
    yield Tile(f"{counts['kept']:,}", f"posts kept, of {counts['read']:,} records")
    if slda:
        yield Tile(f"{found.users_with_shares:,}", f"of {found.users:,} users have {_shares(slda)}")
    if "den" in manifest["models"]:
        yield Tile(
            f"{found.statuses.get('ok', 0):,}",
            f"of {found.users:,} have DEN scores, which need {_words_needed(manifest):,} words",
        )
    if slda:
        rounds = f"topic fit, after {len(slda.fit['log_likelihoods'])} rounds"
        if slda.fit["converged"]:
            yield Tile("Converged", rounds, "good")
        else:
            yield Tile("Not converged", rounds, "doubtful")
    if is_out_of_domain(manifest.get("drift", {})):
        yield Tile("Out of domain", "unlike DEN's training data", "doubtful")
    elif _was_compared(manifest):
        yield Tile("In domain", "like DEN's training data", "good")


def _shares(slda: SldaModel) -> str:
    return "PEN shares" if slda.is_pen else "topic shares"


def _words_needed(manifest: Manifest) -> int:
    """A trained model brings its own threshold, which the run's settings do not show."""
    return manifest["models"]["den"]["min_words"]


def _reading(manifest: Manifest) -> Section:
    counts, files = manifest["counts"], _files(manifest)
    answer = (
        f"{counts['read']:,} records were read{f' from {files}' if files else ''}. "
        f"{counts['kept']:,} were kept as posts, and {counts['read'] - counts['kept']:,} dropped."
    )
    if increment := manifest.get("incremental"):
        answer += (
            " Those are this run's new dumps; the sections below describe all "
            f"{increment['posts']:,} posts so far."
        )
    fates = {"kept": counts["kept"], **counts["dropped"]}
    bars = score_charts.count_bars("records", "Records by outcome", fates, {"kept": BLUE})
    return Section("Input", "What was read, and what was dropped?", answer, [bars])


def _users(manifest: Manifest, slda: SldaModel | None, found: Aggregates) -> Section:
    statuses = {"scored" if key == "ok" else key: n for key, n in found.statuses.items()}
    answers, heading = [], "Users by status"
    if slda:
        answers.append(
            f"{found.users_with_shares:,} of {found.users:,} users have {_shares(slda)}, which "
            "need one English post."
        )
    if "den" in manifest["models"]:
        heading = "Users by DEN's status"
        answers.append(
            f"{statuses.get('scored', 0):,} of {found.users:,} users have DEN scores, which need "
            f"{_words_needed(manifest):,} English words (den.min_words)."
        )
    answer = " ".join(answers)
    bars = score_charts.count_bars("users", heading, statuses, {"scored": BLUE})
    return Section("Users", "How many users could be scored?", answer, [bars] if statuses else [])


def _traits(slda: SldaModel | None, found: Aggregates) -> Section:
    question = "How are the traits distributed?"
    if not (found.shares or found.traits):
        answer = f"Fewer than {SMALLEST_GROUP} users have scores, so none are shown."
        return Section("Traits", question, answer)
    answer = (
        "Each user counts once, however much they wrote, and intervals are over users. A period or "
        f"community is left out if it has under {SMALLEST_GROUP} users, or would give away the "
        f"mean of so few others. At most {MOST_COMMUNITIES} communities are shown."
    )
    if found.sampled < 1:
        answer += f" Means are measured on a random {found.sampled:.1%} of the users."
    parts: list[str | Chart | None] = []
    if slda and found.shares:
        model = _topic_model(slda)
        means = "; ".join(
            "{} {mean:.3f} ({low:.3f} to {high:.3f})".format(title(s.column), **s.overall._asdict())
            for s in found.shares
        )
        parts.append(
            f"{model}: the histograms show users' shares, which are shrunk towards the average for "
            "those with few posts. Periods and communities start from each user's unshrunk mean. "
            f"Over all users that gives, with 95% intervals: {means}."
        )
        colours = list(topic_charts.topic_colours(slda).values())
        parts += _score_figures(found.shares, model, colours, found)
    if found.traits:
        parts.append(
            "DEN scores all of a user's text at once. So its periods and communities differ by "
            "who took part in them, and do not show users changing."
        )
        parts += _score_figures(found.traits, "DEN", [INDIGO] * MOST_SCORES, found)
    return Section("Traits", question, answer, parts)


def _score_figures(
    scores: Sequence[Score], model: str, colours: Sequence[str], found: Aggregates
) -> list[str | Chart]:
    return [
        score_charts.distributions(scores, model, colours),
        score_charts.over_time(scores, model, found.period, colours)
        or f"{model} is not shown over time, for lack of two periods that may be shown.",
        score_charts.by_community(scores, model, colours)
        or f"{model} is not shown by community, for lack of two that may be shown.",
    ]


def _topics(slda: SldaModel, found: Aggregates) -> Section:
    topics = slda.fit["topics"]
    answer = (
        f"Seed words steer {len(slda.seeds)} of the {len(topics)} topics. Their other words were "
        "learnt, and show whether a topic means what its name says. Profanity and slurs are masked."
    )
    parts: list[Chart | Table | None] = [topic_charts.topic_words(slda)]
    if rest := list(topics.items())[MOST_SCORES:]:
        rows = [
            [
                title(name),
                f"{topic['size']:.1%}",
                ", ".join(
                    "★ " * (word in topic["seed_words"]) + label(word)
                    for word in topic["top_words"][:_WORDS_IN_A_ROW]
                ),
            ]
            for name, topic in rest
        ]
        parts.append(Table(["Further topics", "Share of words", "Top words"], rows))
    parts += [topic_charts.seed_heat_map(slda), topic_charts.word_map(slda)]
    if found.shares:
        parts.append(_labels(slda, found))
    return Section("Topics", "What does each topic mean?", answer, parts)


def _labels(slda: SldaModel, found: Aggregates) -> Chart:
    colours = topic_charts.topic_colours(slda)
    counts: Counter[str] = Counter()
    for name, posts in found.labels.items():
        counts[name if name in colours else "no_label" if name == "none" else "further_topics"] += (
            posts
        )
    caption = "A post has no label if it shows no topic clearly, or is not English."
    return score_charts.count_bars("labels", "Posts by label", counts, colours, caption)


def _convergence(manifest: Manifest, slda: SldaModel) -> Section:
    fit = slda.fit
    extent = f"after {len(fit['log_likelihoods'])} rounds over {fit['tokens']:,} words"
    answer = (
        f"Yes: the likelihood had stopped rising {extent}."
        if fit["converged"]
        else f"No: it was stopped {extent}. Raise slda.max_rounds."
    )
    if fit["chain_agreement"] is not None:
        answer += f" Its chains agree on the topics of {fit['chain_agreement']:.0%} of the words."
    if "fit" not in manifest:
        answer += " That fit was an earlier run's."
    return Section("Fit", "Did the fit converge?", answer, [topic_charts.convergence(slda)])


def _suitability(manifest: Manifest, slda: SldaModel | None, found: Aggregates) -> Section:
    drift, answers = manifest.get("drift", {}), []
    parts: list[str | Chart | Table | None] = []
    if "den" in manifest["models"]:
        answers.append(_verdict_on_den(manifest))
        parts += [ABOUT_DRIFT if _was_compared(manifest) else None, score_charts.drift(drift)]
        if english := drift.get("english_share"):
            parts.append(
                "{dump:.1%} of the posts are English, against {training:.1%} in DEN's training "
                "data.".format(**english)
            )
    if slda:
        answers.append(_verdict_on_topics(manifest, slda))
        parts.append(_seed_table(slda, found))
    return Section("Suitability", "Do the models suit this dump?", " ".join(answers), parts)


def _was_compared(manifest: Manifest) -> bool:
    return any("range" in each for each in manifest.get("drift", {}).values())


def _verdict_on_den(manifest: Manifest) -> str:
    if is_out_of_domain(manifest.get("drift", {})):
        return "This text is unlike DEN's training data, so expect less than its card's accuracy."
    if _was_compared(manifest):
        return "By the measures below, this text is like DEN's training data."
    return "This run scored too few users, or the model says too little, to judge DEN."


def _verdict_on_topics(manifest: Manifest, slda: SldaModel) -> str:
    origin = "to this dump" if "fit" in manifest else "in an earlier run"
    if slda.fit["tokens"] < TINY_CORPUS:
        return f"The topics were fitted {origin}, on so few words that their priors carry them."
    return f"The topics were fitted {origin}, on enough words to learn from."


def _seed_table(slda: SldaModel, found: Aggregates) -> Table:
    rows = []
    topics = zip(slda.seeds.items(), slda.share_columns, slda.norms, strict=False)
    for (name, seeds), column, norm in list(topics)[:MOST_SCORES]:
        met = len(seeds) - len(slda.fit["topics"][name]["missing_seeds"])
        means = [f"{norm.mean:.3f}", f"{found.post_means[column]:.3f}"] if found.post_means else []
        rows.append([title(name), f"{met} of {len(seeds)}", *means])
    means = ["Mean share of a post, in the fit", "In this dump"] if found.post_means else []
    return Table(["Topic", "Seeds met in the fit", *means], rows)
