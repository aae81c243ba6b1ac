"""Profiles functions, here or on a cluster's workers, and says whether they leak.

@profile
def tile(window): ...

print(check_leaks(tile, window))
"""

from typing import TYPE_CHECKING

from ._leaks import LeakCheck, check_leaks
from ._loop import loop_function
from ._messages import get_current_memory, log_delta_memory, log_message, switch_messages
from ._profile import profile
from ._runners import log_function, memory_profiling_function, time_profiling_function
from ._verdict import Verdict
from ._workers import PoolInitializer
from ._wrappers import AbstractLogWrapper, CProfileWrapper, LogWrapper, MemrayWrapper

if TYPE_CHECKING:
    from ._dask import DaskPlugin as DaskPlugin
else:

    def __getattr__(name: str) -> object:
        if name != "DaskPlugin":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._dask import DaskPlugin

        return DaskPlugin


# Without DaskPlugin, so that `import *` does not need Dask.
__all__ = [
    "AbstractLogWrapper",
    "CProfileWrapper",
    "LeakCheck",
    "LogWrapper",
    "MemrayWrapper",
    "PoolInitializer",
    "Verdict",
    "check_leaks",
    "get_current_memory",
    "log_delta_memory",
    "log_function",
    "log_message",
    "loop_function",
    "memory_profiling_function",
    "profile",
    "switch_messages",
    "time_profiling_function",
]
