"""By default nothing private goes along, nothing is lost, and no warning stands for a wrong result."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import (
    ROOT,
    build,
    by_path,
    class_names,
    decode,
    encode,
    files_in,
    gps_exif,
    numbered,
    read_back,
    run,
    save,
    scene,
    shard_bytes,
    tree,
    ways_in,
    write,
    write_tar,
)
from PIL import Image, PngImagePlugin

import my_datasets
from my_datasets import DataError, UsageError
from my_datasets.builders.code_digest import code_digest
from my_datasets.exporting import target

SECRET = b"PLACE-OF-HOME"


def segment(marker, content):
    return bytes([0xFF, marker]) + (len(content) + 2).to_bytes(2) + content


def with_secret(where, progressive):
    data = encode(scene(0), progressive=progressive)
    scan = data.rindex(b"\xff\xda")
    preview = segment(0xE0, b"JFIF\0\1\1\0\0\1\0\1\5\1" + SECRET + b"..")
    return {
        "exif": data[:2] + segment(0xE1, gps_exif() + SECRET) + data[2:],
        "xmp": data[:2] + segment(0xE1, b"http://ns.adobe.com/xap/1.0/\0" + SECRET) + data[2:],
        "preview": data[:2] + preview + data[20:],
        "before the last scan": data[:scan] + segment(0xFE, SECRET) + data[scan:],
        "after the scan": data[:-2] + segment(0xFE, SECRET) + data[-2:],
        "video": data + b"\0\0\0\x10ftypmp42" + SECRET + b"\xff\xd9",
    }[where]


@pytest.mark.parametrize("check", ["full", "header"])
@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("where", ["exif", "xmp", "preview", "before the last scan", "after the scan", "video"])
def test_a_photo_loses_its_metadata_and_nothing_else(where, progressive, check):
    data = with_secret(where, progressive)
    save("in/0.jpg", data)
    report = build("x", "in", check=check)
    stored = read_back(report)["0.jpg"]["image"]
    assert report.kept == 1 and SECRET not in stored and np.array_equal(decode(stored), decode(data))
    assert read_back(build("x", "in", strip_exif=False))["0.jpg"]["image"] == data


@pytest.mark.parametrize("options", [{"lossless": True}, {"image_type": "mask"}, {}, {"size": 16}])
def test_a_png_loses_its_text(options):
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", SECRET.decode())
    save("in/0.png", encode(scene(0)[..., 0], "PNG", pnginfo=text) + SECRET)
    report = build("x", "in", **options)
    assert SECRET not in b"".join(files_in(report.path).values())
    assert report.kept == ("lossless" in options or "image_type" in options)


def test_an_earlier_dataset_is_built_again_only_if_it_holds_metadata(cli):
    def as_if_earlier(report):
        record = Path(report.path, "my_datasets.json")
        record.write_text(json.dumps(json.loads(record.read_text()) | {"format_version": 3, "options": {}}))

    numbered(2)
    as_if_earlier(build("x", "in"))
    assert build("x", "in").unchanged
    save("in/0.jpg", scene(0), exif=gps_exif())
    as_if_earlier(build("x", "in", strip_exif=False))
    assert "hold metadata" in cli("export", "x", "x.zip", "--format", "tfds", code=1).err
    assert b"Exif" not in b"".join(shard_bytes(build("x").path).values())


@pytest.fixture
def at_home(tmp_path, monkeypatch):
    """A dataset whose every path lies in the home folder, with files that are nobody's business."""
    home = tmp_path / "home" / "owner"
    monkeypatch.setenv("HOME", str(home))
    tree(home / "in", "a.jpg", "b.png", "c.jpg", "divorce.jpg")
    write(home / "in/taxes.csv", "year,sum\n2020,1\n")
    write(home / "in/diary.pdf", "%PDF")
    write(home / "labels.csv", "file,label\na.jpg,cat\nb.png,dog\n")
    write(home / "skip.txt", f"{home}/in/divorce.jpg\ndiary.pdf\n")
    return build("x", home / "in", labels=home / "labels.csv", exclude=home / "skip.txt", data_dir=home / "data")


def test_paths_below_the_home_folder_are_stored_with_a_tilde(at_home, cli):
    assert not [name for name, data in files_in(at_home.path).items() if b"owner" in data]
    assert build("x", data_dir="~/data").unchanged
    cli("report", "x", "--data-dir", "~/data", "--out", "page.html")
    page = Path("page.html").read_text()
    assert [word for word in ("owner", "taxes", "diary", "labels.csv", "skip.txt") if word in page] == []
    assert "~/in/divorce.jpg" in page


