"""Labels for the frames and the stretches of a video, and for the pages of a TIFF."""

import re
import shlex

import pytest
from clips import clip
from helpers import build, decode, difference, read_back, save, scene, splits_of, values_of, write
from PIL import Image

import my_datasets


def labels_by_time(report):
    names = list(report.class_counts["train"])
    return dict(zip(values_of(report, "time"), (names[label] for label in values_of(report)), strict=True))


@pytest.mark.parametrize("header", ["video,frame", "Video ID,frame_idx"])
def test_boxes_lie_on_the_frames_that_they_name(header):
    clip("in/clip.mp4", 3)
    name = "clip.mp4" if header == "video,frame" else "clip"
    rows = [f"{name},{frame},disc,{left},2,30,20" for frame, left in ((0, 1), (7, 2), (7, 3), (14, 4))]
    write("in/boxes.csv", "\n".join([f"{header},label,xmin,ymin,xmax,ymax", *rows]))
    examples = read_back(build("x", "in", every=10))
    assert sorted(examples) == [f"clip.mp4/0000{time}00.jpg" for time in (0.0, 1.4, 2.8)]
    second = examples["clip.mp4/00001.400.jpg"]
    assert difference(decode(second["image"]), scene(7)) < 5
    assert [len(example["objects"]["bbox"]) for _, example in sorted(examples.items())] == [1, 2, 1]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("video,start,end,label\na.mp4,0,2,p\na.mp4,2,3,q\na.mp4,4.5,99,q", {0: "p", 1: "p", 2: "q", 5: "q"}),
        ("video,start_time,end_time,action\na.mp4,0:00:01,0:00:03,p\na.mp4,0:04,0:04.5,q", {1: "p", 2: "p", 4: "q"}),
        ("video,start_frame,end_frame,label\na.mp4,0,10,p\na.mp4,25,27,q", {0: "p", 1: "p", 5: "q"}),
        ("video;time;label\na.mp4;0,6;p\na.mp4;1,5;q", {0.6: "p", 1.4: "q"}),
        ("frame,label\n3,p\n29,q", {0.6: "p", 5.8: "q"}),
    ],
)
def test_rows_label_moments_and_stretches(table, expected):
    report = build("x", clip("a.mp4", 6), labels=write("t.csv", table))
    assert labels_by_time(report) == expected


def test_a_video_that_no_row_names_is_left_out_and_a_length_is_no_moment():
    clip("in/a.mp4", 3)
    clip("in/b.mp4", 3, 1)
    report = build("x", "in", labels=write("t.csv", "video,start,end,label\na.mp4,0,2,p"))
    assert report.splits == {"train": 2} and "no row names were left out (1): b.mp4" in str(report)
    lengths = write("u.csv", "video,label,seconds\na.mp4,p,2.9\nb.mp4,q,2.9")
    assert build("y", "in", labels=lengths).splits == {"train": 6}


def test_a_frame_past_the_end_stops_the_build(cli):
    clip("a.mp4", 1)
    write("t.csv", "video,frame,label\na.mp4,5,p")
    said = cli("build", "x", "--from", "a.mp4", "--labels", "t.csv", code=1).err
    assert "line 2" in said and "count from 0" in said
    (command,) = re.findall(r"my-datasets (build .*)", said)
    assert cli(*shlex.split(command), "--json").json["splits"] == {"train": 1}


@pytest.mark.parametrize("name", ["labels/clip_{}.txt", "obj_train_data/frame_00000{}.txt"])
def test_a_label_file_for_each_frame_stops_the_build_by_name(cli, name):
    clip("in/clip.mp4", 1)
    for number in range(1, 4):
        write(f"in/{name.format(number)}", "0 0.5 0.5 0.2 0.2")
    said = cli("build", "x", "--from", "in", code=1).err
    assert name.format(1) in said
    (command,) = re.findall(r"my-datasets (build .*)", said)
    assert cli(*shlex.split(command), "--json").json["splits"] == {"train": 1}


def test_rows_label_the_pages_of_a_stack():
    save("in/other.jpg", scene(9))
    first, *others = (Image.fromarray(scene(seed)) for seed in range(3))
    first.save("in/stack.tif", save_all=True, append_images=others)
    write("t.csv", "file,page,label\nstack.tif,0,p\nstack.tif,2,q\nother.jpg,,q")
    report = build("x", "in", labels="t.csv", types={"image": "pages"})
    assert sorted(read_back(report)) == ["other.jpg", "stack.tif/000000.tif", "stack.tif/000002.tif"]
    assert values_of(report) == [1, 0, 1]


def test_built_frames_still_split_by_video():
    for seed in range(6):
        clip(f"in/{seed}.mp4", 4, seed)
    report = my_datasets.build("y", build("x", "in").path, test_fraction=0.34)
    videos = {(name.rpartition("/")[0], split) for name, split in splits_of(report).items()}
    assert len(videos) == 6 and report.splits == {"train": 16, "test": 8}
