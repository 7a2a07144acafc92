"""Tables as loggers, databases and spreadsheets export them, and the options for what a table cannot show."""

import gzip
import io
import random
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import openpyxl
import pandas as pd
import pytest

from stream.logs import LogError, LogOptions, read_logs
from stream.logs.history import read_history
from stream.messages.times import SECOND
from stream.model import parse_model
from tests.logs.test_tables import CLEAN, PUMP, REPORTS, ROWS, timed
from tests.shared import DATA, needs_data

HOUR, BERLIN = 3600 * SECOND, ZoneInfo("Europe/Berlin")
MOMENTS = [datetime(2024, 2, 12, 23, 59), datetime(2024, 2, 13), datetime(2024, 2, 13, 14, 1)]
VALUES = [(1031.5, "open"), (None, "shut"), (-0.25, "open")]
TABLE = [["time", "flow", "valve"], *([moment, *values] for moment, values in zip(MOMENTS, VALUES, strict=True))]


ORDERS = ["%d.%m.%y", "%m.%d.%y", "%y.%m.%d", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"]


def written(header, pattern, hours=0):
    return timed(header, *(f"{moment + timedelta(hours=hours):{pattern}}" for moment in MOMENTS))


def spaced(text):
    return text.replace(",,", ",NA,").replace(",", " ")


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def times(reports):
    return [report["time"].removesuffix(":00Z") for report in reports.values()]


FORMS = {
    "a time of day with dots": written("Date,Time", "%d/%m/%Y,%H.%M.%S"),
    "dots in both, the time first": written("Uhrzeit,Datum", "%H.%M.%S,%d.%m.%y"),
    "dots in both, the month first": written("Date,Time", "%m.%d.%y,%H.%M.%S"),
    "dots and no seconds": written("Date,Time", "%Y-%m-%d,%H.%M"),
    "dots in one column": written("time", "%Y-%m-%d %H.%M"),
    "a time of day in four digits": written("Date,Time", "%Y%m%d,%H%M"),
    "a time of day in six digits": written("Date,Time", "%Y-%m-%d,%H%M%S"),
    "twelve digits": written("TIMESTAMP_START", "%Y%m%d%H%M"),
    "a short year first with dots": written("time", "%y.%m.%d %H:%M"),
    "a short year first with slashes": written("time", "%y/%m/%d %H:%M"),
    "AM or PM apart": written("Date,Time,Half", "%F,%I:%M,%p"),
    "a span of the day": written("Date,Time", "%F,%R-%H:59"),
    "parts": written("year,month,day,hour,minute", "%Y,%-m,%-d,%-H,%-M"),
    "parts in another order": written("Day,Month,Year,Hour,Min,Sec", "%d,%b,%y,%H.0,%M,%S.0"),
    "parts from the smallest up": written("mm,hh,DD,MM,YYYY", "%M,%H,%d,%m,%Y"),
    "the minute far from the hour": written("Minute,Year,Month,Day,Hour", "%M,%Y,%m,%d,%H"),
    "parts, and a row of units": written("year,month,day,hour,minute", "%Y,%m,%d,%H,%M").replace(
        "valve\n", "valve\n,,,,,l/s,\n"
    ),
    "parts and a time of day": written("Year,Month,Day,Time", "%Y,%m,%d,%H:%M"),
    "a day of the year": written("Year,DOY,Hour,Minute", "%Y,%-j,%H,%M"),
    "a date, an hour and a minute": written("date,hr,min", "%Y-%m-%d,%H,%M"),
    "an offset in the header": written('"Date Time, GMT+05:30"', "%F %R", 5.5),
    "an offset in brackets": written("Date,Time (-08:00)", "%F,%R", -8),
    "a zone in the header": written("Time (Asia/Tokyo)", "%F %R", 9),
    "a zone among the units": written("time", "%F %R", -5).replace("valve\n", "valve\nUTC-5,l/min,\n"),
    "an abbreviation over times with offsets": written("Time (CET)", "%F %R+01:00", 1),
    "spaces": spaced(written("time", "%FT%RZ")),
    "spaces, and one inside the time": spaced(CLEAN),
    "spaces, with the date and time apart": spaced(written("Date Time", "%m/%d/%Y %R")),
    "aligned": CLEAN.replace(",,", ",NA,").replace(",", "     ").replace("time", "Pump 7, north\nlocal time"),
    "spaces and decimal commas": spaced(CLEAN).replace(".", ","),
    "a buoy's": spaced(written("#YY  MM DD hh mm", "%Y %m %d %H %M")).replace(
        "valve\n", "valve\n#yr mo dy hr mn l/s -\n"
    ),
    "a comment for a header": "# from the logger, by hand\n# " + spaced(written("time", "%FT%RZ")) + "\n# the end",
    "TOA5": '"TOA5","Shed","CR1000","1","Std.32","CPU:time.CR1","7","Min"\n'
    + CLEAN.replace("time,flow,valve", '"TIMESTAMP","flow","valve"\n"TS","l/min",""\n"","Avg","Smp"'),
    "joined, with the columns moved": f"time,flow,valve\n{ROWS[0]}\n{ROWS[1]}\nvalve,time,flow\nopen,{ROWS[2][:-5]}",
    "newest first": "\n".join(["time,flow,valve", *ROWS[::-1]]),
    "a workbook": workbook(data=[["Pump 7"], [], *([None, *row] for row in TABLE)]),
    "a workbook with other sheets": workbook(
        notes=[["Site", "Shed"], ["Made", date(2024, 3, 1)], ["By", "Operations"]], hidden=TABLE[:2], data=TABLE
    ),
    "a workbook with dates and times apart": workbook(
        data=[["Date", "Time", "flow", "valve"], *([row[0].date(), row[0].time(), *row[1:]] for row in TABLE[1:])]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_reports(read, any_blocks, form):
    assert list(read(FORMS[form]).values()) == REPORTS


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("DATETIME", ["13/03/26 23", "14/03/26 00"]),
        ("time", ["3/13/2026 11 PM", "3/14/2026 12 AM"]),
        ("Date,Hour", ["2026-03-13,23", "2026-03-13,24"]),
        ("Date,Hour (UTC)", ["2026-03-13,2300", "2026-03-14,0"]),
        ("YYYYMMDD,HH", ["20260313,23", "20260313,24"]),
        ("MESS_DATUM", ["2026031323", "2026031400"]),
        ("year,month,day,hour", ["2026,3,13,23", "2026,3,14,0"]),
    ],
)
def test_a_time_that_is_only_an_hour(read, header, rows):
    reports = read("\n".join([f"{header},flow", *(f"{row},1" for row in rows)]))
    assert times(reports) == ["2026-03-13T23:00", "2026-03-14T00:00"]
    assert [report["readings"] for report in reports.values()] == [{"flow": 1}] * 2


@pytest.mark.parametrize(
    ("content", "cure"),
    [
        ("time,flow\n21.04.08 10:00,1\n21.04.08 10:15,1", r"21 April 2008 \(--date-order dmy\) or 8 April 2021"),
        ("time,flow\n21/04/08 10:00,1\n21/04/09 10:00,1", "--date-order ymd"),
        ("time,flow\n01/01/2024 09:00,1\n01/02/2024 08:30,1", "--date-order mdy"),
        ("Date,Time,flow\n2026-03-13,18.25,1\n2026-03-13,18.50,1", "--time-format"),
        ("Date,Time,flow\n2026-03-13,30,1\n2026-03-13,130,1", "--time-format"),
        ("year,day,flow\n2026,3,1", "none for the month"),
        ("Time (EST),flow\n2026-03-13 10:00,1", "EST.*--timezone"),
        ("1 1 20.5\n1 2 20.6", "--columns"),
        ("1,open,20.5\n2,open,20.6", "--columns"),
        ("cycle,flow\n1,20.5", "--interval"),
        (workbook(north=TABLE, south=TABLE), "north, south. Choose one with --sheet"),
    ],
    ids=range(11),
)
def test_what_cannot_be_told_is_asked_for(read, content, cure):
    with pytest.raises(LogError, match=cure):
        read(content)


@pytest.mark.parametrize("pattern", ORDERS)
def test_rows_that_run_through_a_midnight_show_the_order_of_their_dates(read, any_blocks, pattern):
    dice = random.Random(pattern)
    for _ in range(12):
        start = datetime(dice.randint(2010, 2030), dice.randint(1, 12), dice.randint(1, 13), 20)
        moments = [start + timedelta(minutes=50 * n) for n in range(8)]
        reports = read("time,flow\n" + "".join(f"{moment:{pattern} %R},1\n" for moment in moments))
        assert times(reports) == [f"{moment:%FT%R}" for moment in moments]


@pytest.mark.parametrize(
    ("content", "options", "first"),
    [
        ("time,flow\n04.08.21 10:00,1", {"date_order": "mdy"}, "2021-04-08T10:00"),
        ("time,flow\n21/04/08 10:00,1", {"date_order": "ymd"}, "2021-04-08T10:00"),
        ("time,flow\n13/04/21 10:00,1", {}, "2021-04-13T10:00"),
        ("time,flow\n13.04.21 10:00,1\n14.04.21 10:00,1", {}, "2021-04-13T10:00"),
        ("Date (MM/DD/YYYY),flow\n04/08/2021,1", {}, "2021-04-08T00:00"),
        ("Time (EST),flow\n2021-04-08 10:00,1", {"timezone": ZoneInfo("America/New_York")}, "2021-04-08T14:00"),
        ("time_utc,flow\n2021-04-08 10:00,1", {"timezone": BERLIN}, "2021-04-08T10:00"),
        ("Date,Time,flow\n2021-04-08,130,1", {"time_format": "%Y-%m-%d %H%M"}, "2021-04-08T01:30"),
        ("at,flow\n08042021_1000,1", {"time_format": "%d%m%Y_%H%M", "time_column": ("at",)}, "2021-04-08T10:00"),
        ("flow,a,b\n1,08042021,1000", {"time_format": "%d%m%Y %H%M"}, "2021-04-08T10:00"),
        ("a,b,c,flow\n2021,98,30,1", {"time_format": "%Y %j %H%M", "time_column": (*"abc",)}, "2021-04-08T00:30"),
        ("a,b,c,d,flow\n2021,4,8,10,1", {"time_column": (*"abcd",)}, "2021-04-08T10:00"),
        ("time,year,month,day,hour\n2021-04-08 10:20,2021,4,8,10", {}, "2021-04-08T10:20"),
        (
            "Date/Time,Time\n2021-04-08 01:00,01:00\n2021-04-09 00:00,00:00\n2021-04-10 00:00,00:00",
            {},
            "2021-04-08T01:00",
        ),
        ("date,hour,flow,min\n2021-04-08,10,1,5", {}, "2021-04-08T10:00"),
        ("Year,DoY,Hour,flow\n2021,98,10.5,1", {}, "2021-04-08T10:30"),
        ("Date,Obs time,flow\n2021-04-08,0915,1", {}, "2021-04-08T09:15"),
        ("Time (min),flow\n90,1", {}, "1970-01-01T01:30"),
        ("cycle,flow\n3,1", {"time_column": ("cycle",), "interval": HOUR}, "1970-01-01T03:00"),
        ("time,flow\n2021-04-08 10:00,1", {"interval": HOUR}, "2021-04-08T10:00"),
        (workbook(north=TABLE[:1], south=TABLE), {"sheet": "South"}, "2024-02-12T23:59"),
    ],
    ids=range(21),
)
def test_what_settles_a_time(read, content, options, first):
    assert times(read(content, **options))[0] == first


@pytest.mark.parametrize("mark", "/.")
def test_one_mistyped_date_does_not_put_the_year_first(read, mark):
    days = ["28/04/21", "29/04/21", "30/04/21", "31/04/21", "01/05/21"]
    reports = [*read("time,flow\n" + "".join(f"{day.replace('/', mark)},1\n" for day in days)).values()]
    assert "is not a time" in reports.pop(3)
    assert [report["time"][:10] for report in reports] == ["2021-04-28", "2021-04-29", "2021-04-30", "2021-05-01"]


def test_a_time_that_does_not_fit_the_format_is_not_read_another_way(read):
    first, second = read("time,flow\n2021-08-04,1\n2021-04-30,1", time_format="%Y-%d-%m").values()
    assert (first["time"], "as %Y-%d-%m" in second) == ("2021-04-08T00:00:00Z", True)


@pytest.mark.parametrize("minutes", [10, 30, 60])
@pytest.mark.parametrize("order", ["as they came", "by local time", "newest first", "by subject"])
@pytest.mark.parametrize(
    ("zone", "start"), [("Europe/Berlin", "2026-10-24T22:00Z"), ("America/Chicago", "2026-11-01T04:00Z")]
)
def test_the_repeated_hour_loses_no_row(read, any_blocks, minutes, order, zone, start):
    zone = ZoneInfo(zone)
    moments = [datetime.fromisoformat(start) + timedelta(minutes=n) for n in range(0, 360, minutes)]
    rows = [(f"{at.astimezone(zone):%F %R}", subject, n) for n, at in enumerate(moments) for subject in "ab"]
    keys = {"by local time": lambda row: row[0], "newest first": lambda row: -row[2], "by subject": lambda row: row[1]}
    text = "".join("{},{},{}\n".format(*row) for row in sorted(rows, key=keys.get(order, lambda row: 0)))
    reports = read(f"time,subject,flow\n{text}", parse_model(PUMP), timezone=zone).values()
    for subject in "ab":
        own = [(each["time"], each["readings"]["flow"]) for each in reports if each["pir"].endswith(subject)]
        assert own == [(f"{at:%FT%TZ}", n) for n, at in enumerate(moments)]


INFLUX = """#group,false,false,true,true,false,false,true,true
#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string
#default,_result,,,,,,,
,result,table,_start,_stop,_time,_value,_field,_measurement
,,0,2024-01-01T00:00:00Z,2024-03-01T00:00:00Z,2024-02-12T10:00:00Z,4.5,flow,pump
,,0,2024-01-01T00:00:00Z,2024-03-01T00:00:00Z,2024-02-12T12:00:00Z,12,flow,pump

#group,false,false,true,true,false,false,true,true,true
#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,string,string,string,string
#default,_result,,,,,,,,
,result,table,_start,_stop,_time,_value,_field,_measurement,host
,,1,2024-01-01T00:00:00Z,2024-03-01T00:00:00Z,2024-02-12T11:00:00Z,open,valve,pump,a
"""
HOME = """entity_id,state,last_changed
flow,4.5,2024-02-12T10:00:00.000Z
flow,12,2024-02-12T12:00:00.000Z
valve,open,2024-02-12T11:00:00.000Z
"""


@pytest.mark.parametrize(
    "content",
    [INFLUX, HOME, HOME.replace("last_changed", "last_changed,hvac_action")],
    ids=["InfluxDB", "Home Assistant", "with attributes that these entities lack"],
)
@pytest.mark.parametrize("model", [None, PUMP])
@pytest.mark.parametrize("top", [2, 200])
def test_an_export_that_goes_tag_by_tag_is_read_in_time_order(read, any_blocks, monkeypatch, content, model, top):
    monkeypatch.setattr("stream.logs.table_reports._TOP", top)
    reports = read(content, model and parse_model(model))
    assert [each["readings"] for each in reports.values()] == [{"flow": 4.5}, {"valve": "open"}, {"flow": 12}]


def test_a_late_row_stays_late(read):
    rows = [("flow", 1), ("valve", 2), ("flow", 4), ("valve", 3), ("flow", 5)]
    reports = read("tag,time,value\n" + "".join(f"{tag},2024-02-12 10:0{n},{n}\n" for tag, n in rows))
    assert [each["readings"] for each in reports.values()] == [{tag: n} for tag, n in rows]


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("flow,Validity", "3,Valid", "3,Invalid"),
        ("flow,Validity", "3,1", "3,-1"),
        ("flow,is_valid", "3,true", "3,false"),
        ("flow,flow_valid", "3,", "3,0"),
        ("Pollutant,Value,Validity", "flow,3,1", "flow,3,-99"),
        ("VarName,VarValue,Validity", "flow,3,1", "flow,0,0"),
        ("tag,value,Quality,Validity", "flow,3,0,1", "flow,3,0,0"),
    ],
)
def test_a_value_that_is_not_valid_is_no_reading(read, header, good, bad):
    first, second = read(f"time,{header}\n1707782340,{good}\n1707782341,{bad}", parse_model(PUMP)).values()
    assert first["readings"] == {"flow": 3}
    assert second.get("quality") or second["readings"] == {"flow": "unavailable"}


