"""Why a PIR's answer is what it is, and what would change it. Nothing here changes the PIR."""

from stream.explain.explanation import explain
from stream.explain.forecasts import forecast
from stream.explain.hypothetical import what_if
from stream.explain.inquiry import Unexplainable
from stream.explain.text import briefing
from stream.explain.types import Explanation, Forecast, WhatIf

__all__ = ["Explanation", "Forecast", "Unexplainable", "WhatIf", "briefing", "explain", "forecast", "what_if"]
