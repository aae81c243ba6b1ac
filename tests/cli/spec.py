"""A reader and a writer of recordings that know only what docs/reference/format.md says."""

import io
import zlib
from dataclasses import dataclass, field

HEADER = b"\x89JGAUGE\n\x01"
START, SERIES, KEY_SAMPLE, SAMPLE, PROCESSES, NOTE, END = range(1, 8)


class Payload(io.BytesIO):
    def more(self):
        return self.tell() < len(self.getbuffer())

    def unsigned(self):
        value = shift = 0
        while (byte := self.read(1)[0]) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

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


@dataclass
class Recording:
    start: dict = field(default_factory=dict)
    end: dict = field(default_factory=dict)
    samples: list = field(default_factory=list)  # Of (time_us, {(device, name): value}).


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
