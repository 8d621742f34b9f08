"""Tiles as a labelled grid."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from my_datasets.arguments import Range
from my_datasets.guesses.ranges import shown_range
from my_datasets.photos import values
from my_datasets.showing.tiles import Tile

_CAPTION_INCHES = 0.3


def _ranges(tiles: Sequence[Tile]) -> list[Range]:
    own = [shown_range(tile.picture.dtype, *tile.extremes) for tile in tiles]
    if (-1, 1) not in own:
        return own
    # A bright batch in [-1, 1] may have no negative value, so its neighbours speak for it.
    return [(-1, 1) if ends == (0, 1) else ends for ends in own]


def draw(tiles: Sequence[Tile], columns: int, inches: float = 2.4, value_range: Range | None = None) -> Figure:
    columns = min(columns, len(tiles))
    rows = math.ceil(len(tiles) / columns)
    figure_size = inches * columns, (inches + _CAPTION_INCHES) * rows
    figure, grid = pyplot.subplots(rows, columns, figsize=figure_size, squeeze=False, layout="constrained")
    for axes in grid.flat:
        axes.set_axis_off()

    ranges = [value_range] * len(tiles) if value_range else _ranges(tiles)
    for axes, tile, ends in zip(grid.flat, tiles, ranges, strict=False):
        levels = values.to_levels(tile.picture, ends)
        is_colour = levels.shape[-1] > 2
        axes.imshow(levels if is_colour else levels[..., 0], cmap="gray", vmin=0, vmax=255)
        axes.set_title(tile.caption, fontsize=9, parse_math=False)

    if any(tile.picture.dtype != np.uint8 for tile in tiles):
        distinct = list(dict.fromkeys(ranges))[:3]
        said = ", ".join(f"[{black:.3g}, {white:.3g}]" for black, white in distinct)
        figure.supxlabel(f"values shown as {said}", fontsize=8, color="dimgray")
    _add_legend(figure, tiles, columns)
    _show_once_in_notebooks(figure)
    return figure


def _add_legend(figure: Figure, tiles: Sequence[Tile], columns: int) -> None:
    names = sorted({entry for tile in tiles for entry in tile.legend.items()})
    if not names:
        return
    patches = [Patch(facecolor=values.id_colour(number), edgecolor="grey") for number, _ in names]
    texts = [name or str(number) for number, name in names]
    legend = figure.legend(patches, texts, loc="outside upper center", ncols=2 * columns, fontsize=8, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)


def _show_once_in_notebooks(figure: Any) -> None:
    """A notebook shows a cell's value and then every open figure, which would be this one twice."""

    def display_and_close() -> None:
        from IPython.display import display

        del figure._ipython_display_
        display(figure)
        pyplot.close(figure)

    if "inline" in pyplot.get_backend():
        figure._ipython_display_ = display_and_close
