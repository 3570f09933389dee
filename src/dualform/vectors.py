"""Pointers and SIMD vectors for compiled loops.

Numba's own vectoriser cannot keep a tile of sums in registers or find the place of a maximum, and
loops over arrays are slow to compile. So the hottest loops are written on these two types. A
vector is LLVM's generic one, which every processor has in some width. Its lanes never mix, except
in `largest`, so a result does not depend on that width. Nothing here checks an index.
"""

import math
import operator
import zlib
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from dualform.compiled import register

Pointer: TypeAlias = Any  # To the first cell of a contiguous array. In Python, the array itself.
Fields = TypeVar("Fields", bound=type)

VECTOR_BYTES = 64 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 32
LINE = 64  # Bytes in a cache line. A vector that straddles two is read at half the speed.


def aligned(size: int, dtype: Any = np.float64) -> Any:
    """An empty array that starts on a cache line, with room to read a vector past its end."""
    itemsize = np.dtype(dtype).itemsize
    room = np.empty(size + 2 * LINE // itemsize, dtype)
    return room[-room.__array_interface__["data"][0] % LINE // itemsize :]


class VectorType(types.Type):
    def __init__(self, cell: Any) -> None:
        self.cell, self.lanes = cell, 8 * VECTOR_BYTES // cell.bitwidth
        super().__init__(f"Vector({cell})")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.FloatType() if self.is_single else ir.DoubleType(), self.lanes)

    @property
    def bits(self) -> Any:
        return ir.VectorType(ir.IntType(self.cell.bitwidth), self.lanes)

    @property
    def is_single(self) -> bool:
        return bool(self.cell.bitwidth == 32)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, kind.llvm)


def struct(named_tuple: Fields) -> Fields:
    """Let compiled code take this named tuple by reference, with a pointer for each array.

    Numba would pass every field of every array to each function, which is slow to compile.
    """
    typeof_impl.register(named_tuple)(lambda value, _: _StructType(value))
    return named_tuple


class _StructType(types.Type):
    def __init__(self, value: Any) -> None:
        self.fields = {name: _field_type(field) for name, field in value._asdict().items()}
        super().__init__(f"{type(value).__name__}{self.fields}")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        """LLVM's name for it. The full one would make each function's name thousands long."""
        return f"Struct{zlib.crc32(self.name.encode())}", ()


def _field_type(field: Any) -> Any:
    kind = typeof(field)
    if not isinstance(kind, types.Array):
        return kind
    if kind.layout != "C":
        raise TypeError("A compiled loop was given an array that is not contiguous.")
    return types.CPointer(kind.dtype)


@register_model(_StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _StructType) -> None:
        super().__init__(manager, kind, ir.IntType(64).as_pointer())  # Each field has 8 bytes.
        self._size = 8 * len(kind.fields)

    def from_argument(self, builder: Any, value: Any) -> Any:
        """No field is ever written, so LLVM may move its load out of any loop."""
        value.add_attribute("noalias")
        value.attributes.dereferenceable = self._size
        return value


def _field_address(context: Any, builder: Any, fields: Any, place: int, kind: Any) -> Any:
    cell = builder.gep(fields, [cgutils.int32_t(place)])
    return builder.bitcast(cell, context.get_value_type(kind).as_pointer())


@unbox(_StructType)
def _unbox_struct(kind: _StructType, value: Any, c: Any) -> Any:
    """The caller's tuple keeps its arrays alive."""
    fields = cgutils.alloca_once(c.builder, ir.IntType(64), size=len(kind.fields))
    for place, own in enumerate(kind.fields.values()):
        item = c.pyapi.tuple_getitem(value, place)
        address = _field_address(c.context, c.builder, fields, place, own)
        if isinstance(own, types.CPointer):  # As NumPy's PyArray_DATA: it follows Python's header.
            data = cgutils.pointer_add(c.builder, item, object.__basicsize__, address.type)
            c.builder.store(c.builder.load(data), address)
        else:
            native = c.unbox(own, item)
            c.builder.store(native.value, address)
            if native.cleanup:
                native.cleanup()
    return NativeValue(fields, is_error=c.pyapi.c_api_error())


@infer_getattr
class _FieldTyping(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, kind: _StructType, name: str) -> Any:  # type: ignore[override]
        return kind.fields.get(name)


@lower_getattr_generic(_StructType)
def _get_field(context: Any, builder: Any, kind: _StructType, fields: Any, name: str) -> Any:
    place = list(kind.fields).index(name)
    return builder.load(_field_address(context, builder, fields, place, kind.fields[name]))


# Builders of LLVM instructions, for the primitives below.


