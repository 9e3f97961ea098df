"""The exponential and the logarithm, written so that loops over them use vector instructions.

numba calls the C library's for one value at a time, which takes several times as long. These are right to two units
in the last place.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pyglmsens.runtime.jit import inlined

LARGEST_EXPONENT = 700.0
_MANTISSA_BITS = 52
_BIAS = 1023
_LOG_2 = math.log(2)
_LOG_2_HEAD = 0.6931471803691238  # has 32 bits, so that its multiples are exact
_LOG_2_TAIL = 1.9082149292705877e-10
_WHOLE = 2.0**52 + 2.0**51  # adding this leaves a whole number in the lowest bits
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


@intrinsic  # type: ignore[untyped-decorator]
def _bits_of(typing_context: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.int64))

    return types.int64(types.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _from_bits(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float64))

    return types.float64(types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``a * b + c``, which the compiler may not rearrange."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        double = arguments[0].type
        kind = ir.FunctionType(double, [double] * 3)
        return builder.call(builder.module.declare_intrinsic("llvm.fmuladd", [double], kind), arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


@inlined
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Sum an even number of terms, highest first. The odd and the even powers do not wait for each other."""
    odd = even = 0.0
    for k in range(0, len(coefficients), 2):
        odd = _multiply_add(odd, x * x, coefficients[k])
        even = _multiply_add(even, x * x, coefficients[k + 1])
    return _multiply_add(odd, x, even)


@inlined
def exp(x: float) -> float:
    """Return e to the power x, with x held within ``LARGEST_EXPONENT`` of 0."""
    x = max(-LARGEST_EXPONENT, min(x, LARGEST_EXPONENT))
    doublings = np.floor(x * (1 / _LOG_2) + 0.5)
    rest = _multiply_add(doublings, -_LOG_2_TAIL, _multiply_add(doublings, -_LOG_2_HEAD, x))
    return _polynomial(_EXP_SERIES, rest) * _from_bits((_bits_of(doublings + _WHOLE) + _BIAS) << _MANTISSA_BITS)


@inlined
def log(x: float) -> float:
    """Return the logarithm of a positive, normal number."""
    doublings = (_bits_of(x) - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    near_one = _from_bits(_bits_of(x) - (doublings << _MANTISSA_BITS))
    ratio = (near_one - 1) / (near_one + 1)
    series = _polynomial(_ATANH_SERIES, ratio * ratio)
    return _multiply_add(np.float64(np.int32(doublings)), _LOG_2, series * ratio)
