"""A saved model predicts as its study did, in any later process or release."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import pyglmsens as gs
from pyglmsens.cli import app
from pyglmsens.surrogate import saved

PINNED = Path(__file__).with_name("saved_version_1")
SPACE = {"a": (1, 3), "b": (1, 2), "wall": ["brick", "timber", "steel"]}
KINDS = {
    "plane": (lambda X: 2 * X.a - X.b, {}),
    "powers": (lambda X: X.a**2 + X.a * X.b + (X.b > 1.5), {"degree": 2, "interactions": True, "steps": {"b": 1.5}}),
    "formula": (lambda X: (X.a - 2) ** 3 - X.b * (X.wall == "steel") + np.maximum(X.b - 1.5, 0), {}),
    "log scale": (lambda X: X.a**2.5 / X.b**0.7, {}),
    "kriging": (lambda X: np.sin(5 * np.hypot(X.a - 1.7, 2 * X.b - 2.6)), {}),
    "binomial": (lambda X: X.a + np.sin(1e4 * X.b) > 2, {"family": "binomial"}),
}


@pytest.fixture(scope="module")
def studies():
    X = gs.sample(SPACE, 90, seed=1)
    return {kind: gs.analyze(X, truth(X), n_boot=0, seed=1, **options) for kind, (truth, options) in KINDS.items()}


def test_every_kind_predicts_the_same_in_a_fresh_process(studies, tmp_path):
    assert studies["log scale"].formula.scale.is_log
    assert studies["kriging"].search.kriging_share > 0
    new = gs.sample(SPACE, 20, seed=2)
    new.to_parquet(tmp_path / "new.parquet")
    for kind, study in studies.items():
        study.save(tmp_path / f"{kind}.json")
    code = (
        "import json, sys, pandas, pyglmsens as gs; X = pandas.read_parquet('new.parquet')\n"
        "print(json.dumps([gs.load(f'{kind}.json').predict(X).tolist() for kind in sys.argv[1:]]))"
    )
    done = subprocess.run([sys.executable, "-c", code, *studies], cwd=tmp_path, capture_output=True, check=True)
    assert_allclose(json.loads(done.stdout), [study.predict(new) for study in studies.values()], 1e-12, 1e-12)


def test_files_of_format_1_keep_their_predictions():
    expected = pd.read_csv(PINNED / "expected.csv")
    for path in PINNED.glob("*.json"):
        assert_allclose(gs.load(path).predict(expected), expected[path.stem], 1e-9, 1e-9)


def test_every_class_that_a_file_can_name_is_in_a_pinned_file():
    text = "".join(path.read_text("utf-8") for path in PINNED.glob("*.json"))
    ours = {name for name, kind in saved._known_types().items() if kind.__module__.startswith("pyglmsens.")}
    assert ours <= set(re.findall(r'"type": "(\w+)"', text))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "not a saved model, or is damaged"),
        (lambda text: "a,b\n1,2\n", "not a saved model"),
        (lambda text: "[1]", "not a saved model"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "format 2.*Upgrade"),
        (lambda text: text.replace('"n_runs": 90', '"n_runs": 91'), "damaged, or was edited"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, change, message):
    (tmp_path / "model.json").write_text(change((PINNED / "plane.json").read_text("utf-8")))
    with pytest.raises(gs.InputError, match=message):
        gs.load(tmp_path / "model.json")


def test_another_layout_or_encoding_is_no_damage(tmp_path):
    record = json.loads((PINNED / "plane.json").read_text("utf-8"))
    (tmp_path / "model.json").write_text(json.dumps(record, indent=1), "utf-8-sig", newline="\r\n")
    assert gs.load(tmp_path / "model.json").predict([[2, 1, "brick"]]) == pytest.approx(3)


def test_the_commands_save_and_predict_and_warn_outside_the_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = gs.sample(SPACE, 40, seed=1)
    X.assign(y=2 * X.a - X.b).to_csv("runs.csv", index=False)
    Path("new.csv").write_text("wall;b;a;remark\nsteel;1,5;2;=x\nbrick;1;9;far\n")
    assert (
        CliRunner().invoke(app, ["analyze", "runs.csv", "-y", "y", "--n-boot", "0", "--save", "m.json"]).exit_code == 0
    )
    Path("runs.csv").unlink()
    done = CliRunner().invoke(app, ["predict", "m.json", "new.csv", "--out", "out.csv"])
    assert "For 1 of 2 rows the prediction is an extrapolation, far outside the runs in a" in done.stderr
    assert_allclose(gs.read_table("out.csv")["predicted y"], [2.5, 17], 1e-6)
    assert (
        "would be overwritten" in CliRunner().invoke(app, ["predict", "m.json", "new.csv", "--out", "new.csv"]).stderr
    )


def evaluated(sheet, typed):
    """Work out the sheet's last cell as a spreadsheet would."""
    scope = {"LN": np.log, "EXP": np.exp, "MIN": min, "MAX": max, "ABS": abs, "IF": lambda test, a, b: a if test else b}
    *rows, (_, _, result, _) = sheet.iter_rows(min_row=2, values_only=True)
    total = 0.0
    for line, (role, name, value, coefficient) in enumerate(rows, 2):
        scope[f"C{line}"] = typed[name] if role == "input" else eval(str(value).lstrip("=").replace("^", "**"), scope)
        total += scope[f"C{line}"] * (coefficient or 0)
    first = 2 + sum(row[0] == "input" for row in rows)
    return eval(result[1:].replace(f"SUMPRODUCT(C{first}:C{line},D{first}:D{line})", f"({float(total)!r})"), scope)


@pytest.mark.parametrize("kind", ["powers", "formula", "log scale"])
def test_the_workbook_evaluates_the_formula(studies, tmp_path, kind):
    study = studies[kind]
    book = openpyxl.load_workbook(study.export(tmp_path / "study.xlsx"))
    assert book.sheetnames == ["inputs", "terms", "quality", "shares", "intervals", "formula"]
    assert book["formula"].cell(book["formula"].max_row, 3).data_type == "f"
    row = study.problem.X[7]
    typed = dict(zip(study.problem.inputs.column_names, row, strict=True))
    assert evaluated(book["formula"], typed) == pytest.approx(study.formula.evaluate(row[None])[0])
