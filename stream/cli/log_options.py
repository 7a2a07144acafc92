"""The options of every command that reads logs."""

import csv
import logging
import re
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from stream.cli.failure import CannotStart
from stream.cli.terminal import Notices, harmless
from stream.logs import LogError, LogOptions
from stream.messages.table_options import MARKS, check_encoding, check_time_format, parse_zone
from stream.messages.times import parse_duration

Command = Callable[..., Any]
Callback = Callable[[click.Context, click.Parameter, str | None], Any]


def _checked(parse: Callable[[str], Any]) -> Callback:
    def check(context: click.Context, option: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else parse(text)
        except ValueError as error:
            raise click.BadParameter(f"{error}.") from None

    return check


def _interval(text: str) -> int:
    if not (interval := parse_duration(text)):
        raise ValueError("it must be longer than 0")
    return interval


def _columns(text: str) -> tuple[str, ...]:
    """`s1..3` is short for s1,s2,s3."""
    names: list[str] = []
    for name in _split(text):
        if run := re.fullmatch(r"(.*?)(\d{1,4})\.\.(\d{1,4})", name):
            names += [f"{run[1]}{number:0{len(run[2])}}" for number in range(int(run[2]), int(run[3]) + 1)]
        else:
            names.append(name)
    return tuple(names)


def _split(text: str) -> tuple[str, ...]:
    """A name that has a comma is put in double quotes."""
    return tuple(name.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row)


def _names(*counts: int) -> Callback:
    def split(context: click.Context, option: click.Parameter, text: str | None) -> tuple[str, ...]:
        names = _split(text or "")
        if names and counts and len(names) not in counts:
            raise click.BadParameter(f"write it as {option.metavar}.")
        return names

    return split


read_zone = _checked(parse_zone)
date_order_option = click.option(
    "--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="Of dates such as 01/02/2024 or 21.04.08."
)
_OPTIONS = [
    click.option("--timezone", metavar="ZONE", callback=read_zone, help="Of times that name none.  [default: UTC]"),
    date_order_option,
    click.option(
        "--time-column",
        metavar="NAME[,NAME...]",
        callback=_names(1, 2, 3, 4, 5, 6),
        help="The column of each row's time, or of its parts from the date or year down.",
    ),
    click.option(
        "--time-format",
        metavar="FORMAT",
        callback=_checked(check_time_format),
        help="Of a table's times, such as '%d%m%Y %H%M', if they are not read without it.",
    ),
    click.option(
        "--interval",
        metavar="DURATION",
        callback=_checked(_interval),
        help="Between rows that have no time, or of one count of a --time-column that is a counter.",
    ),
    click.option(
        "--columns",
        metavar="A,B,C1..9",
        callback=lambda context, option, text: _columns(text or ""),
        help="The names of the columns of a table that has no header.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet to read, if a workbook has several tables."),
    click.option("--source-column", metavar="NAME", help="The column that says who made a row's readings."),
    click.option("--subject-column", metavar="NAME", help="The column that says what a row is about: one PIR each."),
    click.option(
        "--long",
        metavar="TAG,VALUE[,QUALITY]",
        callback=_names(2, 3),
        help="The columns of a table with a row per value.",
    ),
    click.option("--good-quality", metavar="A,B", callback=_names(), help="The qualities whose values are used."),
    click.option("--skip-column", metavar="NAME", multiple=True, help="A column or tag to leave out. May be repeated."),
    click.option(
        "--decimal",
        type=click.Choice([*MARKS]),
        callback=lambda context, option, mark: MARKS.get(mark),
        help="The decimal mark, for numbers such as 1,234.",
    ),
    click.option(
        "--encoding",
        metavar="NAME",
        callback=_checked(check_encoding),
        help="Of a log that is not Unicode, such as cp1252.",
    ),
]


def history_options(command: Command) -> Command:
    """Passes the options as `options`. The command's warnings go to standard error, and a LogError ends it."""

    @wraps(command)
    def run(**given: Any) -> Any:
        chosen = {field.name: given.pop(field.name) for field in fields(LogOptions) if field.name in given}
        logger, notices = logging.getLogger("stream"), Notices()
        logger.addHandler(notices)
        logger.propagate = False  # the root's handler would repeat them, across a progress bar
        try:
            return command(**given, options=LogOptions(**chosen))
        except LogError as error:
            raise CannotStart(harmless(str(error))) from None
        finally:
            logger.removeHandler(notices)
            logger.propagate = True

    decorated: Command = run
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def log_options(command: Command) -> Command:
    """The same, for a command that posts what it reads."""
    post_label = click.option("--post-label", is_flag=True, help="Post a table's label too; it is usually held back.")
    return history_options(post_label(command))
