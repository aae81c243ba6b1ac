"""The hooks that measure each test's call, enforce its limit and print the tables.

Under xdist a worker measures, and its reports take the figures to the controller.
"""

from collections import Counter
from collections.abc import Generator
from typing import Any

import pytest

from . import _marker, _text
from ._meter import Meter, Usage

_PROPERTIES = ("added_bytes", "peak_bytes", "cpu_seconds")
# The fixture that pytest makes for an argument of `parametrize`, which is worth no request.
_PARAMETER = "get_direct_param_fixture_func"


class Plugin:
    def __init__(self, config: pytest.Config) -> None:
        self._shows_all: bool = config.getoption("jobgauge")
        self._root = config.rootpath
        self._meter = Meter()
        self._is_prepared = False
        self._is_in_call = False
        self._unreported: Usage | str | None = None  # or why there are no figures
        self._tests: list[tuple[str, float, Usage]] = []
        self._errors: Counter[str] = Counter()

    def _prepare(self, item: pytest.Item) -> None:
        if not self._is_prepared and (self._shows_all or item.get_closest_marker("max_memory")):
            self._is_prepared = True
            self._meter.prepare()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        self._prepare(item)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: "pytest.FixtureDef[Any]", request: pytest.FixtureRequest
    ) -> Generator[None, Any, Any]:
        """A fixture that outlives the test is no part of it, even if the call asks for it."""
        __tracebackhide__ = True
        if not self._is_prepared or getattr(fixturedef.func, "__name__", "") == _PARAMETER:
            return (yield)
        if request.scope == "function":
            self._meter.admit()
            return (yield)
        was_in_call, self._is_in_call = self._is_in_call, False
        if was_in_call:
            self._meter.end()
        try:
            return (yield)
        finally:
            self._meter.disown()
            self._is_in_call = was_in_call
            if was_in_call:
                self._meter.begin()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        self._prepare(item)
        if not self._is_prepared:
            return (yield)
        limit = _limit_of(item)
        self._meter.begin()
        self._is_in_call = True
        try:
            yield
        finally:
            self._is_in_call = False
            self._meter.end()
            usage = self._meter.usage()
            self._unreported = usage or self._meter.error
        if limit is not None:
            self._enforce(item, limit, usage)

    def _enforce(self, item: pytest.Item, limit: int, usage: Usage | None) -> None:
        if self._meter.error:
            pytest.fail(f"max_memory could not be checked: {self._meter.error}", pytrace=False)
        if usage and usage["added_bytes"] > limit:
            file, line, _ = item.location
            test = f"{file}:{(line or 0) + 1}"
            pytest.fail(_text.excess(usage, limit, self._root, test), pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        usage, self._unreported = self._unreported, None
        if isinstance(usage, dict):
            ours = {f"jobgauge_{key}": dict(usage)[key] for key in _PROPERTIES}
            others = [each for each in item.user_properties if each[0] not in ours]  # if rerun
            item.user_properties[:] = [*others, *ours.items()]
        report = yield
        if usage and self._shows_all:
            vars(report)["jobgauge"] = usage
        if call.when == "teardown" and self._is_prepared:
            self._is_prepared = False
            self._meter.finish()
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        usage = getattr(report, "jobgauge", None)
        if isinstance(usage, str):
            self._errors[usage] += 1
        elif usage:
            self._tests.append((report.nodeid, report.duration, usage))

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._tests:
            terminalreporter.section("jobgauge")
            by_file = sorted(self._tests, key=lambda test: test[0].partition("::")[0])
            terminalreporter.write_line("\n".join(_text.table(by_file)))
        if heaviest := "\n".join(_text.heaviest(self._tests, self._root)):
            terminalreporter.section("heaviest tests, by the memory that they added", sep="-")
            terminalreporter.write_line(heaviest)
        for error, count in self._errors.items():
            tests = "1 test was" if count == 1 else f"{count} tests were"
            terminalreporter.write_line(f"{tests} not measured: {error}", yellow=True)

    def pytest_sessionfinish(self) -> None:
        self._meter.leftovers.report()

    def pytest_unconfigure(self) -> None:
        self._meter.stop()


def _limit_of(item: pytest.Item) -> int | None:
    marker = _marker.closest(item)
    try:
        return _marker.limit_bytes(marker) if marker else None
    except ValueError as error:
        message = _text.printable(f"max_memory of {item.nodeid}: {error}")
    pytest.fail(message, pytrace=False)
