"""A product of a vector and eight columns, written with the processor's vector instructions.

numba turns only long loops into such instructions. Here the short way across the columns is the
vector, and LLVM splits it on processors whose registers are narrower.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WIDTH = 8

# Callers leave out the first argument of an intrinsic, which numba's own types do not say.
_intrinsic: Any = intrinsic


@_intrinsic
def add_product(
    typing: Any, target: Any, factor: Any, vector: Any, matrix: Any, column: Any, rows: Any
) -> Any:
    """For ``rows = (top, bottom, offset)``, and with no check of the bounds, this is

    ``target[column:column + WIDTH] += factor * vector[top:bottom] @ matrix[offset:][top:bottom]``.

    All arrays are contiguous floats, and the matrix has `WIDTH` columns.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes, flags = ir.VectorType(ir.DoubleType(), WIDTH), ("contract",)

        def address(argument: int, index: Any) -> Any:
            array = context.make_array(signature.args[argument])
            return builder.gep(array(context, builder, arguments[argument]).data, [index])

        def plus_multiple(start: Any, number: Any, numbers: Any) -> Any:
            repeated = lanes(None)
            for lane in range(WIDTH):
                repeated = builder.insert_element(repeated, number, ir.IntType(32)(lane))
            return builder.fadd(start, builder.fmul(repeated, numbers, flags=flags), flags=flags)

        top, bottom, offset = cgutils.unpack_tuple(builder, arguments[5])
        total = cgutils.alloca_once_value(builder, lanes(None))
        with cgutils.for_range_slice(builder, top, bottom, top.type(1)) as (i, _):
            first = address(3, builder.mul(builder.add(offset, i), i.type(WIDTH)))
            row = builder.load(builder.bitcast(first, lanes.as_pointer()), align=8)
            weight = builder.load(address(2, i))
            builder.store(plus_multiple(builder.load(total), weight, row), total)
        place = builder.bitcast(address(0, arguments[4]), lanes.as_pointer())
        new = plus_multiple(builder.load(place, align=8), arguments[1], builder.load(total))
        builder.store(new, place, align=8)

    bounds = types.UniTuple(types.intp, 3)
    return types.void(target, types.float64, vector, matrix, types.intp, bounds), generate
