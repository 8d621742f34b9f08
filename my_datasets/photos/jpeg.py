"""JPEGs as bytes: the header, the strict check, and the edits that need no re-encoding."""

import functools
import math
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import simplejpeg

from my_datasets.example.transform import NO_TURN, Size
from my_datasets.photos import adobe_rgb, exif, memory
from my_datasets.photos.limits import BadPhoto, DamagedPhoto, check_size

START = b"\xff\xd8"
_SOS, _EOI, _COMMENT = 0xDA, 0xD9, 0xFE
_APP0, _APP1, _APP2, _APP14 = 0xE0, 0xE1, 0xE2, 0xEE
_SCAN_DATA = 0  # Not a marker: the coded bytes that follow a scan header.
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_METADATA = frozenset((*range(_APP0, 0xF0), _COMMENT))
_PROGRESSIVE = (0xC2, 0xCA)
_CODINGS = {0xC0: "huffman", 0xC1: "huffman", 0xC2: "huffman", 0xC3: "lossless", 0xC9: "arithmetic", 0xCA: "arithmetic"}
_END, _SCAN_MARKER = b"\xff\xd9", b"\xff\xda"
_XMP = b"http://ns.adobe.com/xap/1.0/"
_SCAN_HEADER_BYTES, _MOST_TABLE_BYTES = 14, 4096
_MOST_PLAIN_SIDE = 13_000  # A picture within it is never too large for TensorFlow.
_JFIF_BYTES = 18
_SMOOTHED_ROWS = 3  # Chroma is upsampled from the rows below, too.
_NEXT_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_NEXT_SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_PADDING = re.compile(rb"\0*\xff*(?=\xff)")


class OddSampling(Exception):
    """The file may be sound, but simplejpeg does not take its chroma sampling factors."""


@dataclass(slots=True)
class JpegHeader:
    frame: int = 0
    width: int = 0
    height: int = 0
    components: int = 0
    exif: bytes = b""
    xmp: bytes = b""
    profile: bytes = b""
    decoder_setup: bytes = b""  # The segments that a decoder needs, for a picture of one pixel.
    scan_start: int = 0
    has_gaps: bool = False  # Bytes that belong to no segment.
    has_metadata: bool = False

    @property
    def is_progressive(self) -> bool:
        return self.frame in _PROGRESSIVE

    @property
    def coefficient_bytes(self) -> int:
        """Returns the memory that decoding takes at any scale."""
        return 2 * self.width * self.height * self.components if self.is_progressive else 0

    @property
    def coding(self) -> str:
        return _CODINGS[self.frame]


