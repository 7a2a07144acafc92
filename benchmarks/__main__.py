"""python -m benchmarks [NAME...] runs the named benchmarks, or all of them, each in a process of its own."""

import subprocess
import sys

NAMES = ["networks", "core", "commands", "rules", "steps", "http_feed", "kafka_workers", "shared_sources"]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark is named {', '.join(unknown)}. There are {', '.join(NAMES)}.")
failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}." if failed else 0)
