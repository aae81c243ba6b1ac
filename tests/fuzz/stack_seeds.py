"""Small made-up interpreters, programs and recordings of stacks. See stacks.c for the forms."""

import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

import scenes
import spec
from collecting import PEAK, record

VERSIONS = ["9", "10", "11", "12", "13", "13t", "14", "14t"]
# Offsets by version, in that order.
OFFSETS = {
    "interpreters": (32, 32, 40, 40, 800, 800, 800, 800),
    "threads": (8, 8, 16, 72, 72, 72, 72, 72),
    "pthread": (176, 176, 152, 136, 152, 152, 152, 152),
    "top": (24, 24, 56, 56, 72, 72, 72, 72),
    "caller": (24, 24, 48, 8, 8, 8, 8, 8),
    "code": (32, 32, 32, 0, 0, 0, 0, 0),
    "position": (104, 96, 56, 56, 56, 56, 56, 56),
    "state": (116, 108, 69, 70, 70, 70, 74, 78),
    "values": (360, 360, 72, 72, 72, 72, 80, 80),
    "first_line": (40, 40, 72, 68, 68, 84, 68, 84),
    "file": (104, 104, 112, 112, 112, 128, 112, 128),
    "name": (112, 112, 120, 120, 120, 136, 120, 136),
    "table": (120, 120, 136, 136, 136, 152, 136, 152),
    "bytecode": (0, 0, 184, 192, 200, 216, 208, 232),
    "ascii": (48, 48, 48, 40, 40, 56, 40, 56),
    "other": (72, 72, 72, 56, 56, 72, 56, 72),
    "copy": (0, 0, 0, 0, 0, 0, 0, 68),
    "copies": (0, 0, 0, 0, 0, 0, 0, 224),
}
# Where _Py_DebugOffsets has them, in 3.13 and in 3.14.
PUBLISHED = {
    "interpreters": (40, 40),
    "threads": (72, 72),
    "pthread": (192, 216),
    "top": (184, 208),
    "caller": (232, 256),
    "code": (240, 264),
    "position": (248, 272),
    "values": (256, 280),
    "state": (264, 288),
    "copy": (0, 304),
    "file": (280, 320),
    "name": (288, 328),
    "table": (304, 344),
    "first_line": (312, 352),
    "bytecode": (344, 384),
    "copies": (0, 392),
    "ascii": (560, 640),
}
RUNTIME, VERSION, INTERPRETER, THREAD, CFRAME, PTHREAD = (
    0x1000,
    0x1800,
    0x2000,
    0x2200,
    0x2400,
    0x2800,
)
OBJECTS, ENTRY = 0x3000, 0x9000
# The innermost first. The third is a generator, and so on a page of its own.
FRAMES = {"𠀀": 0x7200, "训练": 0x7000, "é": 0x8050, "main": 0x6000}
FUNCTION_BYTES = 64
LINES = {9: bytes([0, 2, 100, 1]), 10: bytes([2, 1, 100, 1]), 11: bytes([0xD8, 0, 0, 0xEF, 2])}


