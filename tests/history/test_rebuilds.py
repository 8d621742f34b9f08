"""Splits stay, numbers keep their classes, and a rebuild names what it changes."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from clips import clip
from discs import disc_mask, disc_photo
from helpers import (
    ROOT,
    build,
    class_names,
    encode,
    labels_of,
    numbered,
    read_back,
    run,
    save,
    scene,
    shard_bytes,
    splits_of,
    tree,
    ways_in,
    write,
)

import my_datasets
from my_datasets import DataError
from my_datasets.building import reuse


def rated(path):
    """Saves a photo again, as a photo manager does after a rating."""
    data = Path(path).read_bytes()
    return save(path, data[:20] + b"\xff\xfe\0\x07rated" + data[20:])


def pets(numbers):
    for n in numbers:
        save(f"in/{('cat', 'dog', 'fox')[n % 3]}/{n}.jpg", scene(n))


def folds_of(report):
    return {name: one["fold"] for name, one in read_back(report).items()}


@pytest.mark.parametrize(
    "options", [{}, {"stratify": True}, {"group_by": "similar"}, {"stratify": True, "folds": 3}], ids=str
)
def test_random_weeks_of_edits_move_nothing_and_are_named_exactly(options, cli):
    chance = random.Random(7)
    photos = {n: f"{('cat', 'dog', 'fox')[n % 3]}/{n}.jpg" for n in range(45)}
    pets(photos)
    options = options | {"test_fraction": 0.25, "validation_fraction": 0.15}
    before = build("x:1.0.0", "in", **options)
    for week in range(2, 6):
        old = dict(photos)
        removed, renamed, relabelled, edited, *to_rate = chance.sample(sorted(photos), 12)
        Path("in", photos.pop(removed)).unlink()
        photos[renamed] = old[renamed].replace(".jpg", "r.jpg")
        photos[relabelled] = f"aa{week}/{Path(old[relabelled]).name}"
        for n in (renamed, relabelled):
            save(f"in/{photos[n]}", Path("in", old[n]).read_bytes())
            Path("in", old[n]).unlink()
        save(f"in/{photos[edited]}", scene(1000 * week))
        for n in [renamed, *to_rate]:
            rated(f"in/{photos[n]}")
        added = {n: f"{('cat', 'dog', 'fox')[n % 3]}/{n}.jpg" for n in range(100 * week, 100 * week + 9)}
        pets(added)
        photos |= added

        after = build(f"x:{week}.0.0", "in", **options)
        was, now = splits_of(before), splits_of(after)
        assert all(was[old[n]] == now[photos[n]] for n in old if n != removed)
        assert class_names(after) == [*class_names(before), f"aa{week}"]
        if "folds" in options:
            was, now = folds_of(before), folds_of(after)
            assert all(was[old[n]] == now[photos[n]] for n in old if n != removed and old[n] in was)
        found = cli("diff", f"x:{week - 1}.0.0", f"x:{week}.0.0", "--json").json
        assert (found["added"], found["removed"]) == (sorted(added.values()), [old[removed]])
        assert (found["edited"], found["moved"]) == ([photos[edited]], [])
        assert [(one["from"], one["to"]) for one in found["renamed"]] == [(old[renamed], photos[renamed])]
        assert [(one["path"], one["to"]) for one in found["relabelled"]] == [(photos[relabelled], f"aa{week}")]
        before = after
    if options.get("stratify"):
        assert abs(before.splits["test"] / len(photos) - 0.25) < 0.05


def test_splits_stay_with_force_and_only_a_changed_fraction_deals_anew():
    pets(range(30))
    first = splits_of(build("x", "in", test_fraction=0.3, stratify=True))
    pets(range(30, 60))
    assert first.items() <= splits_of(build("x", force=True)).items()
    tests = {name for name, split in splits_of("data/x/1.0.0").items() if split == "test"}
    report = build("x", validation_fraction=0.2)
    assert {name for name, split in splits_of(report).items() if split == "test"} == tests
    assert report.splits["validation"] == 12


def test_new_members_follow_their_group():
    def study(numbers):
        for n in numbers:
            save(f"in/p{n % 10}/{'ab'[n // 10 % 2]}/{n}.jpg", scene(n))
        return splits_of(build("x", "in/{person}/{label}/*.jpg", group_by="person", test_fraction=0.3, stratify=True))

    first, second = study(range(20)), study(range(20, 47))
    assert first.items() <= second.items() and len({(name[:2], split) for name, split in second.items()}) == 10


def test_twins_that_differ_in_metadata_stay_together():
    numbered(30)
    for n in range(30):
        rated(shutil.copy(f"in/{n}.jpg", f"in/copy{n}.jpg"))
    found = splits_of(build("x", "in", test_fraction=0.4))
    assert all(found[f"{n}.jpg"] == found[f"copy{n}.jpg"] for n in range(30)) and len(set(found.values())) == 2
    assert build("y", "in", drop_duplicates=True).splits == {"train": 30}


def test_a_sources_own_twins_in_train_and_test_are_counted():
    rated(shutil.copy(tree("in", "train/1.jpg", "test/2.jpg") / "train/1.jpg", "in/test/3.jpg"))
    assert "in train too (1): test/3.jpg" in repr(build("x", "in"))


@pytest.mark.beyond_a_notebook
@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("change", [{"size": 24}, {"quality": 70}, {"every": 0.6}, {"exclude": "skip"}, {}], ids=str)
def test_a_video_keeps_its_split(count, change):
    for seed in range(count):
        clip(f"in/{seed}.mp4", 6, seed)
    write("skip", "0.mp4/00001.000.jpg")
    before = splits_of(build("x", "in", test_fraction=0.34))
    for seed in range(10, 13):
        clip(f"in/{seed}.mp4", 6, seed)
    after = splits_of(build("x", **change))
    assert all(after.get(name, split) == split for name, split in before.items())
    videos = {(name.partition("/")[0], split) for name, split in after.items()}
    assert len(videos) == (count + 3) * (2 if count == 1 else 1)


@pytest.mark.beyond_a_notebook
def test_tfds_build_keeps_the_last_options(photos):
    before = splits_of(build("cat_photos", photos, test_fraction=0.5))
    save(photos / "tabby/new.jpg", scene(9))
    run("tfds", "build", "cat_photos", "--imports", "my_datasets", "--manual_dir", photos)
    assert before.items() < splits_of("data/cat_photos/1.0.0").items()


def test_a_fraction_that_is_left_out_stops_with_the_way_to_keep_it(cli):
    numbered(20)
    before = splits_of(build("x", "in", test_fraction=0.3))
    keep, *_ = ways_in(cli("build", "x", "--from", "in", "--size", "16", code=1).err)
    assert splits_of(cli(*keep, "--json").json["path"]) == before


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_emptied_label_file_leaves_the_dataset_as_it_was(dry_run):
    numbered(4)
    write("in/labels.csv", "file,label\n" + "".join(f"{n}.jpg,{'ab'[n % 2]}\n" for n in range(4)))
    before = shard_bytes(build("x", "in").path)
    write("in/labels.csv", "")
    with pytest.raises(DataError, match="would lose their label"):
        build("x", "in", dry_run=dry_run)
    assert shard_bytes("data/x/1.0.0") == before


def test_one_stray_pixel_leaves_the_ids_of_masks_alone():
    for n in range(5):
        mask = disc_mask(n) * np.uint8(255)
        mask[0, 0] = 254 * (n == 4)
        save(f"in/images/{n}.jpg", disc_photo(n))
        save(f"in/masks/{n}.png", mask)
        report = build("x", "in")
    assert {one["image_b"].max() for one in read_back(report, decoded=True).values()} == {1}


def test_a_new_class_does_not_take_a_removed_ones_number():
    pets(range(9))
    build("x", "in")
    shutil.rmtree("in/fox")
    build("x")
    save("in/ant/1.jpg", scene(50))
    assert class_names(build("x")) == ["cat", "dog", "fox", "ant"]
    assert class_names(build("x", rename="cat=lion")) == ["lion", "dog", "fox", "ant"]


def test_a_number_may_get_a_new_name_and_not_other_photos():
    pets(range(6))
    build("x", "in")
    for name in ("cat", "dog", "fox"):
        Path("in", name).rename(f"in/my_{name}")
    assert class_names(build("x")) == ["my_cat", "my_dog", "my_fox"]
    for name in ("cat", "dog", "fox"):
        Path("in", f"my_{name}").rename(f"in/{name[::-1]}")
    with pytest.raises(DataError, match="would renumber"):
        build("x")


@pytest.mark.parametrize("sources", [["in", "more"], ["more", "in"]])
def test_a_second_source_keeps_the_numbers_the_splits_and_the_exclude_list(sources):
    pets(range(24))
    write("skip", "cat/0.jpg\ndog/1*.jpg\nfox/2.jpg => cat\n")
    options = {"exclude": "skip", "test_fraction": 0.3, "stratify": True}
    before = splits_of(build("x", "in", **options))
    save("more/ant/0.jpg", scene(70))
    save("more/cat/0.jpg", scene(71))
    for force in (False, True):
        report = build("x", sources, force=force, **options)
        after = splits_of(report)
        assert {name[3:]: split for name, split in after.items() if name.startswith("in/")} == before
        assert class_names(report) == ["cat", "dog", "fox", "ant"] and "more/cat/0.jpg" in after
        assert labels_of(report, after["in/fox/2.jpg"])["in/fox/2.jpg"] == "cat"


def test_an_old_version_is_not_overwritten(photos, cli):
    before = shard_bytes(build("x", photos).path)
    build("x:2.0.0")
    assert build("x:1.0.0").unchanged
    save(photos / "tabby/new.jpg", scene(9))
    _, forced = ways_in(cli("build", "x:1.0.0", code=1).err)
    assert shard_bytes("data/x/1.0.0") == before
    assert cli(*forced, "--json").json["path"].endswith("1.0.0") and shard_bytes("data/x/1.0.0") != before


def test_a_dry_run_says_what_the_rebuild_then_says(photos):
    build("x", photos)
    (photos / "tabby/0.jpg").rename(photos / "black/0.jpg")
    save(photos / "black/1.jpg", scene(9))
    dry = build("x", dry_run=True)
    assert dry.changes == build("x").changes and "black/0.jpg (tabby -> black)" in repr(dry)


def test_diff_takes_folders_and_names_the_files(photos, cli):
    old = build("x", photos)
    (photos / "tabby/0.jpg").unlink()
    new = build("y", photos, size=16)
    assert cli("diff", old.path, new.path).out.split("\n")[:2] == [
        "Options added: --size 16.",
        "removed    tabby/0.jpg",
    ]
    assert "no built dataset" in cli("diff", photos, "y", code=1).err


def test_the_id_follows_what_is_trained_on_and_nothing_else(photos, cli):
    first = build("x", photos)
    rated(shutil.copytree(photos, "else/where") + "/tabby/0.jpg")
    assert build("other", "else/where", num_shards=2, file_format="array_record", check="header").id == first.id
    assert tfds.builder_from_directory(first.path).info.metadata["id"] == cli("inspect", "x", "--json").json["id"]
    assert all(first.id in text for text in (repr(first), cli("list").out, cli("list", "--json").out))

    changes = [{"size": 16}, {"test_fraction": 0.5}, {"classes": "tabby,black"}, {"where": "label=black"}]
    ids = {first.id, *(build(f"y{n}", photos, **change).id for n, change in enumerate(changes))}
    save(photos / "tabby/0.jpg", scene(9))
    assert len(ids | {build("x").id}) == 6


def test_a_rebuild_checks_only_what_has_changed_and_equals_a_forced_one(monkeypatch):
    numbered(12)
    save("in/3.png", scene(40))
    rated("in/5.jpg")
    rows = [f"{name.name},{'ab'[n % 2]}" for n, name in enumerate(sorted(Path("in").iterdir()))]
    write("labels.csv", "\n".join(["file,label", *rows]))
    build("x", "in", labels="labels.csv", test_fraction=0.3, stratify=True)
    save("in/new.jpg", scene(50))
    write("labels.csv", "\n".join(["file,label", "new.jpg,a", *rows]).replace("0.jpg,a", "0.jpg,b"))

    checked = []
    check = reuse.check
    monkeypatch.setattr(reuse, "check", lambda example, *rest: checked.append(example.name) or check(example, *rest))
    folder = Path(build("x").path)
    assert checked == ["new.jpg"]
    kept = [shard_bytes(folder), *((folder / name).read_text() for name in ("manifest.jsonl", "examples.tsv"))]
    build("x", force=True)
    assert kept == [shard_bytes(folder), *((folder / name).read_text() for name in ("manifest.jsonl", "examples.tsv"))]


@pytest.mark.beyond_a_notebook
def test_an_unchanged_video_is_not_opened(monkeypatch):
    import av

    clip("in/0.mp4", 3)
    write("skip", "0.mp4/00001.000.jpg")
    build("x", "in", exclude="skip", test_fraction=0.3)
    clip("in/1.mp4", 3, 1)
    opened = []
    real = av.open
    monkeypatch.setattr(av, "open", lambda file, *rest, **more: opened.append(file) or real(file, *rest, **more))
    build("x")
    assert not any("0.mp4" in str(getattr(file, "name", file)) for file in opened)
    write("skip", "")
    assert shard_bytes(build("x").path) == shard_bytes(build("x", force=True).path)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_the_first_rebuild_of_an_earlier_format_keeps_its_numbers(version):
    shutil.copytree(ROOT / f"tests/released/format_{version}", ".", dirs_exist_ok=True)
    save("photos/train/abyssinian/9.jpg", encode(scene(9)))
    report = build("old_photos")
    assert my_datasets.class_names("old_photos") == ["black", "tabby", "abyssinian"]
    assert [change for change in report.changes if change.startswith("Examples")] == ["Examples in train: 1 added."]
