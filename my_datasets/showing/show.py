"""`my_datasets.show`."""

import itertools
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from my_datasets.arguments import parse_range, require_count
from my_datasets.files import PathLike
from my_datasets.reading.pipeline import Opened
from my_datasets.reading.source import DataSource
from my_datasets.showing import grid


def show(
    anything: Any,
    *,
    split: str | None = None,
    data_dir: PathLike | None = None,
    count: int = 16,
    columns: int = 4,
    names: Sequence[str] = (),
    value_range: tuple[float, float] | None = None,
) -> Figure:
    """Draws a dataset's name, a dataset, a batch, an `(a, b)` pair or an array as a labelled grid.

    Args:
        split, data_dir: where a name's pictures come from. By default, its training split or splits.
        count: the most pictures to draw.
        names: the names of the classes, where `anything` is not a name.
        value_range: the values of black and white. By default they are decided once for each batch.
    """
    require_count("count", count)
    require_count("columns", columns)
    if isinstance(anything, str):
        anything, names = _examples(anything, split, data_dir)
    return grid.draw(grid.tiles_of(anything, count, names), columns, value_range=parse_range(value_range))


def _examples(name: str, split: str | None, data_dir: PathLike | None) -> tuple[Any, list[str]]:
    dataset = Opened.named(name, data_dir, "tf")
    stage = split or dataset.splits[0].removesuffix("A")
    splits = [one for one in dataset.splits if one in (stage + "A", stage + "B")] or [stage]
    names = list(dataset.columns["label"].names) if "label" in dataset.columns else []
    if dataset.records is None:
        return {one: dataset.builder.as_dataset(split=one) for one in splits}, names
    sources: list[Any] = [DataSource(dataset.records, dataset.rows(one), one) for one in splits]
    return (example for turn in itertools.zip_longest(*sources) for example in turn if example), names
