"""Videos as sources."""

import re
import shlex
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pytest
from clips import clip, film
from helpers import build, decode, difference, manifest, read_back, save, scene, splits_of, values_of, write
from servers import new_bucket, s3_server, upload

import my_datasets
from my_datasets.video import decode as video_decode

pytestmark = pytest.mark.beyond_a_notebook
COLOURS = np.array([[200, 30, 30], [30, 180, 40], [40, 60, 210], [220, 200, 60]])


def frames_of(report, split="train"):
    return {name: decode(example["image"]) for name, example in sorted(read_back(report, split).items())}


def splits_by_video(report):
    found = defaultdict(set)
    for name, split in splits_of(report).items():
        found[name.rpartition("/")[0]].add(split)
    return found


@pytest.fixture
def decoded(monkeypatch):
    calls = []
    shares = video_decode.shares
    monkeypatch.setattr(video_decode, "shares", lambda *given: calls.append(given[1]) or shares(*given))
    return calls


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.MOV", "libx265"), ("a.mkv", "libx264")])
def test_frames_go_by_their_own_times_and_are_named_by_them(name, codec):
    times = [0, 0.1, 0.2, 0.3, 0.9, 1.2, 1.3, 3.5, 3.6, 4.0]
    film(name, list(map(scene, range(10))), times, codec)
    report = build("x", name)
    frames = frames_of(report)
    assert list(frames) == [f"{name}/0000{time}00.jpg" for time in (0.0, 1.2, 3.5, 4.0)]
    assert max(difference(frame, scene(seed)) for frame, seed in zip(frames.values(), (0, 5, 7, 9), strict=True)) < 5
    assert values_of(report, "time") == [0, 1.2, 3.5, 4] and set(values_of(report, "video")) == {name.encode()}
    assert (report.skipped, report.converted, build("y", name, every=0.25).splits) == (0, 0, {"train": 7})


def test_bt709_colours_are_right():
    import av

    pixels = COLOURS.astype(np.uint8)[None].repeat(32, 0).repeat(32, 1)
    frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format="yuv420p", dst_colorspace="ITU709")
    film("a.mp4", [frame], tags={"colorspace": 1, "color_primaries": 1, "color_trc": 1})
    (stored,) = frames_of(build("x", "a.mp4")).values()
    assert np.abs(stored[16, 16::32] - COLOURS).max() <= 5