def test_a_zip_for_someone_else_opens_with_stock_tfds_and_tells_nothing(at_home, cli):
    cli("export", "x", "x.zip", "--format", "tfds", "--data-dir", "~/data")
    packed = Path("x.zip").read_bytes()
    assert [word for word in (b"owner", b"~/in", b"taxes", b"diary", b"divorce", b"skip.txt") if word in packed] == []
    zipfile.ZipFile("x.zip").extractall("theirs")
    program = "import tensorflow_datasets as tfds; print(len(tfds.load('x', split='train', data_dir='theirs')))"
    assert run("python", "-c", program).stdout.strip() == "3"
    assert cli("verify", "x", "--data-dir", "theirs", "--json").json["records"] == 3
    listed = cli("list", "--data-dir", "theirs", "--json").json["datasets"]
    assert [one["state"] for one in listed if one["name"] == "x"] == ["up to date"]
    assert build("x", data_dir="theirs").unchanged
    assert list(shard_bytes(build("x", "x.zip").path).values()) == list(shard_bytes(at_home.path).values())


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_zip_of_an_earlier_release_opens_too(version, cli):
    shutil.copytree(ROOT / f"tests/released/format_{version}/data", "data")
    cli("export", "old_photos", "x.zip", "--format", "tfds")
    zipfile.ZipFile("x.zip").extractall("theirs")
    assert cli("verify", "old_photos", "--data-dir", "theirs", "--json").json["records"] == 4


@pytest.mark.skipif(sys.platform != "linux", reason="The names of open files are read from /proc.")
def test_the_new_dataset_is_on_the_disk_before_the_old_one_goes(photos, monkeypatch):
    folder = Path(build("x", photos).path)
    old = folder.stat().st_ino
    synced = []
    fsync = os.fsync

    def noting(descriptor):
        fsync(descriptor)
        has_the_old = old in [path.stat().st_ino for path in folder.parent.iterdir()]
        synced.append((Path(os.readlink(f"/proc/self/fd/{descriptor}")).name, folder.stat().st_ino == old, has_the_old))

    monkeypatch.setattr(os, "fsync", noting)
    build("x", photos, size=16)
    assert {name for name, is_before, _ in synced if is_before} > set(os.listdir(folder))
    assert synced[-1] == ("x", False, True)


def test_a_source_that_has_mostly_gone_does_not_replace_the_dataset(cli):
    numbered(9)
    before = shard_bytes(build("x", "in").path)
    for number in range(4, 9):
        Path(f"in/{number}.jpg").unlink()
    error = cli("build", "x", code=1).err
    assert "5 of the 9 files" in error and shard_bytes("data/x/1.0.0") == before
    beside, in_place = (cli(*way, "--json").json for way in ways_in(error))
    assert (Path(beside["path"]).name, beside["splits"], in_place["splits"]) == ("2.0.0", {"train": 4}, {"train": 4})


def test_photos_that_were_only_moved_are_not_gone():
    numbered(4, "in/old/{}.jpg")
    build("x", "in")
    Path("in/old").rename("in/new")
    assert build("x", "in").splits == {"train": 4}


def test_a_new_class_does_not_renumber_the_old_ones(photos, cli):
    build("x", photos)
    save(photos / "abyssinian/0.jpg", scene(9))
    assert class_names(build("x")) == class_names(build("x", force=True)) == ["black", "tabby", "abyssinian"]
    cli("build", "x", "--classes", "abyssinian,black,tabby")
    assert my_datasets.class_names("x") == ["abyssinian", "black", "tabby"]


def test_the_last_options_hold_for_a_registered_name_until_they_are_changed(photos, cli):
    cli("add", "x", "--from", photos, "--size", "32")
    write("skip.txt", "tabby/0.jpg\n")
    cli("build", "x", "--exclude", "skip.txt", "--size", "16")
    save(photos / "tabby/new.jpg", scene(9))
    tfds.builder("x").download_and_prepare()
    assert by_path("data/x/1.0.0")["tabby/0.jpg"]["outcome"] == "ignored"
    write("my_datasets.toml", Path("my_datasets.toml").read_text().replace("32", "24"))
    report = build("x")
    assert report.splits == {"train": 6} and min(my_datasets.source("x")[0]["image"].shape[:2]) == 24
    (way_back,) = ways_in(next(note for note in report.notes if "still hold" in note).split("`")[1])
    assert cli(*way_back, "--json").json["splits"] == {"train": 7}