def _emit_spread(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(ir.Constant(vector, None), value, cgutils.int32_t(0))
    mask = ir.Constant(ir.VectorType(cgutils.int32_t, vector.count), None)
    return builder.shuffle_vector(first, first, mask)


def _emit_load(builder: Any, pointer: Any, index: Any, vector: Any) -> Any:
    address = builder.bitcast(builder.gep(pointer, [index]), vector.as_pointer())
    return builder.load(address, align=4)


def _emit_store(builder: Any, pointer: Any, index: Any, value: Any) -> None:
    address = builder.bitcast(builder.gep(pointer, [index]), value.type.as_pointer())
    builder.store(value, address, align=4)


def _emit_call(builder: Any, name: str, *values: Any, result: Any = None) -> Any:
    vector = values[0].type
    signature = ir.FunctionType(result or vector, [value.type for value in values])
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and the code of a function of vectors. A number stands for a vector of it."""
    kind = next(kind for kind in kinds if isinstance(kind, VectorType))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            value
            if own == kind
            else _emit_spread(builder, context.cast(builder, value, own, kind.cell), kind.llvm)
            for value, own in zip(values, signature.args, strict=True)
        ]
        return emit(builder, kind, *vectors)

    return kind(*kinds), generate


def _define_operator(function: Any, instruction: str) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _: Any) -> Any:
            return kinds[0](*kinds) if isinstance(kinds[0], VectorType) else None

    @lower_builtin(function, VectorType, types.Any)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit = getattr(builder, instruction)
        generate = _lanewise(lambda _, __, a, b: emit(a, b), *signature.args)[1]
        return generate(context, builder, signature, values)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


def primitive(function: Callable[..., Any]) -> Any:
    """A function for compiled code, given as its signature and its LLVM instructions."""
    return intrinsic(register(function))


@primitive
def pointers(_: Any, array: Any) -> Any:
    """The pointer to a contiguous array's first cell. A strided array is a typing error."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return (types.CPointer(array.dtype)(array), generate) if array.layout == "C" else None


@primitive
def as_integers(_: Any, pointer: Any) -> Any:
    """The same memory, as 32-bit integers."""
    kind = types.CPointer(types.int32)
    return kind(pointer), lambda c, builder, _, v: builder.bitcast(v[0], c.get_value_type(kind))


@primitive
def times_if(_: Any, condition: Any, number: Any) -> Any:
    """The float, or 0 unless the condition holds. Its bits are masked, so there is no branch."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = ir.IntType(number.bitwidth)
        kept = builder.and_(builder.sext(values[0], bits), builder.bitcast(values[1], bits))
        return builder.bitcast(kept, values[1].type)

    return number(types.boolean, number), generate


@primitive
def count_ones(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, values: builder.ctpop(values[0])


@primitive
def shifted(_: Any, pointer: Any, cells: Any) -> Any:
    """The pointer so many cells on."""
    return pointer(pointer, types.intp), lambda _, builder, __, v: builder.gep(v[0], [v[1]])


def _choice(comparison: str) -> Any:
    def choose(typing: Any, a: Any, b: Any) -> Any:
        kind = typing.unify_types(types.unliteral(a), types.unliteral(b))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            compare = builder.fcmp_ordered if isinstance(kind, types.Float) else builder.icmp_signed
            return builder.select(compare(comparison, *values), *values)

        return kind(kind, kind), generate

    return primitive(choose)


# Of two numbers, or the second if either is NaN. Numba compiles `min` and `max` for each use.
lesser, greater = _choice("<"), _choice(">")


@primitive
def lanes(_: Any, pointer: Any) -> Any:
    """How many of this pointer's cells a vector holds."""
    return types.intp(pointer), lambda *_: cgutils.intp_t(VectorType(pointer.dtype).lanes)


@primitive
def load(_: Any, pointer: Any, index: Any) -> Any:
    kind = VectorType(pointer.dtype)
    return kind(pointer, types.intp), lambda _, builder, __, v: _emit_load(builder, *v, kind.llvm)


@primitive
def load_double(_: Any, pointer: Any, index: Any) -> Any:
    """A float64 vector, whatever the pointer's precision."""
    kind, source = VectorType(types.float64), VectorType(pointer.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells = _emit_load(builder, *values, ir.VectorType(source.llvm.element, kind.lanes))
        return builder.fpext(cells, kind.llvm) if source.is_single else cells

    return kind(pointer, types.intp), generate


@primitive
def store(_: Any, pointer: Any, index: Any, vector: Any) -> Any:
    signature = types.none(pointer, types.intp, VectorType(pointer.dtype))
    return signature, lambda _, builder, __, values: _emit_store(builder, *values)


@primitive
def spread(_: Any, pointer: Any, number: Any) -> Any:
    """A vector of this pointer's precision, with the number in every lane."""
    kind = VectorType(pointer.dtype)
    return kind(pointer, kind.cell), lambda _, b, __, v: _emit_spread(b, v[1], kind.llvm)


@primitive
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once where the processor can."""
    return _lanewise(lambda builder, _, *values: _emit_call(builder, "fmuladd", *values), a, b, c)


@primitive
def magnitude(_: Any, vector: Any) -> Any:
    return _lanewise(lambda builder, _, value: _emit_call(builder, "fabs", value), vector)


@primitive
def if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where a > b, and `otherwise` elsewhere, NaN included."""

    def emit(builder: Any, _: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _lanewise(emit, a, b, then, otherwise)


@primitive
def larger(_: Any, a: Any, b: Any) -> Any:
    """The larger, or b if either is NaN."""
    return _lanewise(lambda builder, _, a, b: _emit_larger(builder, a, b), a, b)


def _emit_larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _emit_largest(builder: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) >= 1:
        kind = ir.VectorType(cgutils.int32_t, half)
        masks = (ir.Constant(kind, list(range(start, start + half))) for start in (0, half))
        vector = _emit_larger(builder, *(builder.shuffle_vector(vector, vector, m) for m in masks))
    return builder.extract_element(vector, cgutils.int32_t(0))


@primitive
def largest(_: Any, vector: Any) -> Any:
    return vector.cell(vector), lambda _, builder, __, values: _emit_largest(builder, values[0])


PRODUCT, SQUARED_DIFFERENCE, ABSOLUTE_DIFFERENCE = range(3)  # The terms that `sum_terms` adds up.
STRIP = VECTOR_BYTES // 8  # Rows. Their sums against two vectors fill half of the registers.


@primitive
def sum_terms(
    _: Any, term: Any, table: Any, width: Any, rows: Any, count: Any, panel: Any, out: Any, at: Any
) -> Any:
    """out[at[r] + c] = Σ term(table[rows[r], f], panel[f, c]), with all sums in registers."""
    kind, whole = VectorType(table.dtype), cgutils.intp_t
    halves = whole(0), whole(kind.lanes)

    def add_term(builder: Any, term: int, a: Any, b: Any, total: Any) -> Any:
        if term == PRODUCT:
            return _emit_call(builder, "fmuladd", a, b, total)
        difference = builder.fsub(a, b)
        if term == SQUARED_DIFFERENCE:
            return _emit_call(builder, "fmuladd", difference, difference, total)
        return builder.fadd(total, _emit_call(builder, "fabs", difference))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        term, table, width, rows, count, panel, out, at = values
        points, targets, last = [], [], builder.sub(count, whole(1))
        for r in map(whole, range(STRIP)):  # A short strip repeats its last row.
            r = builder.select(builder.icmp_signed("<", r, last), r, last)
            row = builder.load(builder.gep(rows, [r]))
            points.append(builder.gep(table, [builder.mul(row, width)]))
            targets.append(builder.gep(out, [builder.load(builder.gep(at, [r]))]))
        sums = [
            [cgutils.alloca_once_value(builder, kind.llvm(None)) for _ in halves] for _ in points
        ]
        for case in (PRODUCT, SQUARED_DIFFERENCE, ABSOLUTE_DIFFERENCE):
            is_case = builder.icmp_signed("==", term, whole(case))
            with builder.if_then(is_case), cgutils.for_range(builder, width) as feature:
                cells = builder.gep(panel, [builder.mul(feature.index, whole(2 * kind.lanes))])
                right = [_emit_load(builder, cells, half, kind.llvm) for half in halves]
                for point, totals in zip(points, sums, strict=True):
                    cell = builder.load(builder.gep(point, [feature.index]))
                    a = _emit_spread(builder, cell, kind.llvm)
                    for b, total in zip(right, totals, strict=True):
                        builder.store(add_term(builder, case, a, b, builder.load(total)), total)
        for target, totals in zip(targets, sums, strict=True):
            for half, total in zip(halves, totals, strict=True):
                _emit_store(builder, target, half, builder.load(total))

    return types.none(types.intp, table, types.intp, rows, types.intp, panel, out, at), generate


@primitive
def keyed(_: Any, vector: Any, places: Any, mask: Any) -> Any:
    """The finite values, with the low bits that are set in `mask` taken from `places`.

    The largest key is then nearly the largest value, and tells where that was.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        high, low = (builder.bitcast(value, vector.bits) for value in values[:2])
        ones = _emit_spread(builder, values[2], vector.bits)
        key = builder.or_(builder.and_(high, builder.not_(ones)), builder.and_(low, ones))
        return builder.bitcast(key, vector.llvm)

    return vector(vector, vector, types.int32 if vector.is_single else types.int64), generate


@primitive
def place_of_largest(_: Any, keys: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(_emit_largest(builder, values[0]), keys.bits.element)
        return builder.and_(builder.zext(bits, cgutils.intp_t), values[1])

    return types.intp(keys, types.intp), generate


@primitive
def roughly_over_root(_: Any, a: Any, b: Any) -> Any:
    """About a/√b, for positive b: a float's bits are nearly its logarithm."""

    def emit(builder: Any, kind: VectorType, a: Any, b: Any) -> Any:
        one = builder.bitcast(ir.Constant(kind.llvm, 1.0), kind.bits)
        a, b, shift = *(builder.bitcast(v, kind.bits) for v in (a, b)), ir.Constant(kind.bits, 1)
        root = builder.sub(builder.lshr(b, shift), builder.lshr(one, shift))
        return builder.bitcast(builder.sub(a, root), kind.llvm)

    return _lanewise(emit, a, b)


@primitive
def exp2(_: Any, power: Any) -> Any:
    """2 to a power of at most about 0, within two roundings.

    The power is split into a whole number, which is added to the exponent's bits, and a rest
    within ±½, for which a polynomial serves. Results near the subnormal range would slow all later
    arithmetic, and are 0 instead: those under 1e-18 in float32, and under 1e-304 in float64.
    """
    digits, degree, floor = (23, 5, -60.0) if power.is_single else (52, 11, -700 / math.log(2))
    nodes = np.cos(np.pi * (np.arange(2 * degree) + 0.5) / (2 * degree)) / 2
    series = [math.log(2) ** n / math.factorial(n) for n in range(1, 20)]
    # Fitting only what the Taylor series leaves keeps the fit's own rounding out of the result.
    rest = nodes**degree * np.polynomial.polynomial.polyval(nodes, series[degree:])
    factors = series[:degree] + np.polynomial.polynomial.polyfit(nodes, rest, degree - 1)

    def emit(builder: Any, kind: VectorType, power: Any) -> Any:
        def constant(number: float) -> Any:
            return ir.Constant(kind.llvm, float(number))

        rounded = builder.fadd(power, constant(1.5 * 2**digits))  # Its low bits are the integer.
        rest = builder.fsub(power, builder.fsub(rounded, constant(1.5 * 2**digits)))
        value = constant(factors[-1])
        for factor in [*factors[-2::-1], 1.0]:
            value = _emit_call(builder, "fmuladd", value, rest, constant(factor))
        exponent = builder.shl(builder.bitcast(rounded, kind.bits), ir.Constant(kind.bits, digits))
        value = builder.bitcast(builder.add(builder.bitcast(value, kind.bits), exponent), kind.llvm)
        return builder.select(builder.fcmp_ordered(">", power, constant(floor)), value, constant(0))

    return _lanewise(emit, power)


@primitive
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, whose rounding depends on how many there are."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero = ir.Constant(vector.llvm.element, -0.0)
        kind = ir.FunctionType(zero.type, [zero.type, vector.llvm])
        name = f"llvm.vector.reduce.fadd.v{vector.lanes}{zero.type.intrinsic_name}"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [zero, *values], fastmath=("reassoc",))

    return vector.cell(vector), generate


@primitive
def prefetch(_: Any, pointer: Any, index: Any) -> Any:
    """Ask for a cell ahead of its use. It is a hint, which no address can make fail."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, flag = cgutils.voidptr_t, cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [address, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address], kind)
        cell = builder.bitcast(builder.gep(values[0], [values[1]]), address)
        to_read, second_cache, of_data = flag(0), flag(2), flag(1)
        builder.call(hint, [cell, to_read, second_cache, of_data])

    return types.none(pointer, types.intp), generate


@primitive
def atomic_add(_: Any, pointer: Any, amount: Any) -> Any:
    """Add to a counter that threads share, and return what it held. It orders all other memory."""
    signature = types.int64(pointer, types.int64)
    return signature, lambda _, builder, __, values: builder.atomic_rmw("add", *values, "seq_cst")


@primitive
def atomic_read(_: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda _, builder, __, v: builder.load_atomic(v[0], "acquire", 8)


@primitive
def atomic_swap(_: Any, pointer: Any, expected: Any, new: Any) -> Any:
    """Write `new` if the counter still holds `expected`, and say whether it did."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_value(builder.cmpxchg(*values, "seq_cst"), 1)

    return types.boolean(pointer, types.int64, types.int64), generate
