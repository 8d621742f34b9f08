"""The fast way from encoded bytes to a batch: a scaled JPEG decode and OpenCV, both of which release the GIL."""

from collections.abc import Sequence

import cv2
import numpy as np

from my_datasets.errors import UsageError
from my_datasets.photos import formats, jpeg
from my_datasets.reading.cropping import MIXED_SIZES, Cropping, Group, Side


def resize(image: np.ndarray, height: int, width: int, nearest: bool) -> np.ndarray:
    """Close to Pillow's bicubic, in a fifth of its time."""
    if image.shape[:2] == (height, width):
        return image
    if nearest:
        rows, columns = (
            ((np.arange(new) + 0.5) * (old / new)).astype(int)
            for old, new in zip(image.shape, (height, width), strict=False)
        )
        return image[rows][:, columns]
    down, across = image.shape[0] / height, image.shape[1] / width
    if max(down, across) > 3:
        image = cv2.resize(
            image, (min(image.shape[1], 2 * width), min(image.shape[0], 2 * height)), interpolation=cv2.INTER_AREA
        )
        down, across = image.shape[0] / height, image.shape[1] / width
    if max(down, across) > 1.05:
        # OpenCV's cubic filter does not widen when shrinking, as Pillow's does; this blur makes up the difference.
        sigma_y, sigma_x = (0.36 * max(scale * scale - 0.6, 0.01) ** 0.5 for scale in (down, across))
        image = cv2.GaussianBlur(
            image, (3 if across < 2.2 else 5, 3 if down < 2.2 else 5), sigmaX=sigma_x, sigmaY=sigma_y
        )
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_CUBIC)


def _load(data: bytes, side: Side, cropping: Cropping, size: tuple[int, int] | None) -> np.ndarray:
    """The picture at the size given, or else at the one that `cropping` gives it."""

    def target(height: int, width: int) -> tuple[int, int]:
        loaded = size or cropping.loaded_size(np, height, width)
        return int(loaded[0]), int(loaded[1])

    if not data.startswith(b"\xff\xd8"):
        image = np.asarray(formats.open_picture(data).convert("RGB" if side.channels == 3 else "L"))
        return resize(image, *target(*image.shape[:2]), side.nearest)
    header = jpeg.read_header(data)
    height, width = target(header.height, header.width)
    shrink = 1 if side.nearest else jpeg.largest_shrink(header.width, header.height, width, height)
    image = jpeg.decode_scaled(data, header, "RGB" if side.channels == 3 else "GRAY", shrink, strict=False)
    return resize(image, height, width, side.nearest)


def load_batch(
    group: Group, cropping: Cropping, levels: np.ndarray, draws: np.ndarray, *encoded: Sequence[bytes]
) -> list[np.ndarray]:
    """A batch for each side of the group. `levels` maps 0 to 255 onto the values wanted."""
    batches: list[np.ndarray] = []
    for row, draw in enumerate(draws.tolist()):
        size = None
        for column, side in enumerate(group):
            image = _load(encoded[column][row], side, cropping, size)
            size = image.shape[0], image.shape[1]
            if cropping.crop:
                top, left = map(int, cropping.corner(np, *size, draw))
                image = image[top : top + cropping.crop[0], left : left + cropping.crop[1]]
            if row == 0:
                batches.append(_aligned((len(draws), *image.shape[:2], side.channels), levels.dtype))
            if image.shape[:2] != batches[column].shape[1:3]:
                raise UsageError(f"The images in this batch have different sizes. {MIXED_SIZES}")
            cv2.LUT(cv2.flip(image, 1) if draw[2] > 0.5 else image, levels, dst=batches[column][row])
    return batches


def _aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """TensorFlow copies an array unless it begins on a 64-byte boundary."""
    size = int(np.prod(shape)) * dtype.itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)
