"""The packets of a video tell when each frame shows, before any is decoded."""

import array
import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.stream import VideoStream

from my_datasets.photos.limits import BadPhoto, check_size
from my_datasets.video.container import HEAD_BYTES, is_cut_short, starts_as_video

NOT_SHOWN = -1

_NO_TIME = -(1 << 63)
_USUAL_RATE = 25
_WITH_LONE_FIELDS = ("mpegts", "h264")  # Other formats keep the two fields of a frame in one packet.
_INTERLACED = (2, 3, 4, 5)  # FFmpeg's orders of fields.
# Before release 19, PyAV fails on a title that is not UTF-8 unless it is told otherwise.
_FOR_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}


class Packets(NamedTuple):
    """`numbers` and `is_key` have an entry for each packet, in the order of decoding."""

    numbers: np.ndarray  # Of the frame that it holds.
    is_key: np.ndarray
    milliseconds: np.ndarray  # Of each frame.
    are_timed: bool  # Otherwise a frame is known only by how many the decoder gave before it.
    is_cut_short: bool


@contextlib.contextmanager
def opened(path: Path) -> Iterator[tuple[VideoStream, Iterator["av.Packet[VideoStream]"]]]:
    """Yields a video's track of pictures, and its packets up to any place where the file breaks off."""
    no_track = "damaged video: it has no picture track, or its index is missing, as after a copy that broke off"
    try:
        # FFmpeg takes a clock that restarts for one that overflowed, and would add 26 hours.
        file = av.open(str(path.absolute()), options={"correct_ts_overflow": "0"}, **_FOR_ANY_TAGS)
    except av.FFmpegError as error:
        raise BadPhoto(no_track) from error

    def packets() -> Iterator["av.Packet[VideoStream]"]:
        with contextlib.suppress(av.FFmpegError):
            yield from (packet for packet in file.demux(stream) if packet.size)

    with file:
        tracks = [one for one in file.streams.video if not one.disposition & av.stream.Disposition.attached_pic]
        if not tracks:
            raise BadPhoto(no_track)
        stream = tracks[0]
        if stream.codec_context is None:
            raise BadPhoto("unsupported: a video of an unknown codec; convert it to H.264")
        yield stream, packets()


def _frame_ticks(stream: VideoStream) -> float:
    """Returns how long a frame shows, in the units of the packets' times."""
    rate = stream.codec_context.framerate or stream.guessed_rate or _USUAL_RATE
    return float(1 / (rate * (stream.time_base or 1)))


def _read(stream: VideoStream, packets: Iterator["av.Packet[VideoStream]"]) -> np.ndarray:
    """Returns a row for each packet: its time, whether it is a key frame, and whether it is shown."""
    format_name = stream.container.format.name
    has_fields = format_name in _WITH_LONE_FIELDS and stream.codec_context.field_order in _INTERLACED
    longest_field = 0.75 * _frame_ticks(stream)
    rows = array.array("q")
    is_second_field = False
    for packet in packets:
        time = packet.dts if format_name == "avi" else packet.pts  # An AVI stores no order of showing.
        rows.extend(
            (_NO_TIME if time is None else time, packet.is_keyframe, not (packet.is_discard or is_second_field))
        )
        is_second_field = has_fields and not is_second_field and 0 < (packet.duration or 0) < longest_field
    return np.array(rows, np.int64).reshape(-1, 3)


def _without_restarts(times: np.ndarray, is_key: np.ndarray, frame_ticks: float) -> np.ndarray:
    """A key frame shows after all that was decoded before it, unless a new part with its own clock begins there."""
    mended = times.copy()
    starts = [*np.flatnonzero(is_key).tolist(), len(times)]
    shift = 0
    for start, end in itertools.pairwise(starts):
        before = np.sort(mended[max(start - 32, 0) : start])
        if before.size and times[start] + shift <= before[-1]:
            gap = np.median(np.diff(before)) if before.size > 1 else frame_ticks
            shift = int(before[-1] + max(gap, 1) - times[start:end].min())
        mended[start:end] += shift
    return mended


def read_packets(path: Path) -> Packets:
    with path.open("rb") as file:
        if not starts_as_video(file.read(HEAD_BYTES)):
            raise BadPhoto("damaged video: it does not start as any known kind of video does")
        is_short = is_cut_short(file)
    with opened(path) as (stream, packets):
        context = stream.codec_context
        check_size(context.width or 1, context.height or 1)
        times, keys, shown = _read(stream, packets).T
        frame_ticks, tick = _frame_ticks(stream), float(stream.time_base or 1)
        origin = stream.start_time
        is_reordered_avi = stream.container.format.name == "avi" and context.has_b_frames
        if is_reordered_avi:  # By FFmpeg's clock, which names frames, MPEG shows each a frame after it is decoded.
            origin = -round(frame_ticks) if context.name.startswith("mpeg") else 0

    is_key, is_shown = keys.astype(bool), shown.astype(bool)
    first_key = int(is_key.argmax()) if is_key.size else 0
    is_shown[:first_key] = False  # A recording may start within a group of pictures.
    if not is_shown.any():
        raise BadPhoto("damaged video: it has no frames")
    has_times = bool((times[is_shown] != _NO_TIME).all())
    if has_times:
        is_decodable = times >= times[first_key]
        second_key = next(iter(np.flatnonzero(is_key)[1:]), len(times))
        is_shown[:second_key] &= is_decodable[:second_key]
        ticks = _without_restarts(times[is_shown], is_key[is_shown], frame_ticks)
        ticks -= ticks.min() if origin is None else min(origin, ticks.min())
    else:
        ticks = np.arange(is_shown.sum()) * frame_ticks

    order = np.argsort(ticks, kind="stable")
    numbers = np.full(len(times), NOT_SHOWN, np.int32)
    numbers[np.flatnonzero(is_shown)[order]] = np.arange(len(order))
    milliseconds = np.array([round(round(one * tick, 3) * 1000) for one in ticks[order].tolist()], np.int64)
    return Packets(numbers, is_key, milliseconds, has_times and not is_reordered_avi, is_short)
