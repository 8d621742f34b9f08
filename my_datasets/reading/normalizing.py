"""The mean and the standard deviation that pretrained models expect."""

import contextlib
from typing import Any, NamedTuple

import numpy as np

from my_datasets.arguments import require
from my_datasets.errors import UsageError


class Normalization(NamedTuple):
    """On the scale of 0 to 1. Each has one value, or one for each channel."""

    mean: tuple[float, ...]
    std: tuple[float, ...]

    def fits(self, channels: int | None) -> bool:
        return {len(self.mean), len(self.std)} <= {1, channels}

    def undone(self, picture: np.ndarray) -> np.ndarray:
        """From 0 to 1 again. The channels come last."""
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
