"""Each frame of a video is an example, with the labels of its file and the same frame of its partner."""

import contextlib
import dataclasses
import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import simplejpeg

from my_datasets.example.columns import SIDE_A, Column, Columns, PlainColumn, Storage, picture_columns
from my_datasets.example.fields import Content
from my_datasets.example.verdicts import Outcome
from my_datasets.history.cache import Cache, key_of
from my_datasets.options import Options, Shapes
from my_datasets.parallel import usable_cores, with_progress
from my_datasets.photos import encode
from my_datasets.photos.identity import digest
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import prepare
from my_datasets.planning.sample import Sample
from my_datasets.sources import video
from my_datasets.sources.container import Spool
from my_datasets.sources.file import File, unreadable
from my_datasets.sources.listing import Context
from my_datasets.stored.formats import file_hash

VIDEO, TIME = "video", "time"
_COLUMNS = {VIDEO: PlainColumn(storage=Storage.TEXT), TIME: PlainColumn(storage=Storage.DOUBLE)}
_QUALITY = 92
_USUAL_EVERY = 1  # Seconds.
_MOST_LENGTHS_DIFFER = 0.25  # Seconds.

_Encoder = Callable[[np.ndarray], bytes]


class _Decoded(NamedTuple):
    frames: Mapping[int, tuple[float, File]]  # By step, each with its time.
    length: float = 0
    damage: str = ""
    identity: str = ""


def _encoder(options: Options, columns: Columns, is_cut: bool) -> _Encoder:
    """A frame is encoded once, as it will be stored. Where that cannot be told yet, it is kept exact."""
    is_exact = options.lossless or any(column.is_exact for column in picture_columns(columns).values())
    if is_exact or is_cut or (options.size and options.min_size):
        return lambda pixels: encode.array_to_png(pixels[..., ::-1])
    if options.size or options.grey:
        own = Options(size=options.size, fit=options.fit, grey=options.grey, quality=options.quality)
        return lambda pixels: prepare(np.ascontiguousarray(pixels[..., ::-1]), own).data
    return lambda pixels: simplejpeg.encode_jpeg(pixels, options.quality or _QUALITY, "BGR", "420")  # As in a video.


