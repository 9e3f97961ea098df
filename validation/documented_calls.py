"""Count the calls in glmnet's documentation that have a counterpart: python -m validation.documented_calls

A call has one if its function does, and each of its named arguments is a parameter of that counterpart, is spelt in
another way that ``RESPELT`` gives, or is in ``NOT_NEEDED``.
"""

import inspect
import subprocess
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pyglmsens as gs
from pyglmsens.present import plots

COUNTERPARTS: dict[str, list[Callable[..., object]]] = {
    "glmnet": [gs.glmnet],
    "bigGlm": [gs.glmnet],  # with lambdas=[0]
    "stratifySurv": [gs.glmnet],  # with strata
    "glmnet.control": [gs.glmnet],  # its settings are options of each call
    "cv.glmnet": [gs.cv_glmnet, gs.glmnet],
    "relax.glmnet": [gs.GlmnetPath.relax],
    "print": [gs.GlmnetPath.summary],
    "deviance": [gs.GlmnetPath.deviance.fget],
    "coef": [gs.CVResult.coef],
    "predict": [gs.CVResult.predict],
    "survfit": [gs.CVResult.survfit],
    "plot": [plots.plot_path, plots.plot_cv, plots.plot_survival],
    "assess.glmnet": [gs.assess],
    "confusion.glmnet": [gs.confusion],
    "roc.glmnet": [gs.roc],
    "Cindex": [gs.c_index],
    "coxnet.deviance": [gs.cox_deviance],
    "coxgrad": [gs.cox_gradient],
    "makeX": [gs.make_x],
}
RESPELT = {
    "lambda": "lambdas",
    "newx": "X",
    "newy": "y",
    "newstrata": "strata",
    "pred": "predictions",
    "beta": "predictions",  # as X @ beta
    "na.impute": "impute",
    "parallel": "n_jobs",
    "type": "type_measure",  # R completes the name
}
NOT_NEEDED = {
    # A fit keeps its data.
    **{function: {"x", "y"} for function in ("coef", "predict", "survfit", "relax.glmnet")},
    "coxnet.deviance": {"x"},
    # R's graphics settings are matplotlib's business, on the axes that are returned.
    "plot": {"main", "pch", "type"},
}


class Call(NamedTuple):
    page: str
    function: str
    arguments: str
    text: str

    def lacking(self) -> str | None:
        """Name what has no counterpart, if anything."""
        if self.function not in COUNTERPARTS or self.text == "glmnet.control()":
            return f"{self.function}()"
        taken = {name for one in COUNTERPARTS[self.function] for name in inspect.signature(one).parameters}
        for name in self.arguments.split():
            is_taken = name.replace(".", "_") in taken or RESPELT.get(name) in taken
            if not is_taken and name not in NOT_NEEDED.get(self.function, ()):
                return name
        return None


def documented_calls() -> list[Call]:
    script = Path(__file__).with_suffix(".R")
    listing = subprocess.run(["Rscript", str(script)], capture_output=True, text=True, check=True).stdout
    return [Call(*line.split("\t")) for line in listing.splitlines()]


if __name__ == "__main__":
    calls = documented_calls()
    lacking = Counter(filter(None, (call.lacking() for call in calls)))
    covered = len(calls) - lacking.total()
    print(f"{covered} of {len(calls)} calls have a counterpart ({covered / len(calls):.0%}). The others need:")
    for name, count in lacking.most_common():
        print(f"{count:3} {name}")
