"""The calls that reproduce a study."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyglmsens.study.analyze import analyze
from pyglmsens.study.study import Study


def _changed_options(study: Study) -> dict[str, Any]:
    defaults = analyze.__kwdefaults__ or {}
    return {name: value for name, value in study.options.items() if value != defaults[name]} | {"seed": study.seed}


def python_call(study: Study) -> str:
    options, files = _changed_options(study), [Path(source).name for source in study.sources]
    data = ["X", "y"]
    if files:
        reading = "".join(f", {name}={value!r}" for name, value in study.provenance.reading.given().items())
        tables = [f"gs.read_table({name!r}{reading})" if reading else repr(name) for name in files]
        data = [
            tables[0],
            repr(study.response.split(", ") if study.problem.y.ndim > 1 else study.response),
            *(f"responses={table}" for table in tables[1:]),
        ]
    return f"study = gs.analyze({', '.join([*data, *(f'{name}={value!r}' for name, value in options.items())])})"


def command_line(study: Study) -> str | None:
    """Return the command, if the runs came from a file and flags can express every option."""
    options, files = (
        _changed_options(study) | study.provenance.reading.given(),
        [Path(source).name for source in study.sources],
    )
    if not files or isinstance(options.get("nominal"), Mapping):
        return None
    words = [
        "pyglmsens",
        "analyze",
        f"./{files[0]}" if files[0].startswith("-") else files[0],
        f"--response={study.response}",
    ]
    words += [f"--responses={name}" for name in files[1:]]
    for name, value in options.items():
        flag = {"steps": "step", "interactions": name if value is True else "interactions_among"}.get(
            name, name
        ).replace("_", "-")
        values = (
            [f"{k}={v!r}" for k, v in value.items()]
            if name == "steps"
            else value
            if isinstance(value, list)
            else [value]
        )
        words += [f"--{flag}" if one is True else f"--{flag}={one}" for one in values]
    return shlex.join(words)
