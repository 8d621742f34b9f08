"""The height, width and depth that a record stores beside its picture."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from my_datasets.rescue.shapes import Layout
from my_datasets.stored.protos import Feature, RecordFeatures

_WORDS = {
    "height": "height|h|rows",
    "width": "width|w|cols|columns",
    "depth": "depth|channels?|c|nchannels|bands",
    "shape": "shape|dims|size",
    "frames": "frames|nframes|frame_count|length|len|steps|timesteps|slices",
}


def _whole_numbers(feature: Feature | None) -> list[int]:
    if feature is None or not 1 <= len(feature.values) <= 4:
        return []
    if feature.type != "bytes":
        return [int(value) for value in feature.values if 0 < value < 1 << 31]
    packed = feature.values[0]
    if packed.isdigit() and len(packed) < 9:
        return [int(packed)]
    for dtype in ("<i8", "<i4"):  # `np.array(image.shape).tobytes()`
        if len(packed) / int(dtype[-1]) in (2, 3, 4):
            sides = np.frombuffer(packed, dtype)
            if ((sides > 0) & (sides < 1 << 20)).all():
                return list(sides.tolist())
    return []


class SizeKeys(NamedTuple):
    height: str | None = None
    width: str | None = None
    depth: str | None = None
    shape: str | None = None
    frames: str | None = None

    @classmethod
    def beside(cls, picture_key: str, keys: Iterable[str]) -> "SizeKeys":
        """Where several keys could be the height, the one named most like the picture is taken."""

        def closest(words: str) -> str | None:
            named = [key for key in keys if re.search(rf"(^|[\W_])({words})$", key, re.IGNORECASE)]
            return max(named, key=lambda key: (len(os.path.commonprefix([key, picture_key])), -len(key)), default=None)

        return cls(**{side: closest(words) for side, words in _WORDS.items()})

    def read(self, example: RecordFeatures) -> Layout | None:
        """Returns the stored size, with 0 channels where the record does not say."""
        height, width, depth, shape, _ = (_whole_numbers(example.get(key or "")) for key in self)
        if len(height) == len(width) == 1:
            return Layout(height[0], width[0], depth[0] if depth else 0)
        return layout_of(shape[-3:]) if len(shape) > 1 else None

    @property
    def frames_key(self) -> str | None:
        return self.frames or self.shape

    def frame_count(self, example: RecordFeatures) -> int:
        """Returns the number of frames, or 0 where the record does not say."""
        count, shape = (_whole_numbers(example.get(key or "")) for key in (self.frames, self.shape))
        return count[0] if len(count) == 1 else shape[0] if len(shape) == 4 else 0

    def used(self, example: RecordFeatures) -> set[str]:
        if self.read(example) is None:
            return set()
        sides = {self.height, self.width, self.depth} if self.height and self.width else set()
        shape = {self.shape} if len(_whole_numbers(example.get(self.shape or ""))) > 1 else set()
        return {key for key in sides | shape if key and _whole_numbers(example.get(key))}


def layout_of(shape: Iterable[int]) -> Layout:
    first, second, *third = shape
    if not third:
        return Layout(first, second, 0)
    if first <= 4 < third[0]:
        return Layout(second, third[0], first, channels_first=True)
    return Layout(first, second, third[0])
