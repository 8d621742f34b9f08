"""Wanted frames are decoded with as few others as they need. What that misses, a plain decode looks for."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from my_datasets.video.packets import NOT_SHOWN, Packets, opened
from my_datasets.video.pixels import as_shown, deinterlaced

_LEAST_FRAMES_A_THREAD = 4

Shown = tuple[int, np.ndarray]  # A frame's number, and its pixels.


class _Decoded(NamedTuple):
    number: int
    frame: av.VideoFrame
    pixel_shape: Fraction | None
    is_sound: bool  # No packet of its group of pictures had failed before it.


def _needed(packets: Packets, wanted: Collection[int]) -> np.ndarray:
    """Marks each group of pictures up to its last wanted frame."""
    groups = np.cumsum(packets.is_key)
    starts = np.array([0, *np.flatnonzero(packets.is_key)])
    needed = np.zeros(len(groups), bool)
    for place in np.flatnonzero(np.isin(packets.numbers, list(wanted))):
        group = groups[place]
        shows_before_its_key = packets.numbers[place] < packets.numbers[starts[group]]  # So it leans on the last group.
        needed[starts[max(group - shows_before_its_key, 0)] : place + 1] = True
    return needed


def _decoded(
    path: Path, packets: Packets, needed: np.ndarray, only: Collection[int] | None, threads: int
) -> Iterator[_Decoded]:
    """Yields frames in the order of showing. With `only`, other frames are decoded only if some lean on them."""
    groups = np.cumsum(packets.is_key)
    failed_at: dict[int, int] = {}  # For each group.
    shown_places = np.flatnonzero(packets.numbers != NOT_SHOWN)
    in_turn = itertools.chain(shown_places.tolist(), itertools.repeat(None))
    with opened(path) as (stream, demuxed):
        codec = stream.codec_context
        codec.thread_type, codec.thread_count = "AUTO", threads
        first_size, first_shape = (codec.width, codec.height), stream.sample_aspect_ratio

        def decode(packet: "av.Packet[av.VideoStream] | None", place: int) -> Iterator[_Decoded]:
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                failed = max(place - threads + 1, 0)  # Each thread holds a packet back.
                failed_at.setdefault(groups[failed], failed)
                return
            for frame in frames:
                own = frame.pts if packets.are_timed else next(in_turn)
                if own is None or not 0 <= own < len(groups) or packets.numbers[own] == NOT_SHOWN:
                    continue
                if frame.is_corrupt:
                    failed_at.setdefault(groups[own], own)
                shape = first_shape if (frame.width, frame.height) == first_size else codec.sample_aspect_ratio
                yield _Decoded(int(packets.numbers[own]), frame, shape, own < failed_at.get(groups[own], own + 1))

        places = np.flatnonzero(needed)
        for place, packet in zip(range(places[-1] + 1), demuxed, strict=False):
            if not needed[place]:
                continue
            packet.pts = packet.dts = place  # A frame then tells its packet, whatever the clock does.
            is_spared = only is not None and codec.is_open and packets.numbers[place] not in only
            codec.skip_frame = "NONREF" if is_spared else "DEFAULT"
            yield from decode(packet, place)
            if place == places[-1] or not needed[place + 1]:
                yield from decode(None, place)
                if codec.is_open:
                    codec.flush_buffers()


def sparingly(path: Path, packets: Packets, wanted: Sequence[int], threads: int) -> Iterator[Shown]:
    """Yields those of the wanted frames that come out sound when others are left out."""
    if not packets.are_timed:
        return
    only = set(wanted)
    for one in _decoded(path, packets, _needed(packets, only), only, threads):
        if one.frame.interlaced_frame:  # It needs its neighbours.
            return
        if one.number in only and one.is_sound:
            yield one.number, as_shown(one.frame, one.frame, one.pixel_shape)


def _with_neighbours(frames: Iterable[_Decoded]) -> Iterator[tuple[_Decoded | None, _Decoded, _Decoded | None]]:
    before = own = None
    for after in itertools.chain(frames, [None]):
        if own:
            yield before, own, after
        before, own = own, after


def plainly(path: Path, packets: Packets, wanted: Sequence[int], threads: int) -> Iterator[Shown]:
    """Yields the wanted frames that are sound. A packet that holds no picture repeats the frame before it."""
    waiting = sorted(wanted, reverse=True)
    everything = np.ones(len(packets.numbers), bool)
    for before, own, after in _with_neighbours(_decoded(path, packets, everything, None, threads)):
        while waiting and waiting[-1] < (after.number if after else len(packets.milliseconds)):
            number = waiting.pop()
            is_repeated = number == own.number + 1 and (after is None or after.is_sound)
            if own.is_sound and (number == own.number or is_repeated):
                neighbours = [one and one.frame for one in (before, after)]
                frame = deinterlaced(own.frame, neighbours) if own.frame.interlaced_frame else own.frame
                yield number, as_shown(frame, own.frame, own.pixel_shape)
        if not waiting:
            return


def shares(packets: Packets, wanted: Sequence[int], count: int) -> list[list[int]]:
    """Divides the wanted frames among at most `count` decoders, so that no group of pictures is decoded twice."""
    keys = np.sort(packets.numbers[packets.is_key])
    groups = keys.searchsorted(wanted, "right")
    count = max(min(count, len(wanted) // _LEAST_FRAMES_A_THREAD), 1)
    share_of = groups.searchsorted(groups) * count // len(wanted)
    return [np.array(wanted)[share_of == share].tolist() for share in np.unique(share_of)]
