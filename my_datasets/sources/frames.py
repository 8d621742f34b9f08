"""The videos of a build: when their frames show, and the frames as files. What the last build learnt is used again."""

import contextlib
import dataclasses
import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from my_datasets.example.fields import Content
from my_datasets.history.cache import Cache, key_of
from my_datasets.parallel import usable_cores, with_progress
from my_datasets.photos.identity import digest
from my_datasets.photos.limits import BadPhoto
from my_datasets.sources import video
from my_datasets.sources.container import Spool
from my_datasets.sources.file import File, unreadable
from my_datasets.sources.listing import Context
from my_datasets.stored.formats import file_hash
from my_datasets.video.timeline import Timeline, breaks_off

if TYPE_CHECKING:
    from my_datasets.video.packets import Packets

T = TypeVar("T")


class Encoding(NamedTuple):
    encode: Callable[[np.ndarray], bytes]  # It takes RGB.
    settings: object  # All that its result depends on.


class Videos:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache = Cache() if context.cache is None else context.cache
        self._packets: dict[File, Packets] = {}
        self._is_given_up = threading.Event()  # After Ctrl+C, nobody waits for the end of a long video.
        self.timelines: dict[File, Timeline] = {}

    def _each(self, function: Callable[[File], T], files: Sequence[File], label: str) -> dict[File, T]:
        with ThreadPoolExecutor(usable_cores()) as pool:
            try:
                results = pool.map(function, files)
                shown = with_progress(results, label, len(files), "videos") if len(files) > 1 else results
                return dict(zip(files, shown, strict=True))
            except BaseException:
                self._is_given_up.set()
                pool.shutdown(cancel_futures=True)
                raise

    @contextlib.contextmanager
    def _on_disk(self, file: File) -> Iterator[Path]:
        from my_datasets.sources.streams import on_disk  # It brings the archive libraries, and start-up time counts.

        try:
            with on_disk(dataclasses.replace(file, loader=video.own_loader(file)), self._context.scratch()) as path:
                path.open("rb").close()
                yield path
        except PermissionError as error:
            raise BadPhoto(unreadable(error, file.path)) from error

    def _packets_of(self, file: File, path: Path) -> "Packets":
        from my_datasets.video.packets import read_packets  # Likewise, PyAV is loaded only for videos.

        if file not in self._packets:
            self._packets[file] = read_packets(path)
        return self._packets[file]

    def read_timelines(self, files: Sequence[File]) -> None:
        """A video that cannot be read gets a timeline with no frames, which says why."""
        new = [file for file in dict.fromkeys(files) if file not in self.timelines]
        self.timelines |= self._each(self._timeline, new, "read")

    def _timeline(self, file: File) -> Timeline:
        key = key_of(file.source, file.path, file.size, file.stamp)
        if known := self._cache.video(key):
            timeline = Timeline.unpacked(*known["timeline"])
        else:
            try:
                with self._on_disk(file) as path:
                    packets = self._packets_of(file, path)
            except BadPhoto as error:
                return Timeline(np.zeros(0, np.int64), str(error))
            timeline = Timeline(packets.milliseconds)
            timeline = timeline._replace(damage=breaks_off(timeline.length) if packets.is_cut_short else "")
        self._cache.videos[key] = {"timeline": timeline.packed()}
        return timeline

    def frames(self, wanted: Mapping[File, Sequence[int]], encoding: Encoding) -> dict[File, dict[int, File]]:
        """Returns those of the wanted frames that are sound, by their numbers. They have no paths."""
        total = sum(file.size for file in wanted)

        def of_one(file: File) -> dict[int, File]:
            threads = -(-usable_cores() * file.size // max(total, 1))
            return self._remembered(file, wanted[file], encoding, max(threads, 1))

        return self._each(of_one, sorted(wanted, key=lambda file: -file.size), "decode")

    def _remembered(self, file: File, wanted: Sequence[int], encoding: Encoding, threads: int) -> dict[int, File]:
        """A video that the last build decoded is opened only if a frame is needed that it did not store."""
        key = key_of(file.source, file.path, file.size, file.stamp, encoding.settings)
        decode = functools.cache(lambda: self._decoded(file, wanted, encoding, threads))
        lock = threading.Lock()

        def load(number: int, limit: int) -> Content:
            with lock:
                _, frames = decode()
            return frames[number].read()

        known = self._cache.video(key)
        sizes = dict(known["sizes"]) if known else {}  # A damaged frame has the size 0.
        if known and sizes.keys() >= set(wanted):
            identity = known["identity"]
            frames = {number: File("", load, number, sizes[number]) for number in wanted if sizes[number]}
        else:
            identity, frames = decode()
        sizes |= {number: frames[number].size if number in frames else 0 for number in wanted}
        if frames:
            self._cache.videos[key] = {"identity": identity, "sizes": list(sizes.items())}
        for number, frame in frames.items():
            frame.stamp = int(key, 16)
            frame.identity = digest(f"{identity} {self.timelines[file].time_of(number)}".encode())
        return frames

    def _decoded(
        self, file: File, wanted: Sequence[int], encoding: Encoding, threads: int
    ) -> tuple[str, dict[int, File]]:
        from my_datasets.video import decode

        def spooled(shown: Iterator[decode.Shown]) -> dict[int, File]:
            frames = {}
            with Spool(self._context, file.stamp) as spool, contextlib.suppress(BadPhoto):
                for number, pixels in with_progress(shown, file.path, None, "frames"):
                    if self._is_given_up.is_set():
                        break
                    frames[number] = spool.add(encoding.encode(pixels))
            return frames

        with self._on_disk(file) as path, ThreadPoolExecutor(threads) as pool:
            packets = self._packets_of(file, path)
            shares = decode.shares(packets, wanted, threads)
            first, *others = (decode.sparingly(path, packets, one, max(threads // len(shares), 1)) for one in shares)
            of_others = pool.map(spooled, others)
            identity = pool.submit(file_hash, path)
            frames = spooled(first)
            for found in of_others:
                frames |= found
            if (missing := [number for number in wanted if number not in frames]) and not self._is_given_up.is_set():
                frames |= spooled(decode.plainly(path, packets, missing, threads))
            return identity.result(), frames
