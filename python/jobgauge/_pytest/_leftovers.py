"""Frees what earlier tests left, which would be freed or reused in a test and hide its growth."""

import contextlib
import gc
import sys
import warnings
from collections.abc import Iterator
from warnings import catch_warnings  # by name, since a fixture's mocks are in place

from .. import _native

_LAST_FAILURE = ("last_type", "last_value", "last_traceback", "last_exc")


class Leftovers:
    """Keeps the errors and warnings of finalizers, for which pytest would blame the next test."""

    def __init__(self) -> None:
        self._errors: list[sys.UnraisableHookArgs] = []
        self._warnings: list[warnings.WarningMessage] = []

    def free(self) -> None:
        for name in _LAST_FAILURE:  # as pytest is about to do
            vars(sys).pop(name, None)
        if gc.isenabled():
            with self.holding_reports():
                gc.collect()
        _native.trim_heap()

    @contextlib.contextmanager
    def holding_reports(self) -> Iterator[None]:
        """For work of ours that may set off a collection."""
        hook, sys.unraisablehook = sys.unraisablehook, self._errors.append
        try:
            with catch_warnings(record=True) as caught:
                yield
        finally:
            sys.unraisablehook = hook
        self._warnings += caught

    def report(self) -> None:
        """Call after the last test, where pytest's own collection would have found them."""
        while self._warnings:
            each = self._warnings.pop(0)
            warnings.showwarning(each.message, each.category, each.filename, each.lineno)
        while self._errors:
            sys.unraisablehook(self._errors.pop(0))
