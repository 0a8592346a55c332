"""What a topic model adds to the report."""

from collections import Counter

from traitscope.report import score_charts, topic_charts
from traitscope.report.aggregates import MOST_SCORES, Aggregates, Score
from traitscope.report.chart import PALETTE, Chart
from traitscope.report.display import label, title
from traitscope.report.dump_report import ReportPart, score_figures
from traitscope.report.page import Section, Table, Tile
from traitscope.scorers.topics.scorer import Topics
from traitscope.scorers.topics.summary import limits_of
from traitscope.slda.diagnostics import TINY_CORPUS
from traitscope.slda.model import SldaModel

_WORDS_IN_A_ROW = 8
_PEN = "stands for Eysenck's three traits: Psychoticism, Extraversion and Neuroticism."
_BY_INSTRUMENT = (
    "The fixed instrument {} gives every English post a share of each trait from 0 to 1: how much "
    "of its language points to that trait. Profanity is the share of its words that are swearing."
)
_BY_TOPICS = (
    "A topic model, steered by a few seed words for each, gives every English post a share of "
    "each from 0 to 1: how much of its language points to it."
)
_OWN_TOPICS = "are those that this run's seed words name."


def topics_part(topics: Topics, found: Aggregates, *, is_new: bool) -> ReportPart:
    """`is_new` says whether this run fitted the model."""
    slda, is_fixed = topics.model, bool(topics.source.digest)
    have_shares = f"of {found.users:,} users have {'PEN' if slda.is_pen else 'topic'} shares"
    rounds = f"topic fit, after {len(slda.fit['log_likelihoods'])} rounds"
    method = _BY_INSTRUMENT.format(topics.instrument) if is_fixed else _BY_TOPICS
    scores = found.scores_among(topics.post_scores)
    sections = [] if is_fixed else [_seeded_topics(slda)]
    if slda.subjects:
        sections.append(_subjects(topics, scores, found, with_words=is_fixed))
    return ReportPart(
        topics.title,
        f"{_PEN if slda.is_pen else _OWN_TOPICS} {method}",
        heading="" if slda.is_pen else "Topics",
        limits=limits_of(slda, topics.source),
        tiles=[
            Tile(f"{found.users_with_shares:,}", have_shares),
            Tile("Converged", rounds, "good")
            if slda.fit["converged"]
            else Tile("Not converged", rounds, "doubtful"),
        ],
        coverage=f"{found.users_with_shares:,} {have_shares}, which need some English text.",
        figures=_shares(topics, scores, found),
        sections=[*sections, _convergence(slda, is_new=is_new)],
        verdict=_verdict(topics, is_new=is_new),
        evidence=[] if is_fixed else [_seed_table(topics, found)],
    )


def _shares(topics: Topics, scores: list[Score], found: Aggregates) -> list[str | Chart]:
    if not scores:
        return []
    figures = [*score_figures(scores, topics.title, found), _labels(topics.model, found)]
    if topics.weighs_by_words:
        return figures
    means = "; ".join(
        "{} {mean:.3f} ({low:.3f} to {high:.3f})".format(title(s.column), **s.overall._asdict())
        for s in scores
    )
    return [
        f"{topics.title}: the histograms show users' shares, which are shrunk towards the average "
        "for those with few posts. Periods and communities start from each user's unshrunk mean. "
        f"Over all users that gives, with 95% intervals: {means}.",
        *figures,
    ]


def _seeded_topics(slda: SldaModel) -> Section:
    answer = (
        f"Seed words steer {len(slda.seeds)} of the {len(slda.alpha)} topics. Their other words "
        "were learnt, and show whether a topic means what its name says. Profanity and slurs are "
        "masked."
    )
    others = [k for k in range(len(slda.alpha)) if k not in slda.subjects.values()]
    shown = others[:MOST_SCORES]
    parts = [
        topic_charts.topic_words(slda, shown),
        _word_table(slda, "Further topics", others[MOST_SCORES:]),
        topic_charts.seed_heat_map(slda, shown),
        topic_charts.word_map(slda, shown),
    ]
    return Section("Topics", "What does each topic mean?", answer, parts)


