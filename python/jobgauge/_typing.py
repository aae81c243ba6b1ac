"""The names of `typing` for the modules that `track()` loads, without the 9 ms that it takes."""

from collections import namedtuple

__all__ = ["Any", "NamedTuple", "Protocol", "TypeVar"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NamedTuple, Protocol, TypeVar
else:

    class _TupleType(type):
        def __new__(cls, name, bases, body):
            fields = type(name, (), body).__annotations__
            defaults = [body.pop(field) for field in fields if field in body]
            base = namedtuple(name, fields, defaults=defaults)
            return type(name, (base,), body | {"__slots__": ()})

    NamedTuple = type.__new__(_TupleType, "NamedTuple", (), {})
    Any = Protocol = object
    TypeVar = str