BUILDER = """
import my_datasets
seen = []
def wanted(name):
    return name != {dropped!r}
class Mine(my_datasets.PhotosBuilder):
    SOURCE = "in"
    def _generate_examples(self, split):
        for key, example in super()._generate_examples(split):
            seen.append(key)
            if wanted(example["image/filename"]):
                yield key, example
print([my_datasets.build("mine").unchanged for _ in range(2)])
"""


def test_an_explicit_build_notices_that_a_builders_code_was_edited():
    numbered(3)
    printed = []
    for dropped in ("0.jpg", "0.jpg", "1.jpg"):
        write("mine.py", BUILDER.format(dropped=dropped))
        printed.append(run("python", "mine.py").stdout.strip())
    assert printed == ["[False, True]", "[True, True]", "[False, True]"]


READS_ELSEWHERE = """
import pathlib, my_datasets
class Mine(my_datasets.PhotosBuilder):
    SOURCE = "in"
    def _generate_examples(self, split):
        yield from super()._generate_examples(split)
        for path in pathlib.Path("more").iterdir():
            yield str(path), {"image": path.read_bytes(), "image/filename": str(path), "label": -1}
print(my_datasets.build("mine").splits)
"""


def test_a_build_runs_a_generator_that_may_read_other_files():
    numbered(3)
    write("mine.py", READS_ELSEWHERE)
    for count in (4, 5):
        save(f"more/{count}.jpg", scene(count))
        assert run("python", "mine.py").stdout.strip() == str({"train": count})


NAMES_FROM_A_FILE = """
import pathlib, my_datasets, tensorflow_datasets as tfds
class Mine(my_datasets.CheckedBuilder):
    VERSION = tfds.core.Version("1.0.0")
    def _info(self):
        label = tfds.features.ClassLabel(names=pathlib.Path("names.txt").read_text().split())
        features = tfds.features.FeaturesDict({"image": tfds.features.Image(), "label": label})
        return tfds.core.DatasetInfo(builder=self, features=features)
    def _split_generators(self, manager):
        return {"train": self._generate_examples()}
    def _generate_examples(self):
        yield 0, {"image": "in/0.jpg", "label": 0}
print(my_datasets.build("mine").unchanged)
"""


def test_the_same_records_with_other_classes_are_a_change():
    numbered(1)
    write("mine.py", NAMES_FROM_A_FILE)
    printed = []
    for names in ("cat", "cat", "cat dog"):
        write("names.txt", names)
        printed.append(run("python", "mine.py").stdout.strip())
    assert printed == ["False", "True", "False"]


@pytest.mark.parametrize(
    "code",
    [
        "SKIP = re.compile('{}')",
        "SKIP = types.SimpleNamespace(size={})",
        "SKIP = functools.partial(max, {})",
        "@functools.cache\ndef SKIP(): return {}",
        "class Rule:\n    def holds(self): return {}\nSKIP = Rule()",
    ],
)
def test_an_edit_of_what_a_builder_names_changes_its_digest(code):
    def digest(number):
        scope = {"__name__": "notebook"}
        exec(f"import functools, re, types\n{code.format(number)}\nclass Mine:\n    def f(self): return SKIP", scope)
        return code_digest(scope["Mine"], None)

    assert digest(1) == digest(1) != digest(2)


def test_a_source_that_has_moved_keeps_its_test_photos_out_of_train(cli):
    numbered(8)
    cli("build", "x", "--from", "in", "--test-fraction", "0.5")
    Path("in").rename("moved")
    assert "would go to train" in cli("build", "x", "--from", "moved", code=1).err


def test_a_new_version_says_that_only_labels_changed():
    numbered(2)
    write("in/labels.csv", "file,label\n0.jpg,cat\n1.jpg,dog\n")
    build("x", "in")
    write("in/labels.csv", "file,label\n0.jpg,dog\n1.jpg,cat\n")
    summary = repr(build("x", version="2.0.0"))
    assert "Nothing differs" not in summary and "labels" in summary.partition("differences")[2]
    assert "Nothing differs" in repr(build("x", version="3.0.0"))


def test_a_removed_version_does_not_hide_the_one_below_it(photos, cli):
    build("x", photos)
    write(Path(build("x", version="2.0.0").path, "notes.txt"), "mine")
    assert "2.0.0-own-files" in cli("remove", "x:2.0.0").out
    assert Path("data/x/2.0.0-own-files/notes.txt").read_text() == "mine"
    Path("data/x/3.0.0").mkdir()
    build("x")
    assert str(tfds.builder("x").version) == "1.0.0"


HOLDING = """
import sys, time
from pathlib import Path
from my_datasets.exporting import target
with target.fresh(Path("out").resolve()) as draft:
    draft.mkdir()
    (draft / "half").touch()
    print("writing", flush=True)
    time.sleep(60)
"""


