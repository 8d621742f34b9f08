"""Masks, measurements and boxes keep their values, and stay on what they mark."""

import json
import random
from pathlib import Path

import cv2
import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import DUMMY, build, decode, encode, read_back, save, scene, shard_bytes, tagged, write_records
from PIL import Image, ImageOps

import my_datasets
from my_datasets import DataError, UsageError

RED = (230, 10, 10)


def ids(seed=0, width=128, height=96):
    """Sky is 0, ground is 1, and a square is 2."""
    chance, mask = random.Random(seed), np.zeros((height, width), np.uint8)
    mask[height // 2 :] = 1
    top, left = (side // 2 + chance.randint(-22, -4) for side in (height, width))
    mask[top : top + 20, left : left + 20] = 2
    return mask


def photo_of(mask):
    return np.uint8([(40, 90, 170), (40, 130, 20), RED])[mask]


def overlap(photo, marked):
    """Of the red square in a photo of uint8, and the pixels that are marked."""
    red, marked = np.asarray(photo)[..., 0] > 135, np.squeeze(marked)
    return (red & marked).sum() / (red | marked).sum()


def put_pairs(side_b, count=3, **photo_options):
    for seed in range(count):
        save(f"photos/{seed}.jpg", photo_of(ids(seed)), **photo_options)
        save(f"other/{seed}.{'tif' if side_b(seed)[:2] == b'II' else 'png'}", side_b(seed))
    return {"a": "photos", "b": "other", "kind": "paired"}


def with_palette(seed):
    mask = ids(seed)
    mask[:4] = 255
    picture = Image.fromarray(mask).convert("P")
    picture.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0] + [224, 224, 192] * 253)
    return encode(picture, "PNG")


def depth(seed):
    return np.tile(np.linspace(500, 10_000, 128), (96, 1)).astype(np.uint16) + seed


