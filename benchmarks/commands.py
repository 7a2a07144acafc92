"""The command line, each command as a whole process: start-up, long logs, learning and backtests."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import feeds
from benchmarks.timing import run, table
from tests.shared import DATA, ROOT

EXAMPLE = [ROOT / "examples" / "saso" / name for name in ("model.yaml", "reports.jsonl")]


def write_history(path, rows, sensors=10):
    """Sensors that follow a fault which comes and goes."""
    random = np.random.default_rng(0)
    fault = np.cumsum(random.random(rows) < 0.002) % 2
    columns = {f"S{n}": (35 + 25 * fault + random.normal(0, 10, rows)).round(2) for n in range(sensors)}
    times = pd.date_range("2026-01-01", periods=rows, freq="s", tz="UTC")
    pd.DataFrame({"time": times, **columns, "Fault": np.where(fault, "yes", "no")}).to_csv(path, index=False)
    return path


def start_up(folder):
    row = table("Start-up", "Seconds", "Peak MiB")
    cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    commands = {
        "`--help`": ["--help"],
        "`replay` of the example": ["replay", *EXAMPLE],
        "`explain` on the example": ["explain", *EXAMPLE, "--pir", "saso/nai-2"],
        **{f"`check` of `{name}`": ["check", DATA / "networks" / f"{name}.bif.gz"] for name in ("munin", "diabetes")},
    }
    row("the first `replay`, which compiles", *"{:.2f} {:.0f}".format(*run("replay", *EXAMPLE, env=cold)).split())
    for name, arguments in commands.items():
        row(name, *"{:.2f} {:.0f}".format(*min(run(*arguments) for _ in range(3))).split())


def long_inputs(folder):
    results = {}
    for rows in (100_000, 1_000_000):
        model, log = feeds.sensors().write(folder, rows)
        history, learned = write_history(folder / "history.csv", rows), folder / f"learned-{rows}.yaml"
        commands = {
            "`replay`, JSON Lines of one value": ["replay", model, log],
            "`replay`, CSV of 10 sensors": ["replay", model, history],
            "`learn`, the same CSV": ["learn", history, "--target", "Fault", "-o", learned],
            "`backtest` of what it learned": ["backtest", learned, history, "-o", folder / "report.html"],
            "`learn` with no label": ["learn", history, "--skip-column", "Fault", "-o", folder / "normal.yaml"],
        }
        for name, arguments in commands.items():
            is_too_long = arguments[0] == "backtest" and rows > 100_000
            results.setdefault(name, []).append("" if is_too_long else "{:.1f} s, {:.0f} MiB".format(*run(*arguments)))
    row = table("Command", "100,000 rows", "1,000,000 rows")
    for name, cells in results.items():
        row(name, *cells)


def main():
    with tempfile.TemporaryDirectory() as folder:
        start_up(Path(folder))
        long_inputs(Path(folder))


if __name__ == "__main__":
    main()
