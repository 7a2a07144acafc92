import gzip
import io
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream.assess import Assessor
from stream.logs import LogError, Replay, read_logs
from stream.messages.times import parse_time
from stream.model import parse_model
from tests.shared import DATA, needs_data

CLEAN = """time,flow,valve
2024-02-12 23:59:00,1031.5,open
2024-02-13 00:00:00,,shut
2024-02-13 14:01:00,-0.25,open
"""
REPORTS = [
    {"time": "2024-02-12T23:59:00Z", "readings": {"flow": 1031.5, "valve": "open"}},
    {"time": "2024-02-13T00:00:00Z", "readings": {"flow": None, "valve": "shut"}},
    {"time": "2024-02-13T14:01:00Z", "readings": {"flow": -0.25, "valve": "open"}},
]
HEADER, *ROWS = CLEAN.splitlines()
PUMP = """
variables:
  fault: {states: [no, yes], table: [0.9, 0.1]}
  flow: {states: [low, high], bins: [10], parents: [fault], table: {no: [0.1, 0.9], yes: [0.8, 0.2]}}
  valve: {states: [open, NA, "007"], parents: [fault], table: {"*": [0.8, 0.1, 0.1]}}
"""


def timed(header, *times):
    return "\n".join([f"{header},flow,valve", *(time + row[19:] for time, row in zip(times, ROWS, strict=True))])


def parquet(zone=None):
    frame, file = pd.read_csv(io.StringIO(CLEAN), parse_dates=["time"], index_col="time"), io.BytesIO()
    frame = frame.tz_localize("UTC").tz_convert(zone) if zone else frame
    frame.astype({"valve": "category", "flow": "float32"}).to_parquet(file)
    return file.getvalue()


