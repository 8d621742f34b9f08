"""Real H.264 and HEVC clips, made with PyAV."""

from fractions import Fraction
from pathlib import Path

import numpy as np
from helpers import scene


def film(path, frames, times=None, codec="libx264", pixel_format="yuv420p", tags=None, turn=None, **options):
    """`frames` are RGB, or PyAV's own. By default there are five a second."""
    import av

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    frames = [av.VideoFrame.from_ndarray(one, "rgb24") if isinstance(one, np.ndarray) else one for one in frames]
    with av.open(str(path), "w", options=options) as file:
        # With B-frames, x265 gives a clip of one or two frames a decoding time that it has never set.
        of_x265 = "log-level=none" if len(frames) > 2 else "log-level=none:bframes=0"
        stream = file.add_stream(codec, rate=5, options={"crf": "12", "x265-params": of_x265})
        stream.width, stream.height, stream.pix_fmt = frames[0].width, frames[0].height, pixel_format
        stream.codec_context.time_base = Fraction(1, 1000)
        for name, value in (tags or {}).items():
            for tagged in (stream.codec_context, *frames):
                setattr(tagged, name, value)
        if turn:
            stream.set_display_rotation(*turn)
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = round(1000 * (times[number] if times else number / 5)), Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return Path(path)


def clip(path, seconds=4, seed=0, **options):
    """Each frame is another scene."""
    return film(path, [scene(1000 * seed + number) for number in range(5 * seconds)], **options)
