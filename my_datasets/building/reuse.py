"""Makes the records of a plan's samples, and takes from the last build those whose files have not changed."""

import contextlib
import dataclasses
import json
from collections.abc import Sequence
from typing import cast

import PIL
import simplejpeg

from my_datasets.building.check import STRIPPED, check, is_skipped
from my_datasets.building.describing import Described, Describer
from my_datasets.building.parts import Counted, Recorded, Recorder
from my_datasets.errors import DataError
from my_datasets.example.example import Example
from my_datasets.example.fields import Picture, field_of
from my_datasets.example.remarks import Event, Remark
from my_datasets.example.verdicts import Outcome, Verdict
from my_datasets.files import Json, with_texts, without_home
from my_datasets.history.cache import Cache, Learnt, key_of
from my_datasets.options import Shapes
from my_datasets.photos import jpeg
from my_datasets.photos.identity import IDENTITY_BYTES, digest, identity_of, identity_of_all
from my_datasets.photos.schema import Schema
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.sample import Sample
from my_datasets.sources.file import content_hash
from my_datasets.stored import framing, serializing
from my_datasets.stored.access import RecordReader
from my_datasets.stored.dataset import Stored

_PHOTO_CODE_REVISION = 6  # Raise it when photos/ gives other bytes for the same input.
_PLAIN_VERDICTS = {"kept": (), "stripped": STRIPPED}  # Most examples have one of these, which need no JSON.


def recipe_of(schema: Schema, sources: Sequence[str]) -> str:
    """Returns a key of all that a picture's bytes depend on, beside its file."""
    columns = {key: dataclasses.astuple(column) for key, column in schema.columns.items() if column.has_geometry}
    options = schema.options.chosen(Shapes.PICTURES, Shapes.READING)
    code = _PHOTO_CODE_REVISION, PIL.__version__, simplejpeg.__version__
    return key_of(code, options, sources, columns, schema.drawn_on.name)


def _verdict_as_json(verdict: Verdict) -> Json:
    remarks = [[remark.event.name, remark.details, remark.feature] for remark in verdict.remarks]
    return verdict._asdict() | {"remarks": remarks}


def _verdict_from_json(content: Json, split: str) -> Verdict:
    remarks = tuple(Remark(Event[name], tuple(details), feature) for name, details, feature in content["remarks"])
    return Verdict(**content)._replace(outcome=Outcome(content["outcome"]), remarks=remarks, split=split)


def _verdicts_as_text(verdicts: Sequence[Verdict]) -> str:
    if len(verdicts) == 1 and verdicts[0].outcome is Outcome.KEPT:
        for kind, remarks in _PLAIN_VERDICTS.items():
            if remarks == verdicts[0].remarks:
                return kind
    return json.dumps(with_texts(list(map(_verdict_as_json, verdicts)), without_home))


def identities_of(sample: Sample) -> tuple[str, str]:
    """Reads a sample's files, and returns the identity of its first picture and that of its others."""
    first, *others = (file.identity or identity_of(file.read()) for file in sample.files())
    return first, identity_of_all(others)


class Earlier:
    """The records of the last build."""

    def __init__(self, previous: Stored | None, cache: Cache, recipe: str) -> None:
        self._cache: Cache | None = None
        if previous and cache.recipe == recipe and previous.file_format == "tfrecord":
            with contextlib.suppress(OSError, DataError):
                self._records = RecordReader(previous)
                self._cache = cache

    def find(self, key: str) -> tuple[Learnt, bytes] | None:
        learnt = self._cache.example(key) if self._cache else None
        framed = self._records.framed(learnt.row) if learnt and learnt.row < len(self._records) else None
        return (learnt, framed) if learnt and framed else None


