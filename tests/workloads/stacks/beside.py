"""Loops with about half their time in a brief call, and the rest at the lines with "# own"."""

import os
import sys

TURNS = range(30)


def work():
    for _ in TURNS:
        pass


class Number:
    def __add__(self, other):
        for _ in TURNS:
            pass


def items():
    while True:
        for _ in TURNS:
            pass
        yield


def function():
    while True:
        work()
        for _ in TURNS:  # own
            pass  # own


def operator():
    number = Number()
    while True:
        number + 1
        for _ in TURNS:  # own
            pass  # own


def next_item():
    source = items()
    while True:
        next(source)
        for _ in TURNS:  # own
            pass  # own


def loop():
    for _ in items():
        for _ in TURNS:  # own
            pass  # own


def wrapped_loop():
    for _number, _ in enumerate(items()):
        for _ in TURNS:  # own
            pass  # own


def loop_of_calls():
    for _ in items():
        sum(TURNS)  # own


print(os.getpid(), flush=True)
globals()[sys.argv[1]]()
