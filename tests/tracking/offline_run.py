"""Reads back the .wandb file of a finished offline run, which W&B has no public reader for."""

import json
import struct

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7
LAST_FRAGMENTS = 1, 4


def records(data):
    """LevelDB's log format: fragments with a checksum, length and type, in fixed blocks."""
    fragments = []
    for start in range(0, len(data), BLOCK):
        block, offset = data[start : start + BLOCK], 0 if start else HEADER
        while offset + HEADER <= len(block):
            length, kind = struct.unpack_from("<4xHB", block, offset)
            offset += HEADER + length
            fragments.append(block[offset - length : offset])
            if kind in LAST_FRAGMENTS:
                yield Record.FromString(b"".join(fragments))
                fragments = []


def values(items):
    return {item.key or "/".join(item.nested_key): json.loads(item.value_json) for item in items}


class OfflineRun:
    def __init__(self, path):
        self.history, self.summary = [], {}
        for record in records(path.read_bytes()):
            if record.HasField("run"):
                self.id, self.group = record.run.run_id, record.run.run_group
                self.config = values(record.run.config.update)
            elif record.HasField("history"):
                self.history.append(values(record.history.item))
            elif record.HasField("summary"):
                self.summary |= values(record.summary.update)
            elif record.HasField("exit"):
                self.exit_code = record.exit.exit_code


def offline_runs(folder):
    return [OfflineRun(path) for path in sorted(folder.glob("**/offline-run-*/*.wandb"))]