class SampleRecorder:
    def __init__(self, maker: ExampleMaker, schema: Schema, earlier: Earlier | None = None) -> None:
        self._maker = maker
        self._schema = schema
        self._earlier = earlier
        self._recorder = Recorder(schema)
        self._describer = Describer(maker, bool(schema.options.folds))
        self._main_key = next(iter(schema.columns))

    def record_all(self, samples: Sequence[Sample]) -> list[Recorded]:
        """All that releases the GIL is done for every sample first, so that threads seldom wait for each other."""
        keys = [sample.files_key() for sample in samples]
        described = list(map(self._describer.described, samples))
        records = list(map(self._taken, samples, keys, described))
        checked = {row: self._checked(samples[row]) for row, record in enumerate(records) if record is None}
        for row, (example, learnt) in checked.items():
            recorded = self._recorder.record_checked(example)
            if learnt:
                recorded = self._with_lines(recorded, samples[row], keys[row], described[row], learnt)
            records[row] = recorded
        return cast(list[Recorded], records)

    def _checked(self, sample: Sample) -> tuple[Example, Learnt | None]:
        """Nothing is learnt of an example that is skipped."""
        example = self._maker.example(sample)
        checked = check(example, self._schema, sample.stored_split)
        if is_skipped(checked):
            return checked, None
        verdicts = _verdicts_as_text(checked.verdicts)
        sha256 = checked.verdicts[0].sha256 or content_hash(cast(Picture, example.fields[self._main_key]).content)
        picture, partners = self._identities(sample, example, checked, verdicts in _PLAIN_VERDICTS)
        return checked, Learnt(0, sha256, picture, partners, "", "", verdicts)

    def _identities(self, sample: Sample, example: Example, checked: Example, is_kept: bool) -> tuple[str, str]:
        first = cast(Picture, example.fields[self._main_key]).content
        is_a_lone_photo = not (sample.pictures or sample.file.identity)
        is_stored_bare = is_kept and is_a_lone_photo and self._schema.options.strip_exif
        if is_stored_bare and isinstance(first, bytes) and first.startswith(jpeg.START):
            sha256 = checked.verdicts[0].sha256
            stored = cast(bytes, cast(Picture, checked.fields[self._main_key]).content)
            return (sha256[: 2 * IDENTITY_BYTES] if sha256 and stored is first else digest(stored)), ""
        contents = [first, *(one.content for (key, _), one in example.pictures().items() if key in sample.pictures)]
        pairs = zip(sample.files(), contents, strict=True)
        own, *others = (file.identity or identity_of(content) for file, content in pairs)
        return own, identity_of_all(others)

    def _with_lines(
        self, recorded: Recorded, sample: Sample, key: str, described: Described, learnt: Learnt
    ) -> Recorded:
        _, sha256, picture, partners, _, _, verdicts = learnt
        label = recorded.label if isinstance(recorded.label, int) else json.dumps(recorded.label)
        return recorded._replace(
            entry=self._describer.line(sample, described, picture, partners),
            learnt=f"{key}\t{sha256}\t{picture}\t{partners}\t{described.record}\t{label}\t{verdicts}",
        )

    def _verdicts(self, sample: Sample, learnt: Learnt) -> tuple[Verdict, ...]:
        split = sample.stored_split
        if learnt.verdicts not in _PLAIN_VERDICTS:
            return tuple(_verdict_from_json(one, split) for one in json.loads(learnt.verdicts))
        file, remarks = sample.file, _PLAIN_VERDICTS[learnt.verdicts]
        return (Verdict(file.path, Outcome.KEPT, remarks, split, learnt.sha256, file.source, size=file.size),)

    def _taken(self, sample: Sample, key: str, described: Described) -> Recorded | None:
        """Boxes would have to follow what was done to the pictures, so new ones need the files again."""
        found = self._earlier.find(key) if self._earlier else None
        if found is None or (found[0].values != described.record and self._schema.box_keys):
            return None
        learnt, framed = found
        try:
            verdicts = self._verdicts(sample, learnt)
            if learnt.values == described.record:
                label = json.loads(learnt.label)
                counted: Counted = tuple(label) if isinstance(label, list) else label
                recorded = Recorded(framed, verdicts, counted, checksum=framed[-4:])
            else:
                recorded = self._with_new_values(sample, framed, verdicts)
        except (ValueError, KeyError, TypeError):  # The cache is damaged.
            return None
        is_converted = any(verdict.outcome is Outcome.CONVERTED for verdict in verdicts)
        return self._with_lines(recorded._replace(is_reused=is_converted), sample, key, described, learnt)

    def _with_new_values(self, sample: Sample, framed: bytes, verdicts: tuple[Verdict, ...]) -> Recorded:
        columns = {slot.key: self._maker.columns[slot.key] for slot in self._maker.slots(sample)}
        stored = serializing.deserialize(framed[framing.HEADER_BYTES : -4], columns)
        example = self._maker.example_with(sample, {key: field_of(columns[key], stored[key]) for key in columns})
        return self._recorder.record_checked(example._replace(verdicts=verdicts))
