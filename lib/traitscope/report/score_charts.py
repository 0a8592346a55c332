"""Figures of a scored dump.

`model` says whose scores they are. It starts the figure's name too, unless there is a `key`.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from traitscope.limits_of_use import SMALLEST_GROUP
from traitscope.report.aggregates import Mean, Period, Score, ScoreKind
from traitscope.report.chart import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    VERMILION,
    WIDTH,
    Chart,
    Spec,
    counted,
    data,
    dot,
    layer,
    names,
    number,
    panels,
    ranked,
    tooltip,
)
from traitscope.report.display import community_label, label, title
from traitscope.report.drift_notes import DRIFT_UNITS, drift_title, short_number

_MEAN_TOOLTIP = {"mean": ".3f", "low": ".3f", "high": ".3f", "users": ","}
_FEW_PERIODS = 8
_SUBJECTS_WIDTH = 180


class _Captions(NamedTuple):
    """How the figures speak of one kind of score."""

    user_axis: str
    bars: str
    mean_axis: str
    dots: str
    over_time: str = ""


_CAPTIONS: dict[ScoreKind, _Captions] = {
    "share": _Captions(
        "User's share, shrunk",
        "Bars are users' shares, which are shrunk towards the average for those with few posts. "
        "The line is the mean of those shrunk shares. ",
        "Mean share, unshrunk",
        "A dot is the mean over users of their posts' unshrunk mean share in that {}.",
    ),
    "rate": _Captions(
        "User's share of words",
        "Bars are users' shares, and the line is their mean (95% interval). Users who wrote little "
        "lie far out by chance. ",
        "Mean share",
        "A dot is the mean over users of their share in all that they wrote in that {}.",
    ),
    "mean": _Captions(
        "User's score",
        "Bars are users' scores, and the line is their mean. ",
        "Mean score",
        "A dot is the mean over users of their posts' mean score in that {}.",
    ),
    "overall": _Captions(
        "User's score",
        "Bars are users' scores, and the line is their mean (95% interval). ",
        "Mean overall score",
        "A dot is the mean overall score of the users who wrote in that {}.",
        " It does not show users changing, and --window does not alter it.",
    ),
}
_LONGEST: dict[Period, int] = {"day": 1, "week": 7, "month": 31, "year": 366}
_DATE_FORMATS: dict[Period, str] = {
    "day": "%-d %b",
    "week": "%-d %b",
    "month": "%b %Y",
    "year": "%Y",
}


def count_bars(
    name: str,
    heading: str,
    counts: Mapping[str, int],
    colours: Mapping[str, str],
    caption: str = "",
) -> Chart:
    """A bar for each count. Those with a colour come first, and the rest are grey."""
    order = sorted(counts, key=lambda key: (key not in colours, -counts[key]))
    total = sum(counts.values()) or 1
    rows = [
        {
            "key": ranked(rank, title(key)),
            "count": counts[key],
            "text": f"{counts[key]:,} ({counts[key] / total:.1%})",
            "colour": colours.get(key, GREY),
        }
        for rank, key in enumerate(order)
    ]
    bars = layer(
        "bar", {"cornerRadiusEnd": 2, "height": 16}, color={"field": "colour", "scale": None}
    )
    texts = layer("text", {"align": "left", "dx": 6, "fontSize": 12}, text={"field": "text"})
    view = {
        "data": data(rows),
        "width": WIDTH - 240,
        "height": {"step": 24},
        "encoding": {
            "y": names("key", labelFontSize=12, minExtent=120),
            "x": number("count", axis=None, scale={"domain": [0, total], "nice": False}),
        },
        "layer": [bars, texts],
    }
    return Chart.of(name, heading, caption, view)


def distributions(
    scores: Sequence[Score], model: str, colours: Sequence[str] = PALETTE, key: str = ""
) -> Chart:
    pairs = zip(scores, colours, strict=False)
    views = [_histogram(score, colour) for score, colour in pairs]
    caption = _CAPTIONS[scores[0].kind].bars
    caption += f"Bars are widened until each holds {SMALLEST_GROUP} users, so area counts users."
    view = panels(views, 120, margin=44)
    return Chart.of(_name(model, key, "distributions"), f"{model}: all users", caption, view)


def over_time(
    scores: Sequence[Score],
    model: str,
    period: Period,
    colours: Sequence[str] = PALETTE,
    key: str = "",
) -> Chart | None:
    """None unless a score has two periods to compare."""
    shown = [
        (s, colour) for s, colour in zip(scores, colours, strict=False) if len(s.by_period) > 1
    ]
    if not shown:
        return None
    says = _CAPTIONS[scores[0].kind]
    views = [_timeline(score, period, colour, says.mean_axis) for score, colour in shown]
    caption = f"{says.dots.format(f'{period} (UTC)')} The band is its 95% interval.{says.over_time}"
    view = panels(views, 140, margin=54)
    return Chart.of(_name(model, key, "over_time"), f"{model}: by {period}", caption, view)


def by_community(
    scores: Sequence[Score], model: str, colours: Sequence[str] = PALETTE, key: str = ""
) -> Chart | None:
    """None unless a score has two communities to compare."""
    sizes = {name: mean.users for score in scores for name, mean in score.by_community.items()}
    labels = {name: community_label(name) for name in sorted(sizes, key=lambda name: -sizes[name])}
    groups = [score.by_community for score in scores]
    return _by_group("community", labels, scores, groups, colours, model, key)


def by_subject(
    scores: Sequence[Score],
    model: str,
    order: Sequence[str],
    colours: Sequence[str] = PALETTE,
    key: str = "",
) -> Chart | None:
    """None unless a score has two subjects to compare."""
    groups = [score.by_subject for score in scores]
    labels = {name: label(name) for name in order if any(name in own for own in groups)}
    return _by_group("subject", labels, scores, groups, colours, model, key, _SUBJECTS_WIDTH)


def subject_sizes(subjects: Mapping[str, Mean]) -> Chart | None:
    if not subjects:
        return None
    rows = [
        {"key": ranked(rank, label(name)), "subject": label(name), **mean._asdict()}
        for rank, (name, mean) in enumerate(subjects.items())
    ]
    quantity = "Mean share of a user's words"
    x = number("mean", quantity, axis={"format": ".1~%", "grid": True})
    hint = tooltip(subject="", mean=".1%", low=".1%", high=".1%")
    view = {
        "data": data(row | {"low": max(row["low"], 0)} for row in rows),
        "width": WIDTH - 60 - _SUBJECTS_WIDTH,
        "height": {"step": 21},
        "encoding": {"y": names("key", labelFontSize=12, labelLimit=240)},
        "layer": [
            layer("bar", {"color": BLUE, "opacity": 0.75, "height": 14}, x=x, tooltip=hint),
            layer("rule", {"color": INK}, x=number("low", quantity), x2={"field": "high"}),
        ],
    }
    caption = (
        "A bar is the mean over users of the share of their words that are in posts on that "
        "subject. A line is its 95% interval. Together these subjects hold "
        f"{sum(mean.mean for mean in subjects.values()):.0%} of the mean user's words."
    )
    return Chart.of("subjects", "Subjects", caption, view)


def drift(found: Mapping[str, Mapping[str, Any]]) -> Chart | None:
    """From the manifest's `drift`. None if too few users were scored to compare."""
    views = [_drift_panel(name, each) for name, each in found.items() if "range" in each]
    if not views:
        return None
    caption = (
        "The grey band holds nine in ten of DEN's training users, with a tick at their median. "
        "This dump's median user is a dot, or a diamond where most users lie outside."
    )
    return Chart.of("drift", "This dump beside DEN's training data", caption, panels(views, 34))


