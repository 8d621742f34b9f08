"""The size that a picture is loaded at and the part that is cropped, for numpy and TensorFlow alike."""

from dataclasses import dataclass
from typing import Any, NamedTuple

MIXED_SIZES = "Use batch_size=1, or a preprocess mode that crops."


class Side(NamedTuple):
    key: str
    channels: int
    nearest: bool  # A label map, whose values must not be blended.
    stored_size: tuple[int | None, ...]
    is_jpeg: bool

    @classmethod
    def of(cls, key: str, feature: Any, channels: int | None, nearest: bool | None) -> "Side":
        is_map = feature.encoding_format == "png" if nearest is None else nearest
        return cls(
            key, channels or feature.shape[-1], is_map, tuple(feature.shape[:2]), feature.encoding_format == "jpeg"
        )


# Pictures that share a size, a crop and a flip.
Group = tuple[Side, ...]


@dataclass(frozen=True)
class Cropping:
    """`ops` is `numpy` or `tensorflow`, and sizes are whole numbers held as float64."""

    scaling: str  # squash, cover, width, enlarge or round
    load: tuple[int, int] = (0, 0)
    crop: tuple[int, int] | None = None
    least: int = 1  # No side is scaled below it.

    @property
    def output_size(self) -> tuple[int | None, int | None]:
        if self.crop or self.scaling == "squash":
            return self.crop or self.load
        return None, self.load[1] if self.scaling == "width" else None

    def only_crops(self, side: Side) -> bool:
        """Whether the decoder itself can crop this side, which is stored at the size that it is loaded at."""
        return bool(side.is_jpeg and self.crop and self.scaling == "squash" and side.stored_size == self.load)

    def loaded_size(self, ops: Any, height: Any, width: Any) -> tuple[Any, Any]:
        if self.scaling == "squash":
            return height * 0 + self.load[0], width * 0 + self.load[1]
        if self.scaling == "width":
            return ops.maximum(ops.floor(self.load[1] * height / width), self.least), width * 0 + self.load[1]
        if self.scaling == "round":
            return ops.maximum(ops.round(height / 4), 1) * 4, ops.maximum(ops.round(width / 4), 1) * 4
        assert self.crop
        scale = ops.maximum(self.crop[0] / height, self.crop[1] / width)
        scale = ops.maximum(scale, 1) if self.scaling == "enlarge" else scale
        return ops.round(height * scale), ops.round(width * scale)

    def corner(self, ops: Any, height: Any, width: Any, draws: Any) -> tuple[Any, Any]:
        """The top and left of the crop. `draws` are uniform in [0, 1)."""
        assert self.crop
        return ops.floor(draws[0] * (height - self.crop[0] + 1)), ops.floor(draws[1] * (width - self.crop[1] + 1))
