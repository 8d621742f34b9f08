"""A `Region` is the instance mask of one object. It is drawn only when it is needed, and at its last size."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, PngImagePlugin

from my_datasets.example.polygons import Ring, fill
from my_datasets.example.resample import moved_image
from my_datasets.example.runs import Runs
from my_datasets.example.transform import Size, Transform

_GREYS = (0, 0, 0, 1, 1, 1)  # With this palette a PNG of one bit decodes to 0 and 1, by index or by colour.


@dataclass(slots=True)
class Region:
    content: bytes | Runs | Sequence[Ring]  # The bytes are a PNG, and the rings are in fractions of the picture.
    size: Size | None = None  # Of its picture before the transforms, where the content may not have it.
    transforms: tuple[Transform, ...] = ()

    @property
    def value(self) -> bytes:
        if isinstance(self.content, bytes) and not self.transforms:
            return self.content
        image = Image.fromarray(self.pixels())
        image.putpalette(_GREYS)
        file = io.BytesIO()
        image.save(file, "PNG", bits=1)
        return file.getvalue()

    def follow(self, transform: Transform) -> "Region":
        size = self.size or transform.source
        moves = transform.resamples or transform.turns
        return Region(self.content, size, (*self.transforms, transform) if moves else self.transforms)

    def pixels(self) -> np.ndarray:
        """Returns height x width of 0 and 1."""
        if isinstance(self.content, bytes):
            return self._moved(PngImagePlugin.PngImageFile(io.BytesIO(self.content)))
        if isinstance(self.content, Runs):
            return self._moved(Image.fromarray(self.content.pixels()))
        size = self.transforms[-1].result if self.transforms else self.size
        assert size
        pixels = np.zeros((size.height, size.width), np.uint8)
        for ring in self.content:
            x, y = np.reshape(ring, (-1, 2)).T
            for transform in self.transforms:
                y, x = transform.moved(y, x)
            fill(pixels, x * size.width, y * size.height)
        return pixels

    def _moved(self, image: Image.Image) -> np.ndarray:
        if self.size and image.size != self.size:
            image = image.resize(self.size, Image.Resampling.NEAREST)
        for transform in self.transforms:
            image = moved_image(image, transform, nearest=True)
        return np.not_equal(image, 0).view(np.uint8)  # type: ignore[call-overload]
