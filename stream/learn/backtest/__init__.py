"""A model's alerts and answers scored on history, beside the same network with no truth maintenance."""

from stream.learn.backtest.run import Backtest, backtest, backtest_log

__all__ = ["Backtest", "backtest", "backtest_log"]
