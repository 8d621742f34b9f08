"""A picture's signature is the tiny copy of it by which near copies are found."""

import functools

import numpy as np
from PIL import Image

from my_datasets.example.fields import Content
from my_datasets.example.resample import turned_array
from my_datasets.photos import decode, encode, values

SIDE, _COLOUR_SIDE = 32, 4
SIGNATURE_BYTES = SIDE**2 + 2 * _COLOUR_SIDE**2
DECODED_SIDE = 160  # A build and the report must decode alike to find the same copies.
_REDUCING_GAP = 3
_STEPS_A_PIXEL = 128  # How finely one picture is placed over another.


def halved(pixels: np.ndarray) -> np.ndarray:
    """Halves a picture, without an odd last row or column. Of all factors, OpenCV is quick only at this one."""
    import cv2

    height, width = (side // 2 for side in pixels.shape[:2])
    return cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def signature(pixels: np.ndarray) -> np.ndarray:
    """Returns a tiny copy of an RGB picture: its brightness, then its two colour differences."""
    # Where Pillow would begin by halving the picture, OpenCV gives the same pixels in a fifth of the time.
    if all(side // (SIDE * _REDUCING_GAP) == 2 and side % 2 == 0 for side in pixels.shape[:2]):
        pixels = halved(pixels)
    picture = Image.fromarray(pixels)
    small = picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=_REDUCING_GAP).convert("YCbCr")
    colours = np.asarray(small.reduce(SIDE // _COLOUR_SIDE))[..., 1:]
    return np.concatenate([np.asarray(small)[..., 0].ravel(), colours.ravel()])


def signature_of(content: Content) -> np.ndarray:
    header = decode.header(content)
    if isinstance(content, bytes) and not header.is_deep:
        pixels = decode.small_pixels(content, DECODED_SIDE, strict=True)
    else:
        stored = np.nan_to_num(decode.to_array(content), posinf=0, neginf=0)[..., :3]
        ends = values.full_range(stored) if header.is_deep else (0, 255)
        pixels = np.asarray(encode.as_picture(values.to_levels(stored, ends)).convert("RGB"))
    return signature(np.ascontiguousarray(turned_array(pixels, header.orientation)))


def grey_of(signatures: np.ndarray) -> np.ndarray:
    return signatures[:, : SIDE**2].reshape(-1, SIDE, SIDE).astype(np.float32)


def colours_of(signatures: np.ndarray) -> np.ndarray:
    return signatures[..., SIDE**2 :].reshape(-1, _COLOUR_SIDE, _COLOUR_SIDE, 2).astype(np.float32) - 128


def is_colour(one: np.ndarray) -> bool:
    return bool(np.abs(colours_of(one)).max() > 1.5)


@functools.cache
def _cubic_weights() -> np.ndarray:
    """Returns a row for each step along an axis: the weights of the pixels that interpolate there."""
    places = np.arange((SIDE - 1) * _STEPS_A_PIXEL + 1) / _STEPS_A_PIXEL
    apart = np.minimum(np.abs(places[:, None] - np.arange(SIDE)), 2)
    weights = np.where(apart < 1, (1.5 * apart - 2.5) * apart**2 + 1, ((2.5 - 0.5 * apart) * apart - 4) * apart + 2)
    normalised: np.ndarray = weights / weights.sum(axis=1, keepdims=True)
    return normalised.astype(np.float32)


def sampling(scale: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Returns, for each scale and shift, the matrix that resamples one axis about its middle."""
    middle = (SIDE - 1) / 2
    places = np.clip((np.arange(SIDE) - middle) * scale[:, None] + shift[:, None] * SIDE + middle, 0, SIDE - 1)
    return _cubic_weights().take(np.rint(places * _STEPS_A_PIXEL).astype(int), axis=0)
