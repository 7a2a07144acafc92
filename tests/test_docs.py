"""The manual's snippets run, from a copy of the project's examples.

In a `console` block, each `$` line is run and the lines after it must appear in its output, where `...` stands for
anything. The `python` blocks of a page run as one program. An `sh` block is not run. A `yaml` block
that begins with a comment such as `# out/kiln.yaml` is first written to that path.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.shared import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FILE = re.compile(r"^```yaml\n(# (out/\S+\.yaml)\n.*?)^```", re.MULTILINE | re.DOTALL)


def run(command, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 300}
    return subprocess.run(command, cwd=folder, env=environment, check=False, **options)


def snippets(page):
    return [
        (kind, text) for kind, text in BLOCK.findall(page.read_text(encoding="utf-8")) if kind in ("console", "python")
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=lambda page: page.name)
def test_the_snippets_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for text, name in FILE.findall(page.read_text(encoding="utf-8")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    for command, shown in (
        pair for kind, text in snippets(page) if kind == "console" for pair in COMMAND.findall(text)
    ):
        done = run(["bash", "-c", command.replace("uv run ", "")], tmp_path)
        assert "Traceback" not in done.stdout
        assert done.returncode == 0 or shown, done.stdout
        output = " ".join(done.stdout.split())
        for line in shown.splitlines():
            pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
            assert re.search(pattern, output), f"$ {command}\ndoes not show: {line}\n{done.stdout}"
    if program := "\n".join(text for kind, text in snippets(page) if kind == "python"):
        done = run([sys.executable, "-c", program], tmp_path)
        assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text(encoding="utf-8")] == []
