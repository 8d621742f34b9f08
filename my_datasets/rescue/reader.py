"""`read_records` gives any TFRecord of images as numpy arrays."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from my_datasets.arguments import Range
from my_datasets.conventions.names import Hint, hints_in, names_a_target
from my_datasets.conventions.ranges import decide_range
from my_datasets.errors import DataError, StorageError, UsageError, warn
from my_datasets.files import Json, Location, PathLike, as_path
from my_datasets.options import Options
from my_datasets.parallel import with_progress
from my_datasets.photos import decode, values
from my_datasets.photos.limits import BadPhoto
from my_datasets.rescue import record_files, schema
from my_datasets.rescue.census import Census
from my_datasets.rescue.schema import RecordField
from my_datasets.stored import framing, protos
from my_datasets.stored.protos import RecordFeatures

if TYPE_CHECKING:
    import tensorflow as tf


def _steady_keys(sample: Sequence[RecordFeatures], picture_key: str) -> list[str]:
    """Returns the keys that stay the same from row to row, so that a change in one begins a new picture."""

    def changes(key: str) -> int:
        values = [list(example[key].values) if key in example else None for example in sample]
        return sum(before != after for before, after in itertools.pairwise(values))

    return [key for key in sample[0] if key != picture_key and changes(key) * 4 < len(sample)]


def _split_pictures(rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yields each picture in a run of rows, with its first row's index.

    A run is cut only into equal parts, and only where every cut falls on a seam.
    """
    steps = np.array([np.abs(below.astype(np.float32) - above).mean() for above, below in itertools.pairwise(rows)])
    height = len(rows)
    for candidate in range(max(8, rows.shape[1] // 2), len(rows) // 2 + 1):
        if len(rows) % candidate == 0:
            seams = np.arange(candidate - 1, len(steps), candidate)
            if np.median(steps[seams]) > 1.2 * np.percentile(np.delete(steps, seams), 98) and (
                steps[seams].min() > 2 * np.median(steps)
            ):
                height = candidate
                break
    for start in range(0, len(rows), height):
        yield start, rows[start : start + height]


class ParsedRecord(NamedTuple):
    """This is one example. A picture is its encoded bytes, or an array where it was stored raw."""

    file: Location
    number: int
    values: Json
    problems: dict[str, str]  # Why a key's value could not be had.
    paths: dict[str, bytes]  # As stored, for the pictures that were looked for under the root.

    def require_sound(self) -> None:
        for key, problem in self.problems.items():
            raise DataError(f"{self.file}: record {self.number}, feature '{key}': {problem}")


class Records:
    """These are the examples of one or more TFRecord files. Iterating gives dicts, with pictures as numpy arrays."""

    def __init__(self, paths: Sequence[Location], options: Options, whole: bool = False) -> None:
        """With `whole`, every record is counted before the schema is drawn up, and not only the first ones."""
        self.files = list(paths)
        self.options = options
        self.damage: dict[framing.Damage, None] = {}  # What salvage passed over, each place once.
        self._whole = whole
        self.census = self._take_census()
        self.schema: dict[str, RecordField] = schema.infer(self.census, options)

    def __repr__(self) -> str:
        features = ", ".join(f"{key}: {field.content}" for key, field in self.schema.items())
        return f"<Records of {len(self.files)} file(s); {features}>"

    def _payloads(self) -> Iterator[tuple[Location, framing.Record]]:
        for path in self.files:
            for record in framing.read(path, self._pass_over if self.options.salvage else None):
                yield path, record

    def _pass_over(self, damage: framing.Damage) -> None:
        if damage not in self.damage and not self._whole:
            warn(f"Passed over {damage}.")
        self.damage[damage] = None

    def _take_census(self) -> Census:
        census = Census()
        try:
            for _, record in with_progress(self._payloads(), "read", None, "records"):
                census.add(protos.parse(record.payload), len(record.payload))
                if census.sample_is_full and not self._whole:
                    break
        except DataError:
            if self._whole or not census.records:  # Otherwise iteration yields what is sound, then meets the error.
                raise
        if not census.records:
            cause = f"holds no sound record ({next(iter(self.damage))})" if self.damage else "is empty"
            raise DataError(f"{self.files[0]} {cause}. If you wrote it, close the writer; if not, fetch it again.")
        return census

    @functools.cached_property
    def _counted(self) -> "Records":
        return self if self._whole else Records(self.files, self.options, whole=True)

    @property
    def picture_keys(self) -> list[str]:
        """Returns the keys of the pictures, the main one first."""
        found = (schema.PATHS,) if self.options.root else ()
        keys = [key for key, field in self.schema.items() if field.is_image or field.content in found]
        return sorted(keys, key=lambda key: (names_a_target(key) or Hint.THUMBNAIL in hints_in(key), key != "image"))

    def sampled(self, key: str) -> list[RecordFeatures]:
        """Returns the first records in which a feature has a value of its usual type."""
        usual = (one for one in self.census.sample if key in one and one[key].type == self.schema[key].type)
        return [one for one in usual if not one[key].is_empty][: schema.JUDGED]

    def value_in(self, sampled: RecordFeatures, key: str) -> Any:
        return self._read_row(self.files[0], 0, sampled).values[key]

    def rows(self) -> Iterator[ParsedRecord]:
        parsed = ((path, record.number, protos.parse(record.payload)) for path, record in self._payloads())
        key = next((key for key, field in self.schema.items() if field.raw and field.raw.one_row), None)
        if key is None:
            yield from itertools.starmap(self._read_row, parsed)
            return
        steady = _steady_keys(self.census.sample, key)
        for _, run in itertools.groupby(
            parsed, lambda one: (one[0], [list(one[2][name].values) for name in steady if name in one[2]])
        ):
            parts = list(itertools.starmap(self._read_row, run))
            for part in parts:
                part.require_sound()
            for start, picture in _split_pictures(np.concatenate([part.values[key] for part in parts])):
                yield parts[start]._replace(values={**parts[start].values, key: picture})

    def _read_row(self, path: Location, number: int, features: protos.RecordFeatures) -> ParsedRecord:
        row = ParsedRecord(path, number, dict.fromkeys(self.schema), {}, {})
        for key, feature in features.items():
            field = self.schema.get(key) or RecordField(key, feature.type, schema.BYTES, len(feature.values) != 1)
            if field.content == schema.PATHS and feature.values:
                row.paths[key] = feature.values[0]
            try:
                row.values[key] = self._value(field, feature, features)
            except StorageError:
                raise
            except DataError as error:
                row.problems[key] = str(error)
        return row

    def _value(self, field: RecordField, feature: protos.Feature, features: protos.RecordFeatures) -> object:
        if feature.is_empty and (field.type != feature.type or field.is_image or field.wrappers):
            return None
        if feature.type != field.type and (field.is_image or field.wrappers):
            raise DataError(f"it holds {feature.type} values, where the other records hold {field.type}.")
        if feature.type != "bytes" and not field.is_image:
            array = schema.numbers(feature)
            if feature.steps is None:
                return array if field.is_list or array.size != 1 else array[0]
            steps = np.split(array, np.cumsum(feature.steps)[:-1])
            return np.stack(steps) if len(set(feature.steps)) == 1 else steps
        items = [self._item(field, item, features) for item in field.unwrap(feature)]
        return items if field.is_list or len(items) != 1 else items[0]

    def _item(self, field: RecordField, item: Any, features: protos.RecordFeatures) -> Any:
        if field.raw:
            picture = field.raw.picture(item, features)
            converted = picture.astype(field.dtype, order="C")
            if field.dtype != field.raw.dtype and not np.array_equal(converted, picture):
                raise DataError(f"unlike the first records, it is not all 0 to 255. Pass --dtype {field.raw.dtype}.")
            return converted
        if field.content == schema.PATHS and self.options.root:
            return _read_under(as_path(self.options.root), item.decode(errors="surrogateescape"))
        if field.content in (schema.TEXT, schema.PATHS):
            with contextlib.suppress(UnicodeDecodeError):
                return item.decode()
        return item

    def value_range(self, key: str) -> Range:
        """Returns black and white of a feature of raw pixels, which are decided once for all its records."""
        dtype = np.dtype(self.schema[key].dtype)
        if self.options.photo_range or dtype == np.uint8:
            return self.options.photo_range or (0, 255)
        pictures = (np.asarray(row.values[key]) for row in self.rows() if row.values[key] is not None)
        what = f"Feature '{key}' of {self.files[0]}"
        return decide_range(dtype, *values.extremes(pictures), what, lossless=self.options.lossless is True)

    def __iter__(self) -> Iterator[Json]:
        pictures = self.picture_keys
        for row in self.rows():
            for key in pictures:
                try:
                    row.values[key] = _decoded(row.values[key])
                except BadPhoto as error:
                    row.problems[key] = f"{error}. `my-datasets build NAME --from FILE` repacks the other records."
            row.require_sound()
            yield row.values

    def to_numpy(self) -> dict[str, np.ndarray | list[Any]]:
        """Returns every feature's values: one array where all have the same shape, and otherwise a list."""
        examples = list(self)
        keys = dict.fromkeys(key for one in examples for key in one)
        return {key: stack([one.get(key) for one in examples]) for key in keys}

    def as_dataset(self) -> "tf.data.Dataset":
        """Returns the same dicts as a `tf.data.Dataset`. A missing value is -1, NaN, "" or an empty array."""
        from my_datasets.rescue.tf_dataset import as_dataset

        return as_dataset(self._counted, self._counted.schema, self._counted.picture_keys)


def _decoded(value: object) -> object:
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    return decode.to_array(value) if isinstance(value, bytes) else value


def stack(column: list[Any]) -> np.ndarray | list[Any]:
    # numpy's fixed-width bytes drop trailing zeros, so bytes stay in a list.
    if any(value is None or isinstance(value, bytes | list) for value in column):
        return column
    is_uniform = len({(np.shape(value), isinstance(value, str)) for value in column}) == 1
    return np.array(column) if is_uniform else column


def _read_under(root: Location, stored: str) -> bytes:
    """The stored path is from another machine, so the longest end of it that exists under the root is taken."""
    parts = [part for part in re.split(r"[\\/]", stored) if part not in ("", ".", "..") and not part.endswith(":")]
    for start in range(len(parts)):
        with contextlib.suppress(OSError):
            if "\0" not in stored and (path := root / "/".join(parts[start:])).is_file():
                return path.read_bytes()
    raise DataError(f"{stored} was not found under {root}. Give the folder that holds the files as --root (root=).")


def open_records(path: PathLike, options: Options, whole: bool) -> Records:
    if options.root and not as_path(options.root).is_dir():
        raise DataError(f"The root {options.root} is not a folder. Check the path.")
    records = Records(record_files.find(path), options, whole)
    if options.shape and not any(
        field.content == schema.ENCODED or (field.raw and field.raw.origin == "given")
        for field in records.schema.values()
    ):
        shapes = ", ".join("x".join(map(str, shape)) for shape in options.shape)
        message = f"No feature in the first records of {path} has the size of shape {shapes}."
        if not records.picture_keys or records.census.records <= schema.JUDGED:
            raise UsageError(f"{message} `my-datasets inspect` lists the candidates.")
        warn(f"{message} It is used only for later records that have its size.")
    return records


def read_records(
    path: PathLike,
    *,
    shape: Sequence[object] | str | None = None,
    dtype: object = None,
    root: PathLike | None = None,
    salvage: bool = False,
) -> Records:
    """Opens a TFRecord file, glob, folder or TFDS directory whose schema you do not know.

    Args:
        shape: the shape of raw pixels that were stored without one, or a list of such shapes.
        dtype: the dtype that raw bytes were stored in.
        root: the folder that holds the pictures, where records hold only their paths.
        salvage: pass over damaged records with a warning, where the default is an error.
    """
    options = Options().updated({"shape": shape, "dtype": dtype, "root": root, "salvage": salvage})
    return open_records(path, options, whole=False)