class Memory:
    def __init__(self, version: str) -> None:
        self.at = {name: row[VERSIONS.index(version)] for name, row in OFFSETS.items()}
        self.minor, self.gain = int(version.rstrip("t")), 16 * version.endswith("t")
        self.bytes, self.free = bytearray(1 << 16), OBJECTS
        self.types = {name: self.new_type(name) for name in ("code", "str", "bytes")}

    def put(self, address: int, value: int | bytes, form: str = "q") -> None:
        data = value if isinstance(value, bytes) else struct.pack(f"<{form}", value)
        self.bytes[address : address + len(data)] = data

    def take(self, size: int) -> int:
        self.free += size
        return self.free - size

    def new_type(self, name: str) -> int:
        address = self.take(64)
        self.put(address + 24 + self.gain, address + 56)
        self.put(address + 56, name.encode())
        return address

    def new(self, kind: str, size: int, room: int = 128) -> int:
        address = self.take(room)
        self.put(address, 1)
        self.put(address + 8 + self.gain, struct.pack("<2q", self.types[kind], size))
        return address

    def new_text(self, text: str) -> int:
        address, widest = self.new("str", len(text)), ord(max(text))
        width = 1 if widest < 256 else 2 if widest < 65536 else 4
        shift = 8 if self.gain and self.minor >= 14 else 2
        self.put(address + 32 + self.gain, (width | 8 | 16 * text.isascii()) << shift)
        data = b"".join(ord(each).to_bytes(width, "little") for each in text)
        self.put(address + self.at["ascii" if text.isascii() else "other"], data)
        return address

    def new_code(self, name: str, file: int) -> int:
        """It has one variable and two values, and its third instruction is on line 12."""
        code, lines = self.new("code", 8, 256), LINES[min(self.minor, 11)]
        table = self.new("bytes", len(lines))
        self.put(table + 32 + self.gain, lines)
        self.put(code + self.at["first_line"] - 8, struct.pack("<4i", 2, 2, 10, 1))
        for field, value in {"file": file, "name": self.new_text(name), "table": table}.items():
            self.put(code + self.at[field], value)
        return code

    def add_frames(self) -> None:
        at, file, called = self.at, self.new_text("/<probe>.py"), 0
        callers = [*list(FRAMES.values())[1:], ENTRY if self.minor >= 12 else 0]
        for (name, frame), caller in zip(FRAMES.items(), callers, strict=True):
            code, function = self.new_code(name, file), self.take(FUNCTION_BYTES)
            self.put(frame + at["caller"], caller)
            self.put(frame + at["code"], code)
            self.put(frame + at["values"] + 8, called)
            if self.minor <= 10:
                self.put(function + (16 if self.minor == 9 else 48), code)
                self.put(frame + 64, frame + at["values"] + 8)
                self.put(frame + at["position"], 4 if self.minor == 9 else 2, "i")
                self.put(frame + at["state"], self.minor == 9, "b")
            else:
                self.put(frame + (0 if self.minor == 11 else 16), function)
                self.put(frame + at["position"], code + at["bytecode"] + 4)
                self.put(frame + 64, 1 if called else -1, "i")
                self.put(frame + at["state"] - 1, bytes([self.minor == 11, name == "é"]))
            if at["copy"]:
                copies = self.take(32)
                self.put(frame + at["copy"], 1, "i")
                self.put(code + at["copies"], copies)
                self.put(copies + 16, code + at["bytecode"])
            called = frame - 80 if name == "é" and self.minor >= 11 else function
        self.put(ENTRY + at["state"], 3, "b")

    def add_runtime(self, has_symbols: bool) -> None:
        at, hexversion = self.at, 3 << 24 | self.minor << 16 | 0xF0
        self.put(0, 2 * (has_symbols and self.minor >= 11) + (has_symbols or self.minor >= 10))
        self.put(VERSION, struct.pack("<2q", hexversion, 0) + b"3.%d.1 (main" % self.minor)
        if self.minor >= 13:
            self.put(RUNTIME, b"xdebugpy" + struct.pack("<2q", hexversion, self.gain > 0))
            for name, entries in PUBLISHED.items():
                if entry := entries[self.minor - 13]:
                    self.put(RUNTIME + entry, at[name])
        self.put(RUNTIME + at["interpreters"], struct.pack("<2q", INTERPRETER, INTERPRETER))
        self.put(INTERPRETER + 16, RUNTIME)
        self.put(INTERPRETER + at["threads"], THREAD)
        self.put(THREAD + 16, INTERPRETER)
        self.put(THREAD + at["pthread"], PTHREAD)
        self.put(PTHREAD + 600, 4321)
        top = next(iter(FRAMES.values()))
        self.put(THREAD + at["top"], CFRAME if self.minor in (11, 12) else top)
        self.put(CFRAME + 8 * (self.minor == 11), top)

    def as_writes(self, is_running: bool) -> bytes:
        """A running thread changes its instruction before each read, so its calls are checked."""
        words = enumerate(struct.unpack("<8192Q", self.bytes))
        writes = [(0, 8 * index, word) for index, word in words if word]
        address = next(iter(FRAMES.values())) + self.at["position"]
        (position,) = struct.unpack_from("<Q", self.bytes, address)
        writes += [(1 + i, address, position + 2 * (i % 3)) for i in range(16 * is_running)]
        return b"".join(struct.pack("<BHQ", *write) for write in writes)


def program(symbols: list[bytes], constants: bytes = b"", section: bytes = b".other") -> bytes:
    names, table = b"\0", b""
    for number, symbol in enumerate(symbols, 1):
        table += struct.pack("<IBBHQQ", len(names), 1, 0, 1, number, 8)
        names += symbol + b"\0"
    sections = [(b".dynsym", 11, table, 0), (b".rodata", 1, constants, 0), (section, 1, b"", 0)]
    sections += [(b".data", 1, b"", 1 << 20), (b".bss", 8, b"", 1 << 20)]
    names += b"".join(name + b"\0" for name, *_ in sections)
    body, heads, start = b"", b"", 64 + 56
    for name, kind, data, size in [(b"", 3, names, 0), *sections]:
        where = (names.index(name + b"\0"), kind, 0, 7, start + len(body), size or len(data))
        heads += struct.pack("<2I4Q24x", *where)
        body += data
    counts = (64, 56, 1, 64, len(sections) + 1, 0)
    head = struct.pack(
        "<16s2HI3QI6H", b"\x7fELF\2\1", 2, 62, 1, 0, 64, start + len(body), 0, *counts
    )
    return head + struct.pack("<2I6Q", 1, 5, 0, 0, 0, 4096, 4096, 0) + body + heads


