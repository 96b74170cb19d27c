"""A hint by which a kernel has memory loaded before it needs it."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from skstp.runtime.jit import INLINED

_FOR_READING, _INTO_ALL_LEVELS, _AS_DATA = (ir.IntType(32)(value) for value in (0, 3, 1))


def prefetch(array: np.ndarray, index: int | np.integer) -> None:
    """Start to load ``array.flat[index]`` into the cache. It changes no result, and any index is safe."""


@intrinsic
def _instruction(typing_context: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        operands = [address, _FOR_READING, _INTO_ALL_LEVELS, _AS_DATA]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), operands)
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


@overload(prefetch, jit_options=INLINED)
def _in_kernels(array: Any, index: Any) -> Any:
    def compiled(array: Any, index: Any) -> None:
        _instruction(array, index)  # type: ignore[call-arg]  # Numba supplies the context.

    return compiled
