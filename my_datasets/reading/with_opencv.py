"""The fast way from encoded bytes to a batch: a scaled JPEG decode and OpenCV, both of which release the GIL."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from my_datasets.errors import UsageError
from my_datasets.photos import formats, jpeg
from my_datasets.photos.values import Range
from my_datasets.reading import shutdown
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
        sigma_x, sigma_y = (0.42 * max(scale * scale - 1, 0.01) ** 0.5 for scale in (across, down))
        taps = [1 if scale <= 1.05 else 3 if scale < 2.3 else 5 for scale in (across, down)]
        image = cv2.GaussianBlur(image, taps, sigmaX=sigma_x, sigmaY=sigma_y)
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


@shutdown.holding_off_exit()
def load_batch(
    group: Group, cropping: Cropping, ends: Range | None, draws: np.ndarray, *encoded: Sequence[bytes]
) -> list[np.ndarray]:
    """A batch for each side of the group. `ends` are the floats for black and white, or None for uint8."""
    batches: list[np.ndarray] = []
    # In float32 the whole scale would take white to 1.0000001; a power of two and a remainder take it to 1.
    scale = (ends[1] - ends[0]) / 255 if ends else 1
    coarse = 2.0 ** math.floor(math.log2(scale))
    for row, draw in enumerate(draws.tolist()):
        if shutdown.is_exiting():
            raise StopIteration  # To tf.data, the end of the dataset.
        size = None
        for column, side in enumerate(group):
            image = _load(encoded[column][row], side, cropping, size)
            size = image.shape[0], image.shape[1]
            if cropping.crop:
                top, left = map(int, cropping.corner(np, *size, draw))
                image = image[top : top + cropping.crop[0], left : left + cropping.crop[1]]
            if row == 0:
                batches.append(
                    _aligned((len(draws), *image.shape[:2], side.channels), np.dtype(np.float32 if ends else np.uint8))
                )
            if image.shape[:2] != batches[column].shape[1:3]:
                raise UsageError(f"The images in this batch have different sizes. {MIXED_SIZES}")
            image = cv2.flip(image, 1) if draw[2] > 0.5 else image
            if ends is None:
                batches[column][row] = image.reshape(batches[column].shape[1:])
            else:  # One vectorised pass, straight into the batch.
                cv2.addWeighted(
                    image, coarse, image, scale - coarse, ends[0], dst=batches[column][row], dtype=cv2.CV_32F
                )
    return batches


def _aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """TensorFlow copies an array unless it begins on a 64-byte boundary."""
    size = int(np.prod(shape)) * dtype.itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)
