"""The TFRecord container: each record is a length, its checksum, the bytes, and their checksum."""

import functools
import operator
import re
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import IO, NamedTuple

import google_crc32c

from my_datasets.errors import DataError
from my_datasets.files import Location
from my_datasets.photos import formats

HEADER_BYTES, OVERHEAD = 12, 16
MAX_RECORD_BYTES = (1 << 30) + (1 << 20)  # The largest photo, and its columns.
MAX_COMPRESSED_RECORD_BYTES = 256 << 20  # Less, since a small file can unpack to any size.
_CHUNK = 1 << 20
_WINDOW_BITS = {"gzip": 31, "zlib": 15}
_LIKELY_LENGTH = re.compile(rb"(?=(?!\0{4})....\0{4}|\0{8}\x29\x03\x98\x07)", re.DOTALL)


class Record(NamedTuple):
    number: int  # From 0, within its file.
    offset: int  # After decompression, in a compressed file.
    payload: bytes


class Damage(NamedTuple):
    path: str
    record: int
    offset: int
    cause: str

    def __str__(self) -> str:
        return f"{self.path}: record {self.record} at byte {self.offset}: {self.cause}"


def _checksum(data: bytes) -> bytes:
    crc: int = google_crc32c.value(data)
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(4, "little")


@functools.lru_cache(maxsize=1 << 12)
def _header(size: int) -> bytes:
    length = struct.pack("<Q", size)
    return length + _checksum(length)


def frame(payload: bytes) -> tuple[bytes, bytes, bytes]:
    return _header(len(payload)), payload, _checksum(payload)


def _length(header: bytes) -> int | None:
    sound = len(header) == HEADER_BYTES and _checksum(header[:8]) == header[8:]
    return int.from_bytes(header[:8], "little") if sound else None


def unframe_all(records: Sequence[bytes]) -> tuple[list[bytes], int | None]:
    """Returns the payloads of whole records, and the number of the first that is not sound, if there is one."""
    payloads = [record[HEADER_BYTES:-4] for record in records]
    found = [record[:HEADER_BYTES] + record[-4:] for record in records]
    expected = [_header(len(payload)) + _checksum(payload) for payload in payloads]
    return payloads, None if found == expected else list(map(operator.eq, found, expected)).index(False)


def record_sizes(file: IO[bytes]) -> Iterator[int]:
    """Yields the size of each record of an uncompressed file, up to the first header that is not sound."""
    while (length := _length(file.read(HEADER_BYTES))) is not None:
        file.seek(length + 4, 1)
        yield length + OVERHEAD


def compression_of(head: bytes) -> str | None:
    # The header goes first, since a record's length can begin with the same bytes as gzip or zlib.
    if _length(head[:HEADER_BYTES]) is not None:
        return None
    if head.startswith(b"\x1f\x8b\x08"):
        return "gzip"
    is_zlib = len(head) > 2 and head[0] & 0x8F == 0x08 and (head[0] << 8 | head[1]) % 31 == 0
    return "zlib" if is_zlib else None


class _Stream:
    """It gives a file's bytes after decompression, with as much look-ahead as was asked for."""

    def __init__(self, file: IO[bytes]) -> None:
        self.compression = compression_of(file.read(HEADER_BYTES))
        self.size = None if self.compression else file.seek(0, 2)
        file.seek(0)
        self.offset = 0
        self.failure = ""  # Why decompression stopped early.
        self._chunks = self._inflate(file) if self.compression else iter(lambda: file.read(_CHUNK), b"")
        self._buffer = b""
        self._start = 0

    def peek(self, count: int, after: int = 0) -> bytes:
        missing = self._start + after + count - len(self._buffer)
        if missing > 0:
            parts = [self._buffer[self._start :]]
            while missing > 0 and (chunk := next(self._chunks, None)) is not None:
                parts.append(chunk)
                missing -= len(chunk)
            self._buffer = b"".join(parts)
            self._start = 0
        return self._buffer[self._start + after : self._start + after + count]

    def skip(self, count: int) -> None:
        self._start += count
        self.offset += count

    def _inflate(self, file: IO[bytes]) -> Iterator[bytes]:
        data = file.read(1 << 16)
        while data:  # `cat` joins gzip files into a sound one.
            inflater = zlib.decompressobj(_WINDOW_BITS[self.compression or ""])
            while not inflater.eof:
                data = data or file.read(1 << 16)
                before = inflater.copy()
                try:
                    chunk = inflater.decompress(data, _CHUNK)
                except zlib.error as error:
                    self.failure = f"the {self.compression} data is damaged ({error})"
                    yield from _up_to_error(before.decompress, data)
                    return
                if not chunk and not data and not inflater.eof:
                    self.failure = f"truncated: the {self.compression} data ends early"
                    return
                yield chunk
                data = inflater.unconsumed_tail
            data = inflater.unused_data or file.read(1 << 16)


