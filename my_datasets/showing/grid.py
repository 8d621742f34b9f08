"""Tiles are drawn as a labelled grid."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon, Rectangle

from my_datasets.arguments import Range
from my_datasets.conventions.ranges import shown_range
from my_datasets.example.outlines import Outline
from my_datasets.example.transform import Size
from my_datasets.files import Json
from my_datasets.photos import values
from my_datasets.showing.tiles import Tile

_CAPTION_INCHES = 0.3


def _ranges(tiles: Sequence[Tile]) -> list[Range]:
    own = [shown_range(tile.picture.dtype, *tile.extremes) for tile in tiles]
    signed = {tile.picture.shape[2] for tile, ends in zip(tiles, own, strict=True) if ends == (-1, 1)}
    # A bright batch in [-1, 1] may have no negative value, so its neighbours with as many channels speak for it.
    return [
        (-1, 1) if ends == (0, 1) and tile.picture.shape[2] in signed else ends
        for tile, ends in zip(tiles, own, strict=True)
    ]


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
        for outline in tile.outlines:
            _draw_outline(axes, outline, Size(*levels.shape[1::-1]))
        axes.set_title(tile.caption, fontsize=9, parse_math=False)

    if any(tile.picture.dtype != np.uint8 for tile in tiles):
        distinct = list(dict.fromkeys(ranges))[:3]
        said = ", ".join(f"[{black:.3g}, {white:.3g}]" for black, white in distinct)
        figure.supxlabel(f"values shown as {said}", fontsize=8, color="dimgray")
    _add_legend(figure, tiles, columns)
    _show_once_in_notebooks(figure)
    return figure


def _draw_outline(axes: Axes, outline: Outline, size: Size) -> None:
    def in_pixels(points: object) -> np.ndarray:
        # matplotlib puts the middle of the first pixel at 0.
        return np.reshape(np.array(points, float), (-1, 2)) * size - 0.5

    colour = values.class_colour(outline.label)
    top, left, bottom, right = outline.corners
    start, end = in_pixels([left, top, right, bottom])
    axes.add_artist(Rectangle(tuple(start), *(end - start), fill=False, edgecolor=colour, linewidth=1.5))
    for ring in outline.rings:
        axes.add_artist(Polygon(in_pixels(ring), facecolor=colour, edgecolor=colour, alpha=0.3))
    if points := [(x, y) for y, x, visibility in outline.keypoints if visibility > 0]:
        axes.plot(*in_pixels(points).T, "o", color=colour, markersize=3, scalex=False, scaley=False)
    if outline.name:
        backdrop = {"facecolor": "black", "alpha": 0.6, "linewidth": 0, "pad": 1}
        style: Json = {"color": "white", "fontsize": 7, "verticalalignment": "top", "bbox": backdrop}
        axes.text(start[0], start[1], outline.name, clip_on=True, parse_math=False, **style)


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
