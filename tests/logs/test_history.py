import numpy as np
import pytest

from stream.logs import LogError, LogOptions
from stream.logs.history import read_history
from stream.messages.times import SECOND


def columns(history):
    return {name: [None if cell != cell else cell for cell in cells] for name, cells in history.frame.items()}


def test_files_are_joined_in_time_order(saved, caplog):
    later = saved("time,flow,door\n2024-01-01 00:00:03,3,Open\n2024-01-01 00:00:02,2,None\n", "b.csv")
    earlier = saved("flow;time;door\n0,5;01.01.2024 00:00:00;open\nNA;01.01.2024 00:00:01;\n", "a.csv")
    history = read_history([later, earlier], target="DOOR")
    assert columns(history) == {"flow": [0.5, None, 2, 3], "door": ["Open", None, "None", "Open"]}
    assert (history.times - history.times[0]).tolist() == [n * SECOND for n in range(4)]
    assert (history.target, history.timed, history.long, history.subjects) == ("door", True, False, None)
    assert not caplog.messages


def test_words_among_measurements_are_missing_but_among_a_few_numbers_are_states(saved, any_blocks, caplog):
    rows = [f"{1707782340 + n},{'I/O Timeout' if n == 29 else n},{('1', '2.0', 'many')[n % 3]}" for n in range(30)]
    history = read_history([saved("\n".join(["time,flow,people", *rows]))])
    assert history.frame["flow"].dtype == np.float64
    assert columns(history) == {"flow": [*range(29), None], "people": ["1", "2", "many"] * 10}
    assert "'I/O Timeout'" in caplog.text


def test_a_long_table_is_pivoted_by_time_and_subject(saved, any_blocks):
    text = """time,unit,tag,value,quality,fault
    1707782341,a,flow,3,good,1
    1707782340,a,flow,1,good,0
    1707782340,b,flow,2,good,0
    1707782340,a,door,open,good,0
    1707782341,a,door,shut,bad,1"""
    history = read_history([saved(text)], LogOptions(subject_column="unit"), target="fault")
    assert columns(history) == {"flow": [1, 2, 3], "door": ["open", None, None], "fault": [0, 0, 1]}
    assert (list(history.subjects), history.long) == (["a", "b", "a"], True)


def test_unavailable_is_a_withdrawn_reading_and_the_later_of_two_at_one_time_counts(saved, any_blocks):
    cells = [(0, "1"), (1, "Unavailable"), (2, "unknown"), (2, "2"), (3, "3"), (3, "unknown"), (4, "")]
    history = read_history([saved("\n".join(["time,tag,value", *(f"170778234{n},flow,{cell}" for n, cell in cells)]))])
    assert columns(history) == {"flow": [1, None, 2, None, None]}
    assert history.withdrawn["flow"].tolist() == [False, True, False, True, False]


def test_with_no_time_column_rows_keep_their_order(saved):
    history = read_history([saved("T,run time,fault\n20,900,no\n21,5,yes\n")])
    assert columns(history) == {"T": [20, 21], "run time": [900, 5], "fault": ["no", "yes"]}
    assert not history.timed


def test_bad_rows_are_left_out_with_one_warning(saved, caplog):
    history = read_history([saved("time,flow\n1707782340,1\nsoon,2\n1707782342\n1707782343,4\n")])
    assert columns(history) == {"flow": [1, 4]}
    (warning,) = caplog.messages
    assert warning.startswith("log.csv:3 is left out, and so are 1 more. 'soon' is not a time")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "no rows"), ("time,flow\n", "no rows"), ('{"time": 1}', "is JSON"), ("a,falt\n1,2", "Did you mean 'falt'")],
)
def test_history_that_cannot_be_used_says_why(saved, content, cause):
    with pytest.raises(LogError, match=cause):
        read_history([saved(content)], target="fault")


def test_a_label_named_like_a_long_tables_column_stays_the_label(saved):
    history = read_history([saved("time,channel,state\n1707782340,3,ok\n")], target="state")
    assert columns(history) == {"channel": [3], "state": ["ok"]}


def test_a_column_to_skip_that_is_not_there_is_pointed_out(saved, caplog):
    history = read_history([saved("time,flow,spare\n1707782340,3,4\n")], LogOptions(skip_column=("SPARE", "flw")))
    assert columns(history) == {"flow": [3]}
    assert caplog.messages == ["log.csv has no column 'flw' to skip. Did you mean 'flow'?"]