@pytest.mark.parametrize("exists", [False, True])
def test_an_export_refuses_a_rival_and_clears_up_after_a_killed_one(exists, photos, cli):
    build("x", photos)
    if exists:
        Path("out").mkdir()
    with subprocess.Popen([sys.executable, "-c", HOLDING], stdout=subprocess.PIPE) as rival:
        rival.stdout.readline()
        try:
            assert "Another export" in cli("export", "x", "out", code=2).err
        finally:
            rival.send_signal(signal.SIGKILL)
    cli("export", "x", "out")
    assert not [*Path().glob(".exporting*"), *Path("out").glob(".exporting*"), *Path("out").glob("half")]
    with pytest.raises(UsageError, match="exists already"), target.fresh(Path("out").resolve()):
        pass


@pytest.mark.parametrize("framework", ["tf", "numpy"])
@pytest.mark.parametrize(("count", "workers"), [(15, 1), (17, 2), (33, 2)])
def test_an_epoch_gives_every_example_and_workers_equal_steps(count, workers, framework):
    numbered(count)
    build("x", "in")
    shares = [{"worker_index": index, "num_workers": workers} for index in range(workers)]
    epochs = [list(my_datasets.batches("x", batch_size=8, size=8, framework=framework, **one)) for one in shares]
    names = [bytes(name) for epoch in epochs for batch in epoch for name in np.asarray(batch["image/filename"])]
    assert len(names) == len(set(names)) == count and len(set(map(len, epochs))) == 1


def test_a_state_from_when_the_short_batch_was_dropped_goes_on():
    numbered(7)
    build("x", "in", lossless=True)
    settings = {"batch_size": 2, "size": 8, "framework": "numpy", "seed": 1}
    earlier = my_datasets.batches("x", **settings, drop_remainder=True, nearest=True)
    steps = iter(earlier)
    next(steps)
    state = earlier.state_dict()
    with pytest.raises(UsageError, match="another reader"):
        my_datasets.batches("x", **settings).load_state_dict(state)
    del state["options"]["drop_remainder"]
    now = my_datasets.batches("x", **settings)
    now.load_state_dict(state)
    names = [batch["image/filename"].tolist() for batch in now]
    assert names[:2] == [batch["image/filename"].tolist() for batch in steps] and len(names) == 3


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("reader", [None, {"framework": "numpy"}, {"pure_tf": True}])
def test_lossless_photos_shrink_smoothly(reader, axis):
    stripes = np.zeros((64, 64, 3), np.uint8)
    stripes[::2] = 255
    save("in/0.png", stripes.swapaxes(0, axis))
    build("x", "in", lossless=True, size=None if reader else 16)
    (batch,) = my_datasets.batches("x", batch_size=1, size=16, value_range="uint8", **reader or {})
    assert np.abs(np.asarray(batch["image"], int) - 127).max() < 20


def test_of_two_lossless_domains_only_the_painted_one_is_resized_by_nearest_neighbour():
    stripes = scene(0, 64, 64) // 2
    stripes[:, ::2] += 120
    painted = np.zeros((64, 64, 3), np.uint8)
    painted[13:41, 9:30] = 200, 0, 50
    save("in/trainA/0.png", stripes)
    save("in/trainB/0.png", painted)
    build("x", "in", lossless=True)
    ((a, b),) = my_datasets.cyclegan_batches("x", load_size=16, crop_size=16, value_range="uint8", framework="numpy")
    assert abs(a.mean() - stripes.mean()) < 5 and set(np.unique(b)) == {0, 50, 200}


@pytest.mark.parametrize("options", [{}, {"value_range": (1, 9)}])
def test_holes_in_a_depth_map_come_back_as_nan(options, cli):
    depth = np.tile(np.linspace(1, 9, 64, dtype=np.float32), (2, 48, 1))
    depth[:, :24, 32:] = np.nan
    np.save("depth.npy", depth)
    first = build("x", "depth.npy", image_type="values", axes="NHW", **options)
    build("again", first.path)
    cli("export", "x", "out.npz")
    found = [my_datasets.source("again")[0]["image"], np.load(io.BytesIO(Path("out.npz").read_bytes()))["image"][0]]
    for reader in ({"framework": "numpy"}, {"pure_tf": True}):
        found.append(next(iter(my_datasets.batches("x", batch_size=1, size=(48, 64), **reader)))["image"][0])
    for one in found:
        np.testing.assert_allclose(np.squeeze(one), depth[0], atol=1e-3)
    assert my_datasets.show("x") and cli("report", "x", "--out", "page.html")


