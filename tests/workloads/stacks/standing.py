"""Parks a thread in every kind of stack, here and in two workers, and says what Python sees.

Each process writes PID.json. A thread parks in a lock's acquire(), which has no frame.
"""

import json
import os
import sys
import threading
import time

never = threading.Lock()
never.acquire()


def park(*_):
    never.acquire()


def plain():
    park()


def generators():
    def inner():
        yield park()

    def outer():
        yield from inner()

    for _ in zip(outer()):
        pass


def coroutines():
    async def items():
        yield park()

    async def inner():
        async for _ in items():
            pass

    async def outer():
        await inner()

    outer().send(None)


def callbacks():
    sorted([1], key=lambda item: list(map(park, [item])))


def comprehensions():
    return [{key: sum(park() for _ in "a") for key in "b"} for _ in "c"]


class Thing:
    def __init__(self, parks):
        if parks:
            self[0]

    def __getitem__(self, _):
        return self.value

    @property
    def value(self):
        return self + 1

    def __add__(self, _):
        park()


def constructors():
    """Only once it is warm does 3.13 call a constructor by way of a frame of its own."""
    for number in range(200):
        Thing(number == 199)


class Litter:
    __del__ = park


def freeing():
    """Its variable is freed after it has returned."""

    def callee():
        _litter = Litter()

    callee()


def handling():
    try:
        raise ValueError
    except ValueError:
        park()


def unwinding():
    def callee():
        return [Litter(), 1 / 0]

    callee()


def profiled():
    def callee():
        return 1

    sys.setprofile(lambda _, event, __: event == "return" and park())
    callee()


def traced():
    sys.settrace(lambda *_: lambda _, event, __: event == "line" and park())
    plain()


def made(source, file="made.py", name="f"):
    def run():
        names = {"park": park}
        exec(compile(source, file, "exec"), names)
        function = names["f"]
        function.__code__ = function.__code__.replace(co_name=name)
        function()

    return run


def recursion(depth):
    def down(left):
        if left % 2:
            return down(left - 1)
        return down(left - 1) if left else park()

    return lambda: down(depth)


# Steps of one line, two, hundreds and backwards; wide columns; long lines; code without a line.
EVERY_STEP = (
    "    a = 1\n\n    a = a\n"
    + "\n" * 300
    + f"    a = [{'a + a, ' * 90}]\n"
    + "    a = max(\n"
    + "\n" * 200
    + "        1, 2)\n"
    + "    try:\n        1 / 0\n    except ZeroDivisionError as error:\n        pass\n"
)
SHORT = "def f():\n    park()"
STACKS = [
    *(plain, generators, coroutines, callbacks, comprehensions, constructors),
    *(freeing, handling, unwinding, profiled, traced),
    made(f"def f():\n{EVERY_STEP * 3}    park(\n" + "\n" * 5000 + "        a)\n    a = 2"),
    made("\n" * 70_000 + SHORT),
    made(SHORT, "/données/é.py", "café"),
    made(SHORT, "/数据/训练.py", "训练"),
    made(SHORT, "/deep" * 90 + "/长.py"),
    made(SHORT, "/🐍.py", "𠀀"),
    made(SHORT, os.fsdecode(b"/not\xff\xfeutf8.py"), '<b>"\x1b[31m\n'),
    made(SHORT, "/long" * 400 + ".py", "long" * 400 + "end"),
    made(SHORT, "/长" * 400 + ".py", "长" * 400 + "end"),
    *map(recursion, (240, 600, 2500)),
]


def frames_of(frame):
    frames = []
    while frame:
        frames.append((frame.f_code.co_filename, frame.f_code.co_name, frame.f_lineno))
        frame = frame.f_back
    return frames[::-1]


def proc_id():
    """As the reader's /proc has it, also in a PID namespace."""
    return int(os.readlink("/proc/thread-self").rpartition("/")[2])


def is_asleep(thread):
    with open(f"/proc/self/task/{thread}/stat") as stat:
        return stat.read().rpartition(") ")[2][0] == "S"


def stand(stacks, others=()):
    ids = {}

    def run(stack):
        ids[threading.get_ident()] = proc_id()
        stack()

    for stack in stacks:
        threading.Thread(target=run, args=[stack], daemon=True).start()
    parking = park.__code__.co_firstlineno + 1
    while True:
        seen = {ids.get(ident): frames_of(top) for ident, top in sys._current_frames().items()}
        seen.pop(None)
        if len(seen) == len(stacks) and all(
            frames[-1][1:] == ("park", parking) and is_asleep(thread)
            for thread, frames in seen.items()
        ):
            break
        time.sleep(0.002)
    said = b"%d %s\n" % (proc_id(), " ".join(others).encode())
    finish(seen, said)
    os._exit(0)


def finish(seen, said):
    """The main thread says that it is ready on the line where it then waits."""
    *callers, (file, name, line) = frames_of(sys._getframe())
    seen[proc_id()] = [*callers, (file, name, line + 4)]
    with open(f"{proc_id()}.json", "w") as out:
        json.dump(seen, out)
    os.write(1, said), os.read(0, 1)


def start_worker(method):
    said, output = os.pipe()
    if os.fork() == 0:
        os.dup2(output, 1)
        if method == "spawn":
            os.execv(sys.executable, [sys.executable, "-S", __file__, "worker"])
        stand([generators])
    os.close(output)
    return said


sys.setrecursionlimit(10_000)
threading.stack_size(8 << 20)
if sys.argv[1:] == ["worker"]:
    stand([coroutines])
workers = [start_worker(method) for method in ("fork", "spawn")]
stand(STACKS, [os.read(said, 99).decode().strip() for said in workers])
