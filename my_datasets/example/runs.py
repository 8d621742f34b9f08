"""Run lengths hold one object's pixels as COCO has them: down the columns, and starting with the background."""

from typing import NamedTuple

import numpy as np

from my_datasets.example.transform import Size

_ZERO = 48  # In the compressed form, each character is this plus five bits, and a sixth where more follow.
_MORE = 0x20
_SIGN = 0x10
_MOST_CHARACTERS_A_NUMBER = 7


class Runs(NamedTuple):
    size: Size
    counts: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Runs":
        flat = pixels.ravel("F") != 0
        changes = np.flatnonzero(np.diff(flat, prepend=False))
        counts = np.diff(changes, prepend=0, append=flat.size)
        return cls(Size(*pixels.shape[::-1]), counts.astype(np.uint32))

    @classmethod
    def parse(cls, size: Size, written: object) -> "Runs":
        """Reads a list of counts or their compressed text. Raises ValueError unless they cover `size` exactly."""
        counts = _unpacked(written) if isinstance(written, str) else np.array(written, np.int64)
        if counts.ndim != 1 or counts.min() < 0 or counts.max() >> 32 or counts.sum() != size.width * size.height:
            raise ValueError("The runs do not cover the picture.")
        return cls(size, counts.astype(np.uint32))

    def pixels(self) -> np.ndarray:
        levels = np.arange(len(self.counts)) % 2
        return levels.astype(np.uint8).repeat(self.counts).reshape(self.size).T

    def extent(self) -> tuple[int, int, int, int]:
        """Returns left, top, right and bottom, which are all 0 where it has no pixel."""
        is_filled = self.counts[1::2] > 0
        ends = self.counts.cumsum(dtype=np.int64)[1::2][is_filled]
        if not len(ends):
            return 0, 0, 0, 0
        first_columns, first_rows = np.divmod(ends - self.counts[1::2][is_filled], self.size.height)
        last_columns, last_rows = np.divmod(ends - 1, self.size.height)
        wraps = (first_columns != last_columns).any()
        top, bottom = (0, self.size.height) if wraps else (first_rows.min(), last_rows.max() + 1)
        return int(first_columns[0]), int(top), int(last_columns[-1] + 1), int(bottom)

    def as_text(self) -> str:
        """Returns the compressed form, in which a count from the fourth on is given against that two before it."""
        numbers = self.counts.astype(np.int64)
        numbers[3:] -= self.counts[1:-2]
        characters = []
        for number in numbers.tolist():
            is_last = False
            while not is_last:
                number, bits = divmod(number, _MORE)
                is_last = number == (-1 if bits & _SIGN else 0)
                characters.append(_ZERO + bits + (0 if is_last else _MORE))
        return bytes(characters).decode()


def _unpacked(text: str) -> np.ndarray:
    codes = np.frombuffer(text.encode("ascii"), np.uint8).astype(np.int64) - _ZERO
    lasts = np.flatnonzero(codes & _MORE == 0)
    lengths = np.diff(lasts, prepend=-1)
    if not 0 <= codes.min() <= codes.max() < 2 * _MORE or lengths.max() > _MOST_CHARACTERS_A_NUMBER:
        raise ValueError("The text holds no run lengths.")
    firsts = lasts - lengths + 1
    places = np.arange(len(codes)) - firsts.repeat(lengths)
    numbers: np.ndarray = np.add.reduceat(codes % _MORE << 5 * places, firsts)
    numbers -= np.where(codes[lasts] & _SIGN, 1 << 5 * lengths, 0)
    numbers[1::2] = numbers[1::2].cumsum()
    numbers[2::2] = numbers[2::2].cumsum()
    return numbers
