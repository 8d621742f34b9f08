"""A look at a dataset, a batch or an array."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from my_datasets.arguments import BOX_FORMATS, parse_range, require, require_count
from my_datasets.example.columns import Columns
from my_datasets.files import PathLike
from my_datasets.reading.forms import normalization_of
from my_datasets.reading.opened import Opened
from my_datasets.reading.source import DataSource
from my_datasets.showing import grid
from my_datasets.showing.tiles import Hints, in_turn, tiles_of


def show(
    anything: object,
    *,
    split: str | None = None,
    data_dir: PathLike | None = None,
    count: int = 16,
    columns: int = 4,
    names: Sequence[str] = (),
    value_range: tuple[float, float] | None = None,
    box_format: str | None = None,
    normalize: str | Sequence[object] | None = None,
) -> Figure:
    """Draws a dataset's name, a dataset, a batch, an `(a, b)` pair or an array as a labelled grid.

    Predictions go in a tuple after their inputs, as in `(images, labels, scores)` or `(images, masks, predicted)`.

    Args:
        split, data_dir: where a name's pictures come from. By default, its training split or splits.
        count: the most pictures to draw.
        names: the names of the classes, where `anything` is not a name.
        value_range: the values of black and white. By default they are decided once for each batch.
        box_format: that of a batch's boxes, if `batches` was given one.
        normalize: what `batches` was given, which is undone.
    """
    require_count("count", count)
    require_count("columns", columns)
    require("box_format", box_format, (None, *BOX_FORMATS))
    types: Columns = {}
    if isinstance(anything, str):
        dataset = Opened.named(anything, data_dir, "tf")
        anything = _examples(dataset, split)
        types = dataset.columns
    tiles = tiles_of(anything, count, Hints(types, names, box_format, normalization_of(normalize)))
    return grid.draw(tiles, columns, value_range=parse_range(value_range))


def _examples(dataset: Opened, split: str | None) -> Iterator[object]:
    base_split = split or dataset.splits[0].removesuffix("A")
    splits = [one for one in dataset.splits if one in (base_split + "A", base_split + "B")] or [base_split]
    if dataset.records is None:
        return in_turn(dataset.builder.as_dataset(split=one) for one in splits)
    return in_turn(DataSource(dataset.records, dataset.rows(one), one) for one in splits)
