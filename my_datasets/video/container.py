"""What the bytes of a video's file say, before FFmpeg is given it."""

import os
import re
import struct
from typing import BinaryIO

HEAD_BYTES = 512

_MP4 = rb"....(ftyp|moov|mdat|wide|free)"
_AVI = rb"RIFF....AVI "
_MATROSKA = rb"\x1a\x45\xdf\xa3"
_STREAMS = rb"(....)?G.{187}(....)?G.{187}(....)?G|\0{2,8}\x01|\x30\x26\xb2\x75|FLV\x01|OggS"
# FFmpeg would also open a playlist, and then the files and addresses that it names.
_MAGIC = re.compile(b"|".join([_MP4, _AVI, _MATROSKA, _STREAMS]), re.DOTALL)
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_BOXES_OF_FRAMES = (b"mdat", b"moof")


def starts_as_video(head: bytes) -> bool:
    return _MAGIC.match(head) is not None


def _end_of_matroska(head: bytes) -> int:
    """Returns 0 for a file that was recorded live, and states no size."""
    size = head.partition(_MATROSKA_SEGMENT)[2]
    length = 9 - size[0].bit_length() if size else 0
    unknown = (1 << 7 * length) - 1
    stated = int.from_bytes(size[:length]) & unknown
    return 0 if stated == unknown else stated


def _end_of_mp4(file: BinaryIO) -> int:
    """Returns where the last box of frames should end. Cameras put bytes of their own after it."""
    start = end = file.seek(0)
    while len(header := file.read(16)) == 16:
        size, name, long_size = struct.unpack(">I4sQ", header)
        size = long_size if size == 1 else size
        if not 8 <= size < 1 << 48:
            break
        start += size
        end = start if name in _BOXES_OF_FRAMES else end
        file.seek(start)
    return end


def is_cut_short(file: BinaryIO) -> bool:
    """Says whether a file is shorter than it states. Its stated length in seconds or frames is no such sign."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(HEAD_BYTES)
    if re.match(_MATROSKA, head):
        return size < _end_of_matroska(head)
    if re.match(_AVI, head, re.DOTALL):
        return size < int.from_bytes(head[4:8], "little", signed=True)
    return re.match(_MP4, head, re.DOTALL) is not None and size < _end_of_mp4(file)