def _subjects(
    topics: Topics, scores: list[Score], found: Aggregates, *, with_words: bool
) -> Section:
    """Only one section has the figures of words."""
    slda, columns = topics.model, list(topics.model.subjects.values())
    answer = (
        f"The topic model has {len(columns)} subjects, which it found without seeds. Each is named "
        "by its most telling words, and has a column in the users table. A post has a subject only "
        "if its words clearly point to one."
    )
    if slda.fit["tokens"] < TINY_CORPUS:
        answer += " They were learnt from very little text, so they are rough."
    parts: list[Chart | Table | None] = [
        score_charts.subject_sizes(found.subjects),
        score_charts.by_subject(scores, topics.title, list(found.subjects)),
        _word_table(slda, "Subject", columns),
    ]
    if with_words:
        largest = columns[:MOST_SCORES]
        parts += [topic_charts.topic_words(slda, largest), topic_charts.word_map(slda, largest)]
    return Section("Subjects", "What do people talk about?", answer, parts)


def _word_table(slda: SldaModel, heading: str, columns: list[int]) -> Table | None:
    topics = list(slda.fit["topics"].items())
    rows = [
        [
            name if name in slda.mix_columns else title(name),
            f"{topic['size']:.1%}",
            ", ".join(
                "★ " * (word in topic["seed_words"]) + label(word)
                for word in topic["top_words"][:_WORDS_IN_A_ROW]
            ),
        ]
        for name, topic in map(topics.__getitem__, columns)
    ]
    header = [heading, "Share of the fit's words", "Top words"]
    return Table(header, rows, ends_in_words=True) if rows else None


def _labels(slda: SldaModel, found: Aggregates) -> Chart:
    colours = dict(zip(slda.topics, PALETTE, strict=False))
    counts: Counter[str] = Counter()
    for name, posts in found.labels.items():
        counts[name if name in colours else "no_label" if name == "none" else "further_topics"] += (
            posts
        )
    caption = "A post has no label if it shows none clearly, or is not English."
    return score_charts.count_bars("labels", "Posts by label", counts, colours, caption)


def _convergence(slda: SldaModel, *, is_new: bool) -> Section:
    fit = slda.fit
    extent = f"after {len(fit['log_likelihoods'])} rounds over {fit['tokens']:,} words"
    if (sampled := fit.get("sampled", 1)) < 1:
        extent += f", of which it sampled {sampled:.1%}"
    answer = (
        f"Yes: the likelihood had stopped rising {extent}."
        if fit["converged"]
        else f"No: it was stopped {extent}. Raise slda.max_rounds."
    )
    if fit["chain_agreement"] is not None:
        answer += f" Its chains agree on the topics of {fit['chain_agreement']:.0%} of the words."
    if not is_new:
        answer += " That fit was an earlier run's."
    return Section("Fit", "Did the topic fit converge?", answer, [topic_charts.convergence(slda)])


def _verdict(topics: Topics, *, is_new: bool) -> str:
    origin = "to this dump" if is_new else "in an earlier run"
    words = "too few" if topics.model.fit["tokens"] < TINY_CORPUS else "enough"
    verdict = f"The topics were fitted {origin}, on {words} words to learn from."
    if topics.source.digest:
        verdict += f" The shares of {topics.instrument} do not depend on them."
    return verdict


def _seed_table(topics: Topics, found: Aggregates) -> Table:
    slda, rows, is_shown = topics.model, [], topics.share_columns[0] in found.post_means
    seeded = zip(slda.seeds.items(), topics.share_columns, topics.priors, strict=False)
    for (name, seeds), column, prior in list(seeded)[:MOST_SCORES]:
        met = len(seeds) - len(slda.fit["topics"][name]["missing_seeds"])
        means = [f"{prior['mean']:.3f}", f"{found.post_means[column]:.3f}"] if is_shown else []
        rows.append([title(name), f"{met} of {len(seeds)}", *means])
    means = ["Mean share of all text, in the fit", "In this dump"] if is_shown else []
    return Table(["Topic", "Seeds met in the fit", *means], rows)
