"""What is measured of each picture."""

import hashlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np

from my_datasets.copies import signatures
from my_datasets.example.columns import FieldType
from my_datasets.parallel import ordered_map, usable_cores
from my_datasets.photos import decode, exif, formats, jpeg
from my_datasets.photos.limits import BadPhoto
from my_datasets.review import previews, quality

_LEAST_FOR_PROCESSES = 3000  # Pictures. Fewer are done before the processes have paid for their start.
_MOST_PROCESSES = 8

MEASURES = np.dtype(
    [
        ("digest", "V16"),
        ("size", "i8"),  # In bytes.
        ("width", "i4"),
        ("height", "i4"),
        ("has_position", "?"),
        ("brightness", "f4"),
        ("is_blank", "?"),
        ("is_grey", "?"),
        ("fault", "u1"),  # A `quality.Fault`.
    ]
)


class Unmeasured(NamedTuple):
    data: bytes
    type: FieldType
    digest: bytes

    @classmethod
    def of(cls, data: bytes, field_type: FieldType) -> "Unmeasured":
        digest = hashlib.sha256(data)
        digest.update(field_type.encode())
        return cls(data, field_type, digest.digest()[:16])


class Measurement(NamedTuple):
    measures: tuple[object, ...]  # In the order of `MEASURES`.
    signature: np.ndarray
    id_pixels: dict[int, int]  # Of a mask.


def _size_and_tags(data: bytes) -> tuple[int, int, bytes]:
    if data.startswith(jpeg.START):
        frame = jpeg.read_header(data)
        return frame.width, frame.height, frame.exif
    header = decode.header(data)
    return header.width, header.height, formats.open_picture(data).info.get("exif") or b""


def _id_pixels(data: bytes) -> dict[int, int]:
    counts = np.bincount(decode.to_array(data).ravel())
    return {int(number): int(counts[number]) for number in np.flatnonzero(counts)}


def measure(data: bytes, field_type: FieldType, digest: bytes) -> Measurement:
    pixels = previews.shown(data, field_type, quality.LEAST_SIDE)
    width, height, tags = _size_and_tags(data)
    measures = (digest, len(data), width, height, exif.has_position(tags), *quality.looks_of(pixels))
    id_pixels = _id_pixels(data) if field_type is FieldType.MASK else {}
    return Measurement(measures, signatures.signature(pixels), id_pixels)


def _measure_example(pictures: Sequence[Unmeasured]) -> list[Measurement] | str:
    try:
        return [measure(*picture) for picture in pictures]
    except BadPhoto as error:
        return str(error)


def _start_worker() -> None:
    cv2.setNumThreads(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The process that started it answers Ctrl+C.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _processes(count: int) -> Executor:
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker)


def measure_all(examples: Iterable[Sequence[Unmeasured]], expected: int) -> Iterator[list[Measurement] | str]:
    """Yields each example's measurements, or why a picture does not decode. About `expected` pictures will come."""

    def weigh(pictures: Sequence[Unmeasured]) -> int:
        return sum(len(picture.data) for picture in pictures)

    # A picture takes dozens of short calls, between which threads would mostly wait for the GIL.
    if expected >= _LEAST_FOR_PROCESSES and usable_cores() > 1:
        workers = min(usable_cores(), _MOST_PROCESSES)
        return ordered_map(_measure_example, examples, weigh, workers, most=64, executor=_processes)
    return ordered_map(_measure_example, examples, weigh, most=16)
