"""When each frame of a video shows, and which frames stand for an interval, a time or a stretch."""

import base64
import zlib
from typing import NamedTuple

import numpy as np

_ROUNDING = 0.001  # Seconds. Some containers keep times in milliseconds.
_TYPED_ROUNDING = 0.0051  # People write times with two decimals.


class Timeline(NamedTuple):
    milliseconds: np.ndarray
    damage: str = ""

    @property
    def frame_count(self) -> int:
        return len(self.milliseconds)

    @property
    def length(self) -> float:
        """This is the time of the last frame."""
        return self.time_of(self.frame_count - 1)

    def time_of(self, number: int) -> float:
        return int(self.milliseconds[number]) / 1000

    def every(self, seconds: float) -> list[int]:
        """Returns the first frame at or after each multiple of `seconds`."""
        steps = np.floor((self.milliseconds / 1000 + _ROUNDING) / seconds)
        return list(np.unique(steps, return_index=True)[1].tolist())

    def shown_at(self, time: float) -> int:
        """Returns the frame that is on the screen. After the end, that is a number past the last."""
        last_gap = self.length - self.time_of(max(self.frame_count - 2, 0))
        if time > self.length + max(last_gap - _ROUNDING, _TYPED_ROUNDING):
            return self.frame_count
        half_a_frame = last_gap / 2 or _TYPED_ROUNDING
        latest = 1000 * (time + min(_TYPED_ROUNDING, half_a_frame))
        return max(int(self.milliseconds.searchsorted(int(latest), "right")) - 1, 0)

    def nearest(self, time: float) -> int:
        """Returns the frame whose time is nearest. After the end, that is a number past the last."""
        shown = self.shown_at(time)
        if shown + 1 < self.frame_count and self.time_of(shown + 1) - time < time - self.time_of(shown):
            return shown + 1
        return shown

    def first_from(self, time: float) -> int:
        return int(self.milliseconds.searchsorted(round(1000 * time)))

    def packed(self) -> list[str]:
        gaps = np.diff(self.milliseconds, prepend=0).astype("<i8")
        return [base64.b64encode(zlib.compress(gaps.tobytes())).decode(), self.damage]

    @classmethod
    def unpacked(cls, gaps: str, damage: str) -> "Timeline":
        return cls(np.frombuffer(zlib.decompress(base64.b64decode(gaps)), "<i8").cumsum(), damage)


def breaks_off(time: float) -> str:
    return f"damaged video: it breaks off at {time:.1f} s"