def _up_to_error(decompress: Callable[[bytes], bytes], data: bytes) -> Iterator[bytes]:
    try:
        for position in range(len(data)):
            yield decompress(data[position : position + 1])
    except zlib.error:
        return


def is_record_file(path: Location) -> bool:
    with path.open("rb") as file:
        return _length(_Stream(file).peek(HEADER_BYTES)) is not None


def read(path: Location, on_damage: Callable[[Damage], None] | None = None) -> Iterator[Record]:
    """Yields checked records. Damage is an error, unless `on_damage` takes it and reading goes on after it."""
    try:
        with path.open("rb") as file:
            stream = _Stream(file)
            _refuse_other_files(path, stream)
            yield from _records(path, stream, on_damage or _refuse)
    except OSError as error:
        raise DataError(
            f"{path} cannot be read: {error.strerror or 'it is missing'}. Check the path and its permissions."
        ) from error


def _refuse(damage: Damage) -> None:
    raise DataError(f"{damage}. Fetch the file again, or pass --salvage (salvage=True) to read the sound records.")


def _refuse_other_files(path: Location, stream: _Stream) -> None:
    head = stream.peek(512)
    if head and _length(head[:HEADER_BYTES]) is None:
        what = "a tar archive" if head[257:262] == b"ustar" else formats.describe(head)
        if what is None and head.isascii() and b"\0" not in head and len(head) >= HEADER_BYTES:
            what = "text"
        if what:
            raise DataError(f"{path} is {what}, not a TFRecord file. Give the file that holds the records.")


def _refuse_oversized(path: Location, stream: _Stream, number: int, length: int) -> None:
    limit = MAX_COMPRESSED_RECORD_BYTES if stream.compression else MAX_RECORD_BYTES
    if length > limit:
        what = "one record of a compressed file" if stream.compression else "one record"
        fix = "Decompress the file, or write" if stream.compression else "Write"
        raise DataError(
            f"{path}: record {number} at byte {stream.offset}: its length, {length:,} bytes, is past the limit of "
            f"{limit >> 20:,} MiB for {what}. {fix} it again in smaller records."
        )


def _truncation(stream: _Stream, where: str) -> str:
    """A decompressor that has given up knows the better cause."""
    cause, stream.failure = stream.failure, ""
    return cause or f"truncated: the file ends inside {where}"


def _next_payload(path: Location, stream: _Stream, header: bytes, number: int) -> bytes | str:
    """Returns the payload of the record that begins here, or else what is wrong with it."""
    if len(header) < HEADER_BYTES:
        return _truncation(stream, "the record's header")
    length = _length(header)
    if length is None:
        return "the length's checksum is wrong" + ("" if stream.offset else ", so this may be no TFRecord file at all")
    _refuse_oversized(path, stream, number, length)

    ends_past_the_file = stream.size is not None and stream.offset + length + OVERHEAD > stream.size
    footer = b"" if ends_past_the_file else stream.peek(4, HEADER_BYTES + length)
    if len(footer) < 4:
        return _truncation(stream, f"a record of {length:,} bytes")
    payload = stream.peek(length, HEADER_BYTES)
    return payload if _checksum(payload) == footer else "the data's checksum is wrong"


def _records(path: Location, stream: _Stream, on_damage: Callable[[Damage], None]) -> Iterator[Record]:
    number = 0
    while header := stream.peek(HEADER_BYTES):
        offset = stream.offset
        found = _next_payload(path, stream, header, number)
        if isinstance(found, bytes):
            stream.skip(len(found) + OVERHEAD)
            yield Record(number, offset, found)
        else:
            on_damage(Damage(str(path), number, offset, found))
            _skip_to_next_header(stream)
        number += 1
    if stream.failure:
        on_damage(Damage(str(path), number, stream.offset, stream.failure))


def _skip_to_next_header(stream: _Stream) -> None:
    # The damaged record's own length is no guide: bytes may have been lost or added inside it.
    stream.skip(1)
    while len(window := stream.peek(_CHUNK)) >= HEADER_BYTES:
        for match in _LIKELY_LENGTH.finditer(window):
            if _length(window[match.start() : match.start() + HEADER_BYTES]) is not None:
                stream.skip(match.start())
                return
        stream.skip(len(window) - HEADER_BYTES + 1)
    stream.skip(len(window))
