"""Reads the limit of `@pytest.mark.max_memory`."""

import numbers

import pytest

from .. import _native


def limit_bytes(marker: pytest.Mark) -> int:
    """Raises ValueError, with what to write instead."""
    values = [*marker.args, *marker.kwargs.values()]
    if len(values) != 1 or marker.kwargs.keys() - {"limit"}:
        raise ValueError('it takes one size, as in max_memory("2G") or max_memory(limit="2G")')
    (limit,) = values
    if isinstance(limit, bool) or not isinstance(limit, (str, numbers.Real)):
        raise ValueError(f'{limit!r} is not a size: write "2G", or a number of bytes')
    return _native.parse_size(limit if isinstance(limit, str) else f"{float(limit):.0f}")
