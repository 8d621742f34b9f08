"""Whatever holds pictures, as a labelled grid."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure

from my_datasets.errors import UsageError
from my_datasets.photos import values
from my_datasets.showing.tensors import as_numpy, pictures_in
from my_datasets.spec import FILENAME

_OVERSHOOT = 0.2  # Of the range. Bicubic resizing and untrained networks both go a little past its ends.


class Tile(NamedTuple):
    picture: np.ndarray
    caption: str
    extremes: values.Range  # Of the whole batch that it came in.


def _pictures(value: Any) -> list[np.ndarray]:
    """With class ids in distinct colours. The readers give ids as wide integers, and TFDS as they are stored."""
    found = pictures_in(value)
    is_one_channel = all(picture.shape[2] == 1 and picture.dtype.kind in "iu" for picture in found)
    if is_one_channel and all(picture.dtype == np.int32 or values.looks_like_ids(picture) for picture in found):
        return [values.paint_ids(picture[..., 0]) for picture in found]
    return found


def _texts(value: Any, count: int, names: Sequence[str] = ()) -> list[str]:
    def text(item: Any) -> str:
        if isinstance(item, bytes | str):
            name = item.decode(errors="replace") if isinstance(item, bytes) else item
            return name if len(name) <= 26 else "…" + name[-25:]
        return (
            "" if item == -1 else names[item] if isinstance(item, int) and 0 <= item < len(names) else f"label {item}"
        )

    items = [] if value is None else as_numpy(value).ravel().tolist()
    return list(map(text, items)) if len(items) == count else [""] * count


def _tiles(element: Any, names: Sequence[str]) -> list[Tile]:
    """One example or batch. Where it has several sides, the pictures of each example stand together."""
    label = filename = None
    if isinstance(element, Mapping):
        label, filename = element.get("label"), element.get(FILENAME)
        sides = {
            key: _pictures(value)
            for key, value in element.items()
            if (key.startswith("image") and key != FILENAME) or len(getattr(value, "shape", ())) > 2
        }
        sides = {key.removeprefix("image_").upper(): pictures for key, pictures in sides.items() if pictures}
    elif isinstance(element, tuple):
        label = next((part for part in element if not _pictures(part)), None)
        sides = dict(zip("ABCDEFGH", filter(None, map(_pictures, element)), strict=False))
    else:
        sides = {"": _pictures(element)}
    count = max(map(len, sides.values()), default=0)
    if not count:
        raise UsageError(
            f"This {type(element).__name__} holds no picture. Give a name, a dataset, a batch, a pair or an array."
        )
    extremes = {side: values.extremes(np.nan_to_num(one, posinf=0, neginf=0) for one in sides[side]) for side in sides}
    labels, filenames = _texts(label, count, names), _texts(filename, count)
    tiles = []
    for index, (side, pictures) in itertools.product(range(count), sides.items()):
        title = " ".join(filter(None, [side if len(sides) > 1 else "", labels[index]]))
        caption = "\n".join(filter(None, [title, filenames[index]])) or (str(index) if count > 1 else "")
        tiles += [Tile(picture, caption, extremes[side]) for picture in pictures[index : index + 1]]
    return tiles


def tiles_of(pictures: Any, count: int, names: Sequence[str]) -> list[Tile]:
    if isinstance(pictures, Mapping) and all(hasattr(value, "element_spec") for value in pictures.values()):
        in_turn = itertools.chain.from_iterable(itertools.zip_longest(*pictures.values()))  # A dataset for each split.
        pictures = (element for element in in_turn if element is not None)
    is_single = (
        isinstance(pictures, Mapping | tuple | bytes)
        or hasattr(pictures, "shape")
        or not isinstance(pictures, Iterable)
    )
    elements: Iterator[Any] = iter([pictures] if is_single else pictures)
    tiles = list(itertools.islice((tile for element in elements for tile in _tiles(element, names)), count))
    if not tiles:
        raise UsageError("There is nothing to show: the dataset is empty.")
    return tiles


def _value_range(tile: Tile, any_signed: bool) -> values.Range:
    low, high = tile.extremes
    if tile.picture.dtype == np.uint8:
        return 0, 255
    # A bright batch in [-1, 1] may have no negative value, so its neighbours speak for it.
    for black, white in ((-1, 1),) * any_signed + ((0, 1), (-1, 1), (0, 255)):
        slack = _OVERSHOOT * (white - black)
        if black - slack <= low and high <= white + slack and (white == 1 or high > 2 * abs(low) + 1):
            return black, white
    return low, max(high, low + 1e-9)


def draw(tiles: Sequence[Tile], columns: int, inches: float = 2.4, value_range: values.Range | None = None) -> Figure:
    columns = min(columns, len(tiles))
    rows = math.ceil(len(tiles) / columns)
    figure, grid = pyplot.subplots(
        rows, columns, figsize=(inches * columns, (inches + 0.3) * rows), squeeze=False, layout="constrained"
    )
    any_signed = any(_value_range(tile, False) == (-1, 1) for tile in tiles)
    ranges = [value_range or _value_range(tile, any_signed) for tile in tiles]
    for axes in grid.flat:
        axes.set_axis_off()
    for axes, tile, ends in zip(grid.flat, tiles, ranges, strict=False):
        picture = values.to_levels(tile.picture, ends)
        axes.imshow(picture if picture.shape[-1] > 2 else picture[..., 0], cmap="gray", vmin=0, vmax=255)
        axes.set_title(tile.caption, fontsize=9, parse_math=False)
    if any(tile.picture.dtype != np.uint8 for tile in tiles):
        said = ", ".join(f"[{black:.3g}, {white:.3g}]" for black, white in list(dict.fromkeys(ranges))[:3])
        figure.supxlabel(f"values shown as {said}", fontsize=8, color="dimgray")
    _show_once_in_notebooks(figure)
    return figure


def _show_once_in_notebooks(figure: Any) -> None:
    """A notebook shows a cell's value and then every open figure, which would be this one twice."""

    def display_and_close() -> None:
        from IPython.display import display

        del figure._ipython_display_
        display(figure)
        pyplot.close(figure)

    if "inline" in pyplot.get_backend():
        figure._ipython_display_ = display_and_close
