"""The transforms that a build's options ask for."""

import math
from collections.abc import Sequence

from my_datasets.example.remarks import Event, Remark
from my_datasets.example.transform import NO_TURN, Size, Transform, Window, reverses_columns, reverses_rows, swaps_axes
from my_datasets.options import Options
from my_datasets.photos.limits import MAX_STORED_PIXELS, MAX_STORED_SIDE, BadPhoto


def stored_size(size: Size, options: Options, shape: tuple[int | None, ...] = ()) -> Size:
    """`size` is that of the upright picture. `shape` is that of the feature, which may fix either side."""
    fixed_height, fixed_width = shape[:2] or (None, None)
    if fixed_height and fixed_width:
        return Size(fixed_width, fixed_height)
    if fixed_height:
        return Size(max(1, round(size.width * fixed_height / size.height)), fixed_height)
    if fixed_width:
        return Size(fixed_width, max(1, round(size.height * fixed_width / size.width)))
    if options.size and options.fit != "shorter":
        return Size(options.size, options.size)

    asked = options.size / min(size) if options.size else 1
    decodable = min(math.sqrt(MAX_STORED_PIXELS / (size.width * size.height)), MAX_STORED_SIDE / max(size))
    scale = min(asked, decodable)
    if scale >= 1:
        return size
    return Size(max(1, round(size.width * scale)), max(1, round(size.height * scale)))


def fitting(
    source: Size, turn: int, options: Options, shape: tuple[int | None, ...], aspect: float | None = None
) -> Transform:
    """Returns the transform from a picture's stored pixels to what is kept of them.

    With `aspect`, it shares the crop of a picture that has that aspect once it is turned.
    """
    size = stored_size(source.turned(turn), options, shape).turned(turn)
    if options.fit not in ("crop", "pad"):
        return Transform.scaling(source, size, turn)
    if aspect is None:
        aspect = source.aspect
    elif swaps_axes(turn):
        aspect = 1 / aspect
    window = _middle(source, size, aspect) if options.fit == "crop" else _around(source, size, aspect, turn)
    return Transform(source, window, size, turn)


def _around(source: Size, size: Size, aspect: float, turn: int) -> Window:
    """Returns the window that has the whole picture in its middle, on whole pixels of the result."""
    width = min(max(round(size.height * aspect), 1), size.width)
    height = min(max(round(size.width / aspect), 1), size.height)
    # An odd pixel of padding lies at the right or the bottom once it is turned, as it does for an unturned partner.
    odd_left, odd_top = reverses_columns(turn), reverses_rows(turn)
    if swaps_axes(turn):
        odd_left, odd_top = odd_top, odd_left
    left = (size.width - width + odd_left) // 2
    top = (size.height - height + odd_top) // 2
    across = source.width / width
    down = source.height / height
    return Window(-left * across, -top * down, size.width * across, size.height * down)


def _middle(source: Size, size: Size, aspect: float) -> Window:
    width, height = source
    if size.width == size.height and aspect == source.aspect:  # The usual case, without rounding errors.
        left = max(width - height, 0) / 2
        top = max(height - width, 0) / 2
    else:
        kept = size.aspect / aspect
        left = width * max(1 - kept, 0) / 2
        top = height * max(1 - 1 / kept, 0) / 2
    return Window(left, top, width - 2 * left, height - 2 * top)


def halving(source: Size, turn: int, half: str) -> Transform:
    """Side "a" is the left half of the turned picture, and side "b" the right."""
    width = source.turned(turn).width
    if width < 2:
        raise BadPhoto("too narrow to hold two pictures side by side")
    start, end = (0, width // 2) if half == "a" else (width // 2, width)
    if reverses_columns(turn):
        start, end = width - end, width - start

    if swaps_axes(turn):
        size = Size(source.width, end - start)
        return Transform(source, Window(0, start, *size), size, turn)
    size = Size(end - start, source.height)
    return Transform(source, Window(start, 0, *size), size, turn)


def remarks_on(transforms: Sequence[Transform], orientation: int, resizing: Event) -> list[Remark]:
    """Returns what the manifest says of the transforms of a picture with this rotation tag."""
    first = transforms[0]
    last = transforms[-1]
    remarks = []
    if first.turns:
        remarks.append(Event.TURNED.remark(first.turn))
    elif orientation != NO_TURN:
        remarks.append(Event.UNTURNED.remark())
    if len(transforms) > 1:
        remarks.append(Event.CUT.remark())
    if last.resamples:
        remarks.append(resizing.remark(*last.source))
    return remarks
