"""Eight doubles as one value, for kernels whose loops are too short or too irregular for the compiler to vectorise.

These are LLVM's portable vectors: one register with AVX-512, two with AVX2 and four with NEON. They take ``+ - *``
with each other and with numbers, lane by lane. Positions are never negative, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from pyglmsens.solvers.memory import LANES

Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INT32 = ir.IntType(32)
_ZEROS = ir.Constant(_VECTOR, [0.0] * LANES)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(f"pyglmsens.{name}")


# Each fills a cache line.
_TYPE = _VectorType("doubles")
_SHORTS = _VectorType("shorts")
_WHOLES = _VectorType("wholes")
_LAYOUTS = {
    _TYPE: _VECTOR,
    _SHORTS: ir.VectorType(ir.IntType(16), 4 * LANES),
    _WHOLES: ir.VectorType(_INT32, 2 * LANES),
}
_EIGHT = types.UniTuple(_TYPE, LANES)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _LAYOUTS[kind])


def _instruction(define: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function for kernels from one that takes its arguments' types, and returns its signature and emitter."""
    return cast(Callable[..., Any], intrinsic(define))


def _shuffled(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT32, len(picks)), picks))


def _halves(builder: Any, values: Any) -> tuple[Any, Any]:
    numbers = list(range(values.type.count))
    middle = len(numbers) // 2
    return _shuffled(builder, values, values, numbers[:middle]), _shuffled(builder, values, values, numbers[middle:])


def _repeated(builder: Any, value: Any) -> Any:
    """Put a number in every lane. A vector stays as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    one = builder.insert_element(ir.Constant(ir.VectorType(value.type, LANES), None), value, _INT32(0))
    return _shuffled(builder, one, one, [0] * LANES)


def _define_arithmetic(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    operands = [(_TYPE, _TYPE), (_TYPE, types.float64), (types.float64, _TYPE)]

    def typer(left: Any, right: Any) -> Any:
        return _TYPE if (left, right) in operands else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (_repeated(builder, value) for value in arguments)
        return getattr(builder, instruction)(left, right, flags=["contract"])  # fused, but never reordered

    type_callable(operation)(lambda context: typer)
    for pair in operands:
        lower_builtin(operation, *pair)(emit)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.iadd, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.isub, "fsub")
_define_arithmetic(operator.mul, "fmul")


def _address(context: Any, builder: Any, signature: Any, arguments: Any, layout: Any = _VECTOR) -> Any:
    """Find the place that the first two arguments name: an array, and a position or a tuple of them."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    position = [arguments[1]] if kind.ndim == 1 else cgutils.unpack_tuple(builder, arguments[1])
    return builder.bitcast(cgutils.get_item_pointer(context, builder, kind, array, position), layout.as_pointer())


def _position(array: Any, dtype: Any = types.float64) -> Any:
    """Return the type of a position in an array, which must be contiguous."""
    if array.dtype != dtype or array.layout != "C":
        raise TypeError(f"Lanes need a contiguous array of {dtype}; got {array}.")
    return types.intp if array.ndim == 1 else types.UniTuple(types.intp, array.ndim)


