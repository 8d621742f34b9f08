"""The usual training recipes, in every reader."""

from collections import Counter

import numpy as np
import pytest
from helpers import DUMMY, build, decode, difference, encode, no_warning, numbered, save, scene, tree, write
from PIL import Image

import my_datasets
from my_datasets import DataError, DatasetWarning, UsageError, batches, cyclegan_batches, source
from my_datasets.example.transform import Size
from my_datasets.photos import jpeg

NAME = "image/filename"
TORCH = pytest.param({"framework": "torch"}, marks=pytest.mark.beyond_a_notebook)
in_python = pytest.mark.parametrize("reader", [{}, {"framework": "numpy"}, TORCH], ids=str)
each_reader = pytest.mark.parametrize("reader", [{}, {"pure_tf": True}, {"framework": "numpy"}, TORCH], ids=str)
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def pixels(batch):
    """With the channels last."""
    return np.asarray(batch.permute(0, 2, 3, 1) if hasattr(batch, "permute") else batch)


def first(*arguments, **options):
    return next(iter(batches(*arguments, **{"batch_size": 2, "shuffle": False, **options})))


def column(epoch, key):
    return [value for batch in epoch for value in np.asarray(batch[key]).tolist()]


@each_reader
@pytest.mark.parametrize(("normalize", "mean", "std"), [("imagenet", MEAN, STD), ((0.5, 0.25), 0.5, 0.25)])
def test_normalize_is_for_photos_only(reader, normalize, mean, std):
    build("x", DUMMY / "cat_parts", kind="paired", b_type="mask")
    options = {"size": 24, "augment": "flip", "seed": 1, **reader}
    plain = first("x", value_range=(0, 1), **options)
    normal = first("x", normalize=normalize, **options)
    assert np.allclose(pixels(normal["image_a"]), (pixels(plain["image_a"]) - mean) / std, atol=1e-5)
    assert np.array_equal(normal["image_b"], plain["image_b"])


@pytest.mark.parametrize("normalize", ["coco", ((124, 116, 104), (58, 57, 57)), (0.5, 0), 0.5])
def test_a_wrong_normalize_is_refused(normalize):
    with pytest.raises(UsageError, match="normalize"):
        batches("x", batch_size=1, size=8, normalize=normalize)


@each_reader
def test_crop_fraction_gives_the_usual_centre_crop(reader):
    data = save("in/a.jpg", scene(0, 480, 320)).read_bytes()
    build("x", "in")
    batch = first("x", size=224, fit="crop", crop_fraction=0.875, value_range="uint8", **reader)
    scaled = Image.fromarray(decode(data)).resize((384, 256), Image.Resampling.BICUBIC)
    assert difference(pixels(batch["image"])[0], scaled.crop((80, 16, 304, 240))) < 1


@in_python
def test_a_transform_gets_uint8_and_may_set_the_size_and_add_keys(reader, photos):
    build("x", photos)

    def corner(example):
        assert example["image"].dtype == np.uint8
        return example | {"image": example["image"][:10, :12], "width": example["image"].shape[1]}

    batch = first("x", batch_size=6, transform=corner, value_range=(0, 1), **reader)
    stored = [one["image"] for one in source("x")]
    assert difference(pixels(batch["image"]) * 255, [one[:10, :12] for one in stored]) < 1e-3
    assert np.asarray(batch["width"]).tolist() == [one.shape[1] for one in stored]


def test_a_transform_cannot_spoil_the_cache(photos):
    build("x", photos)

    def invert(example):
        example["image"] ^= 255
        return example

    epoch = batches("x", batch_size=6, size=8, framework="numpy", shuffle=False, cache="decoded", transform=invert)
    assert np.array_equal(next(iter(epoch))["image"], next(iter(epoch))["image"])


@pytest.mark.parametrize(
    ("transform", "complaint"),
    [
        (lambda example: 1 / 0, "transform failed on a.jpg: ZeroDivisionError"),
        (lambda example: None, "None for a.jpg"),
        (lambda example: example | {"image": example["image"] / 255}, "a.jpg the dtype float64"),
        (lambda example: example | {"image": example["image"][:4]}, "a.jpg the size .*size=None"),
    ],
)
@in_python
def test_a_failure_in_a_transform_names_the_example(transform, complaint, reader):
    build("x", tree("in", "a.jpg"))
    with pytest.raises((DataError, UsageError), match=complaint):
        first("x", size=8, transform=transform, **reader)


