"""PNGs as bytes."""

import struct
import zlib

START = b"\x89PNG"
_SAMPLES = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # By colour type.
_CRITICAL = (b"IHDR", b"PLTE", b"IDAT", b"IEND")
_OF_THE_LOOK = (b"tRNS", b"gAMA", b"cHRM", b"sRGB", b"iCCP", b"cICP", b"sBIT", b"pHYs", b"acTL", b"fcTL", b"fdAT")


def bit_depth(data: bytes) -> int:
    return data[24]


def colour_type(data: bytes) -> int:
    return data[25]


def is_sound(data: bytes) -> bool:
    """Says whether libpng, and so TensorFlow, reads it. Pillow forgives a cut end mark and a bad stream checksum."""
    position = 8
    inflater = zlib.decompressobj()
    inflated = 0
    kinds: list[bytes] = []
    try:
        while b"IEND" not in kinds[-1:]:
            length, kind = struct.unpack_from(">I4s", data, position)
            body = data[position + 8 : position + 8 + length]
            end = position + 12 + length
            if zlib.crc32(body, zlib.crc32(kind)).to_bytes(4) != data[end - 4 : end]:
                return False
            if not kind.isalpha() or (kind[:1].isupper() and kind not in _CRITICAL):
                return False
            while kind == b"IDAT" and not inflater.eof and (part := inflater.decompress(body, 1 << 20)):
                inflated = inflated + len(part)
                body = inflater.unconsumed_tail
            position = end
            kinds.append(kind)
        width, height, bits, colour, _, _, interlaced = struct.unpack_from(">IIBBBBB", data, 16)
        rows = height * (1 + (width * bits * _SAMPLES[colour] + 7) // 8)
    except (struct.error, zlib.error, KeyError):
        return False
    is_complete = inflater.eof and (inflated >= rows if interlaced else inflated == rows)
    return is_complete and kinds[0] == b"IHDR" and (colour != 3 or b"PLTE" in kinds)


def without_metadata(data: bytes, exif: bytes = b"") -> bytes:
    """Keeps only the chunks that say how the picture looks, and adds `exif`. It returns `data` if that is the same."""
    kept = [data[:8]]
    position = 8
    kind = b""
    while position + 12 <= len(data) and kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, position)
        if kind in _CRITICAL or kind in _OF_THE_LOOK:
            kept.append(data[position : position + 12 + length])
        if kind == b"IHDR" and exif:
            kept += len(exif).to_bytes(4), b"eXIf", exif, zlib.crc32(b"eXIf" + exif).to_bytes(4)
        position += 12 + length
    bare = b"".join(kept)
    return data if bare == data else bare