def _name(model: str, key: str, figure: str) -> str:
    return f"{key or model.lower()}_{figure}"


def _by_group(
    noun: str,
    labels: Mapping[str, str],
    scores: Sequence[Score],
    groups: Sequence[Mapping[str, Mean]],
    colours: Sequence[str],
    model: str,
    key: str,
    room: int = 100,
) -> Chart | None:
    """`groups` has each score's means, and `labels` the groups in order. They get `room` pixels."""
    shown = [each for each in zip(scores, groups, colours, strict=False) if len(each[1]) > 1]
    if not shown:
        return None
    says = _CAPTIONS[scores[0].kind]
    views = [_means(*each, labels, noun, says.mean_axis) for each in shown]
    view = panels(views, 21 * len(labels), labels=room)
    caption = f"{says.dots.format(noun)} A line is its 95% interval. The largest come first."
    return Chart.of(_name(model, key, f"by_{noun}"), f"{model}: by {noun}", caption, view)


def _histogram(score: Score, colour: str) -> Spec:
    step = min(end - start for start, end, _ in score.bins)
    rows = [
        {"from": start, "to": end, "users": users, "height": users * step / (end - start)}
        for start, end, users in score.bins
    ]
    quantity = _CAPTIONS[score.kind].user_axis
    ends = {"domain": [score.bins[0].start, score.bins[-1].end], "nice": False, "zero": False}
    bars = layer(
        "rect",
        {"color": colour, "opacity": 0.75, "stroke": "white", "strokeWidth": 0.6},
        x=number("from", quantity, scale=ends),
        x2={"field": "to"},
        y=number("height", f"Users per {step:.3g}"),
        y2={"datum": 0},
        tooltip=tooltip(**{"from": ".3~f", "to": ".3~f", "users": ","}),
    )
    mean = layer("rule", {"color": INK, "strokeWidth": 1.5}, x=number("mean", quantity))
    # Shrunk shares vary too little for an interval of their mean to be honest.
    interval = f" ({score.overall.low:.3f} to {score.overall.high:.3f})" * (
        score.kind in ("overall", "rate")
    )
    heading = counted(title(score.column), [sum(each.users for each in score.bins)])
    heading["subtitle"] = [heading["subtitle"], f"Mean {score.table_mean:.3f}{interval}"]
    line = {"data": data([{"mean": score.table_mean}]), **mean}
    return {"title": heading, "layer": [{"data": data(rows), **bars}, line]}