def test_twelve_bit_scans_are_not_stored_as_nearly_black_photos(cli):
    save("in/0.png", scene(0)[..., 0].astype(np.uint16) * 16)
    exact, as_photo = ways_in(cli("build", "x", "--from", "in", code=1).err)
    cli(*exact)
    assert np.array_equal(my_datasets.source("x")[0]["image"][..., 0], scene(0)[..., 0] * 16.0)
    cli(*as_photo)
    assert abs(my_datasets.source("x")[0]["image"].mean() - scene(0)[..., 0].mean()) < 2


def test_as_supervised_refuses_missing_labels_among_real_ones():
    build("x", tree("in", "train/cat/0.jpg", "train/dog/1.jpg", "train/2.jpg", "test/3.jpg"))
    settings = {"batch_size": 4, "size": 8, "as_supervised": True, "framework": "numpy"}
    with pytest.raises(DataError, match='where="label!=-1"'):
        my_datasets.batches("x", **settings)
    assert sorted(next(iter(my_datasets.batches("x", where="label!=-1", **settings)))[1]) == [0, 1]
    assert next(iter(my_datasets.batches("x", "test", **settings)))[1].tolist() == [-1]


@pytest.mark.parametrize(("name", "key"), [("cat_boxes", "image"), ("cat_parts", "image_a")])
def test_a_transform_must_move_what_lies_on_the_picture(name, key):
    def cropping(example):
        return example | {key: example[key][:20, :20]}

    build("x", ROOT / "dummy_data" / name)
    with pytest.raises(UsageError, match="untouched"):
        next(iter(my_datasets.batches("x", batch_size=1, framework="numpy", transform=cropping)))
    with pytest.raises(UsageError, match="untouched"):
        my_datasets.source("x", transform=cropping)[0]
    alone = my_datasets.batches("x", batch_size=1, framework="numpy", transform=lambda one: {key: cropping(one)[key]})
    assert next(iter(alone))[key].shape == (1, 20, 20, 3)


def with_code_points(colour, primaries, transfer):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([primaries, transfer, 0, 1]))
    return encode(Image.new("RGB", (16, 16), colour), "PNG", pnginfo=chunks)


def test_wide_colours_are_converted_and_hdr_is_skipped():
    save("in/p3.png", with_code_points((200, 100, 50), 12, 13))
    save("in/hdr.png", with_code_points((200, 100, 50), 9, 16))
    avif = encode(Image.new("RGB", (16, 16), (200, 100, 50)), "AVIF")
    start = avif.index(b"colrnclx") + 8
    save("in/p3.avif", avif[:start] + b"\0\x0c" + avif[start + 2 :])
    report = build("x", "in")
    for example in read_back(report).values():
        np.testing.assert_allclose(decode(example["image"])[8, 8], (215, 93, 31), atol=5)
    assert report.splits == {"train": 2} and "unsupported: an HDR" in report.skipped_files["hdr.png"]


DEEP = "[" * 5000 + "]" * 5000


@pytest.mark.parametrize(
    ("file", "text", "arguments"),
    [
        ("t.jsonl", '{"file": "0.jpg", "label": "a", "more": ' + DEEP + "}\n", ["--from", "in", "--labels", "t.jsonl"]),
        ("t.csv", f"file,label\n0.jpg,{DEEP}\n", ["--from", "in", "--labels", "t.csv"]),
        ("my_datasets.toml", f"[datasets.x]\nsource = {DEEP}\n", []),
        ("unused", "", ["--from", "train-000000.tar"]),
    ],
    ids=["jsonl", "csv", "registry", "shard"],
)
def test_deep_nesting_is_refused(file, text, arguments, cli):
    numbered(1)
    write(file, text)
    write_tar("train-000000.tar", {"0.jpg": encode(scene(0)), "0.json": DEEP.encode()})
    assert "nested over 64 deep" in cli("build", "x", *arguments, code=1).err


def test_a_key_of_its_own_in_each_json_is_refused():
    picture = encode(scene(0, 8, 8))
    members = [((f"{n}.jpg", picture), (f"{n}.json", b'{"tag%d": 0.5}' % n)) for n in range(1100)]
    write_tar("train-000000.tar", dict(member for pair in members for member in pair))
    with pytest.raises(DataError, match="1,100 columns"):
        build("x", "train-000000.tar")


def test_a_very_large_number_is_the_name_of_one_class():
    numbered(2)
    write("t.csv", "file,label\n0.jpg,900123\n1.jpg,7\n")
    assert class_names(build("x", "in", labels="t.csv", types="label=class")) == ["7", "900123"]