class Decoded(NamedTuple):
    pixels: np.ndarray
    data: bytes  # The bytes that decoded: the file's own, or its repair.


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Yields the marker, start and end of each part of the first picture, up to its end marker."""
    position = 2
    size = len(data)
    in_header = True
    while position + 4 <= size:
        if data[position] != 0xFF or data[position + 1] == 0xFF:
            padding = _PADDING.match(data, position)
            # Decoders pass over stray bytes in the header. After a scan, they are the sign of a garbled picture.
            following = None if padding or not in_header else _NEXT_SEGMENT.search(data, position)
            if padding:
                position = padding.end()
            elif following:
                position = following.start()
            else:
                raise DamagedPhoto(f"damaged JPEG: stray bytes at offset {position}")
            continue
        marker = data[position + 1]
        if marker == _EOI:
            return
        end = position + 2 + (data[position + 2] << 8 | data[position + 3])
        if marker < 0xC0 or 0xD0 <= marker <= 0xD8 or end < position + 4:
            raise DamagedPhoto(f"damaged JPEG: bad segment at offset {position}")
        if end > size:
            break
        yield marker, position, end
        position = end
        if marker == _SOS:
            following = _NEXT_MARKER.search(data, end)
            in_header = False
            position = following.start() if following else size
            yield _SCAN_DATA, end, position


def _read_frame(segment: bytes, header: JpegHeader) -> None:
    if header.frame or len(segment) < 10:
        raise DamagedPhoto("damaged JPEG: bad frame header")
    marker = header.frame = segment[1]
    bits, header.height, header.width, header.components = struct.unpack_from(">BHHB", segment, 4)
    if bits != 8 or marker not in _CODINGS or header.components not in (1, 3, 4):
        raise BadPhoto(
            f"unsupported: a JPEG of a kind that common decoders cannot read ({bits} bits, {header.components} "
            f"channels, frame type {marker - 0xC0}); export it again as an ordinary JPEG"
        )
    check_size(header.width, header.height)


def read_header(data: bytes) -> JpegHeader:
    """Reads the header, and refuses the files that decoders crash on or cannot hold before any sees them."""
    header = JpegHeader()
    profile_parts = []
    setup: list[bytes] = []
    expected = 2
    for marker, start, end in _segments(data):
        if start != expected and data[expected:start].strip(b"\0\xff"):
            header.has_gaps = True
        expected = end
        header.has_metadata |= marker in _METADATA
        if marker in _FRAMES:
            _read_frame(data[start:end], header)
            setup += data[start : start + 5], b"\0\1\0\1", data[start + 9 : end]
        elif marker != _SOS and marker not in _METADATA:
            setup.append(data[start:end])
        elif marker == _APP1 and not header.exif and data.startswith(b"Exif\0", start + 4):
            header.exif = data[start + 10 : end]
        elif marker == _APP1 and data.startswith(_XMP, start + 4):
            header.xmp = data[start + 4 : end]
        elif marker == _APP2 and data.startswith(b"ICC_PROFILE\0", start + 4):
            profile_parts.append(data[start + 16 : end])
        elif marker == _SOS:
            if not header.frame:
                raise DamagedPhoto("damaged JPEG: it has no frame header")
            header.scan_start = end
            header.decoder_setup = b"".join([*setup, data[start:end]])
            if profile_parts:
                header.profile = b"".join(part[2:] for part in sorted(profile_parts))
            elif header.components == 3 and exif.says_adobe_rgb(header.exif):
                header.profile = adobe_rgb.PROFILE
            return header
    raise BadPhoto("truncated JPEG: it ends before the picture begins")


def plain_and_sound(data: bytes, reads_the_scan: bool, strips: bool) -> bytes | None:
    """Returns what to store of a small, ordinary JPEG with no profile and no rotation tag that passes the check.

    It is the short way for most photos, and gives None for whatever would need a closer look.
    """
    if not data.startswith(START):
        return None
    position = 2
    kept = START
    try:
        while data[position] == 0xFF and (marker := data[position + 1]) in _METADATA:
            end = position + 2 + (data[position + 2] << 8 | data[position + 3])
            if end < position + 4 or (marker in (_APP1, _APP2) and _needs_heed(data[position + 4 : end])):
                return None
            kept += _for_the_colours(marker, data[position:end])
            position = end
        scan = data.index(_SCAN_MARKER, position, position + _MOST_TABLE_BYTES)
        header = _plain_header(data[position : scan + _SCAN_HEADER_BYTES])
        if header is None:
            return None
        if reads_the_scan:
            simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, strict=True)
        elif not (data.endswith(_END) and _is_sound_setup(header.decoder_setup)):
            return None
        if not strips:
            return data
        after = _NEXT_MARKER.search(data, position + header.scan_start - 2)
        if header.has_metadata or after is None or after[0] != _END:
            return without_metadata(data)
    except (IndexError, ValueError, BadPhoto):
        return None
    is_bare = after.end() == len(data) and len(kept) == position
    return data if is_bare else kept + memoryview(data)[position : after.end()]


def _needs_heed(metadata: bytes) -> bool:
    if metadata.startswith(b"Exif\0"):
        return exif.orientation(metadata) != NO_TURN or exif.says_adobe_rgb(metadata)
    if metadata.startswith(_XMP):
        return exif.orientation(b"", metadata) != NO_TURN
    return metadata.startswith(b"ICC_PROFILE\0")


@functools.lru_cache(maxsize=64)
def _plain_header(tables: bytes) -> JpegHeader | None:
    """Returns the header from a cache where it can, since the photos of one camera or export share their tables."""
    header = read_header(START + tables)
    is_ordinary = header.coding == "huffman" and header.components != 4
    is_small = header.coefficient_bytes <= memory.TRIFLE and max(header.width, header.height) <= _MOST_PLAIN_SIDE
    return (
        header
        if is_ordinary and is_small and not (header.exif or header.xmp or header.profile or header.has_gaps)
        else None
    )


def looks_whole(data: bytes, header: JpegHeader) -> bool:
    """Says whether a decoder accepts the tables and an end marker follows the scan. The scan itself is not read."""
    return not header.has_gaps and _is_sound_setup(header.decoder_setup) and data.rfind(_END, header.scan_start) > 0


@functools.lru_cache(maxsize=256)
def _is_sound_setup(setup: bytes) -> bool:
    try:
        simplejpeg.decode_jpeg(START + setup + bytes(2048) + _END, "RGB", strict=True)
    except ValueError as error:
        return "extraneous bytes" in str(error)  # The complaint about our made-up scan, after all else went well.
    return True


def decode_scaled(data: bytes, header: JpegHeader, colorspace: str, shrink: int = 1, strict: bool = True) -> np.ndarray:
    """Decodes at 1/shrink of the size. Not for lossless JPEG, on which a scaled decode aborts the process."""
    height = -(-header.height // shrink)
    width = -(-header.width // shrink)
    try:
        pixels: np.ndarray = simplejpeg.decode_jpeg(data, colorspace, min_height=height, min_width=width, strict=strict)
    except ValueError as error:
        if "memory" in str(error).lower():
            raise MemoryError(str(error)) from error
        raise
    return pixels


def size_of(data: bytes) -> Size:
    """Returns the size of a JPEG that was checked when it was stored. So is `decode_covering`."""
    height, width, _, _ = simplejpeg.decode_jpeg_header(data, strict=False)
    return Size(width, height)


def start_with_size(data: bytes) -> bytes:
    """Returns a JPEG up to the end of its frame header. Any other that starts so has the same size."""
    return data[: next(end for marker, _, end in _segments(data) if marker in _FRAMES)]


def decode_stack(files: Iterable[object], stack: np.ndarray) -> np.ndarray:
    """Decodes JPEGs of the stack's size into it, and returns it."""
    colorspace = "RGB" if stack.shape[3] == 3 else "GRAY"
    for data, row in zip(files, stack, strict=True):
        simplejpeg.decode_jpeg(data, colorspace, buffer=row, strict=False)
    return stack


