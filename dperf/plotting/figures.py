"""Which plots suit some results, with their titles and captions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from dperf.formatting import exact_percent
from dperf.plotting import axes as canvas
from dperf.plotting import measured as error_plots
from dperf.plotting import measured as score_plots
from dperf.plotting import prediction as prediction_plots
from dperf.plotting import prediction as study_plots
from dperf.plotting import sequential as sequential_plots
from dperf.plotting.headline import headline_point
from dperf.plotting.inputs import DECISION, PLAN, SIMULATION, Series, grouped, joined

MAX_PANELS = 24
MAX_SERIES = len(canvas.COLOURS)


@dataclass(frozen=True)
class Panel:
    title: str
    caption: str  # {level} stands for the level of the intervals
    draw: Callable[..., Axes]
    series: list[Series]


def panels(found: list[Series]) -> tuple[list[Panel], list[str]]:
    """The first plots, and a note if there are more."""
    made = []
    for section, members in grouped(found, lambda each: each.section).items():
        for panel in _candidates(members, found):
            names = list(grouped(panel.series, lambda each: each.name).values())
            # Colours run out, so many results make several plots. Those of one test share a line.
            step = MAX_SERIES if panel.draw is not sequential_plots.pass_chance else len(names) or 1
            for first in range(0, len(names), step):
                some = [each for named in names[first : first + step] for each in named]
                title = f"{panel.title} ({section})" if section else panel.title
                caption = panel.caption.format(level=_level(some))
                made.append(replace(panel, title=title, caption=caption, series=some))
    notes = [f"Only the first {MAX_PANELS} of {len(made):,} figures are drawn."]
    return made[:MAX_PANELS], notes if len(made) > MAX_PANELS else []


def _level(found: list[Series]) -> str:
    levels = {each.settings.get("confidence") for each in found if each.kind != "histogram"}
    return " or ".join(map(exact_percent, sorted(filter(None, levels)))) or "the"


def _candidates(members: list[Series], everything: list[Series]) -> Iterator[Panel]:
    def of(kind: str, plot_name: str = "") -> list[Series]:
        found = [each for each in members if each.kind == kind]
        made_for_it = [each for each in found if plot_name and each.only_for == plot_name]
        return made_for_it or [each for each in found if not each.only_for]

    def along(found: list[Series], dim: str) -> list[Series]:
        return [each for each in found if each.result.sizes.get(dim, 1) > 1]

    measured, predicted = of("identification", "gallery"), of("predict", "gallery")
    if predicted:
        measured = measured or _measured_elsewhere(predicted, everything)
    yield Panel(
        "Accuracy against gallery size",
        "How often a search finds the right person as more people are enrolled. Solid lines are "
        f"measured{' and dashed ones predicted' * bool(predicted)}. "
        "Bands and bars are {level} intervals.",
        prediction_plots.gallery,
        [*measured, *predicted] if predicted else along(measured, "gallery_size"),
    )
    yield Panel(
        "Cumulative match characteristic",
        "How often the right person is among the first few candidates. Bands are {level} "
        "intervals.",
        error_plots.cmc,
        along(of("identification", "cmc"), "max_rank"),
    )
    yield Panel(
        "Open-set identification",
        "As the threshold changes, missed searches for enrolled people (FNIR) trade against "
        "candidates returned for strangers (FPIR). Lower is better. Bars are {level} intervals.",
        error_plots.open_set,
        [each for each in of("identification") if "curve_fpir" in each.result],
    )
    yield Panel(
        "Detection error trade-off",
        "As the threshold changes, rejected genuine comparisons (FNMR) trade against accepted "
        "impostor comparisons (FMR). Lower is better. Bars are {level} intervals.",
        error_plots.det,
        of("verification"),
    )
    for each in of("histogram", "distributions"):  # matchers' scores are in different units
        yield _distributions(each, of("verification"))
    for kind, fields in (("verification", ("fnmr", "fmr")), ("identification", ("rate",))):
        for field in fields:
            if found := [each for each in of(f"{kind}_by_group") if field in each.result]:
                yield _groups(found, field)
    yield from _studies(of("study"))
    yield from _sequential(of(DECISION), of(SIMULATION), of(PLAN))


def _measured_elsewhere(predicted: list[Series], everything: list[Series]) -> list[Series]:
    """In a sweep, the first measurement of each matcher that has a prediction."""
    measured = [each for each in everything if each.kind == "identification"]
    first = {each.labels.get("scores"): each for each in reversed(measured)}
    named = {each.name: each for each in predicted if each.labels.get("scores") in first}
    return [
        replace(first[each.labels.get("scores")], labels=each.labels) for each in named.values()
    ]


def _distributions(histogram: Series, verifications: list[Series]) -> Panel:
    caption = "Scores of the same person (genuine) and of different people (impostor)."
    options: dict[str, Any] = {}
    for each in verifications:
        point = headline_point(each.result, "fmr_target")
        if each.name == histogram.name and point is not None:
            options["thresholds"] = float(point["threshold"])
            caption += f" The threshold is that for an FMR of {exact_percent(point['fmr_target'])}."
    draw = partial(score_plots.distributions, **options)
    title = joined("Score distributions", histogram.name)
    return Panel(title, caption, draw, [replace(histogram, labels={})])


def _groups(found: list[Series], field: str) -> Panel:
    return Panel(
        f"{error_plots.TITLES[field]} by {found[0].settings['by']}",
        "All groups share the gallery and the thresholds. Bars are {level} intervals.",
        partial(error_plots.groups, field=field),
        found,
    )


def _studies(studies: list[Series]) -> Iterator[Panel]:
    pooled = [
        each
        for each in studies
        if max(map(len, study_plots.pools(each.result).values()), default=0) > 1
    ]
    others = [each for each in studies if all(each is not one for one in pooled)]
    splits = (
        "Points are means over random splits of the searches, and bars cover 95% of the splits."
    )
    yield Panel(
        "The binomial approximation against its pool",
        f"A small pool of impostor scores overestimates the rate. {splits}",
        study_plots.binomial_effect,
        pooled,
    )
    yield Panel(
        "Prediction methods against the truth",
        f"Each method predicts a gallery that was in fact tested, from a part of it. {splits}",
        study_plots.methods,
        others,
    )


def _sequential(
    decisions: list[Series], simulations: list[Series], plans: list[Series]
) -> Iterator[Panel]:
    yield Panel(
        "The evidence at each look",
        "The test ends when the evidence first reaches a boundary.",
        sequential_plots.trace,
        decisions,
    )
    yield Panel(
        "Stopping times",
        "How soon simulated tests reach a verdict, beside the size n* of a fixed test.",
        sequential_plots.stopping_times,
        simulations,
    )
    has_a_line = max(map(len, sequential_plots.by_true_rate(simulations).values()), default=0) > 1
    yield Panel(
        "The chance of a pass",
        "How often a device passes, by its true error rate. The crosses are the stated risks.",
        sequential_plots.pass_chance,
        plans + simulations * has_a_line,
    )
    yield Panel(
        "People needed",
        "The size of each sequential test by the device's true error rate, beside a fixed test.",
        sequential_plots.planned_sizes,
        plans,
    )