def test_a_source_takes_a_transform_and_has_targets(photos):
    build("x", photos)
    assert list(source("x", transform=lambda example: example["label"])) == source("x").targets.tolist()
    with pytest.raises(DataError, match=r"transform failed on \w+/\d.jpg"):
        source("x", transform=lambda example: example["nothing"])[0]


@pytest.mark.parametrize("option", [{"transform": dict}, {"balance": True}, {"size": None}])
def test_pure_tf_says_what_it_cannot_do(option, photos):
    build("x", photos)
    with pytest.raises(UsageError, match=f"cannot do {next(iter(option))}"):
        batches("x", **{"batch_size": 1, "size": 8, "pure_tf": True, **option})


@in_python
def test_balance_draws_the_classes_evenly_in_an_epoch_of_the_usual_length(reader):
    build("x", tree("in", *(f"common/{n}.jpg" for n in range(21)), "rare/0.jpg", "rare/1.jpg", "single/0.jpg"))
    epoch = batches("x", batch_size=4, size=8, balance=True, seed=0, **reader)
    assert Counter(column(epoch, "label")) == {0: 8, 1: 8, 2: 8}
    assert len({name for _ in range(30) for name in column(epoch, NAME)}) == 24


@each_reader
def test_where_chooses_by_any_column(reader):
    numbered(12)
    write("t.csv", "id,label,site\n" + "".join(f"{n},{'ab'[n % 2]},s{n % 3}\n" for n in range(12)))
    build("x", "in", labels="t.csv")

    def chosen(where):
        epoch = batches("x", batch_size=3, size=8, where=where, drop_remainder=False, **reader)
        return sorted(int(name[:-4]) for name in column(epoch, NAME))

    assert chosen("site=s0") == [0, 3, 6, 9]
    assert chosen(["site!=s0", "label=a"]) == [2, 4, 8, 10]
    with pytest.raises(DataError, match="holds: s0, s1, s2"):
        chosen("site=s7")


def test_folds_honour_strata_groups_and_identical_files():
    numbered(40)
    save("in/40.jpg", scene(0))
    write("t.csv", "id,label,owner\n" + "".join(f"{n},{'ab'[n % 40 < 10]},o{n // 2}\n" for n in range(41)))
    build("x", "in", labels="t.csv", folds=5, stratify=True, group_by="owner")
    folds = [list(source("x", where=f"fold={number}")) for number in range(5)]
    fold_of = {int(one[NAME][:-4]): number for number, fold in enumerate(folds) for one in fold}
    assert len(fold_of) == 41 and fold_of[0] == fold_of[40]
    assert all(fold_of[n] == fold_of[n + 1] for n in range(0, 40, 2))
    assert all({one["label"] for one in fold} == {0, 1} for fold in folds)
    assert len(source("x", where="fold!=0")) == 41 - len(folds[0])


@pytest.fixture
def two_scales():
    for number in range(4):
        save(f"gt/{number}.png", scene(number, 256, 192))
        save(f"lq/{number}.png", Image.fromarray(scene(number, 256, 192)).reduce(4))
    build("x", a="lq", b="gt", kind="paired", lossless=True)


@in_python
def test_patches_of_two_scales_show_one_window(reader, two_scales):
    with no_warning():
        batch = first("x", batch_size=4, size=12, fit="patch", augment=True, value_range="uint8", **reader)
    low, high = pixels(batch["image_a"]), pixels(batch["image_b"])
    assert (low.shape, high.shape) == ((4, 12, 12, 3), (4, 48, 48, 3))
    assert np.array_equal(low, [Image.fromarray(one).reduce(4) for one in high])


def test_a_reader_that_loses_the_factor_says_so(two_scales):
    with pytest.warns(DatasetWarning, match='4 times the scale.*fit="patch"'):
        batches("x", batch_size=1, size=16, framework="numpy")
    with pytest.warns(DatasetWarning, match="4 times the scale"):
        cyclegan_batches("x", framework="numpy")


@each_reader
def test_a_patch_is_cut_at_the_stored_scale(reader):
    photo = decode(save("in/a.jpg", scene(0, 90, 70)).read_bytes())
    build("x", "in")
    options = {"batch_size": 1, "size": (16, 20), "fit": "patch", "value_range": "uint8", **reader}
    assert np.array_equal(pixels(first("x", **options)["image"])[0], photo[27:43, 35:55])
    windows = np.lib.stride_tricks.sliding_window_view(photo, (16, 20, 3))
    epoch = batches("x", augment="crop", seed=0, **options)
    patches = [pixels(batch["image"])[0] for _ in range(6) for batch in epoch]
    assert all((windows == patch).all(axis=(3, 4, 5)).any() for patch in patches)
    assert len({patch.tobytes() for patch in patches}) > 3


