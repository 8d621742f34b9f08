"""The dtype and the shape of raw pixels, guessed from the values alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.photos.values import planes_are_channels

_MIN_SIDE, _MAX_ASPECT = 8, 30
_POSITIONS = 16_000


class Layout(NamedTuple):
    height: int
    width: int
    channels: int
    channels_first: bool = False

    def __str__(self) -> str:
        return f"{self.height}x{self.width}x{self.channels}"

    @property
    def size(self) -> int:
        return self.height * self.width * self.channels

    def apply(self, values: np.ndarray) -> np.ndarray:
        if self.channels_first:
            return values.reshape(self.channels, self.height, self.width).transpose(1, 2, 0)
        return values.reshape(self.height, self.width, self.channels)


class ShapeGuess(NamedTuple):
    candidates: tuple[Layout, ...]  # Best first.
    smooth: bool = False  # Neighbouring values are alike.
    has_rows: bool = False  # So are the values one row apart, for the best candidate.
    clear: bool = False


def plausible_dtypes(samples: Sequence[bytes]) -> list[str]:
    """Returns the dtypes under which these bytes hold pixel values, the most telling first."""
    found = []
    for name in ("int64", "int32", "float32", "float64", "uint16"):
        dtype = np.dtype(name)
        if all(len(sample) % dtype.itemsize == 0 for sample in samples):
            values = np.concatenate([np.frombuffer(sample, dtype)[: 1 << 18] for sample in samples])
            with np.errstate(invalid="ignore"):  # Bytes read as the wrong float are often NaN.
                found += [name] * bool(values.any() and _holds_pixels(values))
    return [*found, "uint8"]


def _holds_pixels(values: np.ndarray) -> bool:
    if values.dtype == np.uint16:
        low = (values & 255).astype(np.int16)
        high = (values >> 8).astype(np.int16)
        doubled = (low == high).all() and low.min() != low.max()
        return bool(doubled or not high.any() or np.abs(np.diff(low)).mean() > 3 * np.abs(np.diff(high)).mean() + 1)
    if values.dtype.kind == "i":
        return bool(values.min() >= -255 and values.max() <= 65535)
    # Whole numbers as float64 read as float32 with every other value zero.
    if values.dtype == np.float32 and not values[::2].any():
        return False
    sizes = np.abs(values[values != 0])
    return bool(((sizes > 1e-9) & (sizes <= 65535)).mean() > 0.999)


def roughness(picture: np.ndarray) -> float:
    corner = np.nan_to_num(picture[:256, :256].astype(np.float32))
    return sum(float(np.abs(np.diff(corner, axis=axis)).mean()) for axis in (0, 1) if corner.shape[axis] > 1)


class _Differences:
    """It gives the mean difference between values a given distance apart, at the same positions for every distance."""

    def __init__(self, samples: Sequence[np.ndarray]) -> None:
        length = samples[0].size
        self._values = samples[0].ravel() if len(samples) == 1 else np.concatenate([one.ravel() for one in samples])
        random = np.random.default_rng(0)
        self.positions = random.integers(0, length - length // 6, _POSITIONS)
        self._starts = length * random.integers(0, len(samples), _POSITIONS)
        self._length = length
        self._here = self._at(0)

    def _at(self, distance: int) -> np.ndarray:
        return np.nan_to_num(self._values[self._starts + (self.positions + distance) % self._length].astype(np.float32))

    def each(self, distance: int) -> np.ndarray:
        return np.abs(self._at(distance) - self._here)

    def __call__(self, distance: int) -> float:
        return float(self.each(distance).mean()) + 1e-12


def _channels(differences: _Differences, length: int) -> int:
    """In interleaved colour, a value is likest the same channel of the next pixel, or steps repeat in phase."""
    steps = differences.each(1)
    found = []
    for channels in (3, 4):
        if length % channels == 0:
            phases = [steps[differences.positions % channels == phase].mean() for phase in range(channels)]
            # A grey JPEG's blocks give its steps a phase of four as well, so the phase counts only for three.
            in_phase = channels == 3 and max(phases) > 1.6 * min(phases)
            if in_phase or differences(channels) < 0.9 * differences(channels - 1):
                found.append(channels)
    return min(found, key=differences, default=1)


def _layouts(length: int, channels: int) -> list[Layout]:
    pixels = length // channels
    widths = np.arange(_MIN_SIDE, min(pixels // _MIN_SIDE, int((pixels * _MAX_ASPECT) ** 0.5)) + 1)
    widths = widths[(pixels % widths == 0) & (pixels // widths <= _MAX_ASPECT * widths)]
    return [Layout(pixels // width, width, channels) for width in widths.tolist()] if length % channels == 0 else []


def squarest_layouts(length: int) -> tuple[Layout, ...]:
    layouts = _layouts(length, 3) + _layouts(length, 1)
    return tuple(sorted(layouts, key=lambda layout: abs(np.log(layout.height / layout.width)))[:6])


def guess(samples: Sequence[np.ndarray]) -> ShapeGuess:
    """Returns the shape shared by flat arrays of one length.

    In a picture, values one row apart are more alike than values a little more or less than a row apart.
    """
    length = samples[0].size
    if length < _MIN_SIDE**2:
        return ShapeGuess(())
    differences = _Differences(samples)
    channels = _channels(differences, length)
    far = np.mean([differences(int(length * share) // channels * channels) for share in (0.137, 0.291, 0.443)])
    if differences(channels) > 0.8 * far:
        return ShapeGuess(squarest_layouts(length))
    dips = {}
    for layout in _layouts(length, channels):
        row = layout.width * channels
        aside = min(max(layout.width // 8, 2), 8) * channels
        here = differences(row)
        dip = here / min(differences(row - aside), differences(row + aside))
        # A periodic signal has the dip too, but its distant "rows" are as alike as its near ones.
        if dip < 0.95 and here < 0.8 * far and here < 0.9 * differences(row * max(layout.height // 7, 3)):
            dips[layout] = (here, dip)
    if not dips:
        return ShapeGuess(squarest_layouts(length), smooth=True)
    best, *others = sorted(dips, key=dips.__getitem__)
    rivals = [other for other in others if other.width % best.width and dips[other][0] < 1.15 * dips[best][0]]
    ranked = [_with_planes(layout, samples) for layout in (best, *others)]
    candidates = tuple(dict.fromkeys([*ranked[:3], *squarest_layouts(length)]))[:6]
    return ShapeGuess(candidates, smooth=True, has_rows=True, clear=dips[best][1] < 0.9 and not rivals)


def _with_planes(layout: Layout, samples: Sequence[np.ndarray]) -> Layout:
    """Channels-first colour reads as one grey picture three times as tall."""
    if layout.channels == 1 and layout.height % 3 == 0:
        planes = np.concatenate([sample.reshape(3, -1, layout.width) for sample in samples], axis=1)
        if planes_are_channels(planes):
            return Layout(layout.height // 3, layout.width, 3, channels_first=True)
    return layout