def _timeline(score: Score, period: Period, colour: str, quantity: str) -> Spec:
    rows, stretch, before = [], 0, date.min
    for start, mean in score.by_period.items():
        # A line across a gap would show a value that was not measured.
        stretch += (date.fromisoformat(start) - before).days > _LONGEST[period]
        before = date.fromisoformat(start)
        rows.append({"from": start, "date": start, "stretch": stretch, **mean._asdict()})
    stretches = {"detail": {"field": "stretch", "type": "ordinal"}}
    interval = {"y": number("low", quantity, scale={"zero": False}), "y2": {"field": "high"}}
    axis: Spec = {"format": _DATE_FORMATS[period], "tickCount": 4}
    if len(rows) <= _FEW_PERIODS:
        axis["values"] = [_utc(date.fromisoformat(start)) for start in score.by_period]
    years = dict.fromkeys(rows[end]["from"][:4] for end in (0, -1))
    x: Spec = {
        "field": "date",
        "type": "temporal",
        "scale": {"type": "utc", "padding": 8},
        "axis": axis,
    }
    x["title"] = "Week beginning" if period == "week" else period.capitalize()
    if period in ("day", "week"):
        x["title"] += f", {' to '.join(years)}"
    y = number("mean", quantity)
    size = 36 if len(rows) < 30 else 12
    hint = tooltip(**{"from": "", **_MEAN_TOOLTIP})
    return {
        "title": counted(title(score.column), (row["users"] for row in rows), f"a {period}"),
        "data": data(rows),
        "encoding": {"x": x},
        "layer": [
            layer("area", {"color": colour, "opacity": 0.14}, **interval, **stretches),
            layer("rule", {"color": colour, "opacity": 0.3}, **interval),
            layer("line", {"color": colour, "strokeWidth": 1.8}, y=y, **stretches),
            layer("point", dot(colour, size), y=y, tooltip=hint),
        ],
    }


def _utc(day: date) -> Spec:
    return {"year": day.year, "month": day.month, "date": day.day, "utc": True}


def _means(
    score: Score,
    means: Mapping[str, Mean],
    colour: str,
    labels: Mapping[str, str],
    noun: str,
    quantity: str,
) -> Spec:
    keys = {name: ranked(rank, shown) for rank, (name, shown) in enumerate(labels.items())}
    rows = [
        {"key": keys[name], noun: labels[name], **mean._asdict()} for name, mean in means.items()
    ]
    y = names("key", grid=True, labels=True, labelLimit=220)
    y["scale"] = {"domain": list(keys.values())}
    x = number("low", quantity, scale={"zero": False, "padding": 6})
    hint = tooltip(**{noun: "", **_MEAN_TOOLTIP})
    sizes = (mean.users for mean in means.values())
    return {
        "title": counted(title(score.column), sizes, "each"),
        "data": data(rows),
        "layer": [
            layer("rule", {"color": colour, "strokeWidth": 2}, y=y, x=x, x2={"field": "high"}),
            layer("point", dot(colour), y=y, x=number("mean", quantity), tooltip=hint),
        ],
    }


def _drift_panel(name: str, found: Mapping[str, Any]) -> Spec:
    low, high = found["range"]
    row = {key: found[key] for key in ("dump", "training", "outside")} | {"low": low, "high": high}
    unit = DRIFT_UNITS.get(name, "Percentile")
    x = number("low", unit, scale={"zero": False, "padding": 10, "nice": False})
    point = dot(VERMILION, 170) | {"shape": "diamond"} if found["has_drifted"] else dot(BLUE, 110)
    hint = tooltip(dump=",.3~f", training=",.3~f", outside=".0%")
    trait = name.removesuffix("_percentile")
    heading = drift_title(name).capitalize() if trait == name else title(trait)
    values = f"{short_number(found['dump'])} here, {short_number(found['training'])} in training"
    return {
        "title": {"text": heading, "subtitle": values, "offset": 2},
        "data": data([row]),
        "layer": [
            layer("rule", {"color": "#dbe1e8", "strokeWidth": 14}, x=x, x2={"field": "high"}),
            layer("tick", {"color": INK, "size": 14, "thickness": 1.5}, x=number("training", unit)),
            layer("point", point, x=number("dump", unit), tooltip=hint),
        ],
    }
