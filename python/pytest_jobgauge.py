"""The pytest plugin's entry point: `--jobgauge` and the marker `max_memory`.

Every pytest loads it, so it lies outside the package, and imports that only once it is used.
PYTEST_DONT_REWRITE
"""

import pytest


def pytest_addoption(parser: "pytest.Parser") -> None:
    parser.getgroup("jobgauge").addoption(
        "--jobgauge",
        action="store_true",
        help="show each test's peak memory and CPU time, child processes included",
    )


def pytest_configure(config: "pytest.Config") -> None:
    config.addinivalue_line(
        "markers",
        'max_memory(limit): fail if the test adds more memory than this, such as "2G". '
        "Child processes count, and fixtures do not.",
    )
    if config.getoption("jobgauge"):
        _activate(config)


def pytest_collection_finish(session: pytest.Session) -> None:
    """Between tests, the import would collect one's garbage and get the next blamed for it."""
    if any(item.get_closest_marker("max_memory") for item in session.items):
        _activate(session.config)


@pytest.hookimpl(trylast=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """A fixture may have added the marker."""
    if item.get_closest_marker("max_memory"):
        _activate(item.config)


def _activate(config: "pytest.Config") -> None:
    if not config.pluginmanager.has_plugin("jobgauge-measuring"):
        from jobgauge._pytest import Plugin

        config.pluginmanager.register(Plugin(config), "jobgauge-measuring")