def _first_lanes(builder: Any, count: Any) -> Any:
    numbers = ir.Constant(ir.VectorType(count.type, LANES), list(range(LANES)))
    return builder.icmp_signed("<", numbers, _repeated(builder, count))


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    kind = ir.FunctionType(result, [value.type for value in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@_instruction
def zeros(typing: Any) -> Any:
    return _TYPE(), lambda context, builder, signature, arguments: _ZEROS


@_instruction
def next_line(typing: Any, position: Any) -> Any:
    """Return ``position + 8``, and keep the loop from being unrolled, which would slow short ones and compiling."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _call(builder, "llvm.sideeffect", ir.VoidType(), []).attributes.add("convergent")
        return builder.add(arguments[0], arguments[0].type(LANES), flags=["nsw"])

    return types.intp(types.intp), emit


@_instruction
def load(typing: Any, array: Any, at: Any) -> Any:
    """Read the eight values from position ``at`` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8, typ=_VECTOR)

    return _TYPE(array, _position(array)), emit


@_instruction
def store(typing: Any, array: Any, at: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, _position(array), _TYPE), emit


@_instruction
def load_first(typing: Any, array: Any, at: Any, count: Any) -> Any:
    """Read no more than ``count`` values, and set the other lanes to 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        mask = _first_lanes(builder, arguments[2])
        return _call(builder, "llvm.masked.load.v8f64.p0", _VECTOR, [address, _INT32(8), mask, _ZEROS])

    return _TYPE(array, _position(array), types.intp), emit


@_instruction
def store_first(typing: Any, array: Any, at: Any, count: Any, values: Any) -> Any:
    """Write no more than ``count`` values."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        mask = _first_lanes(builder, arguments[2])
        _call(builder, "llvm.masked.store.v8f64.p0", ir.VoidType(), [arguments[3], address, _INT32(8), mask])

    return types.void(array, _position(array), types.intp, _TYPE), emit


@_instruction
def lane(typing: Any, values: Any, which: Any) -> Any:
    """Return one lane's number."""
    return types.float64(_TYPE, types.intp), lambda context, builder, _, arguments: builder.extract_element(*arguments)


@_instruction
def with_lane(typing: Any, values: Any, which: Any, value: Any) -> Any:
    """Return the values with one lane replaced."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.insert_element(arguments[0], arguments[2], arguments[1])

    return _TYPE(_TYPE, types.intp, types.float64), emit


@_instruction
def after(typing: Any, values: Any, which: Any) -> Any:
    """Keep the lanes after this one, and set the others to 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = builder.add(arguments[1], arguments[1].type(1))
        return builder.select(_first_lanes(builder, count), _ZEROS, arguments[0])

    return _TYPE(_TYPE, types.intp), emit


def _selecting(comparison: str, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = arguments
        return builder.select(builder.fcmp_ordered(comparison, b, a), b, a)

    return (first(first, second), emit) if first == second else None


@_instruction
def larger(typing: Any, first: Any, second: Any) -> Any:
    """Do as Python's ``max``, for two numbers or lane by lane. It is one instruction, which numba's is not."""
    return _selecting(">", first, second)


@_instruction
def smaller(typing: Any, first: Any, second: Any) -> Any:
    return _selecting("<", first, second)


@_instruction
def reciprocal(typing: Any, values: Any) -> Any:
    """Return ``1 / values``, for a number or lanes. The compiler may not turn a product with it into a division."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one = ir.DoubleType()(1.0)
        is_vector = values == _TYPE
        quotient = builder.fdiv(_repeated(builder, one) if is_vector else one, arguments[0])
        return _call(builder, f"llvm.arithmetic.fence.{'v8f64' if is_vector else 'f64'}", quotient.type, [quotient])

    return values(values), emit


@_instruction
def where_nonzero(typing: Any, tests: Any, values: Any) -> Any:
    """Keep the lanes whose test is not 0, and set the others to 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_unordered("!=", arguments[0], _ZEROS), arguments[1], _ZEROS)

    return _TYPE(_TYPE, _TYPE), emit


@_instruction
def any_above(typing: Any, values: Any, limits: Any) -> Any:
    """Tell whether any lane exceeds its limit, which may be one number for all."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_ordered(">", arguments[0], _repeated(builder, arguments[1]))
        bits = builder.bitcast(flags, ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_TYPE, limits), emit


@_instruction
def total(typing: Any, values: Any) -> Any:
    """Return the sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [sums] = arguments
        while sums.type.count > 1:
            sums = builder.fadd(*_halves(builder, sums))
        return builder.extract_element(sums, _INT32(0))

    return types.float64(_TYPE), emit


def _has_wide_registers(context: Any) -> bool:
    _, _, features = context.codegen().magic_tuple()
    return "+avx512f" in features


@_instruction
def fit_one_register(typing: Any) -> Any:
    """Tell whether they do on the machine that is being compiled for."""
    return types.boolean(), lambda context, *_: context.get_constant(types.boolean, _has_wide_registers(context))


@_instruction
def plus_products(typing: Any, sums: Any, first: Any, second: Any) -> Any:
    """Add lane by lane products to running sums that start as zeros, and of which only the ``total`` is wanted.

    Where registers are narrower the sums use only the first four lanes, so that twice as many fit.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def plus(sums: Any, a: Any, b: Any) -> Any:
            return builder.fadd(sums, builder.fmul(a, b, flags=["contract"]), flags=["contract"])

        if _has_wide_registers(context):
            return plus(*arguments)
        (low, _), a, b = (_halves(builder, values) for values in arguments)
        low = plus(plus(low, a[0], b[0]), a[1], b[1])
        return _shuffled(builder, low, ir.Constant(low.type, None), list(range(LANES)))

    return _TYPE(_TYPE, _TYPE, _TYPE), emit


def _exchanged(builder: Any, a: Any, b: Any, run: int) -> tuple[Any, Any]:
    """Cut both into runs of lanes. Return the even runs, from ``a`` and ``b`` in turn, and likewise the odd ones."""
    even = [k if k & run == 0 else LANES + k - run for k in range(LANES)]
    return _shuffled(builder, a, b, even), _shuffled(builder, a, b, [k + run for k in even])


def _summed(builder: Any, add: Callable[[Any, Any], Any], sums: list[Any]) -> Any:
    for run in (1, 2, 4):
        pairs = zip(sums[::2], sums[1::2], strict=True)
        sums = [add(*_exchanged(builder, a, b, run)) for a, b in pairs]
    return sums[0]


@_instruction
def totals(typing: Any, eight: Any) -> Any:
    """Return the sums of eight values' lanes, as the lanes of one."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _summed(builder, builder.fadd, cgutils.unpack_tuple(builder, arguments[0]))

    return _TYPE(_EIGHT), emit


@_instruction
def transposed(typing: Any, eight: Any) -> Any:
    """Return the columns of a square, given its rows."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = cgutils.unpack_tuple(builder, arguments[0])
        for run in (1, 2, 4):
            for k in range(LANES):
                if k & run == 0:
                    rows[k], rows[k + run] = _exchanged(builder, rows[k], rows[k + run], run)
        return context.make_tuple(builder, _EIGHT, rows)

    return _EIGHT(_EIGHT), emit


@_instruction
def load_shorts(typing: Any, array: Any, at: Any) -> Any:
    """Read 32 whole numbers of 16 bits."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        layout = _LAYOUTS[_SHORTS]
        return builder.load(_address(context, builder, signature, arguments, layout), align=2, typ=layout)

    return _SHORTS(array, _position(array, types.int16)), emit


@_instruction
def whole_zeros(typing: Any) -> Any:
    """Return 16 sums of 32 bits, for ``add_products``."""
    return _WHOLES(), lambda context, builder, signature, arguments: ir.Constant(_LAYOUTS[_WHOLES], None)


@_instruction
def add_products(typing: Any, sums: Any, first: Any, second: Any) -> Any:
    """Add two neighbouring products of shorts to each sum, which most processors do in one instruction."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.VectorType(_INT32, 4 * LANES)
        products = builder.mul(builder.sext(arguments[1], wide), builder.sext(arguments[2], wide))
        even, odd = (_shuffled(builder, products, products, list(range(k, wide.count, 2))) for k in (0, 1))
        return builder.add(arguments[0], builder.add(even, odd))

    return _WHOLES(_WHOLES, _SHORTS, _SHORTS), emit


@_instruction
def whole_totals(typing: Any, eight: Any) -> Any:
    """Do as ``totals`` does, for results of ``add_products``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = [builder.add(*_halves(builder, values)) for values in cgutils.unpack_tuple(builder, arguments[0])]
        return builder.sitofp(_summed(builder, builder.add, sums), _VECTOR)

    return _TYPE(types.UniTuple(_WHOLES, LANES)), emit
