"""The calls that reproduce a study."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pyglmsens.adaptive.foldwise import FOLDWISE
from pyglmsens.methods.names import ADAPTIVE_LASSO
from pyglmsens.study.analyze import analyze
from pyglmsens.study.request import AUTO
from pyglmsens.study.study import Study

_DEFAULTS = (analyze.__kwdefaults__ or {}) | {
    "degree": AUTO,
    "interactions": False,
    "method": ADAPTIVE_LASSO,
    "tuning": FOLDWISE.name,
}
_FLAG_NAMES = {"steps": "step", "groups": "group"}
_ACTS_IN_DOUBLE_QUOTES = re.compile(r'[$`"\\!%\n]')  # in a POSIX shell or in cmd.exe


def _changed_options(study: Study, responses: Sequence[str]) -> dict[str, Any]:
    options = {name: value for name, value in study.options.items() if value != _DEFAULTS[name]}
    if ignored := [name for name in options.pop("ignore", []) if name not in responses]:
        options["ignore"] = ignored
    if study.groups:
        options["groups"] = study.groups
    if study.distributions is not None and len(study.distributions.files) == 1:
        options["distributions"] = Path(study.distributions.files[0]).name
    return options | {"seed": study.seed}


def _values_not_printed(study: Study) -> list[str]:
    """Return the options that were given as objects of the caller's own."""
    problem = study.problem
    printed = _changed_options(study, [study.response])
    is_used = {
        "blocks": problem.blocks_given,
        "weights": (problem.weights != 1).any(),
        "offset": problem.offset is not None,
        "distributions": study.distributions is not None,
    }
    return [name for name, used in is_used.items() if used and name not in printed]


def _files(study: Study) -> list[str]:
    """Return the files that would give the same runs again."""
    return [Path(source).name for source in study.provenance.files] if study.provenance.is_as_read else []


def _data_arguments(study: Study, responses: Sequence[str]) -> list[str]:
    files = _files(study)
    if not files:
        return ["X", "y"]
    reading = "".join(f", {name}={value!r}" for name, value in study.provenance.reading.given().items())
    runs, *others = [f"gs.read_table({name!r}{reading})" if reading else repr(name) for name in files]
    names = study.response.split(", ") if study.problem.y.ndim > 1 else list(responses)
    return [runs, repr(names if len(names) > 1 else names[0]), *(f"responses={table}" for table in others)]


def python_call(study: Study, responses: Sequence[str]) -> str:
    options = [f"{name}={value!r}" for name, value in _changed_options(study, responses).items()]
    own = [f"{name}={name}" for name in _values_not_printed(study)]
    return f"study = gs.analyze({', '.join([*_data_arguments(study, responses), *own, *options])})"


def _flags(name: str, value: Any) -> Iterator[str]:
    if name == "interactions" and value is not True:
        name = "interactions_among"
    flag = "--" + _FLAG_NAMES.get(name, name).replace("_", "-")
    if value is True:
        yield flag
    elif value is False or value == []:
        yield f"{flag}=none"
    elif isinstance(value, Mapping):
        for key, own in value.items():
            yield f"{flag}={key}={','.join(own) if isinstance(own, list) else repr(own)}"
    else:
        yield from (f"{flag}={one}" for one in (value if isinstance(value, list) else [value]))


def _quoted(word: str) -> str:
    """Use double quotes, which cmd.exe understands too, unless a shell would act on something within them."""
    if shlex.quote(word) == word or _ACTS_IN_DOUBLE_QUOTES.search(word):
        return shlex.quote(word)
    return f'"{word}"'


def command_line(study: Study, responses: Sequence[str]) -> str | None:
    """Return the command, if the runs came from a file and flags can express every option."""
    options = _changed_options(study, responses) | study.provenance.reading.given()
    files = _files(study)
    if not files or isinstance(options.get("nominal"), Mapping) or _values_not_printed(study):
        return None
    runs = f"./{files[0]}" if files[0].startswith("-") else files[0]
    words = ["pyglmsens", "analyze", runs, *(f"--response={name}" for name in responses)]
    words += [f"--responses={name}" for name in files[1:]]
    for name, value in options.items():
        words += _flags(name, value)
    return " ".join(map(_quoted, words))
