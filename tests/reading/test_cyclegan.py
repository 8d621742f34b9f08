"""`cyclegan_batches` against the behaviour of the reference loader."""

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from helpers import DUMMY, build, difference, read_back, run, save, scene
from PIL import Image

from my_datasets import UsageError, cyclegan_batches

both_engines = pytest.mark.parametrize("pure_tf", [False, True])
SMALL = {"load_size": 32, "crop_size": 24, "value_range": "uint8"}


def ruler(number, width=32, height=32):
    """Red counts the columns, green the rows, and blue says which picture it is."""
    y, x = np.mgrid[:height, :width]
    return np.dstack([x, y, np.full_like(x, number)]).astype(np.uint8)


@pytest.fixture
def rulers():
    for split, numbers in {
        "trainA": range(9),
        "trainB": range(100, 104),
        "testA": range(20, 23),
        "testB": (120, 121),
    }.items():
        for number in numbers:
            save(f"in/{split}/{number}.png", ruler(number))
    return build("x", "in", lossless=True)


def placements(dataset):
    """For each step and side: which picture, its crop's top and left, and whether it is flipped."""
    return [
        tuple(
            (int(one[0, 0, 2]), int(one[0, 0, 1]), int(one[0, :, 0].min()), bool(one[0, 0, 0] > one[0, 1, 0]))
            for one in pair
        )
        for pair in tfds.as_numpy(dataset.unbatch())
    ]


def numbers(steps, side):
    return [step[side][0] for step in steps]


def test_defaults():
    build("x", DUMMY / "cat2dog")
    dataset = cyclegan_batches("x")
    assert dataset.element_spec == (tf.TensorSpec((1, 256, 256, 3), tf.float32),) * 2 and len(dataset) == 4
    a, _ = next(iter(tfds.as_numpy(dataset)))
    assert -1 <= a.min() < -0.3 and 0.3 < a.max() <= 1


@both_engines
@pytest.mark.parametrize("cache", [False, True])
def test_an_epoch_sees_every_photo_and_is_new_each_time(pure_tf, cache, rulers):
    def epochs(seed):
        dataset = cyclegan_batches("x", batch_size=2, seed=seed, cache=cache, pure_tf=pure_tf, **SMALL)
        assert len(dataset) == 5
        steps = placements(dataset) + placements(dataset.repeat(7))
        return [steps[start : start + 9] for start in range(0, 72, 9)]

    run = epochs(0)
    assert all(
        sorted(numbers(one, 0)) == list(range(9)) and set(numbers(one, 1)) == {100, 101, 102, 103} for one in run
    )
    assert len({frozenset(zip(numbers(one, 0), numbers(one, 1), strict=True)) for one in run}) == 8
    assert len({tuple(a[1:] for a, _ in one) for one in run}) == 8
    sides = [side for one in run for step in one for side in step]
    assert {side[1] for side in sides} == {side[2] for side in sides} == set(range(9))
    assert 0.35 < np.mean([side[3] for side in sides]) < 0.65
    assert np.mean([a[1:] == b[1:] for one in run for a, b in one]) < 0.1
    assert epochs(0) == run != epochs(1)


def test_both_engines_draw_the_same_crops(rulers):
    fast, pure = (placements(cyclegan_batches("x", seed=3, pure_tf=pure_tf, **SMALL)) for pure_tf in (False, True))
    assert fast == pure


def test_serial_direction_channels_no_flip_and_size(rulers):
    stored = [int(one["image"][0, 0, 2]) for one in read_back(rulers, "trainB", decoded=True).values()]
    steps = placements(cyclegan_batches("x", serial_batches=True, no_flip=True, direction="BtoA", **SMALL))
    assert numbers(steps, 0) == (stored * 3)[:9] and not any(side[3] for step in steps for side in step)
    few = cyclegan_batches("x", max_dataset_size=3, **SMALL)
    assert len(few) == 3 and len(set(numbers(placements(few.repeat(5)), 0))) == 3
    assert [spec.shape[-1] for spec in cyclegan_batches("x", direction="BtoA", input_nc=1).element_spec] == [1, 3]
    assert len(cyclegan_batches("x", "train[:2]", max_dataset_size=float("inf"))) == 2


def test_the_test_split_is_in_order_and_not_augmented(rulers):
    dataset = cyclegan_batches("x", "test", crop_size=32, value_range="uint8")
    stored = [int(one["image"][0, 0, 2]) for one in read_back(rulers, "testA", decoded=True).values()]
    steps = placements(dataset)
    assert numbers(steps, 0) == stored and steps == placements(dataset)
    assert {side[1:] for step in steps for side in step} == {(0, 0, False)}