def decode_covering(data: bytes, colorspace: str, least: Size | None, share: float = 1) -> np.ndarray:
    """Only the top `share` of the rows is sure to be filled in."""
    size = size_of(data)
    shrink = 8 if least else 1
    while least and shrink > 1 and not _covers(size, shrink, least):
        shrink //= 2
    width, height = (math.ceil(side / shrink) for side in size)
    pixels = np.empty((height, width, 3 if colorspace == "RGB" else 1), np.uint8)
    rows = math.ceil(size.height * share) + _SMOOTHED_ROWS * shrink
    if rows < size.height and (shorter := _with_fewer_rows(data, rows)):
        data = shorter
        height = math.ceil(rows / shrink)
    simplejpeg.decode_jpeg(data, colorspace, min_height=height, min_width=width, buffer=pixels, strict=False)
    return pixels


def _covers(size: Size, shrink: int, least: Size) -> bool:
    """A decoder rounds up, so a tiny picture would have one size at several scales."""
    is_large = math.ceil(size.width / shrink) >= least.width and math.ceil(size.height / shrink) >= least.height
    return is_large and max(size) > 8


def _with_fewer_rows(data: bytes, rows: int) -> bytes | None:
    """With a lower height in its frame header, a decoder stops early. It cannot where the file has several scans."""
    marker, start, _ = next(segment for segment in _segments(data) if segment[0] in _FRAMES)
    if marker in _PROGRESSIVE:
        return None
    view = memoryview(data)
    return b"".join([view[: start + 5], rows.to_bytes(2), view[start + 7 :]])


