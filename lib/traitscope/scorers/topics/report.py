"""What a topic model adds to the report."""

from collections import Counter

from traitscope.limits_of_use import ABOUT_PSYCHOTICISM
from traitscope.report import score_charts, topic_charts
from traitscope.report.aggregates import MOST_SCORES, Aggregates
from traitscope.report.chart import Chart
from traitscope.report.display import label, title
from traitscope.report.dump_report import ReportPart, score_figures
from traitscope.report.page import Section, Table, Tile
from traitscope.slda.diagnostics import TINY_CORPUS
from traitscope.slda.model import SldaModel

_WORDS_IN_A_ROW = 8
_PEN = (
    "stands for Eysenck's three traits: Psychoticism, Extraversion and Neuroticism. A topic "
    "model, steered by a few seed words for each, gives every English post a share of each "
    "trait from 0 to 1: how much of its language points to that trait."
)
_OWN_TOPICS = (
    "come from a topic model, steered by a few seed words for each. It gives every English "
    "post a share of each topic from 0 to 1: how much of its language points to that topic."
)


def topics_part(slda: SldaModel, name: str, found: Aggregates, *, is_new: bool) -> ReportPart:
    """`is_new` says whether this run fitted the model."""
    have_shares = f"of {found.users:,} users have {'PEN' if slda.is_pen else 'topic'} shares"
    rounds = f"topic fit, after {len(slda.fit['log_likelihoods'])} rounds"
    return ReportPart(
        name,
        _PEN if slda.is_pen else _OWN_TOPICS,
        heading="" if slda.is_pen else "Topics",
        limits=ABOUT_PSYCHOTICISM if slda.is_pen else "",
        tiles=[
            Tile(f"{found.users_with_shares:,}", have_shares),
            Tile("Converged", rounds, "good")
            if slda.fit["converged"]
            else Tile("Not converged", rounds, "doubtful"),
        ],
        coverage=f"{found.users_with_shares:,} {have_shares}, which need one English post.",
        figures=_shares(slda, name, found),
        sections=[_topics(slda, found), _convergence(slda, is_new=is_new)],
        verdict=_verdict(slda, is_new=is_new),
        evidence=[_seed_table(slda, found)],
    )


def _shares(slda: SldaModel, name: str, found: Aggregates) -> list[str | Chart]:
    if not (scores := found.scores_among(slda.share_columns)):
        return []
    means = "; ".join(
        "{} {mean:.3f} ({low:.3f} to {high:.3f})".format(title(s.column), **s.overall._asdict())
        for s in scores
    )
    return [
        f"{name}: the histograms show users' shares, which are shrunk towards the average for "
        "those with few posts. Periods and communities start from each user's unshrunk mean. "
        f"Over all users that gives, with 95% intervals: {means}.",
        *score_figures(scores, name, found, list(topic_charts.topic_colours(slda).values())),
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
    if found.scores_among(slda.share_columns):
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


def _convergence(slda: SldaModel, *, is_new: bool) -> Section:
    fit = slda.fit
    extent = f"after {len(fit['log_likelihoods'])} rounds over {fit['tokens']:,} words"
    answer = (
        f"Yes: the likelihood had stopped rising {extent}."
        if fit["converged"]
        else f"No: it was stopped {extent}. Raise slda.max_rounds."
    )
    if fit["chain_agreement"] is not None:
        answer += f" Its chains agree on the topics of {fit['chain_agreement']:.0%} of the words."
    if not is_new:
        answer += " That fit was an earlier run's."
    return Section("Fit", "Did the fit converge?", answer, [topic_charts.convergence(slda)])


def _verdict(slda: SldaModel, *, is_new: bool) -> str:
    origin = "to this dump" if is_new else "in an earlier run"
    if slda.fit["tokens"] < TINY_CORPUS:
        return f"The topics were fitted {origin}, on too few words to add to their word lists."
    return f"The topics were fitted {origin}, on enough words to learn from."


def _seed_table(slda: SldaModel, found: Aggregates) -> Table:
    rows, is_shown = [], slda.share_columns[0] in found.post_means
    topics = zip(slda.seeds.items(), slda.share_columns, slda.norms, strict=False)
    for (name, seeds), column, norm in list(topics)[:MOST_SCORES]:
        met = len(seeds) - len(slda.fit["topics"][name]["missing_seeds"])
        means = [f"{norm.mean:.3f}", f"{found.post_means[column]:.3f}"] if is_shown else []
        rows.append([title(name), f"{met} of {len(seeds)}", *means])
    means = ["Mean share of a post, in the fit", "In this dump"] if is_shown else []
    return Table(["Topic", "Seeds met in the fit", *means], rows)
