"""Masks the secrets in data that is about to be written. The rules are the engine's."""

from collections.abc import Mapping
from typing import Any

from . import _native

MASK = "***"


def masked(value: object, names: tuple[str, ...] = ()) -> Any:
    """A copy that JSON can hold. `names` are the keys that the value stands under."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        return {
            _native.mask(key) if isinstance(key, str) else key: masked(item, (*names, str(key)))
            for key, item in value.items()
        }
    if isinstance(value, (list, tuple)):
        words = [item for item in value if isinstance(item, str)]
        # It may be a command, in which an option names the next word.
        items = _native.mask_words(words) if len(words) == len(value) else value
        return [masked(item, names) for item in items]
    text = str(value)
    if any(_native.is_secret(name, text) for name in names):
        return MASK
    return value if isinstance(value, (int, float)) else _native.mask(text)
