import json
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import pyglmsens as gs
from pyglmsens.cli import app

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the programs are shell scripts")
DESIGN = pd.DataFrame({"radius": [0.1, 1 / 3], "rods": [2, 3]})


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_templates_are_filled_byte_for_byte_in_a_folder_for_each_run():
    Path("decks").mkdir()
    Path("decks/deck.inp").write_bytes(b'\xb5m {"r":{{radius}}} {{ rods }}|{{radius:8.3f}}|{{run:03d}}\r\n')
    Path("solver.sh").write_text('test -f "$1" && printf "k,n\\n%s,7\\n" "$2" > result.csv')
    command = gs.Command("sh solver.sh decks/deck.inp {{ radius }}", templates="decks/deck.inp", outputs="result.csv")
    runs = gs.run(command, DESIGN, "runs.csv")
    assert Path("runs/2/deck.inp").read_bytes() == b'\xb5m {"r":0.3333333333333333} 3|   0.333|002\r\n'
    assert runs[["k", "n"]].to_dict("list") == {"k": [0.1, 1 / 3], "n": [7, 7]}


def test_the_program_may_itself_be_a_template():
    Path("job").write_text("#!/bin/sh\necho {{rods}}")
    Path("job").chmod(0o755)
    assert list(gs.run(gs.Command("./job", templates="job"), DESIGN, "runs.csv").y) == [2, 3]


def test_values_stay_text():
    values = ["a b", "$(touch planted); touch planted", "'\"", "{{x}}", "007", "10%", "-n", "*"]
    gs.write_table(pd.DataFrame({"x": values, "code": ["01"] * 8}), "design.csv")
    Path("echo.sh").write_text('printf "%s\\n" "$@" > words; echo 1')
    gs.run(gs.Command("sh echo.sh {{x}} --x={{x}} {{code}}"), "design.csv", "runs.csv")
    for run, value in enumerate(values, 1):
        assert Path(f"runs/{run}/words").read_text().splitlines() == [value, f"--x={value}", "01"]
    assert not list(Path().rglob("planted"))


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("echo {{raduis}}", {}, r"holds \{\{raduis\}\}, but that is not an input. Did you mean 'radius'"),
        ("cat deck.inp", {"templates": ["deck.inp"]}, r"deck.inp holds \{\{height\}\}"),
        ("cat deck.inp", {}, r"Pass templates=\['deck.inp'\]"),
        ("echo {{radius:d}}", {}, "cannot be written in that format"),
        ("echo {{gap}}", {}, "gap, row 1 is empty"),
        ("sh -c 'echo {{wall}}'", {}, "as code"),
        ("echo {{radius}} > result.json", {}, "without a shell"),
        ("echo 'open", {}, "cannot be split"),
        ("no-such-solver", {}, "no program 'no-such-solver'"),
        ("./deck.inp", {}, "not executable"),
        ("echo", {"templates": ["absent.inp"]}, "Cannot read the template"),
        ("echo", {"outputs": "../result.json"}, "must lie in the run's folder"),
        ("echo", {"templates": ["deck.inp"], "outputs": "deck.inp"}, "Two files"),
    ],
)
def test_a_mistake_is_an_error_before_anything_runs(command, options, message):
    Path("deck.inp").write_text("{{radius}} {{height}}")
    with pytest.raises(gs.InputError, match=message):
        gs.run(gs.Command(command, **options), DESIGN.assign(gap=[1, None], wall="a;b"), "runs.csv")
    assert [path.name for path in Path().iterdir()] == ["deck.inp"]


FAULTS = {
    "echo 'still meshing' >&2; sleep 600": "Timed out after 3 s: still meshing",
    "seq 5000 >&2; echo 'negative volume' >&2; exit 3": r"Exit status 3: .* 5000 negative volume",
    "kill -SEGV $$": "Killed by SIGSEGV",
    "true": "The program wrote no result.json",
    "touch result.json": "result.json is empty",
    """echo '{"k": 1.' > result.json""": r"result.json is not a JSON object .*Expecting.*'k': 1\.",
    "printf 'k\\n1\\n2\\n' > result.json": ".*it has several rows.*",
    "printf 'k,z\\n1.5' > result.json": ".*it has 2 names above 1 value.*",
    "printf 'Error at step\\nmesh node 12' > result.json": ".*its last line holds words.*",
    "printf 'k,z\\n*****,1\\n' > result.json": "No finite value of k",
    """echo '{"status": "diverged"}' > result.json""": "The simulator gave no number",
}


def test_each_fault_is_recorded_with_its_reason_and_the_batch_finishes():
    scripts = [*FAULTS, """echo '{"k": 2.5}' > result.json"""]
    gs.write_table(pd.DataFrame({"script": scripts, "x": range(len(scripts))}), "design.csv")
    Path("job.sh").write_text("{{script}}")
    flags = ["--command", "sh job.sh", "--template", "job.sh", "--outputs", "result.json", "--timeout", "3"]
    done = CliRunner().invoke(app, ["run", "design.csv", *flags, "--n-jobs", "2"])
    assert done.exit_code == 0
    assert "--retry-failed" in done.stderr
    assert "No placeholder names x" in done.stderr
    runs = pd.read_csv("runs.csv")
    for position, reason in enumerate(FAULTS.values()):
        assert runs.run_error.str.fullmatch(reason)[position], runs.run_error[position]
    assert runs.k.dropna().to_dict() == {len(FAULTS): 2.5}


@pytest.mark.parametrize(
    ("printed", "outputs"),
    [
        ("Solver 2.1\n" + json.dumps({"k": 1.5, "more": {"z": 2}}, indent=1), {"k": 1.5, "more.z": 2}),
        ("k   z\n1.5D+00  2\n", {"k": 1.5, "z": 2}),
        ("k;z\r\n1,5;2\r\n", {"k": 1.5, "z": 2}),
        (" 1.5\n", {"y": 1.5}),
        ("Solver 2.1\n# k z\n1.5 2\n", {"k": 1.5, "z": 2}),
        ('status,"k, max",\nok,1.5,\n', {"k, max": 1.5}),
    ],
)
def test_standard_output_is_read(printed, outputs):
    Path("text").write_text(printed)
    runs = gs.run(gs.Command("cat text", templates="text"), DESIGN[:1], "runs.csv")
    assert runs.iloc[0, 4:-1].to_dict() == outputs


def test_a_command_can_be_tried_once_and_says_when_it_printed_nothing():
    assert gs.Command(["echo", '{"k": {{radius}}}'])(DESIGN.iloc[0]) == {"k": 0.1}
    with pytest.raises(RuntimeError, match="printed nothing"):
        gs.Command("true")({"radius": 1})


@pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")
def test_a_retry_does_not_read_what_the_first_try_left():
    gs.run(gs.Command("sh -c 'echo 5 > out; false'", outputs="out"), DESIGN[:1], "runs.csv")
    runs = gs.run(gs.Command("true", outputs="out"), DESIGN[:1], "runs.csv", retry_failed=True)
    assert list(runs.run_error) == ["The program wrote no out"]


def test_no_folder_that_was_there_before_is_lost():
    gs.run(gs.Command("echo 1"), DESIGN[:1], "runs.csv")
    Path("runs.csv").rename("first.csv")
    assert list(gs.run(gs.Command("echo 2"), DESIGN[:1], "runs.csv").y) == [2]
    assert Path("runs.1/1/stdout.txt").read_text() == "1\n"
    Path("mine/1").mkdir(parents=True)
    with pytest.raises(gs.InputError, match="in use"):
        gs.run(gs.Command("echo 2"), DESIGN, "mine.csv")
