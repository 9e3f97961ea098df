import re

import pytest

import pyglmsens as gs
from validation.suite.family_cases import family_data

pytestmark = pytest.mark.live_r


def row(page, label):
    [cells] = re.findall(f"<tr><td>{re.escape(label)}</td>(.*?)</tr>", page)
    return [float(cell) for cell in re.findall(r"<td>(.+?)</td>", cells)]


def test_the_report_opens_with_the_verdict_the_settings_and_both_sides(runs, tmp_path):
    result = gs.validate(runs[0].rename(columns={"x2": "<b>"}), runs[1], alpha=0.5, n_boot=1, seed=1)
    page = result.report(tmp_path / "report.html").read_text("utf-8")
    marks = ["PASSED", "own script", "<td>Family", "alpha = 0.5", "<td>lambda.min", "glmnet: folds", "<img", "SHA-256"]
    assert sorted(marks, key=page.index) == marks
    fits = [result.native.cv, result.r.cv, result.native.adaptive.cv, result.r.adaptive.cv]
    assert row(page, "lambda.min") == pytest.approx([cv.lambda_min for cv in fits], rel=1e-6)
    assert row(page, "&lt;b&gt;") == pytest.approx([cv.coef("lambda.min")["<b>"] for cv in fits], rel=1e-6)
    assert "http" not in page.replace("http-equiv", "").split("<img")[0]


def test_each_class_has_its_rows_and_a_doubt_has_its_colour(tmp_path):
    result = gs.validate(*family_data("multinomial", 90, 3, 1), family="multinomial", maxit=100, nfolds=3, seed=1)
    page = result.report(tmp_path / "report.html").read_text("utf-8")
    assert '<div class="box caution"><p><strong>INCONCLUSIVE' in page
    assert row(page, "(Intercept) (b)")[0] == pytest.approx(result.native.cv.coef("lambda.min").b.iloc[0], rel=1e-6)