@pytest.mark.parametrize("top", ["", "Pump 7\n", "Zeit,Fluss,Ventil\n", "time,flow,valve\n"])
@pytest.mark.parametrize("form", [str, spaced])
def test_names_for_a_table_with_no_header(read, any_blocks, top, form):
    assert list(read(form(top + "\n".join(ROWS)), columns=("time", "flow", "valve")).values()) == REPORTS
    with pytest.raises(LogError, match="has 3 cells, and --columns names 2"):
        read("\n".join(ROWS), columns=("time", "flow"))


def test_rows_with_no_time_are_counted_for_each_subject_across_files(saved):
    logs = [saved("subject,flow\na,1\nb,2\na,3", "1.csv"), saved("subject,flow\nb,4\na,5", "2.csv")]
    options = LogOptions(interval=HOUR)
    rows = [row for batch in read_logs(logs, parse_model(PUMP), options) for _, row in batch.reports]
    assert [row.time / HOUR for row in rows] == [0, 0, 1, 1, 2]
    history = read_history(logs, options)
    assert (history.timed, list(history.times / HOUR)) == (True, [0, 0, 1, 1, 2])


def test_a_workbooks_numbers_are_not_text(read):
    content = workbook(
        data=[
            ["Date", "Time", "flow"],
            [date(2024, 2, 12), timedelta(hours=24), 1.234],
            [date(2024, 2, 13), time(1), "1,5"],
        ]
    )
    reports = read(content, decimal=",")
    assert [each["readings"]["flow"] for each in reports.values()] == [1.234, 1.5]
    assert times(reports) == ["2024-02-13T00:00", "2024-02-13T01:00"]