@pytest.mark.parametrize("workers", [2, 5])
@pytest.mark.parametrize("limit", [None, 7])
def test_workers_cover_the_epoch_in_equal_shares(workers, limit, rulers):
    contexts = [tf.distribute.InputContext(workers, index) for index in range(workers)]
    steps = [
        step
        for one in contexts
        for step in placements(cyclegan_batches("x", input_context=one, max_dataset_size=limit, **SMALL))
    ]
    assert len(set(numbers(steps, 0))) == (limit or 9) and len(steps) == -(-(limit or 9) // workers) * workers
    assert len(set(numbers(steps, 1))) == 4


def test_a_distribution_strategy_takes_it(rulers):
    strategy = tf.distribute.MirroredStrategy(["CPU:0"])
    dataset = strategy.distribute_datasets_from_function(
        lambda context: cyclegan_batches("x", input_context=context, **SMALL)
    )
    assert sum(1 for _ in dataset) == 9


@both_engines
@pytest.mark.parametrize(
    ("preprocess", "resized", "cropped"),
    [
        ("resize_and_crop", (40, 40), True),
        ("crop", (101, 58), True),
        ("scale_width", (40, 32), False),
        ("scale_width_and_crop", (40, 32), True),
        ("none", (100, 56), False),
    ],
)
def test_the_five_preprocess_modes_match_pillow(preprocess, resized, cropped, pure_tf):
    picture = scene(1, 101, 58)
    save("in/testA/1.jpg", picture, quality=98, subsampling=0)
    save("in/testB/1.jpg", scene(2, 20, 31))
    build("x", "in")
    dataset = cyclegan_batches(
        "x", "test", preprocess=preprocess, load_size=40, crop_size=32, value_range="uint8", pure_tf=pure_tf
    )
    a, b = next(iter(tfds.as_numpy(dataset)))
    expected = np.asarray(Image.fromarray(picture).resize(resized, Image.Resampling.BICUBIC))
    top, left = (resized[1] - 32) // 2, (resized[0] - 32) // 2
    assert difference(a[0], expected[top : top + 32, left : left + 32] if cropped else expected) < 2.5
    assert b.shape[1:3] == ((32, 32) if cropped else {"scale_width": (62, 40), "none": (32, 20)}[preprocess])


@pytest.mark.parametrize("subsampling", [0, 2])
def test_a_dataset_built_at_training_size_is_only_cropped(subsampling):
    save("in/1.jpg", np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8), subsampling=subsampling)
    build("x", a="in", b="in", size=32, fit="squash")
    picture = np.asarray(Image.open("in/1.jpg"))
    crops = {
        picture[top : top + 24, left : left + 24][:, ::step].tobytes(): (top, left, step)
        for top in range(9)
        for left in range(9)
        for step in (1, -1)
    }
    found = [crops[a.tobytes()] for a, _ in tfds.as_numpy(cyclegan_batches("x", seed=0, **SMALL).repeat(80))]
    assert [len(set(values)) for values in zip(*found, strict=True)] == [9, 9, 2]


@both_engines
def test_pairs_share_crop_and_flip_and_label_maps_are_not_blended(pure_tf):
    build(
        "x",
        a=np.stack([ruler(n) for n in range(12)]),
        b=np.stack([ruler(n) for n in range(12)]),
        kind="paired",
        lossless=True,
    )
    steps = placements(cyclegan_batches("x", seed=0, pure_tf=pure_tf, **SMALL))
    assert all(a == b for a, b in steps) and len({a[1:] for a, _ in steps}) > 8
    mask = read_back(build("masks", DUMMY / "cat2mask", lossless="b"), "test", decoded=True)["A/test/0.jpg"]["image_b"]
    first, _ = next(
        iter(cyclegan_batches("masks", "test", crop_size=37, direction="BtoA", value_range="uint8", pure_tf=pure_tf))
    )
    assert set(first.numpy().ravel()) == {0, 255}
    assert difference(first[0], Image.fromarray(mask).resize((37, 37), Image.Resampling.NEAREST)) < 0.5


@both_engines
def test_mixed_sizes_in_one_batch_say_what_to_do(pure_tf, photos):
    build("x", a=photos, b=photos)
    with pytest.raises((UsageError, tf.errors.InvalidArgumentError), match="Use batch_size=1"):
        list(cyclegan_batches("x", preprocess="none", batch_size=2, pure_tf=pure_tf))


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"preprocess": "scale_widht"}, "Did you mean 'scale_width'"),
        ({"crop_size": 300}, "Raise load_size"),
        ({"split": "trainA"}, "without its domain"),
        ({"split": "validation"}, "Its splits are"),
        ({"worker_index": 2, "num_workers": 2}, "from 0 to 1"),
        ({"name": "cat_photos"}, "no sides A and B"),
    ],
)
@pytest.mark.filterwarnings("ignore::my_datasets.DatasetWarning")
def test_mistakes(options, advice, rulers):
    with pytest.raises(UsageError, match=advice):
        cyclegan_batches(**{"name": "x"} | options)


def test_a_script_that_ends_while_batches_are_being_prefetched_exits_cleanly():
    build("x", a=scene(0, 2000, 1500), b=scene(1, 2000, 1500))
    program = "import my_datasets; steps = iter(my_datasets.cyclegan_batches('x').repeat()); print(len(next(steps)))"
    assert run("python", "-c", program).stdout.strip() == "2"
