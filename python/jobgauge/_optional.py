"""Imports a library when it is first needed, and says what to install if it is missing."""

import importlib
from typing import Any


def require(module: str, purpose: str, package: str = "") -> Any:
    """`package` is the name that pip knows, where that differs from the module's."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        name = package or module
        raise ImportError(f"{purpose} needs {name}: pip install {name}") from error


def find(module: str) -> Any:
    """None if it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        return None
