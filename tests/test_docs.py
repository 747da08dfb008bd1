import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

import readurn
from readurn.cli.main import main
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```(python|sh)\n(.*?)^```", re.M | re.S)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            subprocess.run(["bash", "-ec", code], check=True)
    for image in tmp_path.glob("*.png"):
        assert f"(images/{image.name})" in page.read_text()
        if os.environ.get("READURN_KEEP_IMAGES"):
            shutil.copy(image, ROOT / "docs/images")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_references_name_everything():
    library, commands = (
        (ROOT / "docs" / name).read_text() for name in ("library.md", "commands.md")
    )
    for name in *readurn.__all__, *readurn.plots.__all__, *readurn.kernels.__all__:
        assert re.search(rf"[`.]{name}[`(]", library), name
    for name, command in main.commands.items():
        assert f"| `{name} " in commands
        for flag in (flag for option in command.params for flag in option.opts if flag[0] == "-"):
            assert re.search(rf"`{flag}[` ]", commands), flag


def test_the_locus_example_is_one(tmp_path):
    (text,) = re.findall(r"```text\n(.*?)```", (ROOT / "docs/formats.md").read_text(), re.S)
    (tmp_path / "locus").write_text(text)
    result = readurn.estimate(readurn.load_classes(tmp_path / "locus"))
    assert result.reads == pytest.approx([60, 40], abs=0.1)
