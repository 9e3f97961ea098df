"""The manual's examples and the notebooks run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import nbformat
import pytest
from matplotlib import pyplot
from nbclient import NotebookClient

import pyglmsens as gs

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(\w+) ?(.*?)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
mpl.use("Agg")


def marked(paths, needs_r):
    return [
        pytest.param(p, id=p.name, marks=[pytest.mark.live_r] if needs_r(p.read_text("utf-8")) else []) for p in paths
    ]


PAGES = [page for page in sorted((ROOT / "docs").glob("*.md")) if "```python" in page.read_text("utf-8")]


def run_blocks(page, capsys):
    scope, printed = {}, ""
    for language, tag, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(text, str(page), "exec"), scope)
            printed = capsys.readouterr().out
        elif language == "text":
            assert printed == text
        elif language == "csv":
            Path(tag).write_text(text)
        elif "pip install" not in text:
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            subprocess.run(["bash", "-ec", text], check=True, env=os.environ | {"PATH": path})
    pyplot.close("all")


@pytest.mark.parametrize("page", marked(PAGES, lambda text: "```python r" in text))
def test_a_pages_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_blocks(page, capsys)


@pytest.mark.live_r
def test_the_readme_shows_real_output(runs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runs[0].assign(k_eff=runs[1]).to_csv("runs.csv", index=False)
    Path("inputs.csv").write_text("name,distribution,parameters\na,uniform,0 1\n")
    run_blocks(ROOT / "README.md", capsys)


def test_the_reference_names_everything_public():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert [name for name in (*gs.__all__, *gs.plots.__all__) if not re.search(rf"`(gs)?\.?{name}\b", text)] == []


@pytest.mark.parametrize(
    "path", marked(sorted((ROOT / "notebooks").glob("*.ipynb")), lambda text: "gs.validate" in text)
)
def test_a_notebook_is_stored_with_its_outputs_and_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
