"""However a lab writes its dates, the days keep their order, or the logs are refused."""

import pandas as pd
import pytest

import dperf
from dperf.errors import DperfError
from dperf.logs import read_log, read_logs
from dperf.logs.times import period
from dperf.messages import early as early_messages
from dperf.messages import logs as messages
from dperf.results import notes_of

PLAN = {"stop": "early", "requirements": {"frr": {"error": "fnmr", "limit": 0.05}}}
DAYS = pd.to_datetime(["2026-10-29", "2026-10-30", "2026-11-02", "2026-11-03"]) + pd.Timedelta(
    "14h"
)


def daily_logs(dates):
    """The device fails on the first day, and would pass on any other."""
    logs = []
    for day, date in enumerate(dates):
        people = [f"V{day}{number:02}" for number in range(60)]
        errors = 0 if day else 3
        logs.append(pd.DataFrame({"subject": people, "errors": errors, "attempts": 10}))
        if date is not None:
            logs[-1]["date"] = date
    return logs


def refusal_of(dates):
    with pytest.raises(DperfError) as refusal:
        dperf.certify(daily_logs(dates), plan=PLAN)
    return refusal.value.note


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%d.%m.%Y", "%d.%m.%y", "%d.%m.%Y %H:%M", "%d. %m. %Y, %H:%M:%S"),
        *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y %I:%M %p", "%d-%m-%Y", "%y-%m-%d"),
        *("%a %d/%m/%Y", "%H:%M %d/%m/%Y", "%d-%b-%y", "%Y/%m/%d", "%Y%m%d"),
    ],
)
def test_one_reading_serves_all_the_logs(form):
    logs = [read_log(log) for log in daily_logs(DAYS.strftime(form))]
    for given in (logs, logs[::-1]):
        result = dperf.certify(given, plan=PLAN)
        assert result.attrs["verdict"] == "fail"
        assert result.attrs["period"] == "2026-10-29 to 2026-11-03"


@pytest.mark.parametrize("form", ["%d.%m", "%d.%m.", "%d/%m", "%d%m%Y", "%d%m%y"])
def test_what_is_no_whole_date_reorders_nothing(form):
    result = dperf.certify(daily_logs(DAYS.strftime(form)), plan=PLAN)
    assert result.attrs["verdict"] == "fail"
    assert "period" not in result.attrs


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (["02.11.2026", "06.11.2026"], "2026-11-02 to 2026-11-06"),
        (["02/11/2026", "06/11/2026"], "02/11/2026 to 06/11/2026"),
        (["02/11/26", "03/11/26"], "02/11/26 to 03/11/26"),
        (["31/12/26", "02/01/27"], "2026-12-31 to 2027-01-02"),
        (["12/10/2026", "02/11/2026"], None),
    ],
)
def test_a_period_is_never_a_guess(dates, expected):
    assert period(read_logs(daily_logs(dates))) == expected


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["12/10/2026", "02/11/2026"], messages.AMBIGUOUS_ORDER_OF_FILES),
        (["2026-10-30", "02/11/2026"], messages.AMBIGUOUS_ORDER_OF_FILES),
        (["30/10/2026", "11/13/2026"], messages.DATES_IN_TWO_ORDERS),
        (["11.12.2026", "11.13.2026"], messages.UNREADABLE_DATES),
    ],
)
def test_an_order_in_doubt_is_refused(dates, message):
    assert message.matches(refusal_of(dates))
    assert dperf.certify(daily_logs(dates), plan=PLAN | {"stop": "fixed"}).attrs["verdict"]


def test_dates_that_a_spreadsheet_half_converted_are_refused():
    log = pd.concat(daily_logs(["30/10/2026", "2026-02-11 00:00:00"]))
    assert messages.AMBIGUOUS_DATES.matches(read_log(log).order_problem)


@pytest.mark.parametrize("later", [None, "4"])
def test_a_log_without_dates_leaves_the_order_of_the_others(later):
    first, second, third = daily_logs(["2026-10-29", "2026-10-30", later])
    result = dperf.certify([second, first, third], plan=PLAN)
    assert result.attrs["verdict"] == "fail"
    said = [note.fields["note"] for note in notes_of(result.attrs)]
    assert str(early_messages.FILES_PUT_IN_ORDER()) in said


@pytest.mark.parametrize("clock", [{}, {"Time": "14:05"}])
def test_tables_of_scores_share_the_reading(tmp_path, clock):
    paths = [tmp_path / f"{day}.csv" for day in range(len(DAYS))]
    for path, log in zip(paths, daily_logs(DAYS.strftime("%d/%m/%Y")), strict=True):
        score = 0.9 - log["errors"] / 5 + log.index / 1000
        people = {"probe_subject": log["subject"], "reference_subject": log["subject"]}
        pd.DataFrame({**people, "score": score, "Date": log["date"], **clock}).to_csv(
            path, index=False
        )
    assert period(read_logs(paths, threshold=0.5)) == "2026-10-29 to 2026-11-03"


@pytest.mark.parametrize("dates", [DAYS, DAYS.strftime("%d.%m.%Y"), DAYS.strftime("%d/%m/%y")])
def test_sheets_share_the_reading(tmp_path, dates):
    path = tmp_path / "days.xlsx"
    with pd.ExcelWriter(path) as book:
        for day, log in enumerate(daily_logs(dates)):
            log.to_excel(book, sheet_name=f"Day {day}", index=False)
    result = dperf.certify([f"{path}#Day {day}" for day in range(len(DAYS))], plan=PLAN)
    assert result.attrs["verdict"] == "fail"
    assert result.attrs["period"] == "2026-10-29 to 2026-11-03"
