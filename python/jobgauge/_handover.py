"""Hands this process's memory to the recorders that Yama keeps from opening it for its stacks.

A descriptor of /proc/PID/mem is bound to one address space, so each fork and exec needs another.
"""

import os

from . import _native

VARIABLE = "JOBGAUGE_STACKS"

# By their addresses: the pid that each has had, which in a fork is still the parent's.
readers: dict[str, int] = {}


def add(address: str) -> None:
    if readers.get(address) != os.getpid():
        readers[address] = os.getpid()
        _native.send_memory(address, 0)


def add_inherited() -> None:
    for address in filter(None, os.environ.get(VARIABLE, "").split(",")):
        add(address)


def _renew() -> None:
    for address in list(readers):
        add(address)


os.register_at_fork(after_in_child=_renew)