def compiled(dwarf: int) -> bytes:
    """A tiny library from the real compiler. Its code is in no segment that begins the file."""
    Path("seed.c").write_text("int f(int (*g)(int), int n) {\n return g(n) + g(n + 1) + n;\n}\n")
    flags = [
        "-O1",
        f"-gdwarf-{dwarf}",
        "-shared",
        "-nostdlib",
        f"-fdebug-prefix-map={Path.cwd()}=/job",
    ]
    pages = "-Wl,-z,max-page-size=16,-z,norelro,-z,separate-code,--build-id=none"
    subprocess.run(["cc", *flags, pages, "seed.c", "-o", "seed.so"], check=True)
    return Path("seed.so").read_bytes()


def with_answers() -> Iterator[tuple[bytes, str]]:
    for version in VERSIONS:
        for is_plain in (True, False):
            memory = Memory(version)
            memory.add_runtime(has_symbols=is_plain)
            memory.add_frames()
            yield memory.as_writes(not is_plain), " ".join(f"{name}:12" for name in FRAMES)
    yield program([b"_PyRuntime", b"Py_Version"]), "1 2 0"
    yield program([], section=b".PyRuntime"), "7 0 0"
    yield program([], b"PYTHONHASHSEED must be"), "0 0 1"
    yield from ((compiled(dwarf), "0 0 0\nf seed.c") for dwarf in (4, 5))
    yield b"L" + bytes([0x80, 0, 0xF8, 0xE0, 0, 0, 0xF0, 0x50, 6, 0, 0, 0, 0xE8, 3]), "202"


STACKS, STACK_TIMES, LATEST_STACKS, PEAK_STACKS = range(27, 31)
STALL, STALLED_THREAD, RANK_TIMES = 31, 32, 37
KILL, PID = 10, 41
ENFORCED = {"memory_bytes": 2 << 30, "memory_kind": 1, "memory_source": "cgroup v2"}


def numbers(*values: int) -> bytes:
    return b"".join(map(spec.unsigned, values))


def rank_with_stacks(rank: int, **end: int) -> bytes:
    """Stacks 5 to 7: the user's module, the user's function, and a library's under that."""
    names = [b"/<probe>/train.py", b"<module>", b"<probe>\x1b", b"/lib/site-packages/a/__init__.py"]
    frames = numbers(4, 3, 9, 0, 5, 3, 88, 1, 3, 4, 7, 1)
    stacks = numbers(1) + b"".join(b"\0" + spec.string(name) for name in names) + frames
    second, worker = 1_000_000, PID + 1
    first = PID - 1 if end.get("exit_code") else PID  # a shell
    parts = [
        spec.HEADER,
        record(spec.START, id=f"s{rank}", host="node", unix_us=1 << 50, command="a\0", pid=first),
        record(scenes.ALLOCATION, job_id="7", rank=rank, ranks=2, **ENFORCED),
        spec.series(0, b"memory", b"tree", b"", 0, 1, 1),
        spec.record(STACKS, stacks),
    ]
    for time in range(3):
        now, growth = time * second, numbers(6, worker, 1 << 20, 2, time * second)
        times = numbers(now, second, 7, 9, PID, second, second, 0, 6, 19, worker, second, 9, 5)
        latest = numbers(now, PID) + spec.string(b"python") + numbers(0, now, *[0] * 5, 1, 7, 8, 1)
        latest += numbers(worker) + spec.string(b"<probe>") + numbers(time == 2, now)
        parts += [
            scenes.sample(time, time << 30),
            spec.record(STACK_TIMES, times),
            spec.record(LATEST_STACKS, latest + growth + numbers(2, 6, 27, 1, 5, 0, 3)),
            spec.record(PEAK_STACKS, numbers(now, time << 20) + growth * 2),
        ]
    if end.get("signal") in (11, 15):
        thread = {"count": 1, "main": 1, "name": "<probe>", "call": "<probe>\x1b", "rank": rank}
        parts += [
            record(STALL, time_us=second, since_us=0, threads=3, overdue=1),
            record(STALLED_THREAD, pid=PID, stack=7, wait="loader", function="<probe>", **thread),
            record(STALLED_THREAD, pid=worker, parent=PID, stack=6, wait="fifo", still=1, **thread),
            record(STALLED_THREAD, pid=3, stack=5, wait="collective", **thread | {"rank": 2}),
            record(scenes.ALERT, time_us=second, name="stalled", level="critical"),
        ]
    parts.append(spec.record(RANK_TIMES, numbers(0, PID, rank + 1, 6, rank, 9 * second)))
    if end.get("signal") == 9:
        sizes = dict.fromkeys(("used_kib", "held_kib", "limit_kib", "size_kib"), 2 << 20)
        kill = {"time_us": 2 * second, "count": 1, "counted_by": "cgroup", "pid": PID}
        parts += [record(PEAK, source="cgroup"), record(KILL, **kill, **sizes)]
    return b"".join(parts) + (scenes.end(2, **end) if end else b"")


def recordings() -> list[list[bytes]]:
    ends = [{}, {"signal": 9}, {"signal": 15}, {"exit_code": 139}]
    jobs = [[rank_with_stacks(0, **end)] for end in ends]
    return [*jobs, [rank_with_stacks(0, exit_code=0), rank_with_stacks(1, signal=11)]]
