"""Frames are true for every ordinary kind of video, and equal to those of a plain decode."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from clips import clip, film
from helpers import build, decode, difference, read_back, save, scene, values_of, write

from my_datasets.video import decode as video_decode
from my_datasets.video.packets import read_packets


def frames_of(report):
    return [decode(example["image"]) for _, example in sorted(read_back(report).items())]


def pan(count):
    return [np.roll(scene(0, 96, 64), 2 * number, 1) for number in range(count)]


def encoded(path, frames, codec="libx264", times=None, **options):
    """Ten frames a second, with the codec's own `options`."""
    Path(path).parent.mkdir(exist_ok=True)
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, rate=10, options=options)
        stream.height, stream.width = frames[0].shape[:2]
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts = times[number] if times else number
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return Path(path)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("closed.mp4", "libx264", {"g": "12"}),
        ("open.mkv", "libx264", {"x264-params": "keyint=12:open-gop=1:b-adapt=0"}),
        ("refresh.mp4", "libx264", {"x264-params": "keyint=12:intra-refresh=1"}),
        ("plain.ts", "libx264", {"g": "12", "bf": "0"}),
        ("hevc.mov", "libx265", {"x265-params": "log-level=none:keyint=12"}),
        ("dvd.mpg", "mpeg2video", {"g": "12", "bf": "2"}),
        ("reordered.avi", "libx264", {"g": "12"}),
        ("raw.h264", "libx264", {"g": "12"}),
        ("vp9.webm", "libvpx-vp9", {"g": "12"}),
    ],
)
def test_frames_equal_those_of_a_plain_decode(name, codec, options):
    with av.open(encoded(name, pan(70), codec, **options)) as file:
        plain = [frame.to_ndarray(format="rgb24", interpolation="BICUBIC") for frame in file.decode(video=0)]
    for every, step in ((0.3, 3), (1.1, 11), (2.3, 23)):
        report = build("x", name, every=every, lossless=True, strict=True, force=True)
        assert values_of(report, "time") == [number / 10 for number in range(0, 70, step)]
        assert np.array_equal(frames_of(report), plain[::step])


def test_an_avi_of_mpeg4_with_b_frames_starts_a_frame_late_as_ffmpeg_says():
    with av.open(encoded("xvid.avi", pan(25), "mpeg4", g="12", bf="2")) as file:
        plain = [frame.to_ndarray(format="rgb24", interpolation="BICUBIC") for frame in file.decode(video=0)]
    report = build("x", "xvid.avi", lossless=True)
    assert values_of(report, "time") == [0.1, 1, 2] and np.array_equal(frames_of(report), [plain[0], *plain[9::10]])


def test_a_sparing_decode_needs_no_second_pass_for_open_groups():
    path = encoded("open.mp4", pan(70), **{"x264-params": "keyint=12:open-gop=1:b-adapt=0"})
    wanted = [5, 23, 47, 60]
    assert [number for number, _ in video_decode.sparingly(path, read_packets(path), wanted, 2)] == wanted


def test_time_goes_on_across_a_restart_and_a_change_of_size():
    parts = [[scene(0, 96, 64)] * 20, [scene(1, 64, 96)] * 20, [scene(2, 96, 64)] * 20]
    starts = (2000, 0, 0)
    data = [encoded("p.ts", own, times=range(at, at + 20)).read_bytes() for own, at in zip(parts, starts, strict=True)]
    report = build("x", save("all.ts", b"".join(data)), strict=True)
    assert values_of(report, "time") == [0, 1, 2, 3, 4, 5]
    assert all(difference(frame, parts[number // 2][0]) < 8 for number, frame in enumerate(frames_of(report)))


@pytest.mark.parametrize("name", ["a.mts", "a.mp4"])
def test_interlaced_frames_have_no_combs(name):
    frames = np.zeros((12, 96, 128, 3), np.uint8)
    for number, frame in enumerate(frames):
        frame[0::2, 8 * number : 8 * number + 30] = 255
        frame[1::2, 8 * number + 4 : 8 * number + 34] = 255
    encoded(name, frames, flags="+ildct+ilme", **{"x264-params": "tff=1"})
    for frame, left in zip(frames_of(build("x", name)), (0, 80), strict=True):
        assert np.abs(np.diff(frame.astype(int), axis=0)).mean() < 2 and frame[:, left + 6 : left + 28].mean() > 240


def test_a_tag_that_is_not_utf8_does_no_harm():
    data = encoded("a.avi", pan(20), "mpeg4").read_bytes()
    assert b"Lavf" in data
    assert build("x", save("b.avi", data.replace(b"Lavf", b"Caf\xe9"))).splits == {"train": 2}


def test_a_mirrored_mkv_is_upright():
    film("a.mkv", [scene(0)], turn=(0, True))
    assert difference(frames_of(build("x", "a.mkv"))[0], scene(0)[:, ::-1]) < 5


def test_untagged_hd_is_read_as_bt709():
    green = av.VideoFrame.from_ndarray(np.full((720, 1280, 3), (30, 180, 40), np.uint8), "rgb24")
    planes = green.reformat(format="yuv420p", dst_colorspace="ITU709").to_ndarray()
    film("a.mp4", [av.VideoFrame.from_ndarray(planes, "yuv420p")])
    assert np.abs(frames_of(build("x", "a.mp4"))[0][9, 9] - np.array([30, 180, 40])).max() <= 4


def test_sound_files_are_not_called_damaged():
    film("in/screen.mp4", list(map(scene, range(3))), [0, 1, 101])
    encoded("in/dropped.avi", pan(4), "mpeg4", times=[0, 1, 20, 30])
    with av.open("in/fragments.mp4", "w", options={"movflags": "frag_keyframe+empty_moov"}) as file:
        pictures, sound = file.add_stream("libx264", rate=1, width=96, height=64), file.add_stream("aac", rate=8000)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 80_000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts, silence.time_base = 8000, 0, Fraction(1, 8000)
        for pixels in pan(2):
            file.mux(pictures.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux([*pictures.encode(), *sound.encode(silence), *sound.encode()])
    times = values_of(build("x", "in", strict=True), "time")
    assert times == pytest.approx([0, 2, 3, 0, 1, 0, 1, 101], abs=0.2)


def test_frames_that_do_not_decode_are_named_and_the_video_goes_on():
    path = encoded("a.mp4", pan(40), g="10", bf="0", sc_threshold="0")
    with av.open(path) as file:
        damaged = list(file.demux(video=0))[13]
        data = bytearray(path.read_bytes())
        data[damaged.pos : damaged.pos + damaged.size] = b"\xff" * damaged.size
    report = build("x", save("b.mp4", bytes(data)), every=0.5)
    assert list(report.skipped_files) == ["b.mp4/00001.500.jpg"]
    assert values_of(report, "time") == [0, 0.5, 1, 2, 2.5, 3, 3.5]


def test_an_excluded_video_and_a_dry_run_decode_nothing(monkeypatch):
    clip("in/1.mp4", 2)
    clip("in/2.mp4", 3, 1)
    calls = []
    sparingly = video_decode.sparingly
    monkeypatch.setattr(video_decode, "sparingly", lambda *given: calls.append(given[0].name) or sparingly(*given))
    assert build("x", "in", dry_run=True).splits == {"train": 5} and not calls
    assert build("x", "in", exclude=write("skip.txt", "2.mp4")).splits == {"train": 2} and set(calls) == {"1.mp4"}
