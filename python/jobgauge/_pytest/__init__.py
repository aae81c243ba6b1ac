"""The pytest plugin, which `pytest_jobgauge` loads once it is used."""

from ._plugin import Plugin

__all__ = ["Plugin"]
