"""A kernel's files on disk may be damaged, or impossible to write."""

import os
import subprocess
import sys

PROGRAM = """
import resource, sys
from stream.network.native import cached

@cached
def double(number):
    return 2 * number

if "full" in sys.argv:
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
print(double(21), "loaded" if double.stats.cache_hits else "compiled")
"""


def test_a_cache_that_is_full_or_damaged_only_costs_a_compilation(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(PROGRAM)

    def run(*arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        done = subprocess.run([sys.executable, program, *arguments], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    full = run("full")
    assert full.stdout == "42 compiled\n"
    assert "cannot be kept" in full.stderr and "File too large" in full.stderr
    for damaged in ("*.nbc", "*.nbi"):
        run()
        (file,) = tmp_path.rglob(damaged)
        file.write_bytes(b"")
        assert run().stdout == "42 compiled\n"
    assert run().stdout == "42 loaded\n"
