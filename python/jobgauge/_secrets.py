"""Masks the secrets in data that is about to be written. The rules are the recorder's."""

from collections.abc import Mapping
from typing import Any

from . import _native

MASK = "***"
# A NUL would end a word, and UTF-8 never has this byte.
_NUL_STAND_IN = b"\xff"


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass").replace(b"\0", _NUL_STAND_IN)


def _decode(word: bytes) -> str:
    return word.replace(_NUL_STAND_IN, b"\0").decode(errors="surrogatepass")


def mask(text: str) -> str:
    return _decode(_native.mask(_encode(text)))


def mask_words(command: list[str]) -> list[str]:
    words = _native.mask(b"".join(_encode(word) + b"\0" for word in command))
    return [_decode(word) for word in words.split(b"\0")[:-1]]


def masked(value: object, names: tuple[str, ...] = ()) -> Any:
    """A copy that JSON can hold. `names` are the keys that the value stands under."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        return {
            mask(key) if isinstance(key, str) else key: masked(item, (*names, str(key)))
            for key, item in value.items()
        }
    if isinstance(value, (list, tuple)):
        words = [item for item in value if isinstance(item, str)]
        # It may be a command, in which an option names the next word.
        items = mask_words(words) if len(words) == len(value) else value
        return [masked(item, names) for item in items]
    text = str(value)
    if any(_native.is_secret(_encode(name), _encode(text)) for name in names):
        return MASK
    return value if isinstance(value, (int, float)) else mask(text)
