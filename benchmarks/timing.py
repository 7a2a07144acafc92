"""How the benchmarks time things and show them."""

import subprocess
import sys
from pathlib import Path
from time import perf_counter

COMMAND = str(Path(sys.executable).with_name("belief-stream"))
_MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def seconds(job, *arguments):
    start = perf_counter()
    job(*arguments)
    return perf_counter() - start


def run(*arguments, env=None):
    """A command's seconds and peak MiB. A small parent starts it, as a child's peak begins at its parent's size."""
    command = [sys.executable, "-c", _MEASURED, COMMAND, *map(str, arguments)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return tuple(map(float, done.stdout.split()))


def table(*headings):
    """Starts a Markdown table, and returns what prints a row of it."""

    def row(*cells):
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    print()
    row(*headings)
    print("|---" * len(headings) + "|")
    return row
