"""Each sentence and caption of a report is true of the figures beside it."""

import dperf
from dperf.plotting.figures import panels
from dperf.plotting.inputs import NamedResult
from dperf.report.answers import comparison, groups, searches, verification


def test_a_range_that_covers_the_threshold_is_said_of_the_target():
    scores = dperf.synthetic(200)
    at_fpir = " ".join(searches.measured(dperf.identification(scores, fpir=0.1)))
    at_fmr = " ".join(verification.sentences(dperf.verification(scores, fmr=0.01)))
    for text, aim, misses in ((at_fpir, "FPIR 10%", "missed"), (at_fmr, "FMR 1%", "rejected")):
        of_target, of_threshold = text.split("If a match takes")
        assert f"At {aim}, " in of_target
        assert misses in of_target
        assert misses not in of_threshold


def test_a_measured_difference_says_why_it_is_unclear():
    matchers = {"A": dperf.synthetic(100, seed=0), "B": dperf.synthetic(100, seed=1)}
    result = dperf.compare(matchers, fpir=[0.02, 0.3], gallery_sizes=[100, 1000])
    rows = [
        " ".join(map(" ".join, row.cells.values())) for row in comparison.difference_rows(result)
    ]
    (explained,) = [row for row in rows if "too small" in row]
    assert "FPIR 2%" in explained
    assert "measured" in explained
    assert "fits a model" in next(comparison.differences(result))


def test_groups_are_spoken_of_at_the_size_asked_for():
    scores = dperf.synthetic(100).assign_coords(site=("probe", ["north", "south"] * 50))
    result = dperf.predict(scores, gallery_sizes=1e4, fpir=0.01, by="site")
    result["fnir_high"][:] = 1
    assert "gallery of 10,000" in next(groups.predicted(result))


def test_a_caption_of_a_trade_off_has_several_thresholds(tmp_path):
    scores = dperf.synthetic(100)
    enrolment = {"population": 10_000, "duplicate_rate": 0.01, "fpir": 0.01}
    (alone,), _ = panels([NamedResult(dperf.deduplication(scores, **enrolment), "deduplication")])
    assert "stricter" not in alone.caption
    page = dperf.write_report(scores, tmp_path / "report.html", **enrolment).read_text()
    assert "misses more duplicates. Bands" in page
