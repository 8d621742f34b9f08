"""A transform says what happens to the geometry of an example: a window, a scale, and a turn or flip."""

from typing import Any, NamedTuple

# A turn is numbered as an EXIF orientation, and is what makes a picture with that tag upright.
NO_TURN, FLIP = 1, 2
_ROUNDING = 1e-6


def swaps_axes(turn: int) -> bool:
    return turn > 4


def reverses_rows(turn: int) -> bool:
    """Says whether the turn reverses the rows, after any swap of the axes. So is `reverses_columns`."""
    return turn in (3, 4, 7, 8)


def reverses_columns(turn: int) -> bool:
    return turn in (2, 3, 6, 7)


def mirrors(turn: int) -> bool:
    return turn in (2, 4, 5, 7)


def inverse(turn: int) -> int:
    return {6: 8, 8: 6}.get(turn, turn)


class Size(NamedTuple):
    width: int
    height: int

    @property
    def aspect(self) -> float:
        return self.width / self.height

    def times(self, factor: float) -> "Size":
        return self if factor == 1 else Size(max(round(self.width * factor), 1), max(round(self.height * factor), 1))

    def turned(self, turn: int) -> "Size":
        return Size(self.height, self.width) if swaps_axes(turn) else self


class Window(NamedTuple):
    """This is a part of a picture, in its pixels. Where it reaches beyond the picture, that is padded."""

    left: float
    top: float
    width: float
    height: float


class Transform(NamedTuple):
    """It takes a window of a picture, scales that to a size, and then turns it."""

    source: Size
    window: Window
    size: Size
    turn: int = NO_TURN

    @classmethod
    def scaling(cls, source: Size, size: Size, turn: int = NO_TURN) -> "Transform":
        """Returns a transform whose window is the whole picture."""
        return cls(source, Window(0, 0, *source), size, turn)

    @property
    def result(self) -> Size:
        return self.size.turned(self.turn)

    @property
    def crops(self) -> bool:
        return self.window != (0, 0, *self.source)

    @property
    def resamples(self) -> bool:
        return self.size != self.source or self.crops

    @property
    def turns(self) -> bool:
        return self.turn != NO_TURN

    @property
    def pads(self) -> bool:
        left, top, width, height = self.window
        return min(left, top, self.source.width - left - width, self.source.height - top - height) < -_ROUNDING

    def without_padding(self) -> tuple["Transform", int, int]:
        """Returns the transform of what the window takes from the picture, and where that starts in the result.

        Neither is turned.
        """
        left, top, width, height = self.window
        across = self.size.width / width
        down = self.size.height / height
        inner_left = max(left, 0)
        inner_top = max(top, 0)
        inner_width = min(left + width, self.source.width) - inner_left
        inner_height = min(top + height, self.source.height) - inner_top
        size = Size(max(round(inner_width * across), 1), max(round(inner_height * down), 1))
        inner = Transform(self.source, Window(inner_left, inner_top, inner_width, inner_height), size)
        return inner, round((inner_left - left) * across), round((inner_top - top) * down)

    def times(self, factor: float) -> "Transform":
        """Returns this transform for a picture of the same scene at another scale."""
        if factor == 1:
            return self
        window = Window(*(length * factor for length in self.window))
        return Transform(self.source.times(factor), window, self.size.times(factor), self.turn)

    def moved(self, y: Any, x: Any) -> tuple[Any, Any]:
        """Returns where a point goes, or an array of points.

        Both are in fractions of the picture, and leave 0 to 1 if it leaves the window.
        """
        source = self.source
        window = self.window
        y = (y - window.top / source.height) / (window.height / source.height)
        x = (x - window.left / source.width) / (window.width / source.width)
        if swaps_axes(self.turn):
            y, x = x, y
        if reverses_rows(self.turn):
            y = 1 - y
        if reverses_columns(self.turn):
            x = 1 - x
        return y, x
