"""A decoded frame as a player shows it: without combs, in sRGB, with square pixels, and upright."""

import math
import struct
from collections.abc import Sequence
from fractions import Fraction

import av
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc, Interpolation

from my_datasets.photos.limits import check_size

_UNTAGGED = 2
_HDR_CURVES = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
_WIDE_GAMUTS = (ColorPrimaries.BT2020, ColorPrimaries.SMPTE432)
_MOST_PIXEL_STRETCH = 4


def deinterlaced(frame: av.VideoFrame, neighbours: Sequence[av.VideoFrame | None]) -> av.VideoFrame:
    """Keeps the first field. The frames before and after show where nothing moves, so that detail stays there."""
    form = frame.width, frame.height, frame.format.name
    before, after = ([one] if one and (one.width, one.height, one.format.name) == form else [] for one in neighbours)
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1))
    graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink")).configure()
    for one in (*before, frame, *after, None):
        graph.vpush(one)
    for _ in before:
        graph.vpull()
    return graph.vpull()


def _upright(pixels: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    if matrix is None:
        return pixels
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    if abs(a) >= abs(b):
        return pixels[:: int(math.copysign(1, d)), :: int(math.copysign(1, a))]
    return pixels.transpose(1, 0, 2)[:: int(math.copysign(1, b)), :: int(math.copysign(1, c))]


def as_shown(frame: av.VideoFrame, tagged: av.VideoFrame, pixel_shape: Fraction | None) -> np.ndarray:
    """Returns RGB. `tagged` is the frame as the decoder gave it, and `pixel_shape` a pixel's width over its height."""
    is_stretched = pixel_shape and 1 / _MOST_PIXEL_STRETCH < pixel_shape < _MOST_PIXEL_STRETCH
    width = round(frame.width * pixel_shape) if pixel_shape and is_stretched else frame.width
    check_size(width, frame.height)
    is_hd = max(frame.width, frame.height) >= 1280 or min(frame.width, frame.height) > 576
    is_untagged = tagged.colorspace == _UNTAGGED and not frame.format.is_rgb
    is_wide = tagged.color_trc in _HDR_CURVES or (
        tagged.color_primaries in _WIDE_GAMUTS and tagged.color_trc != _UNTAGGED
    )
    shown = frame.reformat(
        width=width,
        format="rgb24",
        src_colorspace=Colorspace.ITU709 if is_untagged and is_hd else None,
        dst_color_trc=ColorTrc.IEC61966_2_1 if is_wide else None,
        dst_color_primaries=ColorPrimaries.BT709 if is_wide else None,
        interpolation=Interpolation.BICUBIC,
        threads=1,
    )
    return np.ascontiguousarray(_upright(shown.to_ndarray(), tagged))
