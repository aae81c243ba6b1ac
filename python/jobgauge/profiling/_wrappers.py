"""CARS's wrappers. Each gives a runner and its keywords, which pickle if the function does."""

import abc
from typing import Any

from .. import _checks
from . import _loop, _profilers, _runners
from ._callables import Function, may_take, require_callable
from ._profilers import Folder

Pair = tuple[Function, dict[str, Any]]


class AbstractLogWrapper(abc.ABC):
    def __init__(self, func: Function) -> None:
        require_callable(func, type(self).__name__)
        self.used_function = func

    @abc.abstractmethod
    def func_args_plus(self) -> Pair:
        """A runner and its keywords: call `runner(*args, **kwargs, **keywords)`."""

    def _keywords(self, *, must_bundle: bool = False, **more: object) -> dict[str, Any]:
        if more.get("loop_testing"):
            _loop.refuse_async(self.used_function)
        keywords = {"fun_log_wrapper": self.used_function, **more}
        if must_bundle or may_take(self.used_function, set(keywords)):
            return {_runners.BUNDLE: keywords}
        return keywords


class LogWrapper(AbstractLogWrapper):
    """Logs the time of each call, and the memory before and after."""

    def __init__(self, func: Function, loop_testing: bool = False) -> None:
        super().__init__(func)
        self.loop_testing = loop_testing

    def func_args_plus(self) -> Pair:
        return _runners.log_function, self._keywords(loop_testing=self.loop_testing)


class CProfileWrapper(AbstractLogWrapper):
    """Logs cProfile's top functions. With `out_dir`, each call also leaves a file for pstats."""

    def __init__(
        self, func: Function, loop_testing: bool = False, out_dir: Folder | None = None
    ) -> None:
        super().__init__(func)
        self.loop_testing = loop_testing
        self.out_dir = None if out_dir is None else _checks.folder("out_dir", out_dir)

    def func_args_plus(self) -> Pair:
        # CARS's runner leaves keywords of these names to the function, and so does ours.
        more = {"loop_testing": self.loop_testing, "out_dir": self.out_dir}
        keywords = self._keywords(must_bundle=True, **more) if any(more.values()) else None
        return _runners.time_profiling_function, keywords or self._keywords()


class MemrayWrapper(AbstractLogWrapper):
    """Leaves a memray capture of each call in `out_dir`/profiling/memray."""

    def __init__(self, func: Function, loop_testing: bool = False, out_dir: Folder = ".") -> None:
        super().__init__(func)
        _profilers.import_memray()
        self.loop_testing = loop_testing
        self.out_dir = _checks.folder("out_dir", out_dir)

    def func_args_plus(self) -> Pair:
        keywords = self._keywords(loop_testing=self.loop_testing, out_dir=self.out_dir)
        return _runners.memory_profiling_function, keywords