class _Decoder:
    def __init__(self, context: Context, encoder: _Encoder, settings: object) -> None:
        self._settings = settings
        self._context = context
        self._encoder = encoder
        self._is_given_up = threading.Event()  # After Ctrl+C, nobody waits for the end of a long video.

    def all(self, files: Sequence[File]) -> dict[File, _Decoded]:
        threads = -(-usable_cores() // len(files))
        with ThreadPoolExecutor(usable_cores()) as pool:
            try:
                results = pool.map(lambda file: self._remembered(file, threads), files)
                shown = with_progress(results, "decode", len(files), "videos") if len(files) > 1 else results
                return dict(zip(files, shown, strict=True))
            finally:
                self._is_given_up.set()
                pool.shutdown(cancel_futures=True)

    def _remembered(self, file: File, threads: int) -> _Decoded:
        """A video that the last build decoded is opened only if a frame is needed that it did not store."""
        cache = Cache() if self._context.cache is None else self._context.cache
        key = key_of(file.source, file.path, file.size, file.stamp, self._settings)
        if known := cache.video(key):
            lock = threading.Lock()
            decode = functools.cache(lambda: _Decoder(self._context, self._encoder, "")._one(file, threads))

            def load(step: int, limit: int) -> Content:
                with lock:
                    frames = decode().frames
                return frames[step][1].read()

            frames = {
                step: (time, File(f"{file.path}/{time:09.3f}.jpg", load, step, size))
                for step, time, size in known["frames"]
            }
            decoded = _Decoded(frames, known["length"], known["damage"], known["identity"])
        else:
            decoded = self._one(file, threads)
        for time, frame in decoded.frames.values():
            frame.source, frame.container_folder, frame.stamp = file.source, file.folder, int(key, 16)
            frame.identity = digest(f"{decoded.identity} {time}".encode())
        listed = [(step, time, frame.size) for step, (time, frame) in decoded.frames.items()]
        if listed:
            cache.videos[key] = decoded._asdict() | {"frames": listed}
        return decoded

    def _one(self, file: File, threads: int) -> _Decoded:
        from my_datasets.sources.streams import on_disk  # It brings the archive libraries, and start-up time counts.

        try:
            with contextlib.ExitStack() as stack:
                try:
                    whole = dataclasses.replace(file, loader=video.own_loader(file))
                    path = stack.enter_context(on_disk(whole, self._context.scratch()))
                    opened = video.Video(path, threads)
                    identity = file_hash(path)
                except PermissionError as error:
                    raise BadPhoto(unreadable(error, file.path)) from error
                with Spool(self._context, file.stamp) as spool:
                    frames = dict(self._spooled(file, opened, spool))
        except BadPhoto as error:
            return _Decoded({}, damage=str(error))
        return _Decoded(frames, opened.length, opened.damage, identity)

    def _spooled(self, file: File, opened: video.Video, spool: Spool) -> Iterator[tuple[int, tuple[float, File]]]:
        frames = opened.frames(self._context.options.every or _USUAL_EVERY)
        for step, time, pixels in with_progress(frames, file.path, None, "frames"):
            if self._is_given_up.is_set():
                return
            frame = spool.add(self._encoder(pixels), f"{file.path}/{time:09.3f}.jpg")
            yield step, (time, frame)


def _objection(sample: Sample, decoded: Mapping[File, _Decoded]) -> str:
    """Says why a sample gives no frame at all."""
    files = sample.files()
    if not all(file in decoded for file in files):
        return "a video and a still picture cannot be partners"
    if empty := next((file for file in files if not decoded[file].frames), None):
        return decoded[empty].damage if len(files) == 1 else f"{empty.path}: {decoded[empty].damage}"
    lengths = [decoded[file].length for file in files if not decoded[file].damage]
    if lengths and max(lengths) - min(lengths) > _MOST_LENGTHS_DIFFER:
        return f"the videos of a pair need one length, and these have {min(lengths):.1f} and {max(lengths):.1f} s"
    return ""


def _frames_of(sample: Sample, decoded: Mapping[File, _Decoded]) -> Iterator[Sample]:
    partners = {key: decoded[file].frames for key, file in sample.further_files()}
    for step, (time, frame) in decoded[sample.file].frames.items():
        if all(step in own for own in partners.values()):
            yield dataclasses.replace(
                sample,
                file=frame,
                values={**sample.values, VIDEO: sample.name, TIME: time},
                pictures={key: own[step][1] for key, own in partners.items()} or sample.pictures,
                is_frame=True,
            )


def _add_columns(samples: Sequence[Sample], columns: dict[str, Column], context: Context) -> None:
    for key in _COLUMNS.keys() & columns.keys():
        columns[f"source_{key}"] = columns.pop(key)
        context.log.note(f"The source's own '{key}' is stored as 'source_{key}'.")
        for sample in samples:
            sample.values = {f"source_{key}" if own == key else own: value for own, value in sample.values.items()}
    columns |= _COLUMNS


def with_every_frame(samples: list[Sample], columns: dict[str, Column], context: Context) -> list[Sample]:
    """Returns the samples with frames in place of videos, and adds the columns of frames."""
    filmed = [sample for sample in samples if any(map(video.is_video, sample.files()))]
    if not filmed:
        return samples
    _add_columns(samples, columns, context)
    files = list(dict.fromkeys(file for sample in filmed for file in sample.files() if video.is_video(file)))
    is_cut = SIDE_A in columns and not filmed[0].has_side_b
    options = context.options
    settings = options.chosen(Shapes.PICTURES), options.every, options.min_size, is_cut, repr(picture_columns(columns))
    decoded = _Decoder(context, _encoder(options, columns, is_cut), settings).all(files)

    log = context.log
    frames: dict[Sample, list[Sample]] = {sample: [] for sample in filmed}
    for sample in filmed:
        if objection := _objection(sample, decoded):
            log.verdicts += sample.left_out(objection, Outcome.SKIPPED)
            continue
        frames[sample] = list(_frames_of(sample, decoded))
        taken = f"read as {len(frames[sample]):,} frame(s)"
        for file in sample.files():
            if damage := decoded[file].damage:
                log.verdicts.append(file.verdict(Outcome.SKIPPED, f"{damage}; the part before was {taken}"))
            else:
                log.verdicts.append(file.verdict(Outcome.IGNORED, taken))
    total = sum(map(len, frames.values()))
    if total:
        every = context.options.every or _USUAL_EVERY
        log.note(f"{len(files):,} video(s) make {total:,} examples, at a frame every {every:g} s.")
    return [frame for sample in samples for frame in frames.get(sample, [sample])]