FORMS = {
    "clean": CLEAN,
    "Excel's UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1031", "1.031"),
    "quoted decimal commas": CLEAN.replace("1031.5", '"1031,5"').replace("-0.25", '"-0,25"'),
    "thousands": CLEAN.replace("1031.5", '"1,031.5"'),
    "spaces": CLEAN.replace(",", " , "),
    "bars": CLEAN.replace(",", "|"),
    "title rows": f"Pump 7; north hall,,\nExported,2024-03-01 10:00,\nBy,Operations,Night shift\n,,\n{CLEAN}",
    "comments": f"# pump 7\n# {HEADER}\n{ROWS[0]}\n# restarted\n{ROWS[1]}\n{ROWS[2]}",
    "a row of units": "\n".join([HEADER, ",l/min,", *ROWS]),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "trailing commas on rows only": "\n".join([HEADER, *(f"{row}," for row in ROWS)]),
    "files joined": "\n".join([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "R's short header": "\n".join([HEADER, *(f'"{n}",{row}' for n, row in enumerate(ROWS))]),
    "pandas' index": "\n".join([f",{HEADER}", *(f"{n},{row}" for n, row in enumerate(ROWS))]),
    "unnamed time": CLEAN.removeprefix("time"),
    **{f"missing as {word}": CLEAN.replace(",,", f",{word},") for word in ("NA", "NaN", "#N/A", "null", "None", "-")},
    "date and time apart": timed("Date,Time", "2024/02/12,23:59:00", "2024/02/13,0:00:00", "2024/02/13,14:01:00"),
    "a date at midnight": timed(
        "day,clock", "2024-02-12 00:00:00,23:59", "2024-02-13 00:00:00,00:00", "2024-02-13 00:00:00,14:01"
    ),
    "day first": timed("Zeit", "12/02/2024 23:59", "13/02/2024", "13/02/2024 14:01"),
    "month first": timed("logged", "2/12/24 11:59 PM", "2/13/24 12:00 AM", "2/13/24 2:01 PM"),
    "epochs": timed("ts", "1707782340000", "1707782400000", "1707832860000"),
    "a spreadsheet's days": timed("time", "45334.9993055556", "45335", "45335.5840277778"),
    "Parquet": parquet(),
    "Parquet with a zone": parquet("Asia/Kolkata"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_reports(read, any_blocks, form):
    assert list(read(FORMS[form]).values()) == REPORTS


@pytest.mark.parametrize(
    ("row", "why"),
    [
        ("2024-02-13 00:00:00,1", "The header has 3 cells, and the row 2."),
        ("2024-02-13 00:00:00,1,5,open", "The header has 3 cells, and the row 4."),
        ('2024-02-13 00:00:00,"1,open', "quote that never closes"),
        ("Total,1031.25,", "'Total' is not a time"),
        (",1,open", "has no time"),
        ("2024-02-13 00:00:00,1," + "x" * 2_000_000, "over the limit"),
    ],
    ids=range(6),
)
def test_a_bad_row_is_alone(read, row, why):
    first, bad, last = read("\n".join([HEADER, ROWS[0], row, ROWS[2]])).items()
    assert [first, last] == [("log.csv:2", REPORTS[0]), ("log.csv:4", REPORTS[2])]
    assert bad[0] == "log.csv:3"
    assert why in bad[1]


def test_a_quoted_cell_may_hold_lines(read, any_blocks):
    reports = read(CLEAN.replace("shut", '"shut,\n""tight""\n' + "x" * 99 + '"'))
    assert list(reports) == ["log.csv:2", "log.csv:3", "log.csv:6"]
    assert reports["log.csv:3"]["readings"]["valve"].startswith('shut,\n"tight"\nx')


def test_the_end_of_a_file_settles_its_first_dates_and_numbers(read, any_blocks):
    start = "time,flow\n" + '01/02/2024 10:00,"1,234"\n' * 30
    for end, expected in [
        ('13/02/2024,"0,5"', {"time": "2024-02-01T10:00:00Z", "readings": {"flow": 1.234}}),
        ("01/13/2024,0.5", {"time": "2024-01-02T10:00:00Z", "readings": {"flow": 1234}}),
    ]:
        assert read(start + end)["log.csv:2"] == expected


def test_what_nothing_settles_is_not_guessed(read):
    text = 'time,flow\n01/01/2024,7\n01/02/2024,"1,234"\n'
    with pytest.raises(LogError, match=r"log\.csv:3: '1,234' could be 1\.234 \(--decimal comma\)"):
        read(text)
    with pytest.raises(LogError, match=r"log\.csv:3: .*--date-order dmy"):
        read(text, decimal=",")
    expected = {"time": "2024-02-01T00:00:00Z", "readings": {"flow": 1.234}}
    assert read(text, decimal=",", date_order="dmy")["log.csv:3"] == expected


def test_times_with_no_zone_are_utc_and_say_so(read, caplog):
    assert read(CLEAN, timezone=ZoneInfo("Asia/Tokyo"))["log.csv:2"]["time"] == "2024-02-12T14:59:00Z"
    assert not caplog.messages
    read(CLEAN)
    assert caplog.messages == ["Times with no zone are read as UTC. Give --timezone if they are local."]


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
@pytest.mark.parametrize("stored", [None, "Asia/Kolkata"])
@pytest.mark.parametrize("given", [None, ZoneInfo("Europe/Paris"), ZoneInfo("America/Lima")])
def test_parquet_timestamps_are_read_as_their_text_would_be(read, caplog, monkeypatch, unit, stored, given):
    def outcome(times):
        file = io.BytesIO()
        pq.write_table(pa.table({"time": times, "flow": range(len(times))}), file)
        caplog.clear()
        return read(file.getvalue(), timezone=given), caplog.messages

    second = {"ms": 10**3, "us": 10**6, "ns": 10**9}[unit]
    repeated_hour = [(1729994400 + 60 * minute) * second + 1 for minute in (-20, 0, 20, 40, 0, 20, 40, 60)]
    odd = [None, -1, 0, 2**63 * second // 10**9 - 1, *([] if unit == "ns" else [10**10 * second])]
    times = pa.array(repeated_hour + odd, pa.timestamp(unit, stored))
    expected, parsed = outcome(times.cast(pa.string())), []
    monkeypatch.setattr("stream.logs.row_times.parse_time", lambda *args: parsed.append(args) or parse_time(*args))
    assert outcome(times) == expected
    assert len(parsed) == len(odd)


def test_another_encoding_must_be_named(read):
    content = CLEAN.replace("flow", "débit").encode("cp1252")
    with pytest.raises(LogError, match="--encoding"):
        read(content)
    assert read(content, encoding="cp1252")["log.csv:2"]["readings"]["débit"] == 1031.5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("flow,valve\n1,open", "no column of dates and times; name it with --time-column, of flow, valve"),
        ("time,flow,flow\n1707782340,1,2", "two columns named 'flow'"),
        ("time,a,b\n1707782340,1,2", "no column named for a variable"),
        ("\n".join(ROWS), "row that names its columns"),
        (b"PK\x03\x04\x14\x00", "cannot be read as a workbook"),
        (b"PAR1\x15 and no more", "cannot be read"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(read, content, cause):
    with pytest.raises(LogError, match=cause):
        read(content, parse_model(PUMP))


def test_a_state_that_looks_like_nothing_or_a_number_stays_a_state(read):
    reports = read("time,flow,valve\n1707782340,NA,NA\n1707782341,007,007", parse_model(PUMP))
    assert [each["readings"] for each in reports.values()] == [
        {"flow": None, "valve": "NA"},
        {"flow": 7, "valve": "007"},
    ]


def test_each_subject_is_a_pir(read):
    text = "time,Unit,flow\n1707782340,007,1\n1707782340,,2"
    first, second = read(text, parse_model(PUMP, "pump"), subject_column="unit").values()
    assert (first["pir"], first["readings"], second) == ("pump/007", {"flow": 1}, "The row has no subject.")


@pytest.mark.parametrize(
    ("good", "bad"),
    [("Good", "Bad"), ("GOOD_LOCAL_OVERRIDE", "Uncertain"), ("192", "0"), ("1", "0"), ("0", "0x80000000"), ("", "24")],
)
def test_bad_quality_is_no_reading(read, any_blocks, good, bad):
    rows = [f"flow,1707782340,{n},{bad if n < 5 else good},l/min" for n in range(7)]
    reports = read("\n".join(["TagName,DateTime,Value,Quality,Unit", *rows]))
    assert [report["readings"] for report in reports.values()] == [{"flow": value} for value in [None] * 5 + [5, 6]]
    assert [report.get("quality") for report in reports.values()] == ["bad" if bad == "0" else bad] * 5 + [None] * 2


@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("flow", "3", "unavailable"),
        ("flow", "3", " Unknown"),
        ("tag,value,quality", "flow,3,192", "flow,3,0"),
        ("tag,value,quality", "flow,3,Good", "flow,,Bad"),
        ("tag,value,quality,confidence", "flow,3,Good,0.9", "flow,3,Uncertain,0.9"),
        ("flow,Flow Quality", "3,192", "3,0"),
        ("flow,flowQuality", "3,Good", ",Bad"),
        ("flow,Quality", "3,Good", "3,Bad_Timeout"),
    ],
)
def test_no_reading_now_withdraws_the_last(saved, header, good, bad):
    model, log = parse_model(PUMP), saved(f"time,{header}\n1707782340,{good}\n1707782341,{bad}")
    before, after = Replay(Assessor(model)).events(read_logs([log], model))
    assert before["probabilities"]["fault"]["yes"] > 0.2
    assert (after["probabilities"]["fault"]["yes"], "invalid" in after["readings"][0]) == (0.1, True)


@pytest.mark.parametrize(("header", "tag"), [("flow", ""), ("tag,value", "flow,")])
def test_a_word_for_nothing_reaches_a_model_that_has_it_as_a_missing_code(read, header, tag):
    model = parse_model(PUMP.replace("bins: [10]", 'bins: [10], missing: ["NaN"]'))
    reports = read(f"time,{header}\n1707782340,{tag}NaN\n1707782341,{tag}NA", model)
    assert [report["readings"]["flow"] for report in reports.values()] == ["NaN", None]


def test_a_long_table_has_its_pirs_even_if_a_sensor_is_called_that(read):
    model = parse_model(PUMP.replace("valve:", "PIR:"), "pump")
    (report,) = read("time,pir,tag,value\n1707782340,pump/7,PIR,open", model).values()
    assert (report["pir"], report["readings"]) == ("pump/7", {"PIR": "open"})


def test_a_long_table_stays_long_if_a_variable_is_called_state(read):
    (report,) = read("time,tag,state\n1707782340,flow,3", parse_model(PUMP.replace("valve:", "state:"))).values()
    assert report["readings"] == {"flow": 3}


def test_a_decimal_mark_that_is_guessed_between_semicolons_is_pointed_out(read, caplog):
    assert read("time;flow\n1707782340;1.234")["log.csv:2"]["readings"] == {"flow": 1.234}
    assert "'1.234' is read as decimal" in caplog.text


def test_a_sensors_quality_flags_no_other(read):
    (report,) = read("time,flow,flow_quality,valve,air_quality,quality\n1707782340,3,Bad,open,bad,87").values()
    assert report["readings"] == {"flow": "unavailable", "valve": "open", "air_quality": "bad", "quality": 87}


def test_a_long_table_has_its_quality_even_if_a_variable_is_called_that(read):
    model = parse_model(PUMP.replace("valve:", "quality:"))
    (report,) = read("time,tag,value,quality\n1707782340,flow,3,Bad", model).values()
    assert report["quality"] == "Bad"


@pytest.mark.parametrize("model", [None, PUMP, PUMP.replace("valve:", "PIR:")], ids=["no model", "unused", "used"])
@pytest.mark.parametrize(("cell", "reading"), [("1", 1), ("on", "on"), ("no motion", "no motion"), ("N/A", None)])
def test_a_sensor_may_be_called_pir(read, model, cell, reading):
    (report,) = read(f"time,flow,PIR\n1707782340,3,{cell}", model and parse_model(model, "pump")).values()
    assert (report.get("pir"), report["readings"]) == (None, {"flow": 3, "PIR": reading})


@pytest.mark.parametrize("name", ["pump", "Pump/7", "other/7"])
def test_a_column_of_whole_names_gives_the_pir(read, name):
    (report,) = read(f"time,pir,flow,PIR\n1707782340,{name},3,1", parse_model(PUMP, "pump")).values()
    assert (report["pir"], report["readings"]) == (name, {"flow": 3, "PIR": 1})


@pytest.mark.parametrize(
    ("model", "header", "row"),
    [(None, "signal,state", "-71,on"), (None, "subject,flow", "36.6,3"), (PUMP, "name,state,flow", "north,on,3")],
)
def test_sensors_named_like_other_jobs_stay_sensors(read, model, header, row):
    (report,) = read(f"time,{header}\n1707782340,{row}", model and parse_model(model)).values()
    assert list(report["readings"]) == header.split(",")


def test_measurements_that_a_long_table_leaves_out_are_pointed_out(read, caplog):
    read("time,name,state,temp\n1707782340,north,on,20.5")
    assert "read as a row per value, named by 'name', which leaves out temp" in caplog.text


def test_a_long_table_with_its_own_words(read):
    text = "at,what,level,flag\n2024-02-12,flow,3,A\n2024-02-12,flow,4,X"
    reports = read(text, long=("what", "level", "flag"), good_quality=("a",))
    assert [report["readings"] for report in reports.values()] == [{"flow": 3}, {"flow": None}]


def test_reports_saved_as_a_table(read):
    (report,) = read("id,pir,time,source,variable,state,confidence\nr1,pump/7,1707782340,eye,valve,open,0.8").values()
    assert report == {"id": "r1", "pir": "pump/7", "time": "2024-02-12T23:59:00Z", "source": "eye",
                      "variable": "valve", "value": "open", "confidence": 0.8}  # fmt: skip


@pytest.mark.parametrize(
    "setting",
    ["target: fault", "watch: [fault, flow]", "alerts: [{name: a, variable: fault, state: yes, above: 0.5}]", ""],
)
def test_the_label_is_held_back_unless_asked_for(read, caplog, setting):
    text, model = "time,flow,valve,FAULT\n1707782340,1,open,yes", parse_model(PUMP + setting)
    assert read(text, model)["log.csv:2"]["readings"] == {"flow": 1, "valve": "open"}
    assert "FAULT is held back as the label" in caplog.text
    assert read(text, model, post_label=True)["log.csv:2"]["readings"]["FAULT"] == "yes"


def test_the_label_is_held_back_from_a_long_table(read):
    text = "time,tag,value\n1707782340,fault,yes\n1707782340,flow,1"
    assert list(read(text, parse_model(PUMP + "target: fault"))) == ["log.csv:3"]


def test_what_may_be_a_label_is_never_posted_in_silence(read, caplog):
    assert "fault" in read("time,flow,fault\n1707782340,1,yes", parse_model(PUMP))["log.csv:2"]["readings"]
    assert "fault is posted as a reading" in caplog.text


@needs_data
@pytest.mark.parametrize("name", ["office-test-1.csv", "office-test-2.csv", "room.csv"])
def test_public_logs_read_as_pandas_reads_them(read, name):
    frame = pd.read_csv(DATA / "logs" / name)
    times = pd.to_datetime(frame.pop("date") if "date" in frame else frame.pop("Date") + " " + frame.pop("Time"))
    rows = zip(times, frame.to_dict("records"), strict=True)
    expected = [{"time": f"{time.isoformat()}Z", "readings": pytest.approx(row, rel=1e-12)} for time, row in rows]
    assert list(read((DATA / "logs" / name).read_bytes()).values()) == expected
