"""Identification: the table that measured and predicted rates share, and the measured sentences."""

import math

import xarray as xr

from dperf.formatting import counted
from dperf.messages import measure as measure_messages
from dperf.plotting.slices import slices_along
from dperf.report.answers.phrases import (
    Sentences,
    errors_at,
    headline_rate,
    point_to_explain,
    range_in_words,
    rank_in_words,
    unbounded,
)
from dperf.report.answers.rows import (
    GALLERY,
    AnswerRow,
    Cells,
    OperatingPoint,
    Rows,
    TableCell,
    TableColumn,
    operating_points,
    rate_cell,
)
from dperf.results import notes_of

# Notes that the answer does without. It has plainer sentences on the first two,
# and it says where FPIR is from only if those are other searches than the rest.
_ONLY_FOR_THE_AUDITOR = (
    measure_messages.TARGET_UNRESOLVED,
    measure_messages.THRESHOLD_UNBOUNDED,
    measure_messages.FPIR_FROM_MATED_SEARCHES,
)


def gallery_rows(
    at_size: xr.Dataset, points: list[OperatingPoint], basis: str, leading: Cells
) -> Rows:
    """The rows of one gallery: one for each operating point, or just one if there is none.

    Args:
        at_size: A result at one gallery size.
        points: Its thresholds there.
        basis: What the figures rest on, such as "measured".
        leading: Cells to put first.
    """
    size = int(at_size["gallery_size"])
    gallery = leading | {GALLERY: TableCell(f"{size:,}", basis)}
    ranks = _rank_cells(at_size)
    for point in points:
        cells = gallery | point.cells("fpir", "fnir") | _fnir_at_later_ranks(point) | ranks
        yield AnswerRow(cells, order=(*point.order, size))
    if not points:
        yield AnswerRow(gallery | ranks, order=(math.inf, 0, size))


def _fnir_at_later_ranks(point: OperatingPoint) -> Cells:
    if "rank_fnir" not in point.values:
        return {}
    return {
        TableColumn("FNIR", f"missed, or not {rank_in_words(rank)}"): rate_cell(rank, "rank_fnir")
        for rank in slices_along(point.values, "max_rank")
        if rank["max_rank"] > 1
    }


def _rank_cells(at_size: xr.Dataset) -> Cells:
    if "rate" not in at_size:
        return {}
    return {
        TableColumn(f"Rank {int(rank['max_rank']):,}", f"right person {rank_in_words(rank)}"): (
            rate_cell(rank, "rate")
        )
        for rank in slices_along(at_size, "max_rank")
    }


def measured_rows(result: xr.Dataset, leading: Cells | None = None) -> Rows:
    """A row for each gallery size. FPIR and FNIR were measured in the tested gallery alone."""
    tested = result.attrs.get("tested_gallery_size") or int(result["gallery_size"].max())
    points = operating_points(result, "fpir_target")
    by_size = {int(each["gallery_size"]): each for each in slices_along(result, "gallery_size")}
    if points:
        by_size.setdefault(tested, xr.Dataset(coords={"gallery_size": tested}))
    for size, at_size in by_size.items():
        yield from gallery_rows(
            at_size, points if size == tested else [], "measured", leading or {}
        )


def measured(result: xr.Dataset) -> Sentences:
    """What the test showed in its own gallery."""
    headline = headline_rate(result)
    attrs = result.attrs
    yield (
        f"The test made {counted(attrs['searches'], 'search', 'searches')} for enrolled people. "
        f"It shows that, in a gallery of {int(headline['gallery_size']):,}, the right person comes "
        f"{rank_in_words(headline)} for {range_in_words(headline, 'rate')} of searches."
    )
    point = point_to_explain(operating_points(result, "fpir_target"), "fpir_target")
    if point is not None and headline["gallery_size"] == attrs["tested_gallery_size"]:
        yield open_set_errors(point)


def open_set_errors(point: OperatingPoint) -> str:
    """FNIR and FPIR at one threshold."""
    return errors_at(
        point,
        misses=f"{range_in_words(point.values, 'fnir')} of enrolled people are missed",
        false_alarms=f"{range_in_words(point.values, 'fpir')} of strangers get a candidate",
    )


def measured_caveats(result: xr.Dataset) -> Sentences:
    """Targets that the test cannot show, and the notes that bear on the rates."""
    for point in operating_points(result, "fpir_target"):
        if not point.is_resolved:
            yield (
                f"The test has too few searches to measure {point.aim}. The measured row is for "
                "the threshold at which no stranger in the test got a candidate."
            )
        elif not point.is_bounded:
            yield unbounded(point, "FNIR")
    yield from notes_for_the_answer(result)


def notes_for_the_answer(result: xr.Dataset) -> Sentences:
    """A result's notes, but for those that only the auditor needs."""
    for note in notes_of(result.attrs):
        if not any(message.matches(note) for message in _ONLY_FOR_THE_AUDITOR):
            yield note