@pytest.mark.parametrize("size", [None, 48])
def test_palette_indexes_and_the_ignore_value_are_kept(size, cli):
    report = build("x", **put_pairs(with_palette), b_type="mask", size=size)
    for example in read_back(report, decoded=True).values():
        assert np.unique(example["image_b"]).tolist() == [0, 1, 2, 255]
    shares = cli("report", "x", "--json").json["id_shares"]["image_b"]
    assert shares["255"] == pytest.approx(4 / 96)
    colours = my_datasets.show("x").axes[1].images[0].get_array().reshape(-1, 3)
    assert len(np.unique(colours // 48, axis=0)) == 4


@pytest.mark.parametrize(
    ("side_b", "b_type"),
    [(with_palette, "mask"), (lambda seed: encode(depth(seed), "PNG"), "values")],
)
def test_masks_and_measurements_get_their_type_from_their_content(side_b, b_type):
    pairs = put_pairs(side_b)
    assert shard_bytes(build("x", **pairs).path) == shard_bytes(build("x", **pairs, b_type=b_type).path)
    assert f"--b-type {b_type}" in repr(build("x", **pairs, detect=False))


def test_a_fourth_channel_that_is_blended_away_is_said():
    save("in/a.png", np.dstack([scene(0, 128, 96), ids() * 100]))
    assert "A fourth channel" in repr(build("x", "in"))


def test_a_colour_coded_mask_is_told_what_to_do():
    with pytest.raises(DataError, match="--mask-classes"):
        build("x", DUMMY / "cat2mask", b_type="mask")


@pytest.mark.parametrize(("options", "step"), [({"image_type": "mask"}, 300), ({"lossless": True}, 1)])
def test_ids_in_16_bit_colour(options, step):
    save("in/deep.png", cv2.imencode(".png", np.dstack([ids()] * 3).astype(np.uint16) * step)[1].tobytes())
    save("in/plain.png", ids(1))
    found = read_back(build("x", "in", **options), decoded=True)
    assert np.array_equal(found["deep.png"]["image"][..., 0], ids().astype(int) * step)
    assert np.array_equal(found["plain.png"]["image"][..., 0], ids(1))


def test_lossless_never_loses_bits():
    save("in/deep.png", depth(0))
    save("in/plain.png", ids())
    assert "--image-type" in build("x", "in", lossless=True).skipped_files["deep.png"]


def test_depth_is_exact():
    report = build("x", **put_pairs(lambda seed: encode(depth(seed), "PNG")), b_type="values")
    stored = read_back(report, decoded=True)["1.jpg"]["image_b"]
    assert stored.dtype == np.uint16
    assert np.array_equal(stored[..., 0], depth(1))


@pytest.mark.parametrize("reader", [{}, {"pure_tf": True}, {"framework": "numpy"}], ids=str)
def test_floats_share_one_range_that_readers_undo(reader):
    def metres(seed):
        return (depth(0) * (seed + 1) / 1000 - 2).astype(np.float32)

    report = build("x", **put_pairs(lambda seed: encode(metres(seed), "TIFF")), b_type="values")
    assert tfds.builder_from_directory(report.path).info.metadata["value_ranges"] == {"image_b": [-1.5, 28]}
    for batch in my_datasets.batches("x", batch_size=1, size=(96, 128), **reader):
        seed = int(np.asarray(batch["image/filename"])[0][:1])
        assert np.abs(batch["image_b"][0, ..., 0] - metres(seed)).max() < 30 / 65535


def test_one_scale_serves_all_photos_of_an_instrument(photos):
    for top in (200, 900, 20_000):
        values = scene(top)[..., 1] / np.float32(255) * top
        values[:24, :24] = 150
        save(f"in/{top}.tif", encode(values, "TIFF"))
    found = read_back(build("x", "in", value_range=(0, 20_000), lossless=True), decoded=True)
    assert [one["image"][8, 8, 0] for one in found.values()] == [2, 2, 2]
    with pytest.raises(UsageError, match="value_range has nothing to apply to"):
        build("y", photos, value_range=(0, 100))


def test_where_nothing_tells_how_a_mask_was_drawn_it_is_said():
    sides = put_pairs(lambda seed: encode(ids(seed), "PNG"), exif=tagged(3))
    with pytest.raises(my_datasets.DataError, match=r"(?s)--orientation upright.*--orientation stored"):
        build("x", **sides, b_type="mask")
    report = build("x", **sides, b_type="mask", orientation="stored")
    assert "--orientation stored." not in repr(report).partition("note")[2]
    assert all(overlap(one["image_a"], one["image_b"] == 2) > 0.9 for one in my_datasets.source("x"))


def test_sides_of_another_aspect_are_reported():
    assert "differ in aspect (3)" in repr(build("x", **put_pairs(lambda seed: encode(ids(seed, 96, 96), "PNG"))))


@pytest.mark.parametrize("seed", range(40))
def test_a_marked_place_is_the_same_in_all_parts_of_an_example(seed):
    chance = random.Random(seed)
    orientation, (width, height) = chance.randint(1, 8), chance.choice([(128, 96), (90, 140), (100, 100)])
    mask, b_type, drawn_on = (
        ids(seed, width, height),
        chance.choice(["mask", "values"]),
        chance.choice(["stored", "upright"]),
    )
    step, enlarged = chance.choice([1, 100, 3000]), chance.choice([1, 2])
    save("photos/a.jpg", photo_of(mask), exif=tagged(orientation))
    if drawn_on == "upright":
        mask = np.asarray(ImageOps.exif_transpose(Image.open(save("turn.png", mask, exif=tagged(orientation)))))
    save("other/a.png", np.kron(mask, np.full((enlarged, enlarged), step, np.uint16)))
    options = chance.choice([{}, {"size": 70}, {"size": 80, "fit": "crop"}, {"size": 110, "fit": "squash"}])
    sizes_tell = orientation > 4 and width != height
    stated = None if sizes_tell and chance.random() < 0.7 else drawn_on
    build("x", a="photos", b="other", kind="paired", b_type=b_type, orientation=stated, **options)

    reader = chance.choice([{}, {"pure_tf": True}, {"framework": "numpy"}, {"framework": "numpy", "cache": "decoded"}])
    reader |= {"seed": seed, "value_range": "uint8"}
    if chance.random() < 0.3:
        mode = chance.choice(["resize_and_crop", "scale_width_and_crop", "none"])
        epoch = my_datasets.cyclegan_batches("x", preprocess=mode, load_size=120, crop_size=104, **reader)
    else:
        augment, fit = chance.choice([None, True, "flip,resized_crop"]), chance.choice(["squash", "crop"])
        epoch = my_datasets.batches(
            "x", batch_size=1, size=(96, 112), fit=fit, augment=augment, as_supervised=True, **reader
        )
    for photo, marks in (batch for _ in range(3) for batch in epoch):
        assert marks.dtype == (np.int32 if b_type == "mask" else np.float32)
        assert set(np.unique(marks).tolist()) <= {0, step, 2 * step}
        assert overlap(photo[0], np.asarray(marks) == 2 * step) > 0.7


@pytest.mark.parametrize("options", [{"size": 48, "fit": "crop"}, {"size": 48}], ids=str)
def test_boxes_that_would_become_wrong_stop_the_build(options):
    save("in/0.jpg", photo_of(ids()))
    Path("in/metadata.jsonl").write_text(json.dumps({"file_name": "0.jpg", "faces": {"bbox": [[12, 8, 32, 32]]}}))
    with pytest.raises(DataError, match=r"positions in 'faces.*' wrong.*Build without"):
        build("x", "in", **options)
    build("x", "in")
    with pytest.raises(UsageError, match="augment would move"):
        my_datasets.batches("x", batch_size=1, size=8, augment=True)


@pytest.mark.parametrize(
    ("a", "b", "sources", "said"),
    [
        ("imgs/car{}.jpg", "masks/car{}_mask.png", {"a": "imgs", "b": "masks"}, "'_mask' in side B"),
        ("imgs/{}_left.jpg", "masks/{}_gt.png", {"a": "imgs", "b": "masks"}, "'_left' in side A and '_gt'"),
        ("in/img{}.png", "in/seg{}.png", {"a": "in/img*.png", "b": "in/seg*.png"}, "wildcards"),
        ("in/{}_img.png", "in/{}_mask.png", {"source": "in"}, "side B is *_mask.*"),
        ("in/images/{}.png", "in/masks/{}.png", {"source": "in"}, "side B is masks/"),
    ],
)
def test_pairs_as_people_name_them(a, b, sources, said):
    for seed in range(4):
        save(a.format(seed), photo_of(ids(seed)))
        save(b.format(seed), ids(seed))
    assert said in repr(build("x", **sources, kind="paired", b_type="mask"))
    assert [overlap(one["image_a"], one["image_b"] == 2) > 0.9 for one in my_datasets.source("x")] == [True] * 4


def test_cutting_in_half_is_said(photos):
    assert "cut in the middle" in repr(build("x", photos, kind="paired"))


def test_boxes_in_records_stay_on_the_stored_pixels():
    box = {f"image/object/bbox/{edge}": 0.25 for edge in ("xmin", "ymin", "xmax", "ymax")}
    write_records("in.record", [{"image/encoded": encode(photo_of(ids()), exif=tagged(6)), **box}])
    (example,) = read_back(build("x", "in.record")).values()
    assert overlap(cv2.imdecode(np.frombuffer(example["image"], np.uint8), 1)[..., ::-1], ids() == 2) > 0.9


@pytest.fixture
def two_pictures():
    rows = [{"image_raw": encode(photo_of(ids(n))), "gt_raw": encode(ids(n), "PNG")} for n in range(4)]
    return write_records("in.tfrecord", rows)


def test_a_records_mask_follows_its_photo(two_pictures):
    report = build("x", two_pictures, size=64, fit="crop")
    assert "The photo is 'image_raw'" in repr(report)
    for example in read_back(report, decoded=True).values():
        assert overlap(example["image"], decode(example["gt_raw"], "L") == 2) > 0.8


@pytest.mark.parametrize("kind", [None, "paired"])
def test_an_export_builds_back_to_the_same_masks(kind, two_pictures, cli):
    def masks(name):
        found = (one["image_b" if kind else "gt_raw"] for one in my_datasets.source(name))
        arrays = (decode(mask, "L") if isinstance(mask, bytes) else mask for mask in found)
        return sorted(mask.astype(np.uint8).tobytes() for mask in arrays)

    build("x", two_pictures, kind=kind)
    flags = cli("export", "x", "out").out.partition("To build from it, give ")[2].rstrip(".\n").split()
    assert len(list(Path("out").rglob("*.png"))) == 4
    cli("build", "y", "--from", "out", *flags)
    assert masks("y") == masks("x") == sorted(ids(n).tobytes() for n in range(4))


SIZE = {"height": 96, "width": 128}


@pytest.mark.parametrize(
    ("array", "sizes"),
    [
        (ids()[..., None].astype(np.uint16) * 150, SIZE),
        (np.stack([scene(n, 128, 96) for n in range(4)]), {**SIZE, "num_frames": 4, "channels": 3}),
        (np.dstack([scene(n, 128, 96) for n in range(2)]), {**SIZE, "channels": 6}),
    ],
    ids=["ids", "frames", "channels"],
)
def test_raw_arrays_are_read_by_their_stored_sizes(array, sizes):
    write_records("in.tfrecord", [{"data": array.tobytes(), **sizes}] * 3)
    found = next(iter(my_datasets.read_records("in.tfrecord")))["data"]
    assert found.dtype == array.dtype
    assert np.array_equal(found, array)


def test_other_frames_are_not_copied_onto_each_frame():
    frames = {
        key: [encode(scene(n + start, 128, 96)) for n in range(12)] for key, start in (("image", 0), ("wrist", 20))
    }
    size = write_records("in.tfrecord", [frames]).stat().st_size
    report = build("x", "in.tfrecord")
    assert report.splits == {"train": 12}
    assert report.dataset_bytes < 1.2 * size


def test_one_file_for_each_resolution_is_noticed():
    for power in (4, 5, 6):
        side = 2**power
        rows = [{"shape": [3, side, side], "data": scene(n, side, side).transpose(2, 0, 1).tobytes()} for n in range(5)]
        write_records(f"in/faces-r{power:02d}.tfrecords", rows)
    assert "resolution" in repr(build("x", "in"))
