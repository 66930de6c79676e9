"""What every game shares. docs/architecture.md has a map of the rooms.

__init__.pyi lists the names that users need most. Each is imported on first use, so importing this
package alone loads neither NumPy nor Numba.
"""

import lazy_loader

_NEED_TORCH = ("MaskedPolicy", "SeatVecEnv", "SelfPlayVecEnv", "train")  # not for `import *`

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in _NEED_TORCH]
