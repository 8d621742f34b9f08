"""This file recognises videos, and takes frames from them. Until then a video stands in its listing as one picture."""

import contextlib
import math
import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np

from my_datasets.example.verdicts import Outcome
from my_datasets.photos.limits import BadPhoto, check_size
from my_datasets.sources.file import NOT_A_PICTURE, File, Loader
from my_datasets.sources.listing import Context, Listing

if TYPE_CHECKING:
    import cv2

SUFFIXES = ("mp4", "m4v", "mov", "3gp", "avi", "mkv", "webm", "mts", "m2ts", "ts", "mpg", "mpeg", "wmv", "flv", "ogv")
HEAD_BYTES = 512

_INDEXED = rb"....(ftyp|moov|mdat|wide|free)|RIFF....AVI "  # These state how many frames they hold.
_MATROSKA = rb"\x1a\x45\xdf\xa3"
_STREAMS = rb"(....)?G.{187}(....)?G.{187}(....)?G|\0\0\x01[\xba\xb3]|\x30\x26\xb2\x75|FLV\x01|OggS"
# FFmpeg would also open a playlist, and then the files and addresses that it names.
_MAGIC = re.compile(b"|".join([_INDEXED, _MATROSKA, _STREAMS]), re.DOTALL)
_MOST_FAILURES_IN_A_ROW = 1000
_MOST_INDEX_BYTES = 64 << 20
_ROUNDING = 0.001  # Seconds. Some containers keep times in milliseconds.


@dataclass(frozen=True)
class _Undecoded:
    """This is a video's loader. No step that looks at pictures gets to read a whole video."""

    own: Loader

    def __call__(self, locator: object, limit: int) -> bytes:
        raise BadPhoto("it is a video")


def starts_as_video(head: bytes) -> bool:
    return _MAGIC.match(head) is not None


def is_video(file: File) -> bool:
    return isinstance(file.loader, _Undecoded)


def as_video(file: File) -> File:
    assert file.loader
    file.loader = _Undecoded(file.loader)
    file.outcome = None
    file.remarks = tuple(remark for remark in file.remarks if str(remark) != NOT_A_PICTURE)
    return file


def own_loader(file: File) -> Loader:
    assert isinstance(file.loader, _Undecoded)
    return file.loader.own


def is_listed_video(file: File) -> bool:
    if file.outcome is not Outcome.IGNORED or file.suffix not in SUFFIXES or str(file.remarks[-1]) != NOT_A_PICTURE:
        return False
    return file.suffix not in ("ts", "mts") or starts_as_video(bytes(file.read(HEAD_BYTES)))  # Or it is TypeScript.


def take_videos(listing: Listing, context: Context) -> None:
    """Counts a source's videos among its pictures, unless they lie among photos and were not asked for."""
    videos = [] if listing.labels else list(filter(is_listed_video, listing.others))
    if listing.pictures and not context.options.every:
        listing.unasked_videos = videos
        for file in videos:
            file.explain("a video among photos; --every takes its frames")
        advice = "To take a frame a second from them, add --every 1"
        context.log.count("Videos among the photos were left out", [file.path for file in videos], advice)
    elif videos:
        listing.pictures += map(as_video, videos)
        listing.others = [file for file in listing.others if file.outcome]
        listing.packed_bytes = listing.packed_bytes or sum(file.size for file in listing.pictures)


class TimedFrame(NamedTuple):
    step: int  # How many times `every` seconds have passed.
    time: float
    pixels: np.ndarray  # Upright sRGB, with blue first.


@contextlib.contextmanager
def _opened(path: Path, *settings: int) -> Iterator["cv2.VideoCapture"]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # The summary names damage, with its file.
    import cv2

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_FATAL)
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, settings)
    try:
        yield capture
    finally:
        capture.release()


def _packet_count(path: Path) -> int:
    """Counts the frames that are there, and decodes none."""
    import cv2

    with _opened(path, cv2.CAP_PROP_FORMAT, -1) as capture:
        return sum(iter(capture.grab, False))


def _stated_size(head: bytes) -> int:
    """Returns the size that a Matroska file states, or 0 if it was recorded live and states none."""
    size = head.partition(b"\x18\x53\x80\x67")[2]
    length = 9 - size[0].bit_length() if size else 0
    mask = (1 << 7 * length) - 1
    stated = int.from_bytes(size[:length]) & mask
    return 0 if stated == mask else stated