def test_a_workbooks_rows_keep_their_numbers(read):
    assert list(read(FORMS["a workbook"], name="log.xlsx")) == ["log.xlsx:4", "log.xlsx:5", "log.xlsx:6"]


def test_a_workbook_that_is_too_large_is_refused(read, monkeypatch):
    monkeypatch.setattr("stream.logs.workbook.MAX_UNPACKED", 1000)
    with pytest.raises(LogError, match="over the limit"):
        read(FORMS["a workbook"])


REMEMBERED = """
log: {columns: [unit, n, flow], time_column: n, interval: 1h, time_format: "%d%m%Y", date_order: mdy, decimal: comma,
      encoding: cp1252, sheet: old, skip_column: spare, long: [a, b], source_column: who}
"""


@pytest.mark.parametrize(
    "content", [CLEAN, CLEAN.encode("utf-16"), written("time", "%d/%m/%Y %R"), FORMS["a workbook"]], ids=range(4)
)
def test_what_a_model_remembers_gives_way_to_a_table_that_differs(read, caplog, content):
    reports = read(content, parse_model(PUMP + REMEMBERED), timezone=UTC)
    assert (list(reports.values()), caplog.messages) == (REPORTS, [])


def test_an_option_overrides_what_a_model_remembers(read):
    model = parse_model(PUMP + "log: {timezone: Asia/Tokyo, date_order: mdy}")
    assert times(read("time,flow\n01/02/2024 10:00,1", model)) == ["2024-01-02T01:00"]
    assert times(read("time,flow\n01/02/2024 10:00,1", model, timezone=UTC, date_order="dmy")) == ["2024-02-01T10:00"]


