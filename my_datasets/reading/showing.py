"""`my_datasets.show`."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from my_datasets.paths import PathLike
from my_datasets.reading import grid
from my_datasets.reading.visualizer import class_names
from my_datasets.spec import parse_range, require_count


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
    from my_datasets.reading import opening  # It imports TensorFlow, which showing an array does not need.

    builder = opening.open_builder(name, data_dir)
    built = list(map(str, builder.info.splits))
    stage = split or built[0].removesuffix("A")
    splits = [one for one in built if one in (stage + "A", stage + "B")] or [stage]
    datasets = {one: opening.encoded_examples(builder, one, opening.Share(), False, None, False) for one in splits}
    return datasets, class_names(builder.info)
