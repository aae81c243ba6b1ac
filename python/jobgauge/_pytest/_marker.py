"""Reads the limit of `@pytest.mark.max_memory`."""

import numbers

import pytest

from .. import _native


def closest(item: pytest.Item) -> pytest.Mark | None:
    """pytest's own choice puts a function before its parameter, and a base before its subclass."""
    for node, marker in item.iter_markers_with_node("max_memory"):
        if isinstance(node, pytest.Class):
            written = [each for owner in node.obj.__mro__ for each in _written_on(owner)]
        else:
            written = getattr(getattr(node, "callspec", None), "marks", [])
        return next((each for each in written if each.name == marker.name), marker)
    return None


def _written_on(owner: type) -> list[pytest.Mark]:
    """The last first, since before pytest 7.2 a class's list begins with its base's."""
    marks = vars(owner).get("pytestmark", [])
    listed = marks if isinstance(marks, list) else [marks]
    return [m.mark if isinstance(m, pytest.MarkDecorator) else m for m in reversed(listed)]


def limit_bytes(marker: pytest.Mark) -> int:
    """Raises ValueError, with what to write instead."""
    values = [*marker.args, *marker.kwargs.values()]
    if len(values) != 1 or marker.kwargs.keys() - {"limit"}:
        raise ValueError('it takes one size, as in max_memory("2G") or max_memory(limit="2G")')
    (limit,) = values
    if isinstance(limit, bool) or not isinstance(limit, (str, numbers.Real)):
        raise ValueError(f'{limit!r} is not a size: write "2G", or a number of bytes')
    return _native.parse_size(limit if isinstance(limit, str) else f"{float(limit):.0f}")
