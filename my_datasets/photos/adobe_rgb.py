"""A camera marks Adobe RGB in EXIF alone, and embeds no profile. This is the profile that it means."""

import struct

# Adobe RGB (1998), adapted to D50 as a profile has it.
_POINTS = {
    b"wtpt": (0.9642, 1.0, 0.8249),
    b"rXYZ": (0.60974, 0.31111, 0.01947),
    b"gXYZ": (0.20528, 0.62567, 0.06087),
    b"bXYZ": (0.14919, 0.06322, 0.74457),
}
_GAMMA = 563  # In 256ths.
_HEADER_BYTES, _ENTRY_BYTES = 128, 12


def _fixed(point: tuple[float, ...]) -> bytes:
    return struct.pack(">3i", *(round(part * 65536) for part in point))


def _profile() -> bytes:
    curve = b"curv" + struct.pack(">4xIH2x", 1, _GAMMA)
    tags = {name: b"XYZ \0\0\0\0" + _fixed(point) for name, point in _POINTS.items()}
    tags |= dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), curve)
    table = struct.pack(">I", len(tags))
    end = _HEADER_BYTES + len(table) + _ENTRY_BYTES * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, end, len(content))
        end += len(content)
    header = struct.pack(">I4xI12s12x4s28x12s48x", end, 2 << 24, b"mntrRGB XYZ ", b"acsp", _fixed(_POINTS[b"wtpt"]))
    return header + table + b"".join(tags.values())


PROFILE = _profile()
