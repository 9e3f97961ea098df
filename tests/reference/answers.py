"""R's answers, live or stored. To store them anew: python -m tests.reference.answers"""

from functools import cache
from pathlib import Path

import numpy as np

from validation.suite.cases import stored_cases

HERE = Path(__file__).parent


def live_answers(case):
    from rpy2 import robjects

    def to_r(name, value):
        if isinstance(value, str | bool):
            return value
        return robjects.FloatVector(np.ravel(value) + (name == "exclude"))

    robjects.r.source(str(HERE / "answers.R"), local=(scope := robjects.r["new.env"]()))
    arguments = {"lambda" if k == "lambdas" else k.replace("_", "."): to_r(k, v) for k, v in case.options.items()}
    x = robjects.r.matrix(robjects.FloatVector(case.X.ravel(order="F")), nrow=len(case.X))
    found = scope["answers"](x, robjects.FloatVector(case.y), robjects.ListVector(arguments), case.seed)
    return {name: np.array(value) for name, value in found.items()}


@cache
def _stored():
    return dict(np.load(HERE / "answers.npz"))


def stored_answers(case):
    return {key.split("/")[1]: value for key, value in _stored().items() if key.split("/")[0] == case.name}


if __name__ == "__main__":
    answers = {f"{case}/{name}": value for case in stored_cases() for name, value in live_answers(case).items()}
    np.savez_compressed(HERE / "answers.npz", **answers)
