"""One pass over a dataset measures each picture that an earlier report has not."""

import itertools
import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from my_datasets.copies import signatures, similar
from my_datasets.errors import DataError
from my_datasets.example.captions import mask_id_name
from my_datasets.example.outlines import box_key, outlines_in
from my_datasets.example.transform import Size
from my_datasets.files import Json
from my_datasets.parallel import with_progress
from my_datasets.review import cells, copies, measures, tables
from my_datasets.review.layout import PictureLayout
from my_datasets.review.measures import Measurement, Unmeasured
from my_datasets.review.tables import Comparisons, Tables
from my_datasets.stored.dataset import Stored


class _Task(NamedTuple):
    example: int
    split: str
    values: Json
    known: list[Measurement | None]  # For each of its pictures.
    new: list[Unmeasured]


class _Known:
    """These are the pictures that an earlier report measured."""

    def __init__(self, earlier: tuple[Tables, Comparisons] | None) -> None:
        self._rows: dict[bytes, int] = {}
        self.verdicts = np.zeros(0, similar.VERDICTS)
        if earlier:
            measured, comparisons = earlier
            self._measures = measured.measures
            self._signatures = comparisons.signatures
            self._id_pixels: dict[int, dict[int, int]] = defaultdict(dict)
            for picture, number, pixels in measured.mask_ids.tolist():
                self._id_pixels[picture][number] = pixels
            self._rows = {digest: row for row, digest in enumerate(measured.measures["digest"].tolist())}
            self.verdicts = comparisons.verdicts

    @property
    def count(self) -> int:
        return len(self._rows)

    def get(self, digest: bytes) -> Measurement | None:
        row = self._rows.get(digest)
        if row is None:
            return None
        return Measurement(self._measures[row].item(), self._signatures[row], self._id_pixels.get(row, {}))


class _Tabulator:
    def __init__(self, stored: Stored, layout: PictureLayout) -> None:
        self._columns = stored.columns
        self._layout = layout
        self._label_key = cells.label_key(stored)
        self._readable_keys = cells.readable_keys(stored.columns)
        boxes = box_key(stored.columns)
        self._annotated_key = stored.columns[boxes].reference_image if boxes else None

        self._names: list[str] = []
        self._labels: list[str] = []
        self._words: dict[str, dict[str, int]] = defaultdict(dict)
        self._word_count = 0
        self._cells = array("i")
        self._objects: list[np.ndarray] = []
        self._mask_ids: list[tuple[int, int, int]] = []
        self._measures = np.zeros(len(layout.examples), measures.MEASURES)
        self.signatures = np.zeros((len(layout.examples), signatures.SIGNATURE_BYTES), np.uint8)

    def add(self, example: int, values: Json, measurements: Iterable[Measurement]) -> None:
        self._names.append(cells.name_in(values, example))
        label = ""
        for key in self._readable_keys:
            words = cells.words_of(values[key], self._columns[key])
            self._add_words(example, key, words)
            if key == self._label_key:
                self._add_words(example, tables.CLASS, words)
                label = ", ".join(words)
        self._labels.append(label)

        for picture, measurement in zip(self._layout.pictures_of(example), measurements, strict=True):
            key = self._layout.key_of(picture)
            self._measures[picture] = measurement.measures
            self.signatures[picture] = measurement.signature
            for number, pixels in measurement.id_pixels.items():
                self._mask_ids.append((picture, number, pixels))
                name = mask_id_name(number, self._columns[key].names) or f"id {number}"
                self._add_words(example, tables.CLASS, [name])
            if key == self._annotated_key:
                self._add_objects(example, values, Size(*self._measures[["width", "height"]][picture].item()))

    def _add_words(self, example: int, key: str, words: Iterable[str]) -> None:
        numbers = self._words[key]
        for word in words:
            if word not in numbers:
                numbers[word] = self._word_count
                self._word_count += 1
            self._cells.extend((example, numbers[word]))

    def _add_objects(self, example: int, values: Json, size: Size) -> None:
        outlines = outlines_in(values, self._columns, size)
        rows = [(example, one.label, math.sqrt(one.area * size.width * size.height)) for one in outlines]
        self._objects.append(np.array(rows, tables.OBJECT_SIDES))

    def finish(self, known: np.ndarray) -> tuple[Tables, Comparisons]:
        names = self._names
        found, verdicts = copies.find(self._layout, names, self._measures, self.signatures, known)
        measured = Tables(
            names=names,
            labels=self._labels,
            by_name=np.array(sorted(range(len(names)), key=names.__getitem__), np.int32),
            words=dict(self._words),
            cells=np.frombuffer(self._cells, tables.CELLS),
            objects=np.concatenate([np.zeros(0, tables.OBJECT_SIDES), *self._objects]),
            mask_ids=np.array(self._mask_ids, tables.MASK_IDS),
            measures=self._measures,
            copies=found,
        )
        return measured, Comparisons(self.signatures, verdicts)


def _tasks(stored: Stored, layout: PictureLayout, known: _Known) -> Iterator[_Task]:
    types = {key: stored.columns[key].type for key in layout.keys}
    expected = layout.example_count
    count = 0
    for split, values in stored.examples():
        if count < expected:
            pictures = [Unmeasured.of(values[key], field_type) for key, field_type in types.items()]
            measured = [known.get(picture.digest) for picture in pictures]
            new = [picture for picture, measurement in zip(pictures, measured, strict=True) if measurement is None]
            yield _Task(count, split, values, measured, new)
        count += 1
    if count != expected:
        raise DataError(f"{stored.path} holds {count:,} examples, not {expected:,}. Run `my-datasets verify`.")


def tabulate(
    stored: Stored, layout: PictureLayout, earlier: tuple[Tables, Comparisons] | None
) -> tuple[Tables, Comparisons]:
    known = _Known(earlier)
    tasks, to_measure = itertools.tee(_tasks(stored, layout, known))
    results = measures.measure_all((task.new for task in to_measure), len(layout.examples) - known.count)

    tabulator = _Tabulator(stored, layout)
    for task, result in with_progress(zip(tasks, results, strict=True), "measure", layout.example_count):
        if isinstance(result, str):
            name = cells.name_in(task.values, task.example)
            raise DataError(f"{name} in {task.split} does not decode ({result}). Run `my-datasets verify`.")
        new = iter(result)
        tabulator.add(task.example, task.values, [measurement or next(new) for measurement in task.known])
    return tabulator.finish(known.verdicts)