@needs_data
def test_the_public_logs_as_they_were_published():
    logs = DATA / "logs"
    for name in ("water-normal.csv.gz", "water-later.csv.gz"):
        frame, history = pd.read_csv(logs / name, skipinitialspace=True), read_history([logs / name])
        assert list(pd.to_datetime(history.times)) == list(pd.to_datetime(frame.pop("DATETIME"), format="%d/%m/%y %H"))
        pd.testing.assert_frame_equal(history.frame, frame.astype(float))

    names = ("unit", "cycle", *(f"s{n}" for n in range(24)))
    frame = pd.read_csv(logs / "engines.txt.gz", sep=r"\s+", names=names).sort_values("cycle", kind="stable")
    options = LogOptions(columns=names, subject_column="unit", time_column=("cycle",), interval=HOUR)
    history = read_history([logs / "engines.txt.gz"], options)
    assert (list(history.subjects), list(history.times)) == (
        [*map(str, frame.pop("unit"))],
        [*frame.pop("cycle") * HOUR],
    )
    pd.testing.assert_frame_equal(history.frame, frame.astype(float).reset_index(drop=True))


@needs_data
def test_a_crowds_answers_as_they_were_published(read):
    content = (DATA / "logs/ducks-answer.csv.gz").read_bytes()
    model = parse_model("variables: {answer: {states: [0, 1], table: [0.5, 0.5]}}", "duck")
    reports = read(content, model, subject_column="question", source_column="worker", interval=SECOND).values()
    rows = [f"{each['pir'][5:]},{each['source']},{each['readings']['answer']}" for each in reports]
    assert rows == gzip.decompress(content).decode().split()[1:]
