"""Jobs whose stacks change every microsecond, and say themselves whether they are possible.

A line that ends in "# > a b" is the only kind that calls, and it calls only those functions.
"""

import asyncio
import os
import sys
import threading


def leaf():
    for _ in range(10):
        pass


def left_inner():
    leaf()  # > leaf


def left():
    left_inner()  # > left_inner


def right_inner(a=1, b=2, c=3):
    leaf()  # > leaf


def right():
    right_inner()  # > right_inner


def chains():
    while True:
        left()  # > left
        right()  # > right


def inner_items():
    while True:
        yield leaf()  # > leaf


def outer_items():
    yield from inner_items()  # > inner_items


def other_items():
    while True:
        yield left()  # > left


def take(items):
    next(items)  # > outer_items


def take_other(items):
    for _ in items:  # > other_items
        return


def generators():
    one, other = outer_items(), other_items()  # > outer_items other_items
    while True:
        take(one)  # > take
        take_other(other)  # > take_other


def take_wrapped(items):
    for _ in items:  # > other_items
        return


def wrappers():
    items, number = enumerate(other_items()), Number()  # > other_items
    while True:
        take_wrapped(items)  # > take_wrapped
        add(number)  # > add


class Number:
    def __add__(self, other):
        leaf()  # > leaf


class Operand:
    def __add__(self, other):
        return other * other % 7 + other * other % 5

    def __getitem__(self, other):
        return other * other % 7 + other * other % 5

    def __lt__(self, other):
        return other * other % 7 + other * other % 5


def operators():
    operand = Operand()
    while True:
        _ = operand + 1000  # > __add__
        _ = operand[1000]  # > __getitem__
        _ = operand < 1000  # > __lt__


def add(number):
    return number + 1  # > __add__


async def step_left():
    left()  # > left
    await asyncio.sleep(0)  # > sleep


async def step_right():
    right()  # > right
    await asyncio.sleep(0)  # > sleep


async def task_left():
    while True:
        await step_left()  # > step_left


async def task_right():
    while True:
        await step_right()  # > step_right


def coroutines():
    loop = asyncio.new_event_loop()  # > new_event_loop
    _tasks = loop.create_task(task_left()), loop.create_task(task_right())  # > create_task
    loop.run_forever()  # > run_forever


def fail():
    leaf()  # > leaf
    raise ValueError


def pass_on():
    fail()  # > fail


def exceptions():
    while True:
        try:
            pass_on()  # > pass_on
        except ValueError:
            right()  # > right


def brief():
    for _ in range(20):
        left()  # > left


def threads():
    while True:
        thread = threading.Thread(target=brief)  # > __init__
        thread.start()  # > start
        thread.join()  # > join


def new_code():
    """Code number N is in file "made N", has the name fN, and begins on line 1000 N."""
    source = "def f():\n    for _ in range(size):\n        pass"
    model = compile(source, "", "exec").co_consts[0]
    names = {"size": 0}
    number = 0
    while True:
        number = number % 89 + 11
        names["size"] = number * number
        code = model.replace(
            co_filename=f"made {number}", co_name=f"f{number}", co_firstlineno=1000 * number
        )
        exec(code, names)  # > made
        del code


def short():
    for _ in range(20):
        pass


def long(a=1, b=2):
    for _ in range(60):
        pass


def deep():
    short()  # > short


def shares():
    while True:
        deep()  # > deep
        long()  # > long
        for _ in range(20):
            pass


print(os.getpid(), flush=True)
job = globals()[sys.argv[1]]
job()  # > chains generators wrappers operators coroutines exceptions threads new_code shares
