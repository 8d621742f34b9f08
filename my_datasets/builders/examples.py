"""What a builder's own code yields, on its way to the writer: each picture is checked and fitted to its feature."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow_datasets as tfds
from PIL import Image

from my_datasets.builders import features as schemas
from my_datasets.builders import tfds_compat
from my_datasets.builders.provenance import CheckedPicture, origin_of
from my_datasets.building.checking import Checked, outcome_of
from my_datasets.errors import DataError, StorageError
from my_datasets.files import as_path
from my_datasets.parallel import ordered_map
from my_datasets.photos import encode
from my_datasets.photos.decode import Content
from my_datasets.photos.limits import BadPhoto, blaming_the_photo
from my_datasets.photos.prepare import Photo
from my_datasets.photos.together import Part, Rules, prepare_together
from my_datasets.progress import with_progress
from my_datasets.sources.entry import content_hash, named, unreadable
from my_datasets.spec import FILENAME, Column
from my_datasets.stored import protos
from my_datasets.stored.manifest import CONVERTED, KEPT, SKIPPED, Verdict
from my_datasets.stored.order import Key

_STAND_IN = b"\0my_datasets picture "
_NAME_KEYS = (FILENAME, "file_name", "filename")


class _Picture(NamedTuple):
    key: str
    content: Content | BadPhoto
    path: str  # Empty unless it was given as one.


class _Taken(NamedTuple):
    """An example that no longer depends on the generator, which may close its files or refill its arrays."""

    key: Key
    name: str
    features: protos.RecordFeatures  # With a stand-in for each picture.
    pictures: list[_Picture]
    origin: Sequence[Verdict]


def _read(value: Any) -> Content:
    if isinstance(value, bytes):
        return value
    if isinstance(value, str | os.PathLike):
        try:
            return as_path(value).read_bytes()
        except OSError as error:
            raise BadPhoto(unreadable(error, value)) from error
    with blaming_the_photo():
        if isinstance(value, Image.Image):
            is_plain = value.mode in ("L", "LA", "RGB", "RGBA", "I", "I;16", "F")
            return np.array(value) if is_plain else encode.palette_to_png(value)
        if hasattr(value, "read") or isinstance(value, bytearray | memoryview):
            return bytes(value.read() if hasattr(value, "read") else value)
        pixels = np.array(value)
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "biuf":
        raise BadPhoto(f"not a picture: a {type(value).__name__} of shape {pixels.shape}")
    return pixels


class Encoder:
    def __init__(
        self, features: Any, columns: Mapping[str, Column], rules: Rules, unwanted: Iterable[str], roots: Sequence[str]
    ) -> None:
        """`unwanted` are keys that the source gives and `_info` leaves out. Paths are written as below `roots`."""
        self._features, self._rules, self._unwanted, self._roots = features, rules, set(unwanted), roots
        found = {key: schemas.picture_column(key, one, rules.options) for key, one, _ in schemas.leaves(features)}
        self._columns = {
            key: columns[key] if key in columns and columns[key].picture else one for key, one in found.items() if one
        }
        self._holders = {
            key[:end]
            for key in self._columns
            for end in [0, len(key), *(n for n, sign in enumerate(key) if sign == "/")]
        }
        self._as_message = tfds_compat.example_maker(features)

    def checked(self, split: str, yielded: Iterable[Any], shuffled: bool, workers: int | None) -> Iterator[Checked]:
        taken = (self._take(split, number, one, shuffled) for number, one in enumerate(yielded))

        def weigh(one: _Taken) -> int:
            return sum(_size(picture.content) for picture in one.pictures)

        results = ordered_map(functools.partial(self._check, split), taken, weigh, workers)
        return with_progress(results, split, None, "examples")

    def _take(self, split: str, number: int, yielded: Any, shuffled: bool) -> _Taken:
        if not isinstance(yielded, tuple | list) or len(yielded) != 2:
            raise DataError(f"The generator of {split} yielded a {type(yielded).__name__}. Yield a key and an example.")
        key, example = yielded
        key = key.item() if isinstance(key, np.ndarray | np.generic) else key
        if shuffled and not isinstance(key, str | int | bytes):
            raise DataError(f"The key {key!r} in {split} is a {type(key).__name__}. Yield text or a whole number.")
        pictures: list[_Picture] = []
        fields = example if isinstance(example, dict) else {}
        origin = origin_of(fields)
        try:
            kept = {name: value for name, value in fields.items() if name not in self._unwanted} if fields else example
            _require_keys(kept, self._features)
            schemas.require_known_label(kept, self._features)
            message = self._as_message(self._set_aside(self._features, kept, "", 0, pictures))
        except StorageError:
            raise
        except (ValueError, TypeError, KeyError, AssertionError) as error:
            cause = " ".join(str(error).split())[:400].rstrip(".")
            raise DataError(
                f"The example {key!r} of {split} cannot be stored: {cause}. Yield what _info declares, or change that."
            ) from error
        name = next((fields[one] for one in _NAME_KEYS if isinstance(fields.get(one), str)), None)
        stored_key = key if shuffled or isinstance(key, int) else number
        return _Taken(
            stored_key,
            name or (key.decode(errors="replace") if isinstance(key, bytes) else str(key)),
            protos.from_message(message),
            pictures,
            origin,
        )

    def _set_aside(self, feature: Any, value: Any, key: str, depth: int, pictures: list[_Picture]) -> Any:
        """The value, with its pictures moved to `pictures`."""
        is_whole_video = isinstance(feature, tfds.features.Video) and not isinstance(value, list | tuple | np.ndarray)
        if key not in self._holders or is_whole_video:
            return value
        feature, more = schemas.inner(feature)
        depth += more
        if isinstance(feature, tfds.features.FeaturesDict) and isinstance(value, Mapping):
            return {
                name: self._set_aside(feature[name], one, f"{key}/{name}" if key else name, depth, pictures)
                if name in feature
                else one
                for name, one in value.items()
            }
        if depth:
            return [self._set_aside(feature, one, key, depth - 1, pictures) for one in value]
        if key not in self._columns:
            return value
        path = os.fspath(value) if isinstance(value, str | os.PathLike) else ""
        root = next((root for root in self._roots if path.startswith(root + "/")), "")
        try:
            content: Content | BadPhoto = _read(value)
        except BadPhoto as error:
            content = error
        pictures.append(_Picture(key, content, named(path.removeprefix(root + "/") if root else path).path))
        return _STAND_IN + b"%d" % (len(pictures) - 1)

    def _prepare(self, picture: _Picture, name: str) -> Photo | BadPhoto:
        content, column = picture.content, self._columns[picture.key]
        if isinstance(content, BadPhoto):
            return content
        if isinstance(content, CheckedPicture) and content.column == column:
            return Photo(content)
        return prepare_together([Part(content, column)], self._rules, name)[0]

    def _check(self, split: str, taken: _Taken) -> Checked:
        results = [self._prepare(picture, taken.name) for picture in taken.pictures]
        verdicts = _verdicts(split, taken, results)
        stand_ins = {
            _STAND_IN + b"%d" % number: one.data for number, one in enumerate(results) if isinstance(one, Photo)
        }
        if len(stand_ins) < len(results):
            return Checked(None, verdicts)
        features = [
            (
                key,
                one.type,
                [stand_ins.get(value, value) for value in one.values] if one.type == "bytes" else one.values,
            )
            for key, one in sorted(taken.features.items())
        ]
        label = taken.features.get("label")
        number = label.values[0] if label and label.type == "int64" and len(label.values) == 1 else None
        return Checked(protos.serialize(features), verdicts, number, taken.key)


def _require_keys(example: Any, features: Any) -> None:
    if (
        isinstance(example, dict)
        and isinstance(features, tfds.features.FeaturesDict)
        and example.keys() != features.keys()
    ):
        raise DataError(f"it has the keys {sorted(example)}, and the features are {sorted(features.keys())}")


def _size(content: Content | BadPhoto) -> int:
    return len(content) if isinstance(content, bytes) else content.nbytes if isinstance(content, np.ndarray) else 0


def _verdicts(split: str, taken: _Taken, results: Sequence[Photo | BadPhoto]) -> list[Verdict]:
    """A line for each listed file that the example came from, and one for each picture of the builder's own."""
    pairs = list(zip(taken.pictures, results, strict=True))
    failure = next((f"'{one.key}': {result}" for one, result in pairs if isinstance(result, BadPhoto)), None)
    own = [(picture, result) for picture, result in pairs if not isinstance(picture.content, CheckedPicture)]
    verdicts = [verdict._replace(split=split) for verdict in taken.origin]
    if failure:
        verdicts = [
            verdict._replace(outcome=SKIPPED, reason=f"as the builder yielded it, {failure}") for verdict in verdicts
        ]
    elif verdicts and len(pairs) - len(own) < len(verdicts):
        said = "; ".join(filter(None, [verdicts[0].reason, "replaced by the builder's own _generate_examples"]))
        verdicts[0] = verdicts[0]._replace(outcome=CONVERTED, reason=said)
    for picture, result in [(one, result) for one, result in own if one.path] if taken.origin else pairs:
        content = None if isinstance(picture.content, BadPhoto) else picture.content
        outcome, reason = outcome_of(result, content)
        if failure and outcome != SKIPPED:
            outcome, reason = SKIPPED, f"its example was skipped for {failure}"
        path = picture.path or (f"{taken.name} ({picture.key})" if len(pairs) > 1 else taken.name)
        sha256, part_of = None if content is None else content_hash(content), taken.name if verdicts else ""
        verdicts.append(
            Verdict(path, outcome, reason, split, sha256, "", part_of, str(taken.key), _size(picture.content))
        )
    return verdicts or [Verdict(taken.name, KEPT, "", split, key=str(taken.key))]
