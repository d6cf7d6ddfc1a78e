"""A Numba type for a few neighbouring pixels, which is one vector register of any CPU.

The compiler does not vectorise a loop that samples a picture. With this, kernels say how.
Operators take numbers too, and a comparison gives 1 or 0 in each lane.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, overload, register_model

Lanes: TypeAlias = Any
_CHOSEN = getattr(config, "CPU_FEATURES", None)  # by NUMBA_CPU_NAME=generic, for one
_FEATURES = (codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN).split(",")
LANES = 16 if "+avx512f" in _FEATURES else 8
# Not the whole of fastmath: a NaN must still be caught before it becomes an address.
FREEDOMS = ("contract", "reassoc", "nsz", "arcp")

_INDEX = ir.IntType(32)
_FLOATS, _INDICES = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INDEX, LANES)


class _LanesType(types.Type):
    pass


_TYPE = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _TYPE:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, _INDICES(None))


def _operation(build: Callable[..., Any], result: Any = _TYPE) -> Any:
    """A function for kernels, from one that builds its instructions. Numbers become lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, arguments[0]), signature.args[0], strict=True)
        return build(builder, *(_spread(context, builder, *each) for each in given))

    return intrinsic(lambda _, *kinds: (result(types.StarArgTuple.from_types(kinds)), generate))


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _function(name: str) -> Callable[..., Any]:
    return lambda builder, value: _call(builder, f"llvm.{name}.v{LANES}f32", _FLOATS, value)


def _choice(comparison: str) -> Any:
    return _operation(
        lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)
    )


def _take(builder: Any, values: Any, places: Any) -> Any:
    places = builder.fptosi(places, _INDICES)
    if "+avx2" in _FEATURES:  # LLVM does not find this one instruction in the loop below
        name = "avx512.permvar.sf.512" if LANES == 16 else "avx2.permps"
        return _call(builder, f"llvm.x86.{name}", _FLOATS, values, places)
    places, taken = builder.and_(places, _INDICES(LANES - 1)), _FLOATS(None)
    for lane in map(_INDEX, range(LANES)):
        value = builder.extract_element(values, builder.extract_element(places, lane))
        taken = builder.insert_element(taken, value, lane)
    return taken


def _truths(builder: Any, mask: Any) -> Any:
    return builder.fcmp_ordered("!=", mask, _FLOATS(None))


def _find(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(_truths(builder, mask), ir.IntType(LANES))
    return builder.zext(builder.cttz(bits, ir.IntType(1)(0)), _INDEX)


def _whole(builder: Any, values: Any) -> Any:
    return builder.fptosi(builder.extract_element(values, _INDEX(0)), _INDEX)


lanes = _operation(lambda builder, value: value)
ramp = _operation(lambda builder, start: builder.fadd(start, _FLOATS(list(range(LANES)))))
floor, sqrt, absolute = (_operation(_function(name)) for name in ("floor", "sqrt", "fabs"))
larger, smaller = _choice(">"), _choice("<")  # of a NaN and a number, the number
where = _operation(lambda builder, mask, a, b: builder.select(_truths(builder, mask), a, b))
take = _operation(_take)  # each lane gets the lane that it names
find = _operation(_find, types.int32)  # the first lane that is not 0, or else LANES
whole = _operation(_whole, types.int32)  # the first lane's value


def _address(context: Any, builder: Any, array: Any, kind: Any, index: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(
        first, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer()
    )


def _load(_: Any, array: Any, index: Any) -> Any:
    """From a flat index on. It may read past a row, so `sampling.allocate` makes the array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(
            _address(context, builder, arguments[0], array, arguments[1]), align=1
        )
        if array.dtype == types.float32:
            return values
        return builder.sitofp(builder.zext(values, _INDICES), _FLOATS)

    return _TYPE(array, types.intp), generate


def _store(_: Any, array: Any, index: Any, values: Any, count: Any) -> Any:
    """Of at most `count` lanes, rounded if the array holds whole numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, vector = _address(context, builder, arguments[0], array, arguments[1]), arguments[2]
        if array.dtype != types.float32:
            levels = builder.fptosi(_function("rint")(builder, vector), _INDICES)
            vector = builder.trunc(levels, ir.VectorType(context.get_data_type(array.dtype), LANES))
        fits = builder.icmp_signed(">=", arguments[3], arguments[3].type(LANES))
        with builder.if_else(fits, likely=True) as (whole_vector, some):
            with whole_vector:
                builder.store(vector, target, align=1)
            with some:
                spare = cgutils.alloca_once_value(builder, vector)
                cgutils.raw_memcpy(builder, target, spare, arguments[3], array.dtype.bitwidth // 8)

    return types.void(array, types.intp, _TYPE, types.intp), generate


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)


def _overload(operation: Any, *operators: Any) -> None:
    for symbol in operators:
        overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if _TYPE in (a, b) else None)


def _arithmetic(name: str) -> Any:
    return _operation(lambda builder, a, b: getattr(builder, name)(a, b, flags=FREEDOMS))


def _comparison(symbol: str) -> Any:
    return _operation(
        lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(symbol, a, b), _FLOATS)
    )


_overload(_arithmetic("fadd"), operator.add, operator.iadd)
_overload(_arithmetic("fsub"), operator.sub, operator.isub)
_overload(_arithmetic("fmul"), operator.mul, operator.imul)
_overload(_arithmetic("fdiv"), operator.truediv)
_overload(_comparison("<"), operator.lt)
_overload(_comparison(">"), operator.gt)
