"""The writer of every format takes these values."""

import dataclasses
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from my_datasets.errors import UsageError
from my_datasets.example.categories import categories_of
from my_datasets.example.columns import FILENAME, IMAGE_ID, ClassColumn, KeypointsColumn
from my_datasets.example.outlines import Outline, image_id_of, object_keys, outlines_in
from my_datasets.example.transform import Size
from my_datasets.exporting.to_folder import safe_file_name
from my_datasets.files import Json, without_home
from my_datasets.parallel import with_progress
from my_datasets.photos import decode, metadata
from my_datasets.sources.file import unique_name
from my_datasets.stored.dataset import Stored

_NO_CLASS = "object"


class AnnotatedPhoto(NamedTuple):
    split: str
    name: str  # Of its file. No other photo has the same stem.
    data: bytes
    size: Size
    outlines: Sequence[Outline]
    id: int | str

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.name)[0]


class AnnotatedSet:
    """It counts what its objects have, so that the export can say what a format has lost."""

    def __init__(self, stored: Stored, strip_exif: bool) -> None:
        self._stored = stored
        self._strip_exif = strip_exif
        columns = stored.columns
        self.keys = object_keys(columns)
        self.picture_key = columns[self.keys["corners"]].reference_image if self.keys else ""
        if self.picture_key not in stored.image_keys:
            raise UsageError(
                f"{stored.record.reference} has no boxes. Leave out --format, or build it with --annotations."
            )
        self.keypoints = cast(KeypointsColumn, columns[self.keys["keypoints"]]) if "keypoints" in self.keys else None
        self.names = list(columns[self.keys["label"]].names) if "label" in self.keys else []
        self._classes = cast(ClassColumn, columns.get(self.keys.get("label", ""), ClassColumn()))
        self.notes: list[str] = []  # For the user, from the writer.
        self.splits = list(stored.record.splits)
        self.counts: Counter[str] = Counter()  # Of the objects that have each attribute.
        self.photo_count = 0

    @property
    def point_names(self) -> list[str]:
        if self.keypoints is None:
            return []
        return list(self.keypoints.names or map(str, range(self.keypoints.shape[0] or 0)))

    @property
    def has_outlines(self) -> bool:
        return "polygons" in self.keys or "region" in self.keys

    def categories(self) -> list[Json]:
        return categories_of(dataclasses.replace(self._classes, names=tuple(self.names)))

    def other_features(self) -> list[str]:
        """Returns the features that no format of objects has a place for."""
        taken = {*self.keys.values(), self.picture_key, FILENAME, IMAGE_ID}
        columns = self._stored.columns
        return [key for key, column in columns.items() if key not in taken and (key != "label" or column.names)]

    def _with_a_class(self, outline: Outline) -> Outline:
        if outline.name:
            return outline
        if _NO_CLASS not in self.names:
            self.names.append(_NO_CLASS)
        return outline._replace(label=self.names.index(_NO_CLASS), name=_NO_CLASS)

    def _count(self, outlines: Iterable[Outline]) -> None:
        for one in outlines:
            self.counts.update(name for name in ("polygons", "is_crowd", "is_difficult") if getattr(one, name))
            self.counts["region"] += bool(one.region and not one.polygons)
            self.counts["keypoints"] += any(visibility for _, _, visibility in one.keypoints)

    def photos(self) -> Iterator[AnnotatedPhoto]:
        """`names` is whole only once all of them have been taken."""
        taken: dict[str, int] = {}
        examples = with_progress(self._stored.examples(), "export", sum(self._stored.record.splits.values()))
        for number, (split, example) in enumerate(examples):
            data = example[self.picture_key]
            stated = posixpath.basename(without_home(str(example.get(FILENAME) or f"{number:06d}")))
            stem, suffix = posixpath.splitext(safe_file_name("", stated, data))
            unique_stem = unique_name(f"{stem}.jpg", taken).removesuffix(".jpg")
            size = decode.header(data).size
            outlines = list(map(self._with_a_class, outlines_in(example, self._stored.columns, size)))
            self._count(outlines)
            self.photo_count += 1
            data = metadata.stripped(data) if self._strip_exif else data
            yield AnnotatedPhoto(split, unique_stem + suffix, data, size, outlines, image_id_of(example, number))


def write_file(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def rounded(pixels: float) -> float:
    """Rounds to a hundredth of a pixel. A whole number is written as one, which some readers need."""
    near = round(pixels, 2)
    return int(near) if near % 1 == 0 else near