def largest_shrink(width: int, height: int, least_width: float, least_height: float) -> int:
    """Returns the most that a decoder can shrink by while keeping the given size. Other factors than these are slow."""
    return next((by for by in (8, 4, 2) if width >= by * least_width and height >= by * least_height), 1)


def decode_strictly(data: bytes, header: JpegHeader, colorspace: str, shrink: int) -> Decoded:
    """Reads all of the scan data, and takes any complaint of the decoder for damage unless a repair ends it."""
    try:
        return Decoded(decode_scaled(data, header, colorspace, shrink), data)
    except ValueError as error:
        complaint = str(error)
    if "subsampling" in complaint:
        raise OddSampling
    for repaired in _repairs(data, header):
        try:
            return Decoded(decode_scaled(repaired, header, colorspace, shrink), repaired)
        except ValueError:
            continue
    if "Premature end of JPEG file" in complaint:
        raise BadPhoto("truncated JPEG: it ends before the picture does")
    raise DamagedPhoto(f"damaged JPEG: {complaint}")


def _repairs(data: bytes, header: JpegHeader) -> Iterator[bytes]:
    """Yields the file without padding, with its end marker, and with the fields that decoders ignore reset."""
    parts: list[tuple[int, bytes]] = []
    finished: set[tuple[int, int]] = set()
    for marker, start, end in _segments(data):
        part = data[start:end]
        if marker == _APP0 and part.startswith(b"JFIF", 4):
            part = part[:9] + b"\x01" + part[10:] if len(part) >= 18 else b""
        elif marker == _APP2 and part.startswith(b"ICC_PROFILE\0", 4) and not 0 < part[16:17][0] <= part[17:18][0]:
            continue
        elif marker == _SOS:
            if not header.is_progressive:
                part = part[:-3] + b"\x00\x3f\x00"  # Some phones leave these zero.
            if part[-1] & 0x0F == 0:
                finished.update((channel, k) for channel in part[5:-3:2] for k in range(part[-3], part[-2] + 1))
        parts.append((marker, part))
    # A file cut between two scans decodes without complaint, to a blurred picture.
    if len(finished) < 64 * header.components:
        return
    for zeros_kept in range(4):  # A scan's own last bytes may be zero too.
        trimmed = (
            part[: len(part.rstrip(b"\0")) + zeros_kept] if marker == _SCAN_DATA else part for marker, part in parts
        )
        yield b"".join([data[:2], *trimmed, _END])


def _for_the_colours(marker: int, segment: bytes) -> bytes:
    """Returns what a decoder needs of a segment of metadata."""
    if marker == _APP0 and segment.startswith(b"JFIF", 4):
        has_a_preview = len(segment) > _JFIF_BYTES
        return b"\xff\xe0\0\x10" + segment[4 : _JFIF_BYTES - 2] + b"\0\0" if has_a_preview else segment
    return segment if (marker, segment[4:8]) in ((_APP2, b"ICC_"), (_APP14, b"Adob")) else b""


def without_metadata(data: bytes) -> bytes:
    """Drops EXIF, XMP, IPTC, comments, previews and whatever follows the picture. It returns `data` if it has none."""
    kept = [data[:2]]
    for marker, start, end in _segments(data):
        kept.append(_for_the_colours(marker, data[start:end]) if marker in _METADATA else data[start:end])
    bare = b"".join([*kept, _END])
    return data if bare == data else bare
