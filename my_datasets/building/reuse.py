"""The previous build's converted pictures are taken over where their files have not changed.

The index is a cache: whatever is missing from it or fails its checks is simply converted again.
"""

import contextlib
import dataclasses
import hashlib
import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO, cast

import PIL
import simplejpeg

from my_datasets.example.columns import Columns, FieldType
from my_datasets.example.example import Example
from my_datasets.example.fields import field_of
from my_datasets.example.remarks import Event, Remark, as_sentence
from my_datasets.example.verdicts import Outcome, Verdict
from my_datasets.files import Json, with_texts, without_home
from my_datasets.photos.schema import Schema
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.sample import Sample
from my_datasets.stored import serializing
from my_datasets.stored.access import RecordReader
from my_datasets.stored.dataset import Stored
from my_datasets.stored.record import REUSE_NAME

_PHOTO_CODE_REVISION = 4  # Raise it when photos/ gives other bytes for the same input.
_OF_PICTURES = ("size", "fit", "quality", "grey", "strip_exif", "check", "orientation")
_OF_SOURCES = ("value_range", "axes", "shape", "dtype", "root", "salvage")


def recipe(schema: Schema, sources: Sequence[str]) -> str:
    """Returns all that a picture's bytes depend on, beside its file."""
    columns = {key: dataclasses.astuple(column) for key, column in schema.columns.items() if column.has_geometry}
    options = [getattr(schema.options, name) for name in (*_OF_PICTURES, *_OF_SOURCES)]
    versions = [_PHOTO_CODE_REVISION, PIL.__version__, simplejpeg.__version__]
    return json.dumps([versions, options, hashlib.sha256(repr(sources).encode()).hexdigest(), columns]) + "\n"


def _identity(sample: Sample) -> str:
    files = [f"{file.path}|{file.size}|{file.stamp:x}|{as_sentence(file.remarks)}" for file in sample.files()]
    return without_home("|".join([sample.stored_split, sample.key, *files]))


def _digest(example: Example) -> int:
    return zlib.crc32(b"".join(cast(bytes, picture.content) for picture in example.pictures().values()))


def _verdict_as_json(verdict: Verdict) -> Json:
    remarks = [[remark.event.name, remark.details, remark.feature] for remark in verdict.remarks]
    return verdict._asdict() | {"remarks": remarks}


def _verdict_from_json(content: Json) -> Verdict:
    remarks = tuple(Remark(Event[name], tuple(details), feature) for name, details, feature in content["remarks"])
    return Verdict(**content)._replace(outcome=Outcome(content["outcome"]), remarks=remarks)


def reusable(sample: Sample, checked: Example, columns: Columns) -> Json | None:
    """Boxes would have to follow what was done to the pictures, so examples that have any are converted again."""
    if not any(verdict.outcome == Outcome.CONVERTED for verdict in checked.verdicts):
        return None
    if any(column.type is FieldType.BOX for column in columns.values()):
        return None
    return {
        "identity": _identity(sample),
        "verdicts": with_texts(list(map(_verdict_as_json, checked.verdicts)), without_home),
        "keys": list(dict.fromkeys(key for key, _ in checked.pictures())),
        "digest": _digest(checked),
    }


class Earlier:
    def __init__(self, previous: Stored | None, recipe: str) -> None:
        self._lines: dict[str, str] = {}
        if previous and isinstance(previous.path, Path) and previous.file_format == "tfrecord":
            with contextlib.suppress(OSError, ValueError, KeyError), (previous.path / REUSE_NAME).open() as lines:
                if lines.readline() == recipe:
                    self._records = RecordReader(previous)
                    self._lines = {json.loads(line)["identity"]: line for line in lines}

    def take(self, sample: Sample, maker: ExampleMaker) -> Example | None:
        """Returns the sample as a checked example, with the pictures that the previous build stored."""
        line = self._lines.pop(_identity(sample), None) if self._lines else None
        if line is None:
            return None
        with contextlib.suppress(OSError, ValueError, KeyError, IndexError):
            known = json.loads(line)
            payload = self._records[self._records.rows(sample.stored_split)[known["position"]]]
            columns = {key: maker.columns[key] for key in known["keys"]}
            values = serializing.deserialize(payload, columns)
            example = maker.example_with(sample, {key: field_of(columns[key], values[key]) for key in columns})
            if _digest(example) == known["digest"]:
                return example._replace(verdicts=tuple(map(_verdict_from_json, known["verdicts"])))
        return None


class ReuseIndex(contextlib.ExitStack):
    """This is the index of the build under way. It has no file until something is converted."""

    def __init__(self, folder: Path, recipe: str) -> None:
        super().__init__()
        self._path = folder / REUSE_NAME
        self._recipe = recipe
        self._file: IO[str] | None = None

    def add(self, position: int, reusable: Json) -> None:
        if self._file is None:
            self._file = self.enter_context(self._path.open("w"))
            self._file.write(self._recipe)
        self._file.write(json.dumps(reusable | {"position": position}) + "\n")
