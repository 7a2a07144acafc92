"""The assessment itself, with no I/O: reports in, events out.

An `Assessor` has `intake` read each record, and routes the report to its `Pir`, where the method is. A PIR remembers
its `state`; its `beliefs` are a cache. Other packages use only the names below, and those of `health`.
"""

from stream.assess.address import CHANNEL_LEVELS, IGNORED, TRUSTED, Key, channel_name
from stream.assess.assessor import CACHE_BYTES, LATENESS, MAX_AHEAD, Assessor
from stream.assess.beliefs import Supposition
from stream.assess.filtering.smoothing import Smoother
from stream.assess.fleet import Link, Notes, Orders, SourceRecord, fleet_name, is_fleet
from stream.assess.intake import is_report
from stream.assess.report import Arrival, Envelope, Report, Unusable
from stream.assess.revision import Distance, minimal_nogoods
from stream.assess.state import Channel
from stream.assess.state.storage import NewerFormat, StateError
from stream.assess.summary import Summary, renumbered, summarise
from stream.assess.view import View

__all__ = [
    "CACHE_BYTES",
    "CHANNEL_LEVELS",
    "IGNORED",
    "LATENESS",
    "MAX_AHEAD",
    "TRUSTED",
    "Arrival",
    "Assessor",
    "Channel",
    "Distance",
    "Envelope",
    "Key",
    "Link",
    "NewerFormat",
    "Notes",
    "Orders",
    "Report",
    "Smoother",
    "SourceRecord",
    "StateError",
    "Summary",
    "Supposition",
    "Unusable",
    "View",
    "channel_name",
    "fleet_name",
    "is_fleet",
    "is_report",
    "minimal_nogoods",
    "renumbered",
    "summarise",
]
