"""A model as one JSON file, with no pickle or code in it.

The file holds each dataclass's fields by name, so those names are a stored format: a change to one needs a new VERSION,
and a step in ``load`` that brings older files up to it.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pyglmsens import __version__
from pyglmsens.base.errors import InputError
from pyglmsens.base.output import FilePath, written_whole
from pyglmsens.problem.columns import Inputs
from pyglmsens.surrogate.formula import Formula
from pyglmsens.surrogate.predictor import Predictor
from pyglmsens.surrogate.terms import Terms

FORMAT = "pyglmsens model"
VERSION = 1
_ARRAY_TYPES = {"floats": np.float64, "integers": np.int64}


def _known_types() -> dict[str, type]:
    """Return the only classes that a file can name: those of the package's own kinds of factor and surrogate."""
    from pyglmsens.surrogate import blend, factors, kriging, model, polynomials, scales  # noqa: F401

    kinds = [Predictor, Terms, scales.Scale, *factors.Factor.__subclasses__(), *model.Surrogate.__subclasses__()]
    return {kind.__name__: kind for kind in kinds}


def _pruned(formula: Formula) -> Formula:
    if formula.terms.are_the_columns:
        return formula
    used = Terms.of(formula.inputs, map(formula.terms.product, formula.used_terms))
    return replace(formula, terms=used, coefficients=formula.coefficients[formula.used_terms])


def _encoded(value: Any) -> Any:
    if isinstance(value, Formula):
        value = _pruned(value)
    if is_dataclass(value):
        own = {field.name: getattr(value, field.name) for field in fields(value)}
        # Every part has the same inputs, which are stored once.
        stored = {name: _encoded(part) for name, part in own.items() if not isinstance(part, Inputs)}
        return {"type": type(value).__name__, **stored}
    if isinstance(value, np.ndarray):
        kind = "floats" if value.dtype.kind == "f" else "integers"
        return {"type": kind, "shape": list(value.shape), "values": value.ravel().tolist()}
    if isinstance(value, tuple):
        return [_encoded(part) for part in value]
    return value.item() if isinstance(value, np.generic) else value


def _decoded(value: Any, inputs: Inputs, types: dict[str, type]) -> Any:
    if isinstance(value, list):
        return tuple(_decoded(part, inputs, types) for part in value)
    if not isinstance(value, dict):
        return value
    if value["type"] in _ARRAY_TYPES:
        return np.array(value["values"], _ARRAY_TYPES[value["type"]]).reshape(value["shape"])
    kind = types[value["type"]]
    own = {name: _decoded(part, inputs, types) for name, part in value.items() if name != "type"}
    if any(field.name == "inputs" for field in fields(kind)):
        own["inputs"] = inputs
    return kind(**own)


def _encoded_inputs(inputs: Inputs) -> dict[str, Any]:
    return {
        "names": inputs.names,
        "are_named": inputs.given_names is not None,
        "levels": {inputs.names[position]: levels for position, levels in inputs.levels.items()},
        "every_level": inputs.every_level,
    }


def _decoded_inputs(stored: dict[str, Any]) -> Inputs:
    names = tuple(stored["names"])
    levels = {names.index(name): tuple(own) for name, own in stored["levels"].items()}
    return Inputs(len(names), names if stored["are_named"] else None, levels, stored["every_level"])


def _checksum(content: dict[str, Any]) -> str:
    """Hash what the file says and not how, so that another layout or line ending does not count as damage."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def save(model: Predictor, path: FilePath, sources: Iterable[FilePath] = ()) -> Path:
    content = {"inputs": _encoded_inputs(model.surrogate.inputs), "model": _encoded(model)}
    record = {"format": FORMAT, "version": VERSION, "written_by": __version__, "sha256": _checksum(content), **content}
    with written_whole(path, sources) as scratch:
        scratch.write_text(json.dumps(record, allow_nan=False) + "\n", "utf-8")
    return Path(path)


def _record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a saved model, or is damaged ({error}). Save the study again.") from error
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved model. Write one with study.save, or with analyze --save.")
    return record


def load(path: FilePath) -> Predictor:
    """Open a model that ``study.save`` wrote, in this release or any earlier one.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    Predictor
        Its ``predict`` gives the study's predictions.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 30, seed=1)
    >>> path = gs.analyze(X, 2 * X.a + X.b, n_boot=0).save("model.json")
    >>> gs.load(path).predict([[0.25, 0.5]]).round(6).tolist()
    [1.0]
    """
    record = _record(Path(path))
    if isinstance(record.get("version"), int) and record["version"] > VERSION:
        raise InputError(
            f"{path} is of format {record['version']}, from pyglmsens {record.get('written_by')}. This is "
            f"{__version__}, which reads up to format {VERSION}. Upgrade pyglmsens."
        )
    damaged = InputError(f"{path} is damaged, or was edited after it was saved. Restore it, or save the study again.")
    content = {name: record.get(name) for name in ("inputs", "model")}
    if record.get("version") != VERSION or record.get("sha256") != _checksum(content):
        raise damaged
    try:
        return _decoded(record["model"], _decoded_inputs(record["inputs"]), _known_types())
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise damaged from error
