"""Read counts into answers one can trust.

Names load at first use, so that `import readurn` costs next to nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

from readurn.version import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from readurn.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name in ("kernels", "plots", "reference"):
            return importlib.import_module(f"readurn.{name}")
        if name == "__all__" or not name.startswith("_"):
            api = importlib.import_module("readurn.api")
            if name == "__all__" or name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module 'readurn' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted([*__getattr__("__all__"), "kernels", "plots", "reference", "__version__"])
