"""Reads the files of wandb's offline runs: LevelDB's log format, with protocol buffers in it."""

import json
import struct
from pathlib import Path

BLOCK_BYTES = 32768


def parts(folder, name):
    """A run has one more file each time it is resumed."""
    return sorted(Path(folder).glob(f"wandb/offline-run-*/run-{name}.wandb"))


def records(folder, name):
    from wandb.proto.wandb_internal_pb2 import Record

    for path in parts(folder, name):
        content, at, pieces = path.read_bytes(), 7, b""
        while at + 7 <= len(content):
            size, kind = struct.unpack_from("<HB", content, at + 4)
            pieces += content[at + 7 : at + 7 + size]
            at += 7 + size
            if -at % BLOCK_BYTES < 7:
                at += -at % BLOCK_BYTES
            if kind in (1, 4):  # A whole record, or its last piece.
                yield Record.FromString(pieces)
                pieces = b""


def history(folder, name):
    for record in records(folder, name):
        if items := record.history.item:
            row = {i.key or "/".join(i.nested_key): json.loads(i.value_json) for i in items}
            yield {key: row[key] for key in row.keys() - {"_timestamp", "_runtime"}}