@each_reader
def test_cyclegan_batches_takes_rectangles(reader):
    build("x", DUMMY / "cat2dog")
    a, b = next(iter(cyclegan_batches("x", load_size=(20, 36), crop_size=(16, 32), **reader)))
    assert pixels(a).shape == pixels(b).shape == (1, 16, 32, 3)


def test_decoding_stops_below_a_window_without_changing_it():
    random = np.random.default_rng(0)
    for _ in range(150):
        width, height = random.integers(1, 300, 2).tolist()
        form = {"subsampling": int(random.integers(3)), "progressive": bool(random.integers(4) == 0)}
        data = encode(scene(0, width, height), **form)
        least = Size(width, height).times(1 / random.choice([1, 2, 4, 8]))
        share = random.random()
        whole = jpeg.decode_covering(data, "RGB", least)
        rows = round(len(whole) * share)
        assert np.array_equal(jpeg.decode_covering(data, "RGB", least, share)[:rows], whole[:rows])


def test_shuffling_goes_by_the_splits_that_are_really_there():
    import tensorflow_datasets as tfds

    build("x", tree("in", *(f"{split}/{n}.jpg" for split in ("train", "validation", "test") for n in range(9))))

    def epochs(split):
        epoch = batches("x", split, batch_size=4, size=8, framework="numpy", seed=0)
        return column(epoch, NAME), column(epoch, NAME)

    one, two = epochs("validation+train")
    assert one != two
    for split in (tfds.core.ReadInstruction("test"), tfds.even_splits("test", 1)[0], "test+validation[:0]"):
        one, two = epochs(split)
        assert one == two and len(one) == 9


def test_all_keeps_the_domains_apart_and_a_lone_side_can_be_translated():
    build("x", tree("in", "trainA/0.jpg", "trainB/1.jpg", "testA/2.jpg", "testB/3.jpg"))
    steps = list(cyclegan_batches("x", "all", framework="numpy", with_names=True))
    assert sorted(step[2][0][-5:] for step in steps) == [b"0.jpg", b"2.jpg"]
    assert sorted(step[3][0][-5:] for step in steps) == [b"1.jpg", b"3.jpg"]

    build("lone", tree("lone", "testA/0.jpg", "testA/1.jpg"))
    steps = list(cyclegan_batches("lone", "test", with_names=True))
    assert [b for _, b, _, _ in steps] == [None, None]
    assert len([path for a, _, names, _ in steps for path in my_datasets.save_images(a, names, "out")]) == 2


def test_a_supervised_reader_stops_at_missing_labels():
    numbered(4)
    write("t.csv", "id,label\n0,a\n1,b\n2,\n3,a\n")
    build("x", "in", labels="t.csv")
    options = {"batch_size": 1, "size": 8, "framework": "numpy", "as_supervised": True}
    with pytest.raises(DataError, match=r'label is -1.*where="label!=-1"'):
        batches("x", **options)
    with no_warning():
        assert len(batches("x", where="label!=-1", **options)) == 3


@pytest.mark.parametrize(
    "options",
    [
        {"size": (20, 28), "fit": "patch"},
        {"size": 40},
        {"size": 28, "fit": "patch", "cache": "decoded", "channels": 1, "value_range": "uint8"},
        {"size": 28, "fit": "patch", "normalize": "imagenet"},
        pytest.param({"size": 24, "framework": "torch"}, marks=pytest.mark.beyond_a_notebook),
    ],
)
def test_a_stack_of_small_pictures_is_what_each_gives_alone(options):
    for number in range(9):
        save(f"in/images/{number}.jpg", scene(number, 32, 32))
        save(f"in/masks/{number}.png", scene(number, 32, 32)[..., 0] // 100)
    build("x", "in")

    def epoch(batch_size):
        arguments = {"framework": "numpy", "augment": True, "seed": 0, "as_supervised": True} | options
        return [
            np.concatenate(side)
            for side in zip(*my_datasets.batches("x", batch_size=batch_size, **arguments), strict=True)
        ]

    for together, alone in zip(epoch(5), epoch(1), strict=True):
        np.testing.assert_allclose(together, alone, atol=1e-6)
