import csv
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from helpers import DUMMY, build, class_names, decode, encode, read_back, save, scene, tree, write_records


def contents(report):
    """The examples without their names, which an export may put in other folders."""
    return {
        split: sorted(
            repr(sorted((key, value) for key, value in one.items() if key != "image/filename"))
            for one in read_back(report, split).values()
        )
        for split in report.splits
    }


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("cat_photos", {}),
        ("cat2dog", {}),
        ("cat2mask", {"lossless": "b"}),
        ("cat_photos/train", {"test_fraction": 0.4}),
    ],
)
def test_a_folder_export_builds_the_same_dataset_again(source, options, cli):
    first = build("first", DUMMY / source, **options)
    cli("export", "first", "out")
    second = build("second", "out", lossless=options.get("lossless", False))
    assert (
        second.kind == first.kind and contents(second) == contents(first) and not second.converted and not second.notes
    )
    assert first.kind == "paired" or class_names(second) == class_names(first)


TEXTS = [
    "=cmd()",
    "+1",
    "-2",
    "@x",
    "007",
    "1e5",
    "2020-01-02",
    "TRUE",
    "'tis",
    "'=",
    " gap ",
    "[1]",
    "a\nb",
    'q"',
    "caf\xe9",
    "base64:",
]


def test_text_stays_text_and_names_are_safe_and_unique(cli):
    names = [
        "../../up.jpg",
        "/abs/x.png",
        "x.png",
        "X.PNG",
        "CON",
        ".hidden",
        "a:b?.jpg",
        "n" * 300,
        "=x",
        "metadata.csv",
        *"abcdef",
    ]
    examples = [
        {
            "image": encode(scene(n)),
            "image/filename": name,
            "text": text,
            "number": -n,
            "box": [0.5, n / 4],
            "blob": b"\xff\0",
        }
        for n, (name, text) in enumerate(zip(names, TEXTS, strict=True))
    ]
    cli("export", write_records("file", examples), "deep/out")
    with open("deep/out/metadata.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len({row["file_name"].lower() for row in rows}) == 16 == len(list(Path().rglob("*.jpg")))
    assert not any(row[key][0] in "=+-@0123456789" for row in rows for key in ("text", "file_name"))
    found = sorted(read_back(build("x", "deep/out")).values(), key=lambda one: -one["number"])
    for before, after in zip(examples, found, strict=True):
        assert (after["image"], after["text"].decode(), after["box"].tolist(), after["blob"]) == (
            before["image"], before["text"], before["box"], before["blob"],
        )  # fmt: skip


def test_raw_pixels_are_exported_without_loss(cli):
    cli("export", write_records("file", [{"image": scene(0).tobytes(), "label": 7}]), "out")
    assert np.array_equal(decode(Path("out/file-000000.png").read_bytes()), scene(0))
    assert read_back(build("x", "out"))["file-000000.png"]["label"] == 7


def test_npz_loads_without_pickle(cli, photos):
    write_records(
        "file",
        [{"image": scene(n).tobytes(), "name": f"n{n}", "blob": b"\1\0", "list": [1] * (n + 1)} for n in range(2)],
    )
    cli("export", "file", "out.npz")
    arrays = dict(np.load("out.npz", allow_pickle=False))
    assert np.array_equal(arrays["image"], [scene(0), scene(1)]) and arrays["name"].tolist() == ["n0", "n1"]
    assert arrays["list/000001"].tolist() == [1, 1] and arrays["blob/000000"].tobytes() == b"\1\0"
    save(photos / "metadata.jsonl", json.dumps({"file_name": "tabby/0.jpg", "tags": ["a"]}).encode())
    for name, options, key in (("mixed", {}, "image/000005"), ("square", {"size": 16, "fit": "crop"}, "image")):
        build(name, photos, **options)
        cli("export", name, f"{name}.npz")
        arrays = dict(np.load(f"{name}.npz", allow_pickle=False))
        assert arrays[key].dtype == np.uint8 and arrays["label_names"].tolist() == ["black", "tabby"]


def test_nothing_is_overwritten(cli):
    build("x", tree("in", "1.jpg"))
    assert "exists already" in cli("export", "x", "in", code=2).err
    Path("empty").mkdir()
    cli("export", "x", "empty")
    assert sorted(path.name for path in Path("empty").iterdir()) == ["1.jpg", "metadata.csv"]


def built_back(cli):
    """Exports x, and builds the export with the flags that were printed."""
    flags = cli("export", "x", "out").out.strip().partition(" give ")[2].removesuffix(".")
    cli("build", "back", "--from", "out", *shlex.split(flags))
    return build("back")


def test_an_export_keeps_the_numbers_that_a_rebuild_gave(cli):
    tree("in", "cat/1.jpg", "dog/2.jpg")
    build("x", "in")
    save("in/ant/3.jpg", scene(9))
    assert class_names(build("x")) == class_names(built_back(cli)) == ["cat", "dog", "ant"]


def test_an_export_with_renamed_classes_builds(cli):
    tree("in", *(f"{name}/{name}{n}.jpg" for name in ("cat", "dog", "fox") for n in range(3)))
    assert build("x", "in", rename={"cat": "dog"}).class_counts == built_back(cli).class_counts


def test_an_export_with_no_labels_gains_none(cli):
    tree("in", "monday/1.jpg", "tuesday/2.jpg")
    build("x", "in", types={"label": "ignore"})
    assert built_back(cli).class_counts == {}


def test_a_column_called_split_does_not_overrule_an_exports_folders(cli):
    write_records("in.tfrecord", [{"image": encode(scene(n)), "split": (b"train", b"test")[n % 2]} for n in range(12)])
    assert build("x", "in.tfrecord", validation_fraction=0.25, stratify=True).splits == {"train": 9, "validation": 3}
    assert built_back(cli).splits == {"train": 9, "validation": 3}


def test_an_export_of_a_lossless_dataset_stays_lossless(cli):
    save("in/1.png", scene(0))
    assert contents(build("x", "in", lossless=True)) == contents(built_back(cli))


def test_the_command_of_a_glob_with_metadata_works():
    save("in/images/1.jpg", scene(0))
    Path("in/metadata.csv").write_text("file_name,breed\nimages/1.jpg,tabby\n")
    assert build("x", "in/**/*").class_counts == {"train": {"tabby": 1}}  # This `build` runs the command too.
