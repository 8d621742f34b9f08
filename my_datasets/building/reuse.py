"""Converted pictures of the previous build, taken over where their files have not changed."""

import contextlib
import itertools
import json
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import PIL
import simplejpeg

from my_datasets.building.examples import Prepared
from my_datasets.building.stored import Stored, shard_name
from my_datasets.building.writer import Written
from my_datasets.records import example, framing
from my_datasets.sources.entry import CONVERTED
from my_datasets.sources.layouts import Item
from my_datasets.spec import Options

INDEX_NAME = "reuse.jsonl"
_PHOTO_CODE_REVISION = 1  # Raise it when photos/ gives other bytes for the same input.


def _identity(item: Item) -> str:
    return "|".join(f"{entry.path}|{entry.size}|{entry.stamp:x}" for entry in item.entries)


def _digest(images: Sequence[bytes]) -> int:
    return zlib.crc32(b"".join(images))


class Reuse:
    """The index is a cache: whatever is missing from it or fails its checks is simply converted again."""

    def __init__(self, previous: Stored | None, options: Options, sources: list[str], image_keys: list[str]) -> None:
        self._recipe = [
            _PHOTO_CODE_REVISION,
            PIL.__version__,
            simplejpeg.__version__,
            options.chosen(),
            sources,
            image_keys,
        ]
        self._image_keys = image_keys
        self._folder = previous.path if previous else Path()
        self._earlier: dict[tuple[str, str], str] = {}
        self._current: dict[str, dict[Any, str]] = {}
        with contextlib.suppress(OSError, ValueError, StopIteration):
            if previous:
                with (previous.path / INDEX_NAME).open() as lines:
                    if json.loads(next(lines)) == self._recipe:
                        self._earlier = {tuple(json.loads(line)[:2]): line for line in lines}

    def has(self, item: Item) -> bool:
        return bool(self._earlier) and (item.split, _identity(item)) in self._earlier

    def take(self, item: Item) -> Prepared | None:
        if self.has(item):
            with contextlib.suppress(OSError, ValueError, KeyError, IndexError):
                *_, verdicts, digest, shard, offset = json.loads(self._earlier.pop((item.split, _identity(item))))
                features = example.parse(framing.read_at(self._folder / shard, offset) or b"")
                images = [features[key].values[0] for key in self._image_keys]
                if _digest(images) == digest:
                    return Prepared(verdicts, images)
        return None

    def remember(self, key: str, item: Item, prepared: Prepared) -> None:
        if any(verdict[0] == CONVERTED for verdict in prepared.verdicts):
            line = json.dumps([item.split, _identity(item), prepared.verdicts, _digest(prepared.images)])
            self._current.setdefault(item.split, {})[key] = line

    def write_index(self, folder: Path, name: str, written: dict[str, Written]) -> None:
        if self._current and all(split.record_sizes for split in written.values()):
            with (folder / INDEX_NAME).open("w") as file:
                file.write(json.dumps(self._recipe) + "\n")
                for split, result in written.items():
                    file.writelines(self._lines(name, split, result))

    def _lines(self, name: str, split: str, written: Written) -> Iterator[str]:
        known, records = self._current.get(split, {}), zip(written.keys, written.record_sizes, strict=True)
        for index, length in enumerate(written.shard_lengths):
            shard, offset = shard_name(name, split, "tfrecord", index, len(written.shard_lengths)), 0
            for key, size in itertools.islice(records, length):
                if key in known:
                    yield f'{known[key][:-1]}, "{shard}", {offset}]\n'
                offset += size
