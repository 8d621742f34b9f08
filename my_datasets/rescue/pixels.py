"""A feature's raw values make a picture by a stored size, a given shape, or a guess."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from my_datasets.arguments import Shape
from my_datasets.errors import DataError
from my_datasets.options import Options
from my_datasets.rescue import shapes
from my_datasets.rescue.shapes import Layout, ShapeGuess
from my_datasets.rescue.sizes import SizeKeys, layout_of
from my_datasets.stored.protos import RecordFeatures

Raw = bytes | np.ndarray
SampledValues = tuple[Raw, RecordFeatures]

_FALLBACK_DTYPES = {1: "uint8", 2: "uint16", 4: "float32", 8: "float64"}
_SMALL = 16_384  # Values. One such picture is thin evidence, so records of its length are judged together.


@dataclass(frozen=True)
class RawPixels:
    dtype: str  # As stored.
    origin: str  # Of the shape: "stored", "tensor", "given" or "guessed".
    size_keys: SizeKeys
    given: tuple[Shape, ...] = ()
    channels_first: bool = False
    swapped: bool = False  # The stored height is the width.
    one_row: bool = False  # Each record holds one row of a picture.
    has_frames: bool = False  # Each value holds as many pictures as the record says.
    guesses: dict[int, ShapeGuess] = dataclasses.field(default_factory=dict)  # By number of values.

    def has_whole_values(self, raw: Raw) -> bool:
        return isinstance(raw, np.ndarray) or len(raw) % np.dtype(self.dtype).itemsize == 0

    def values(self, raw: Raw) -> np.ndarray:
        if not self.has_whole_values(raw):
            raise DataError(f"its {len(raw):,} bytes cannot be {self.dtype} values. Pass the right --dtype (dtype=).")
        return raw if isinstance(raw, np.ndarray) else np.frombuffer(raw, self.dtype)

    def frames(self, example: RecordFeatures) -> int:
        return max(self.size_keys.frame_count(example), 1) if self.has_frames else 1

    def known_layout(self, values: np.ndarray, example: RecordFeatures) -> Layout | None:
        stated = [layout_of(shape) for shape in self.given]
        if values.ndim > 1:
            stated.append(layout_of(values.shape[-3:]))
        elif stored := self.size_keys.read(example):
            if self.one_row:
                stored = Layout(1, max(stored.height, stored.width), 0)
            elif self.swapped:
                stored = stored._replace(height=stored.width, width=stored.height)
            stated += [stored, stored._replace(channels=0)]  # The number of values outranks a stored depth.
        for layout in stated:
            channels, rest = divmod(values.size, max(layout.height * layout.width, 1) * self.frames(example))
            if not rest and (0 < channels == layout.channels or (not layout.channels and 1 <= channels <= 4)):
                return Layout(layout.height, layout.width, channels, layout.channels_first or self.channels_first)
        return None

    def layout(self, values: np.ndarray, example: RecordFeatures) -> Layout:
        if known := self.known_layout(values, example):
            return known
        shared = self.guesses.get(values.size)
        # Portrait and landscape pictures have the same length, so a large one speaks for itself first.
        own = shared if shared and shared.clear and values.size < _SMALL else shapes.guess([values])
        for guess in (own, shared):
            if guess and guess.clear:
                return guess.candidates[0]
        candidates = ", ".join(map(str, own.candidates)) or "none, since the length has no suitable factors"
        raise DataError(
            f"the shape of its {values.size:,} {self.dtype} values is not stored and is not clear. "
            f"Candidates: {candidates}. Pass --shape HxWxC (shape=(H, W, C)), once for each unclear size."
        )

    def picture(self, raw: Raw, example: RecordFeatures) -> np.ndarray:
        """Returns height x width x channels, with the frames before them where there are any."""
        values = self.values(raw)
        layout = self.layout(values, example)
        if self.has_frames:
            return np.stack([layout.apply(frame) for frame in values.reshape(-1, layout.size)])
        return layout.apply(values)


def _dtypes(samples: Sequence[SampledValues], options: Options) -> list[str]:
    first = samples[0][0]
    if isinstance(first, np.ndarray):
        return [first.dtype.name]
    if options.dtype:
        return [options.dtype]
    return shapes.plausible_dtypes([raw for raw, _ in samples[:8] if isinstance(raw, bytes)])


def _holds_frames(raw: Raw, size_keys: SizeKeys, example: RecordFeatures) -> bool:
    count = size_keys.frame_count(example)
    size = size_keys.read(example)
    if count < 2 or size is None or np.ndim(raw) > 1 or len(raw) == size.size:
        return False
    return len(raw) % (count * size.height * size.width) == 0


def _ranked_by_size(dtypes: list[str], length: int, stated: Sequence[Layout]) -> list[str]:
    """A full size says how many bytes a value has. The values then tell int64 from float64."""
    for width in [length / layout.size for layout in stated if layout.size]:
        if width in _FALLBACK_DTYPES:
            fitting = [name for name in dtypes if np.dtype(name).itemsize == width]
            dtypes = fitting + dtypes if fitting else [*dtypes, _FALLBACK_DTYPES[int(width)]]
            if width == 2:  # Two-channel pictures are far rarer than 16-bit ones.
                dtypes = ["uint16", *dtypes]
    if any(length == 2 * layout.height * layout.width and layout.channels != 2 for layout in stated):
        dtypes = ["uint16", *dtypes]  # One channel, whatever depth the photo beside it has.
    return [*dtypes, "uint16"]


def _first_fit(
    samples: Sequence[SampledValues], dtypes: Sequence[str], size_keys: SizeKeys, options: Options
) -> RawPixels | None:
    for dtype in dtypes:
        for origin, keys in (("given", SizeKeys()), ("stored", size_keys)):
            reading = RawPixels(dtype, origin, keys, options.shape)
            fits = _fitting(reading, samples)
            if fits and (origin == "given" or (len(fits) * 2 >= len(samples) and fits[0][0].size >= 16)):
                return _refine(reading, fits, len(samples))
    return None


def with_known_shape(samples: Sequence[SampledValues], size_keys: SizeKeys, options: Options) -> RawPixels | None:
    """Returns the reading under which the values fill a size that is stored or given, if there is one."""
    raw, example = samples[0]
    if _holds_frames(raw, size_keys, example):
        firsts = [(one[: len(one) // max(size_keys.frame_count(record), 1)], record) for one, record in samples]
        if reading := _as_one_picture(firsts, size_keys, options):
            return dataclasses.replace(reading, size_keys=size_keys, has_frames=True)
    return _as_one_picture(samples, size_keys, options)


def _as_one_picture(samples: Sequence[SampledValues], size_keys: SizeKeys, options: Options) -> RawPixels | None:
    raw, example = samples[0]
    dtypes = _dtypes(samples, options)
    if isinstance(raw, np.ndarray) and raw.ndim > 1:
        return RawPixels(dtypes[0], "tensor", SizeKeys(), options.shape) if _tensor_is_picture(raw) else None
    if isinstance(raw, bytes) and not options.dtype:
        stated = [*map(layout_of, options.shape), *filter(None, [size_keys.read(example)])]
        dtypes = _ranked_by_size(dtypes, len(raw), stated)
    return _first_fit(samples, dtypes, size_keys, options)


def _tensor_is_picture(tensor: np.ndarray) -> bool:
    if tensor.ndim > 4 or (tensor.ndim == 4 and len(tensor) > 1):
        return False
    layout = layout_of(tensor.shape[-3:])
    if tensor.ndim > 2:
        return layout.channels in (1, 3, 4) and min(layout.height, layout.width) >= 4
    return min(tensor.shape) >= 8 and (tensor.dtype == np.uint8 or shapes.guess([tensor.ravel()]).smooth)


def _fitting(reading: RawPixels, samples: Sequence[SampledValues]) -> list[tuple[np.ndarray, Layout]]:
    whole = [(reading.values(raw), example) for raw, example in samples if reading.has_whole_values(raw)]
    return [(values, layout) for values, example in whole if (layout := reading.known_layout(values, example))]


def _refine(reading: RawPixels, fits: list[tuple[np.ndarray, Layout]], sampled: int) -> RawPixels:
    """Lets the pixels say whether the size was meant as it reads."""
    first = fits[0][1]
    is_row = (first.width <= 4 and first.channels == 1 and first.height >= 8) or (
        first.height == 1 and first.width >= 8
    )
    if reading.origin == "stored" and is_row and sampled >= 8:
        return dataclasses.replace(reading, one_row=True)

    def roughness(channels_first: bool, swapped: bool) -> float:
        total = 0.0
        for values, (height, width, channels, planar) in fits[:8]:
            sides = (width, height) if swapped else (height, width)
            total += shapes.roughness(Layout(*sides, channels, planar or channels_first).apply(values))
        return total

    # What the record says stands, unless another reading is clearly smoother.
    handicaps = {(False, False): 1.0, (True, False): 1.25}
    if reading.origin == "stored":
        handicaps |= {(False, True): 2.0, (True, True): 2.5}
    channels_first, swapped = min(handicaps, key=lambda way: roughness(*way) * handicaps[way])
    return dataclasses.replace(reading, channels_first=channels_first, swapped=swapped)


def with_guessed_shape(samples: Sequence[SampledValues], options: Options) -> RawPixels | None:
    """Returns the reading for values that look like pictures. Embeddings and other such lists give None."""
    reading = RawPixels(_dtypes(samples, options)[0], "guessed", SizeKeys(), options.shape)
    by_length = defaultdict(list)
    for raw, _ in samples:
        if reading.has_whole_values(raw):
            values = reading.values(raw).ravel()
            by_length[values.size].append(values)
    guesses = {length: shapes.guess(group) for length, group in by_length.items()}
    # Bytes that vary smoothly are seldom anything but pixels; other numbers must show rows as well.
    votes = sum(
        len(by_length[length])
        for length, guess in guesses.items()
        if guess.has_rows or (guess.smooth and guess.candidates and reading.dtype == "uint8")
    )
    return dataclasses.replace(reading, guesses=guesses) if votes * 2 >= len(samples) else None
