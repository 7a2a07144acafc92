"""A model scored on labelled history, beside the same network with no truth maintenance."""

from stream.learn.backtest.evaluation import Backtest, backtest

__all__ = ["Backtest", "backtest"]
