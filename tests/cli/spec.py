"""A reader and a writer of recordings that know only what docs/reference/format.md says."""

import io
import zlib
from collections import namedtuple
from dataclasses import dataclass, field

HEADER = b"\x89JGAUGE\n\x01"
START, SERIES, KEY_SAMPLE, SAMPLE, PROCESSES, NOTE, END = range(1, 8)
SPANS = 17
STACKS, STACK_TIMES, LATEST_STACKS, PEAK_STACKS = range(27, 31)
WAITING, RUNNING, BLOCKED, FAULTING, MAIN, FORK = 0, 1, 2, 3, 8, 16


class Payload(io.BytesIO):
    def more(self):
        return self.tell() < len(self.getbuffer())

    def unsigned(self):
        value = shift = 0
        while (byte := self.read(1)[0]) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def numbers(self, count):
        return [self.unsigned() for _ in range(count)]

    def signed(self):
        value = self.unsigned()
        return value >> 1 ^ -(value & 1)

    def string(self):
        return self.read(self.unsigned())

    def fields(self):
        found = {}
        while self.more():
            name = self.string().decode()
            found[name] = self.string() if self.unsigned() else self.signed()
        return found


def records(data):
    """Each record's type, payload and offset."""
    assert data.startswith(HEADER)
    stream = Payload(data)
    stream.seek(len(HEADER))
    while stream.more():
        offset = stream.tell()
        marker, kind = stream.read(2)
        payload = stream.string()
        checksum = zlib.crc32(data[offset : stream.tell()])
        assert (marker, checksum) == (0xF5, int.from_bytes(stream.read(4), "little"))
        yield kind, Payload(payload), offset


# A stack is a tuple of (file, line, function), the outermost first, with the names as bytes.
Time = namedtuple("Time", "stack flags pid wall_us cpu_us gpu_idle_us", defaults=(1, 0, 0, None))
Growth = namedtuple("Growth", "stack pid kib processes seen_us", defaults=((), 0, 0, 0, 0))
Threads = namedtuple("Threads", "stack flags count", defaults=(MAIN, 1))
Process = namedtuple(
    "Process", "pid threads seen_us has_ended name growth", defaults=(0, b"python3", Growth())
)


@dataclass
class Code:
    defined: dict = field(default_factory=lambda: {0: ()})
    windows: list = field(default_factory=list)  # Of (start_us, length_us, [Time]).
    latest: list = field(default_factory=list)  # Of (time_us, [Process]).
    peak: tuple = ()  # (time_us, kib, the Growth that reached it, [Growth])

    def define(self, payload):
        number = payload.unsigned()
        while payload.more():
            if (to_file := payload.unsigned()) == 0:
                self.defined[number] = payload.string()
            else:
                to_function, line, to_caller = payload.numbers(3)
                frame = (self.defined[number - to_file], line, self.defined[number - to_function])
                self.defined[number] = (*self.defined[to_caller and number - to_caller], frame)
            number += 1

    def row(self, kind, payload):
        stack, *numbers = payload.numbers(len(kind._fields))
        if kind is Time:
            numbers[-1] = numbers[-1] - 1 if numbers[-1] else None
        return kind(self.defined[stack], *numbers)

    def rows(self, kind, payload):
        found = []
        while payload.more():
            found.append(self.process(payload) if kind is Process else self.row(kind, payload))
        return found

    def process(self, payload):
        pid, name, (has_ended, seen_us) = payload.unsigned(), payload.string(), payload.numbers(2)
        growth = self.row(Growth, payload)
        threads = [self.row(Threads, payload) for _ in range(payload.unsigned())]
        return Process(pid, threads, seen_us, has_ended, name, growth)

    def take(self, kind, payload):
        if kind == STACKS:
            self.define(payload)
        elif kind == STACK_TIMES:
            self.windows.append((*payload.numbers(2), self.rows(Time, payload)))
        elif kind == LATEST_STACKS:
            self.latest.append((payload.unsigned(), self.rows(Process, payload)))
        elif kind == PEAK_STACKS:
            self.peak = (*payload.numbers(2), self.row(Growth, payload), self.rows(Growth, payload))


@dataclass
class Recording:
    start: dict = field(default_factory=dict)
    end: dict = field(default_factory=dict)
    samples: list = field(default_factory=list)  # Of (time_us, {(device, name): value}).
    code: Code = field(default_factory=Code)


