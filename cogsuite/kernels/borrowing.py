"""Arrays whose references are not counted.

Numba counts them with atomic instructions, and in a loop with several paths it often cannot tell
that the counts cancel out. They can then cost more than the loop's own work.
"""

from typing import Any

from cogsuite.kernels.compiler import Array
from cogsuite.kernels.extensions import when_numba_starts


def borrowed(array: Array) -> Array:
    """The same memory, for an argument of a `@kernel`. No part of it may be returned."""
    return array


@when_numba_starts
def _teach_borrowed() -> None:
    from numba import types
    from numba.extending import lower_builtin, type_callable

    type_callable(borrowed)(lambda _: lambda array: array)

    @lower_builtin(borrowed, types.Array)  # type: ignore[untyped-decorator, no-untyped-call]
    def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.return_type)(context, builder, arguments[0])
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
