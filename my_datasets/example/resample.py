"""A transform, applied to pixels.

A build uses Pillow, which resizes best, and the readers OpenCV, which is quicker.
"""

import numpy as np
from PIL import Image

from my_datasets.example.transform import NO_TURN, Size, Transform, reverses_columns, reverses_rows, swaps_axes

_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def turned_image(image: Image.Image, turn: int) -> Image.Image:
    return image if turn == NO_TURN else image.transpose(_TRANSPOSITIONS[turn])


def turned_array(pixels: np.ndarray, turn: int) -> np.ndarray:
    """Returns a view of the pixels after the turn."""
    if swaps_axes(turn):
        pixels = pixels.swapaxes(0, 1)
    if reverses_rows(turn):
        pixels = pixels[::-1]
    if reverses_columns(turn):
        pixels = pixels[:, ::-1]
    return pixels


def _only_cuts(transform: Transform) -> bool:
    """Says whether the window is of whole pixels, and keeps its size."""
    left, top, width, height = transform.window
    return (width, height) == transform.size and left % 1 == top % 1 == 0


def moved_image(image: Image.Image, transform: Transform, nearest: bool, shrink: int = 1) -> Image.Image:
    """`shrink` is that of a scaled JPEG decode, which rounds its last row and column up."""
    if transform.pads:
        inner, *corner = transform.without_padding()
        padded = Image.new(image.mode, transform.size, (0, 0, 0, 255) if image.mode == "CMYK" else 0)
        padded.paste(moved_image(image, inner, nearest, shrink), (corner[0], corner[1]))
        image = padded
    elif transform.resamples:
        left, top, width, height = (length / shrink for length in transform.window)
        box = left, top, left + width, top + height
        if shrink == 1 and _only_cuts(transform):
            image = image.crop(box)
        else:
            image = image.resize(transform.size, Image.Resampling.NEAREST if nearest else Image.Resampling.BICUBIC, box)
    return turned_image(image, transform.turn)


def moved_array(pixels: np.ndarray, transform: Transform, nearest: bool, padding: int = 0) -> np.ndarray:
    """`pixels` may come from a scaled JPEG decode, and so be smaller than the transform's source."""
    left, top, width, height = transform.window
    size = transform.size
    if transform.pads:
        inner, left, top = transform.without_padding()
        padded = np.full((size.height, size.width, *pixels.shape[2:]), padding, pixels.dtype)
        padded[top : top + inner.size.height, left : left + inner.size.width] = moved_array(pixels, inner, nearest)
        pixels = padded
    elif pixels.shape[1] == transform.source.width and _only_cuts(transform):
        pixels = pixels[int(top) : int(top) + size.height, int(left) : int(left) + size.width]
    elif nearest:
        rows = _nearest_indexes(top, height, size.height)
        columns = _nearest_indexes(left, width, size.width)
        pixels = pixels[rows][:, columns]
    else:
        pixels = resized(_window_of(pixels, transform), size)
    return turned_array(pixels, transform.turn) if transform.turn != NO_TURN else pixels


def _nearest_indexes(start: float, length: float, count: int) -> np.ndarray:
    return (start + (np.arange(count) + 0.5) * (length / count)).astype(int)


def _window_of(pixels: np.ndarray, transform: Transform) -> np.ndarray:
    if not transform.crops:
        return pixels
    left, top, width, height = transform.window
    down = pixels.shape[0] / transform.source.height
    across = pixels.shape[1] / transform.source.width
    rows = slice(round(top * down), round((top + height) * down))
    columns = slice(round(left * across), round((left + width) * across))
    return pixels[rows, columns]


def _blur_for(shrinking: float) -> tuple[int, float]:
    """Returns the taps and the sigma of the blur.

    OpenCV's cubic filter does not widen as Pillow's does; this makes up the difference.
    """
    sigma = 0.42 * max(shrinking * shrinking - 1, 0.01) ** 0.5
    if shrinking <= 1.25:
        return 1, sigma
    return (3 if shrinking < 2.3 else 5), sigma


def resized(pixels: np.ndarray, size: Size) -> np.ndarray:
    """Resizes much as Pillow's bicubic does, in a fifth of its time."""
    import cv2  # A build of photos never needs it.

    height, width = pixels.shape[:2]
    if (width, height) == size:
        return pixels
    if max(height / size.height, width / size.width) > 3:
        height = min(height, 2 * size.height)
        width = min(width, 2 * size.width)
        pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)

    taps_x, sigma_x = _blur_for(width / size.width)
    taps_y, sigma_y = _blur_for(height / size.height)
    if taps_x > 1 or taps_y > 1:
        pixels = cv2.GaussianBlur(pixels, (taps_x, taps_y), sigmaX=sigma_x, sigmaY=sigma_y)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC).reshape(size.height, size.width, -1)
