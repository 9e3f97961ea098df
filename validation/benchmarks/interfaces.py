"""Time each feature as users call it, up to ten times the usual size: python -m validation.benchmarks.interfaces"""

import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer

import pyglmsens as gs
from validation.benchmarks.waits import command
from validation.benchmarks.workloads import markdown
from validation.simulate import sparse_linear

_SHAPES = ((60, 12), (350, 700), (3500, 700), (350, 7000))
_N_BOOT = 10


def _calls(n: int, p: int, folder: Path) -> dict[str, Callable[[], Any]]:
    data = sparse_linear(n, p, min(p // 2, 40), 0.93, seed=11, uniform=True)
    X = pd.DataFrame(data.X).add_prefix("x")
    y = pd.Series(data.y, name="y")
    file = folder / "runs.csv"
    X.assign(y=y).to_csv(file, index=False)
    study = gs.analyze(X, y, degree=1, n_boot=2, seed=1)
    ranges = dict.fromkeys(X, (-(3**0.5), 3**0.5))
    return {
        "`cv_glmnet`": partial(gs.cv_glmnet, X, y, seed=1),
        "`GlmnetRegressor.fit`": partial(gs.GlmnetRegressor(random_state=1).fit, X, y),
        "`adaptive_lasso`": partial(gs.adaptive_lasso, X, y, seed=1),
        "`AdaptiveLasso.fit`": partial(gs.AdaptiveLasso(random_state=1).fit, X, y),
        "`stable_ranking`": partial(gs.stable_ranking, X, y, n_boot=_N_BOOT, seed=1),
        "`analyze`": partial(gs.analyze, X, y, n_boot=_N_BOOT, seed=1),
        "`analyze`, `degree=1`": partial(gs.analyze, X, y, degree=1, n_boot=_N_BOOT, seed=1),
        "`pyglmsens analyze`": partial(command, "analyze", file, "-y", "y", "--n-boot", _N_BOOT, "--seed", 1),
        "`read_table`": partial(gs.read_table, file),
        "`write_table`": partial(gs.write_table, X, folder / "copy.csv"),
        "`sample`": partial(gs.sample, ranges, n, seed=1),
        "`stability_selection`": partial(gs.stability_selection, X, y, seed=1),
        "`compare`": partial(gs.compare, X, y, repeats=1, seed=1),
        "`study.table`, with its shares and p-values": lambda: study.table,
        "`study.inference`": lambda: study.inference,
        "`study.curves`": study.curves,
        "`study.save` and `load`": lambda: gs.load(study.save(folder / "model.json")),
        "`study.predict`": partial(study.predict, X),
        "`study.sobol`": partial(study.sobol, ranges),
        "`study.propagate`": partial(study.propagate, ranges, seed=1),
        "`study.diagnostics`": lambda: str(study.diagnostics()),
        "`study.report`": partial(study.report, folder / "study.html"),
    }


def _seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main(only: Annotated[str, typer.Option(help="Time the calls whose name contains this.")] = "") -> None:
    """Print a Markdown table of seconds, from one call each with default threads."""
    warnings.simplefilter("ignore", gs.FitWarning)
    with tempfile.TemporaryDirectory() as folder:
        # The first shape comes twice, so that loading libraries does not count.
        times = {
            f"{n} x {p}": {name: _seconds(call) for name, call in _calls(n, p, Path(folder)).items() if only in name}
            for n, p in (_SHAPES[0], *_SHAPES)
        }
    print(markdown(pd.DataFrame(times).rename_axis("Call"), digits=2))


if __name__ == "__main__":
    typer.run(main)
