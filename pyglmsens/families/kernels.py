"""How compiled solvers ask a family for its loss.

Each family's file has a kernel ``loss(rows, response) -> float``. It reads ``rows.eta``, fills ``rows.pulls`` with
the loss's negative gradient and ``rows.curvatures`` with its second derivatives, and returns the loss. Given
``EVERY_GRADIENT`` in place of ``EVERY_RESPONSE`` it may return anything, and given one response's number it need
also fill only that one's. Solvers call the
kernel by its address, so a new family changes no solver and compiles only when it is used.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import address_of, inlined, kernel

EVERY_RESPONSE = -1
EVERY_GRADIENT = -2
NO_KERNEL = 0


class Layout(NamedTuple):
    """A response as its family's kernels want it."""

    y: Floats  # usually responses by rows
    positions: Ints = np.zeros((0, 0), np.int64)  # any whole numbers that the kernels need
    memo: Floats = np.zeros((0, 0))  # room for whatever ``loss`` leaves for ``bend``


class Rows(NamedTuple):
    """What a family's kernels read and write. A row of weight 0 plays no part."""

    loss: int  # the address of that kernel
    bend: int  # of one that multiplies by the loss's Hessian; NO_KERNEL if that is the diagonal of the curvatures
    y: Floats
    positions: Ints
    memo: Floats
    weights: Floats
    eta: Floats  # responses by rows, as are the next two
    pulls: Floats
    curvatures: Floats
    # Nearer than this to 0 or 1, R takes a probability as certain. With 0, the loss depends on ``eta`` alone.
    least_probability: float


_MATRIX = np.zeros((0, 0))
_ROWS = numba.typeof(Rows(0, 0, *Layout(_MATRIX), np.zeros(0), _MATRIX, _MATRIX, _MATRIX, 0.0))
_VECTOR = types.float64[::1]
_LOSS = types.float64(_ROWS, types.int64)
_BEND = types.void(_ROWS, _VECTOR, _VECTOR)


@cache
def loss_address(loss: Callable[[Rows, int], float]) -> int:
    return address_of(loss, _LOSS)


@cache
def bend_address(bend: Callable[[Rows, Floats, Floats], None]) -> int:
    return address_of(bend, _BEND)


def _caller(callee: Any) -> Callable[..., Any]:
    """Return code that calls the address in its first argument with the others."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parameters = [context.get_value_type(kind) for kind in callee.args]
        function_type = ir.FunctionType(context.get_value_type(callee.return_type), parameters)
        return builder.call(builder.inttoptr(arguments[0], function_type.as_pointer()), arguments[1:])

    return generate


@intrinsic  # type: ignore[untyped-decorator]
def _call_loss(typing_context: Any, address: Any, rows: Any, response: Any) -> Any:
    return _LOSS.return_type(types.int64, *_LOSS.args), _caller(_LOSS)


@intrinsic  # type: ignore[untyped-decorator]
def _call_bend(typing_context: Any, address: Any, rows: Any, direction: Any, out: Any) -> Any:
    return _BEND.return_type(types.int64, *_BEND.args), _caller(_BEND)


@kernel
def evaluate(rows: Rows, response: int) -> float:
    """Call the family's ``loss``."""
    return _call_loss(rows.loss, rows, response)


@inlined
def bend(rows: Rows, direction: Floats, out: Floats) -> None:
    """Multiply a change in the linear predictor by the loss's Hessian, as it was when ``rows`` was evaluated."""
    if rows.bend != NO_KERNEL:
        _call_bend(rows.bend, rows, direction, out)
        return
    curvatures = rows.curvatures[0]
    for i in range(len(out)):
        out[i] = curvatures[i] * direction[i]
