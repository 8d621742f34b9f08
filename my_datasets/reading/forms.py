"""The form in which each column comes in a batch."""

import contextlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from my_datasets.arguments import Range, parse_range, require
from my_datasets.errors import UsageError
from my_datasets.example.columns import Column, FieldType, PictureColumn, Storage, needs_nearest
from my_datasets.reading.geometry import Cropping


class Normalization(NamedTuple):
    """The mean and the deviation are on the scale of 0 to 1. Each has one value, or one for each channel."""

    mean: tuple[float, ...]
    std: tuple[float, ...]

    def fits(self, channels: int | None) -> bool:
        return {len(self.mean), len(self.std)} <= {1, channels}

    def undone(self, picture: np.ndarray) -> np.ndarray:
        """Returns normalised pictures from 0 to 1 again. The channels come last."""
        return np.asarray(picture * self.std + self.mean, np.float32)


_IMAGENET = Normalization((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def normalization_of(value: Any) -> Normalization | None:
    if value is None:
        return None
    if isinstance(value, str):
        require("normalize", value, ("imagenet",))
        return _IMAGENET
    with contextlib.suppress(TypeError, ValueError):
        mean, std = (np.asarray(part, float).ravel() for part in value)
        if mean.size and std.size and np.abs([*mean, *std]).max() <= 1 and std.min() > 0:
            return Normalization(tuple(mean.tolist()), tuple(std.tolist()))
    raise UsageError(
        f'normalize must be "imagenet" or (mean, std) on the scale of 0 to 1, such as (0.5, 0.25), not {value!r}.'
    )


_DTYPES = {
    Storage.LABEL: "int64",
    Storage.INT: "int64",
    Storage.FLOAT: "float32",
    Storage.BBOX: "float32",
    Storage.DOUBLE: "float64",
    Storage.BOOL: "bool",
}


def dtype_of(column: Column) -> str:
    """Returns the dtype of a column that is no picture. Text stays bytes, as TFDS gives it."""
    return _DTYPES.get(column.storage, "object")


def padding_of(dtype: np.dtype) -> object:
    """Returns what fills the rows of a batch that has fewer objects than another."""
    return {"i": -1, "f": -1, "b": False, "O": b""}.get(dtype.kind, 0)


def ends_of(value_range: object) -> Range | None:
    """Returns the floats for black and white, or None for uint8."""
    if isinstance(value_range, str) and value_range == "uint8":
        return None
    if value_range is None:
        raise UsageError('value_range must be (-1, 1), (0, 1) or "uint8", not None.')
    return parse_range(value_range)


def stored_channels(column: PictureColumn) -> int | None:
    """TFDS stores the four bytes of a float as four channels."""
    return 4 if column.dtype == "float32" else column.shape[2]


class PictureForm(NamedTuple):
    column: PictureColumn
    channels: int | None  # Decoded. None for a picture that is stored as bytes, which keeps its own.
    nearest: bool
    ends: Range | None  # The floats for a photo's black and white, or None for uint8.
    normalization: Normalization | None = None  # In place of the ends.
    factor: float = 1  # In patches, its scale against the smallest picture of its example.

    @classmethod
    def of(
        cls,
        column: PictureColumn,
        channels: int | None,
        nearest: bool | None,
        ends: Range | None,
        splits: Iterable[str],
    ) -> "PictureForm":
        must_be_nearest = column.type is FieldType.MASK or column.dtype == "float32"
        if nearest is None or must_be_nearest:
            nearest = needs_nearest(column, "".join(split[-1] for split in splits if split.endswith(("A", "B"))))
        if column.storage is Storage.BYTES:
            return cls(column, None, nearest, None)
        stored = stored_channels(column) or 3
        return cls(column, stored if column.is_exact else channels or stored, nearest, ends)

    def normalized(self, normalization: Normalization | None) -> "PictureForm":
        if normalization is None or self.column.is_exact or self.is_encoded:
            return self
        if not normalization.fits(self.channels):
            raise UsageError(
                f"normalize does not have a value for each of the {self.channels} channel(s) of these photos. "
                "Give one mean and one std, or pass channels=3."
            )
        return self._replace(normalization=normalization)

    def sides(self, cropping: Cropping) -> tuple[int | None, int | None]:
        """Returns its height and width in a batch, as far as they are known."""
        if cropping.crop is None:
            return cropping.output_shape
        size = cropping.crop.times(self.factor)
        return size.height, size.width

    @property
    def is_encoded(self) -> bool:
        """It comes as the bytes of a file, as it is stored."""
        return self.column.storage is Storage.BYTES

    @property
    def loaded_dtype(self) -> str:
        return "uint16" if self.column.dtype == "uint16" else "uint8"

    @property
    def batch_channels(self) -> int:
        return 1 if self.column.dtype == "float32" else self.channels or 0

    @property
    def dtype(self) -> str:
        if self.column.type is FieldType.MASK:
            return "int32"
        return "float32" if self.ends or self.column.type is FieldType.VALUES else "uint8"