def apply_changes(payload, values):
    index = step = 0
    while payload.more():
        gap, operation = divmod(payload.unsigned(), 4)
        index += gap
        if operation in (0, 3):
            step = payload.signed()
        if operation == 3:
            payload.unsigned(), payload.unsigned()
        values[index] = values.get(index, 0) + step
        if operation == 2:
            del values[index]
        index += 1


def read(data):
    recording, series, values, time_us = Recording(), {}, {}, 0
    for kind, payload, _ in records(data):
        if kind in (START, END):
            (recording.start if kind == START else recording.end).update(payload.fields())
        elif kind == SERIES:
            index = payload.unsigned()
            name, device, _unit = (payload.string().decode() for _ in range(3))
            payload.unsigned()
            series[index] = ((device, name), payload.signed() / payload.signed())
        elif kind in (KEY_SAMPLE, SAMPLE):
            if kind == KEY_SAMPLE:
                values, time_us = {}, 0
            time_us += payload.signed()
            apply_changes(payload, values)
            scaled = {series[i][0]: value * series[i][1] for i, value in values.items()}
            recording.samples.append((time_us, scaled))
        else:
            recording.code.take(kind, payload)
    return recording


def unsigned(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + unsigned(value >> 7)


def signed(value):
    return unsigned(value << 1 ^ value >> 63)


def string(text):
    return unsigned(len(text)) + text


def fields(**named):
    return b"".join(
        string(name.encode())
        + (b"\1" + string(value) if isinstance(value, bytes) else b"\0" + signed(value))
        for name, value in named.items()
    )


def record(kind, payload):
    body = bytes([0xF5, kind]) + string(payload)
    return body + zlib.crc32(body).to_bytes(4, "little")


def series(index, name, device, unit=b"bytes", kind=0, multiplier=1, divisor=1):
    names = string(name) + string(device) + string(unit)
    scale = unsigned(kind) + signed(multiplier) + signed(divisor)
    return record(SERIES, unsigned(index) + names + scale)


def key_sample(time_us, *values):
    return record(KEY_SAMPLE, signed(time_us) + b"".join(b"\0" + signed(v) for v in values))


def span(name, pid, thread, start_ns, end_ns, depth=0):
    numbers = (pid, thread, depth, -1, start_ns, end_ns)
    return string(name) + string(b"") + b"".join(map(signed, numbers))


class CodeWriter:
    """Each of its records comes after one with the definitions that it needs."""

    def __init__(self):
        self.numbers, self.pending, self.written = {(): 0}, b"", 0

    def number(self, thing):
        """Of a name or a stack."""
        if thing in self.numbers:
            return self.numbers[thing]
        if isinstance(thing, bytes):
            self.pending += b"\0" + string(thing)
        else:
            file, line, function = thing[-1]
            caller, file, function = map(self.number, (thing[:-1], file, function))
            own = len(self.numbers)
            parts = (own - file, own - function, line, caller and own - caller)
            self.pending += b"".join(map(unsigned, parts))
        return self.numbers.setdefault(thing, len(self.numbers))

    def row(self, row):
        if isinstance(row, Process):
            head = unsigned(row.pid) + string(row.name) + bytes([row.has_ended])
            head += unsigned(row.seen_us) + self.row(row.growth) + unsigned(len(row.threads))
            return head + b"".join(map(self.row, row.threads))
        numbers = [self.number(row.stack), *row[1:]]
        if isinstance(row, Time):
            numbers[-1] = 0 if row.gpu_idle_us is None else row.gpu_idle_us + 1
        return b"".join(map(unsigned, numbers))

    def record(self, kind, numbers, rows):
        payload = b"".join([*map(unsigned, numbers), *map(self.row, rows)])
        definitions = self.pending and record(STACKS, unsigned(self.written + 1) + self.pending)
        self.pending, self.written = b"", len(self.numbers) - 1
        return definitions + record(kind, payload)

    def window(self, start_us, length_us, times):
        return self.record(STACK_TIMES, (start_us, length_us), times)

    def latest(self, time_us, processes):
        return self.record(LATEST_STACKS, (time_us,), processes)

    def peak(self, time_us, kib, reached, builders):
        return self.record(PEAK_STACKS, (time_us, kib), [reached, *builders])