@pytest.mark.parametrize("transfer", ["pq", "hlg"])
def test_hdr_colours_come_near_those_of_srgb(transfer):
    import av

    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    light = (COLOURS / 255) ** 2.2 @ to_bt2020.T * 203  # In nits, with paper white where BT.2408 puts it.
    if transfer == "pq":
        power = (light / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        seen = light / 1000 * ((light / 1000) @ [0.2627, 0.678, 0.0593])[:, None] ** (1 / 1.2 - 1)
        signal = np.where(
            seen <= 1 / 12, np.sqrt(3 * seen), 0.17883277 * np.log(abs(12 * seen - 0.28466892)) + 0.5599107
        )
    luma = signal @ [0.2627, 0.678, 0.0593]
    planes = [64 + 876 * luma, 512 + 896 * (signal[:, 2] - luma) / 1.8814, 512 + 896 * (signal[:, 0] - luma) / 1.4746]
    frame = av.VideoFrame(128, 32, "yuv420p10le")
    for plane, levels in zip(frame.planes, planes, strict=True):
        plane.update(np.tile(levels.round().astype("<u2").repeat(plane.width // 4), plane.height))
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": 16 if transfer == "pq" else 18}
    film("a.mp4", [frame], codec="libx265", pixel_format="yuv420p10le", tags=tags)
    (stored,) = frames_of(build("x", "a.mp4")).values()
    assert np.abs(stored[16, 16::32] - COLOURS).max() <= 30


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_frames_are_upright(degrees, is_mirrored):
    film("a.mp4", [scene(0)], turn=(degrees, is_mirrored))
    (stored,) = frames_of(build("x", "a.mp4")).values()
    assert difference(stored, np.rot90(scene(0), degrees // 90)[:, :: -1 if is_mirrored else 1]) < 5


def test_class_folders_a_table_and_an_exclude_list_speak_of_videos_and_frames():
    for seed, name in enumerate(["cat/1.mp4", "cat/2.mp4", "dog/3.mp4"]):
        clip(f"in/{name}", 2, seed)
    write("skip.txt", "cat/2.mp4\ndog/3.mp4/00001.000.jpg")
    report = build("x", "in", exclude="skip.txt", size=24)
    assert report.class_counts == {"train": {"cat": 2, "dog": 1}} and report.converted == 0
    assert {frame.shape for frame in frames_of(report).values()} == {(24, 32, 3)}
    write("labels.csv", "file,label,time\n1.mp4,p,noon\n2.mp4,q,dusk\n3.mp4,q,dawn")
    report = build("y", "in", labels="labels.csv")
    assert report.class_counts == {"train": {"p": 2, "q": 4}} and values_of(report, "source_time")[0] == b"noon"


def test_videos_among_photos_are_taken_only_when_asked():
    save("in/1.jpg", scene(0))
    write("in/script.ts", "let x = 1")
    clip("in/1.mov", 3)
    report = build("x", "in")
    assert report.splits == {"train": 1} and "--every" in str(report)
    report = build("y", "in", every=1)
    assert (report.splits, report.skipped) == ({"train": 4}, 0)


def test_a_videos_frames_stay_in_one_split_and_one_fold():
    for seed in range(10):
        clip(f"in/{'xy'[seed % 2]}/{seed}.mp4", 3, seed)
    report = build("x", "in", test_fraction=0.2, validation_fraction=0.2, folds=3)
    assert all(len(splits) == 1 for splits in splits_by_video(report).values())
    assert report.class_counts["test"] == report.class_counts["validation"] == {"x": 3, "y": 3}
    folds = Counter(zip(values_of(report, "video"), values_of(report, "fold"), strict=True))
    assert set(folds.values()) == {3} and "stretches" not in str(report)


def test_two_videos_are_split_by_time_decoded_once_and_not_again(decoded):
    sides = {"a": clip("day.mp4", 10), "b": clip("night.mp4", 5, 1), "test_fraction": 0.2, "folds": 2}
    report = build("x", **sides, drop_duplicates=True)
    assert report.splits == {"trainA": 8, "trainB": 4, "testA": 2, "testB": 1} and "stretches of time" in str(report)
    assert values_of(report, "time", "testA") == [8, 9]
    assert values_of(report, "fold", "trainA") in ([0] * 4 + [1] * 4, [1] * 4 + [0] * 4)
    assert build("x", **sides, drop_duplicates=True).unchanged and len(decoded) == 2


def test_drop_similar_thins_out_a_still_scene():
    film("a.mp4", [scene(0)] * 20 + [scene(1)] * 10)
    assert build("x", "a.mp4", drop_similar=True).splits == {"train": 2}


def test_two_videos_of_one_length_make_pairs():
    film("night.mp4", [255 - scene(number) for number in range(20)])
    pairs = read_back(build("x", a=clip("day.mp4"), b="night.mp4", kind="paired"))
    assert len(pairs) == 4 and all(
        difference(decode(one["image_a"]), 255 - decode(one["image_b"])) < 6 for one in pairs.values()
    )
    with pytest.raises(my_datasets.DataError, match=r"one length, and these have 2\.8 and 3\.8 s"):
        build("y", a="day.mp4", b=clip("short.mp4", 3), kind="paired")


def test_damage_is_named_with_its_cause_or_its_time():
    whole = clip("in/whole.mp4", 10, movflags="faststart").read_bytes()
    save("in/cut.mp4", whole[: len(whole) // 2])
    save("in/zeros.mp4", whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    save("in/cut.mkv", clip("in/whole.mkv", 10).read_bytes()[: len(whole) // 2])
    save("in/index.mp4", clip("late.mp4").read_bytes()[:3000])
    save("in/codec.mp4", whole.replace(b"avc1", b"zzz1").replace(b"avcC", b"zzzC"))
    write("in/list.mp4", "ffconcat version 1.0\nfile whole.mp4\n")
    report = build("x", "in")
    reasons = report.skipped_files
    assert len(reasons) == 6 and all(
        "breaks off at 4." in reasons[name] for name in ("cut.mp4", "zeros.mp4", "cut.mkv")
    )
    assert "unknown codec" in reasons["codec.mp4"] and "index" in reasons["index.mp4"]
    assert set(splits_by_video(report)) == {"whole.mp4", "whole.mkv", "cut.mp4", "cut.mkv", "zeros.mp4"}
    with pytest.raises(my_datasets.DataError, match="breaks off"):
        build("y", "in/cut.mp4", strict=True)


def test_archives_a_bucket_and_several_sources_give_the_same_frames():
    for seed in range(2):
        clip(f"in/{seed}.mp4", 2, seed)

    def hashes(source):
        return [row["sha256"] for row in manifest(build("x", source, force=True))]

    expected = hashes("in")
    assert hashes(shutil.make_archive("z", "zip", "in")) == hashes(shutil.make_archive("t", "gztar", "in")) == expected
    assert hashes(["in/0.mp4", "in/1.mp4"]) == expected
    with s3_server():
        upload(Path("in"), url := f"{new_bucket()}/in")
        assert hashes(url) == expected


def test_a_side_of_videos_beside_one_of_photos_names_the_option():
    save("in/trainA/1.jpg", scene(0))
    clip("in/trainB/1.mp4", 2)
    with pytest.raises(my_datasets.DataError, match="--every 1"):
        build("x", "in", kind="unpaired")
    assert build("x", "in", every=1).splits == {"trainA": 1, "trainB": 2}


def test_exported_frames_build_again_with_no_class(cli):
    for seed in range(2):
        clip(f"in/{seed}.mp4", 2, seed)
    build("x", "in")
    cli("export", "x", "out")
    report = build("y", "out")
    assert values_of(report) == [-1] * 4 and values_of(report, "time") == [0, 1, 0, 1]


def test_a_class_of_videos_beside_classes_of_photos_stops_the_build(cli):
    save("in/cat/1.jpg", scene(0))
    clip("in/cat/1.mov", 2)
    save("in/fox/1.jpg", scene(1))
    assert build("live", "in").class_counts == {"train": {"cat": 1, "fox": 1}}
    clip("in/dog/1.mp4", 2, 1)
    frames, photos = re.findall(r"my-datasets (build .*)", cli("build", "x", "--from", "in", code=1).err)
    assert cli(*shlex.split(frames), "--json").json["class_counts"] == {"train": {"cat": 3, "dog": 2, "fox": 1}}
    assert cli(*shlex.split(photos), "--force", "--json").json["class_counts"] == {"train": {"cat": 1, "fox": 1}}


def test_a_column_of_pictures_may_be_called_time():
    clip("in/a.mp4", 2)
    clip("in/clock.mp4", 2, 1)
    write("table.csv", "file,time\na.mp4,clock.mp4\n")
    report = build("x", "in", labels="table.csv", types={"time": "photo"}, every=1)
    assert values_of(report, "time") == [0, 1] and len(values_of(report, "source_time")) == 2


def test_identical_frames_of_one_video_are_duplicates():
    film("in/still.mkv", [np.full((48, 64, 3), 90, np.uint8)] * 60)
    assert build("x", "in", every=0.5).splits["train"] > 1
    assert build("y", "in", every=0.5, drop_duplicates=True).splits == {"train": 1}
