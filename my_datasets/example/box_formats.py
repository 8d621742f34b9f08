"""The ways to write a box as four numbers.

With `rel_` in front they are fractions of the picture, and else pixels.
"""

from collections.abc import Sequence

from my_datasets.example.transform import Size

Corners = tuple[float, float, float, float]  # ymin, xmin, ymax and xmax, in fractions.

MOST_FRACTION = 1.5  # Larger positions are pixels. Fractions may reach a little past the picture.
STOCK_FORMAT = "rel_yxyx"  # That of TFDS's BBoxFeature, unless it is given another.


def units_of(box_format: str, size: Size) -> Size:
    return Size(1, 1) if box_format.startswith("rel_") else size


def to_corners(numbers: Sequence[float], box_format: str, size: Size) -> Corners:
    """It is plain arithmetic, so the numbers may be arrays or tensors too. So is `from_corners`."""
    layout = box_format.removeprefix("rel_")
    if layout == "yxyx":
        top, left, bottom, right = numbers
    elif layout == "xyxy":
        left, top, right, bottom = numbers
    else:
        left, top, width, height = numbers
        if layout == "center_xywh":
            left = left - width / 2
            top = top - height / 2
        right = left + width
        bottom = top + height
    units = units_of(box_format, size)
    return top / units.height, left / units.width, bottom / units.height, right / units.width


def from_corners(corners: Corners, box_format: str, size: Size) -> tuple[float, float, float, float]:
    units = units_of(box_format, size)
    top = corners[0] * units.height
    bottom = corners[2] * units.height
    left = corners[1] * units.width
    right = corners[3] * units.width
    layout = box_format.removeprefix("rel_")
    if layout == "yxyx":
        return top, left, bottom, right
    if layout == "xyxy":
        return left, top, right, bottom
    if layout == "xywh":
        return left, top, right - left, bottom - top
    return (left + right) / 2, (top + bottom) / 2, right - left, bottom - top


def point_in(y: float, x: float, box_format: str, size: Size) -> tuple[float, float]:
    """Returns a point in the axis order and the units of these boxes."""
    units = units_of(box_format, size)
    scaled = y * units.height, x * units.width
    return scaled if box_format.endswith("yxyx") else scaled[::-1]


def point_from(first: float, second: float, box_format: str, size: Size) -> tuple[float, float]:
    """Undoes `point_in`, and returns y and x in fractions."""
    units = units_of(box_format, size)
    y, x = (first, second) if box_format.endswith("yxyx") else (second, first)
    return y / units.height, x / units.width
