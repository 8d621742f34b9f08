"""One column of pictures is rendered as one array where they are small and alike, or else each in its turn."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from my_datasets.example.fields import Content
from my_datasets.example.resample import moved_array
from my_datasets.photos import jpeg
from my_datasets.reading import pixels
from my_datasets.reading.forms import PictureForm
from my_datasets.reading.geometry import Moves

_MOST_STACKED_PIXELS = 100 * 100  # A larger picture is better finished while it is in the processor's cache.
_LEAST_STACKED = 4


class Pictures:
    """Each content is a file's bytes, or an array at load size."""

    def __init__(self, contents: Sequence[Content], form: PictureForm, moves: Moves) -> None:
        self._contents = contents
        self._form = form
        self.moves = moves

    def _loaded(self, row: int, wanted_height: float = math.inf) -> np.ndarray:
        content = self._contents[row]
        if isinstance(content, np.ndarray):
            return content
        return pixels.loaded(content, self._form, self.moves.scaling(row), wanted_height)

    def rendered(self, row: int) -> np.ndarray:
        """Returns a picture after its moves, which may be a view."""
        left, top, width, height = self.moves.windows[row]
        if self.moves.only_cut[row]:
            window = self._loaded(row, top + height)[top : top + height, left : left + width]
            return pixels.in_units(window[:, ::-1] if self.moves.are_flipped[row] else window, self._form.column)
        cropping = self.moves.cropping(row)
        loaded = self._loaded(row, cropping.window.top + cropping.window.height)
        moved = moved_array(loaded, cropping, self._form.nearest, self._form.column.padding)
        return pixels.in_units(moved, self._form.column)

    def _stack(self, rows: slice) -> np.ndarray:
        contents = self._contents[rows]
        channels = self._form.channels
        is_as_stored = self.moves.stored[rows] == self.moves.loaded[rows] and channels in (1, 3)
        if is_as_stored and all(isinstance(one, bytes) and one.startswith(jpeg.START) for one in contents):
            width, height = self.moves.loaded[rows.start]
            return jpeg.decode_stack(contents, np.empty((len(contents), height, width, channels or 0), np.uint8))
        return np.array([self._loaded(row) for row in range(rows.start, rows.stop)])

    def as_one(self, rows: slice) -> np.ndarray | None:
        """Returns these pictures after their moves, one below the other, if they can be made as one array."""
        sizes = self.moves.loaded[rows]
        is_small = len(sizes) >= _LEAST_STACKED and sizes[0][0] * sizes[0][1] <= _MOST_STACKED_PIXELS
        if not (is_small and all(self.moves.only_cut[rows]) and sizes.count(sizes[0]) == len(sizes)):
            return None
        stack = self._stack(rows)
        count, loaded_height, _, channels = stack.shape
        lefts, tops, (width, *_), (height, *_) = zip(*self.moves.windows[rows], strict=True)

        # With a row's pixels as one run of numbers, numpy copies each row of a window in one step.
        windows = sliding_window_view(stack.reshape(count, loaded_height, -1), (height, width * channels), (1, 2))
        cut = windows[np.arange(count), np.array(tops), np.array(lefts) * channels].reshape(count, height, width, -1)
        flipped = np.flatnonzero(self.moves.are_flipped[rows])
        if len(flipped):
            cut[flipped] = cv2.flip(cut[flipped].reshape(-1, width, channels), 1).reshape(-1, height, width, channels)
        return pixels.in_units(cut.reshape(-1, width, channels), self._form.column)
