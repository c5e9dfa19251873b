"""The shape of conf/downloads.yaml."""

from dataclasses import dataclass


@dataclass
class RemoteFile:
    name: str  # its suffix says how to unpack it
    urls: list[str]  # tried in turn
    md5: str | None = None


@dataclass
class DatasetPart:
    folder: str  # under the root
    domains: list[str]  # none for a folder of lists that later parts are read with
    files: list[RemoteFile]


@dataclass
class DatasetSource:
    parts: list[DatasetPart]
    terms: str | None = None