def _is_mirrored(file: BinaryIO) -> bool:
    """Says whether a track of an MP4 has a matrix that mirrors, of which OpenCV applies only the turn."""
    file.seek(0)
    while len(header := file.read(16)) == 16:
        size, name, long_size = struct.unpack(">I4sQ", header)
        size = long_size if size == 1 else size
        if name == b"moov":
            index = file.read(min(size, _MOST_INDEX_BYTES))
            matrices = re.findall(rb"tkhd(?:\0.{39}|\x01.{51})(.{20})", index, re.DOTALL)
            return any(a * d < b * c for a, b, _, c, d in (struct.unpack(">5i", matrix) for matrix in matrices))
        if not 8 <= size < 1 << 48:
            break
        file.seek(size - 16, os.SEEK_CUR)
    return False


class Video:
    """It decodes a file once, in order, since seeking misses where the frame rate varies."""

    def __init__(self, path: Path, threads: int) -> None:
        self._path = path
        self._threads = threads
        with path.open("rb") as file:
            self._head = file.read(HEAD_BYTES)
            self._is_mirrored = self._head[4:8] == b"ftyp" and _is_mirrored(file)
        self.length = 0.0  # The time of the last frame, once all were taken. Likewise:
        self.damage = ""

    def frames(self, every: float) -> Iterator[TimedFrame]:
        """Yields the first frame at or after each multiple of `every` seconds."""
        import cv2

        if not starts_as_video(self._head):
            raise BadPhoto("damaged video: it does not start as any known kind of video does")
        with _opened(self._path, cv2.CAP_PROP_N_THREADS, self._threads) as capture:
            if not capture.isOpened():
                raise BadPhoto(self._why_unopened())
            check_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
            last_step = -1
            for time in self._times(capture):
                step = math.floor((time + _ROUNDING) / every)
                if step > last_step and (pixels := capture.retrieve()[1]) is not None:
                    last_step = step
                    yield TimedFrame(step, time, _as_shown(pixels, capture, self._is_mirrored))
            if last_step < 0:
                raise BadPhoto("damaged video, or an unknown codec: no frame decodes; convert it to H.264")

    def _why_unopened(self) -> str:
        if _packet_count(self._path):
            return "unsupported: a video of an unknown codec; convert it to H.264"
        return "damaged video: it has no picture track, or its index is missing, as after a copy that broke off"

    def _times(self, capture: "cv2.VideoCapture") -> Iterator[float]:
        """Steps from frame to frame, and stops at the first damage, after which frames would be smeared."""
        import cv2

        count = 0
        while capture.grab():
            count += 1
            self.length = round(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 3)
            yield self.length
        goes_on = any(capture.grab() for _ in range(_MOST_FAILURES_IN_A_ROW))
        if goes_on or self._is_cut_short(count, capture.get(cv2.CAP_PROP_FRAME_COUNT)):
            self.damage = f"damaged video: it breaks off at {self.length:.1f} s"

    def _is_cut_short(self, decoded: int, stated: float) -> bool:
        """A trimmed MP4 holds frames that it does not show, and Matroska's count is a guess from its length."""
        if re.match(_MATROSKA, self._head):
            return self._path.stat().st_size < _stated_size(self._head)
        is_indexed = re.match(_INDEXED, self._head, re.DOTALL) is not None
        return is_indexed and decoded < stated - 2 and _packet_count(self._path) < stated - 2


def _as_shown(pixels: np.ndarray, capture: "cv2.VideoCapture", is_mirrored: bool) -> np.ndarray:
    """OpenCV has turned the frame. It has not mirrored it, or made its pixels square."""
    import cv2

    is_turned = capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
    if is_mirrored:
        pixels = cv2.flip(pixels, 1 if is_turned else 0)
    across, down = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    if across == down or not 0 < across < 4 * down < 16 * across:
        return pixels
    wider, taller = (1, across / down) if is_turned else (across / down, 1)
    return cv2.resize(pixels, None, fx=wider, fy=taller, interpolation=cv2.INTER_CUBIC)
