"""Copying, searching or fetching a run of bytes at once, in a `@kernel` or `@inlined` function.

Numba works a byte at a time, even to assign a record, which is slow to run and to compile.
"""

from typing import Any

import numpy as np

from cogsuite.kernels.compiler import Array, Record
from cogsuite.kernels.extensions import when_numba_starts

_CACHE_LINE = 64


def copy_bytes(target: Array | Record, at: int, source: Array | Record) -> None:
    """Puts all of `source` at byte `at` of `target`. Each is a record or a contiguous array."""
    copied = source.tobytes()
    np.asarray(target).reshape(-1).view(np.uint8).data[at : at + len(copied)] = copied


def places_of(field: Array, value: int) -> int:
    """A set, with bit i on if `field[i] == value`. The field is a record's row of under 64 int8."""
    return sum(1 << place for place, each in enumerate(field.tolist()) if each == value)


def prefetch(rows: Array, index: int) -> None:
    """Starts to fetch a row into the CPU's cache. It changes nothing, so any index will do."""


@when_numba_starts
def _teach_copy_bytes() -> None:
    from numba import types
    from numba.core import cgutils
    from numba.extending import lower_builtin, type_callable

    @type_callable(copy_bytes)
    def _type(_: Any) -> Any:
        def typer(target: Any, at: Any, source: Any) -> Any:
            runs = (isinstance(each, types.Record) or each.is_c_contig for each in (target, source))
            return types.void if all(runs) else None

        return typer

    @lower_builtin(copy_bytes, types.Any, types.Integer, types.Any)  # type: ignore[untyped-decorator, no-untyped-call]
    def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def span(kind: Any, value: Any) -> tuple[Any, Any]:
            if isinstance(kind, types.Record):
                return value, context.get_constant(types.intp, kind.size)
            array = context.make_array(kind)(context, builder, value)
            return array.data, builder.mul(array.nitems, array.itemsize)

        target, at, source = zip(signature.args, arguments, strict=True)
        start = builder.bitcast(span(*target)[0], cgutils.voidptr_t)
        offset = context.cast(builder, at[1], at[0], types.intp)
        cgutils.raw_memcpy(builder, builder.gep(start, [offset]), *span(*source), 1)  # type: ignore[no-untyped-call]
        return context.get_dummy_value()


@when_numba_starts
def _teach_places_of() -> None:
    from llvmlite import ir
    from numba import types
    from numba.extending import lower_builtin, type_callable

    @type_callable(places_of)
    def _type(_: Any) -> Any:
        def typer(field: Any, value: Any) -> Any:
            is_row = isinstance(field, types.NestedArray) and field.dtype == types.int8
            return types.int64 if is_row and field.nitems < 64 else None

        return typer

    @lower_builtin(places_of, types.NestedArray, types.Integer)  # type: ignore[untyped-decorator, no-untyped-call]
    def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (kind, value_kind), (field, value) = signature.args, arguments
        lanes = ir.VectorType(ir.IntType(8), kind.nitems)
        data = context.make_array(kind)(context, builder, field).data
        row = builder.load(builder.bitcast(data, lanes.as_pointer()), align=1)
        byte = context.cast(builder, value, value_kind, types.int8)
        first = builder.insert_element(lanes(None), byte, ir.IntType(32)(0))
        wanted = builder.shuffle_vector(
            first, first, ir.VectorType(ir.IntType(32), kind.nitems)(None)
        )
        found = builder.bitcast(builder.icmp_signed("==", row, wanted), ir.IntType(kind.nitems))
        return builder.zext(found, ir.IntType(64))


@when_numba_starts
def _teach_prefetch() -> None:
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils
    from numba.extending import lower_builtin, type_callable

    type_callable(prefetch)(lambda _: lambda rows, index: types.void)

    @lower_builtin(prefetch, types.Array, types.int64)  # type: ignore[untyped-decorator, no-untyped-call]
    def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = context.make_array(signature.args[0])(context, builder, arguments[0])
        size, pointer = builder.extract_value(rows.strides, 0), cgutils.voidptr_t
        row = builder.gep(builder.bitcast(rows.data, pointer), [builder.mul(arguments[1], size)])
        hints = [ir.IntType(32)(each) for each in (1, 3, 1)]  # to write, in every cache, as data
        takes = ir.FunctionType(ir.VoidType(), [pointer, *(each.type for each in hints)])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], takes)
        lines = size.type(0), size, size.type(_CACHE_LINE)
        with cgutils.for_range_slice(builder, *lines) as (offset, _):
            builder.call(fetch, [builder.gep(row, [offset]), *hints])
        return context.get_dummy_value()
