import math
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textmill.errors import UserError
from textmill.sources.dates import Dates


def read(cells, order=None, usual=None):
    dates = Dates("t.csv", "line", order)
    for line, cell in enumerate(cells, 2):
        dates.add(line, cell)
    epoch = datetime(1970, 1, 1)
    times = dates.times(usual)
    return [None if math.isnan(time) else str(epoch + timedelta(seconds=round(time))) for time in times]


FORMS = {
    "2026-03-25 00:00:00": "2026-03-25|2026/3/25|2026.03.25|20260325|25/03/2026|3/25/2026|25.3.2026|25-03-2026|"
    "25032026|25 March 2026|March 25th, 2026|25-Mar-26|Wed, 25 Mar 2026|25. März 2026|25 de marzo de 2026|"
    "25 mars 2026|46106|"
    "2026年3月25日|2026년 3월 25일|2026. 3. 25.|25. 3. 2026|3/25/26|3/25/2026 12:00 AM|25MAR2026|2026-W13-3",
    "2026-03-25 14:30:00": "2026-03-25T14:30|2026-03-25T14:30:00.000Z|2026-03-25 16:30:00+02:00|"
    "2026-03-25 14:30:00 UTC|2026-03-25 09:30:00 -0500|3/25/2026 2:30 PM|3/25/26 2:30:00pm|25.03.2026 14:30|"
    "25.03.2026, 14:30 Uhr|"
    "1774449000|1774449000.25|1774449000000|1774449000000000000|46106.604166667|20260325143000|202603251430|"
    "20260325T143000Z|"
    "Wed, 25 Mar 2026 10:30:00 EDT|Wed Mar 25 14:30:00 +0000 2026|Wed Mar 25 2026 15:30:00 GMT+0100 (CET)|"
    "March 25, 2026 at 2:30 p.m.|25/Mar/2026 15:30:00 +01:00|2026/03/25 2:30:00 PM GMT+0|14:30 25/03/2026",
    "2026-03-01 00:00:00": "2026-03|2026/3|202603|03/2026|3.2026|March 2026|Mar-26|Mar-2026|2026年3月|2026M03",
    "2026-01-01 00:00:00": "2026|2026-Q1|Q1 2026|1/1/2026",
    "1999-12-31 00:00:00": "12/31/99|31.12.99|99-12-31|31 Dec 99",
    None: "|N/A|null|NaT|0000-00-00",
}


@pytest.mark.parametrize(("cell", "meant"), [(cell, meant) for meant in FORMS for cell in FORMS[meant].split("|")])
def test_a_date_is_read_as_it_was_meant(cell, meant):
    assert read([cell]) == [meant]


@pytest.mark.parametrize(
    "cell", ["soon", "March", "25 March", "14:30", "12", "3/25", "31/02/2026", "2026-13-01", "1.7E+12", "9" * 500]
)
def test_what_is_no_date_is_refused_with_its_line(cell):
    with pytest.raises(UserError, match=r"\(line 3\) is not a date"):
        read(["2026-03-25", cell])


def test_one_date_settles_the_order_of_all():
    assert read(["03/04/2026", "25/04/2026"])[0] == "2026-04-03 00:00:00"
    assert read(["03/04/2026", "04/25/2026"])[0] == "2026-03-04 00:00:00"
    assert read(["03/04/26", "25/04/26"])[0] == "2026-04-03 00:00:00"
    assert read(["03/04/2026"], usual="mdy") == ["2026-03-04 00:00:00"]


def test_an_ambiguous_order_is_refused_until_it_is_named():
    cells = ["2026-01-20", "03/04/2026", "05/06/2026"]
    with pytest.raises(UserError, match=r"ambiguous.*line 3.*2026-04-03 or 2026-03-04.*--date-order dmy or mdy"):
        read(cells)
    assert read(cells, "mdy")[:2] == ["2026-01-20 00:00:00", "2026-03-04 00:00:00"]
    with pytest.raises(UserError, match="dmy or ymd"):
        read(["26/03/01", "26/04/25"])
    assert read(["26/03/01"], "ymd") == ["2026-03-01 00:00:00"]


def test_orders_that_clash_are_refused():
    with pytest.raises(UserError, match=r"mix orders.*line 2\) has the day first, but .*line 4\) has the month first"):
        read(["25/04/2026", "01/01/2026", "04/25/2026"])
    with pytest.raises(UserError, match="no date with the month first"):
        read(["25/04/2026"], "mdy")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.datetimes(datetime(1975, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y %H:%M:%S dmy", "%m-%d-%y %I:%M:%S %p mdy", "%y.%m.%d %H:%M:%S ymd", "%c dmy"]),
)
def test_times_come_back_as_they_were_written(moments, form):
    form, order = form.rsplit(" ", 1)
    cells = [" ".join(moment.replace(tzinfo=UTC).strftime(form).split()) for moment in moments]
    assert read(cells, order) == [str(moment.replace(microsecond=0)) for moment in moments]
