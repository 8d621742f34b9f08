"""A `Region` is the instance mask of one object. It is drawn only when it is needed, and at its last size."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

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
    if_empty: Ring = ()  # It is drawn in place of a PNG with no pixel.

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
        return Region(self.content, size, (*self.transforms, transform) if moves else self.transforms, self.if_empty)

    def pixels(self) -> np.ndarray:
        """Returns height x width of 0 and 1."""
        if isinstance(self.content, Runs):
            return self._moved(Image.fromarray(self.content.pixels()))
        if not isinstance(self.content, bytes):
            return self._filled(self.content, self.size)
        image = PngImagePlugin.PngImageFile(io.BytesIO(self.content))
        if self.if_empty and image.getbbox() is None:
            return self._filled([self.if_empty], self.size or Size(*image.size))
        return self._moved(image)

    def _filled(self, rings: Sequence[Ring], own_size: Size | None) -> np.ndarray:
        """A ring that is thinner than a pixel gives the pixels that it runs through."""
        size = self.transforms[-1].result if self.transforms else own_size
        assert size
        pixels = np.zeros((size.height, size.width), np.uint8)
        corners = []
        for ring in rings:
            x, y = np.reshape(ring, (-1, 2)).T
            for transform in self.transforms:
                y, x = transform.moved(y, x)
            fill(pixels, x * size.width, y * size.height)
            corners.append(np.stack([x * size.width, y * size.height], 1))
        if self.if_empty and not pixels.any():
            image = Image.fromarray(pixels)
            for points in corners:
                ImageDraw.Draw(image).line(points.ravel().tolist(), 1)
            return np.array(image)
        return pixels

    def _moved(self, image: Image.Image) -> np.ndarray:
        if self.size and image.size != self.size:
            image = image.resize(self.size, Image.Resampling.NEAREST)
        for transform in self.transforms:
            image = moved_image(image, transform, nearest=True)
        return np.not_equal(image, 0).view(np.uint8)  # type: ignore[call-overload]
