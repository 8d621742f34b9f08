"""Two classes of a labelled set as the domains of a CycleGAN."""

import numpy as np
import pytest
from helpers import build, save

import my_datasets

LEVELS = {"spring": 60, "summer": 120, "winter": 240}
SMALL = {"load_size": 8, "crop_size": 8, "value_range": "uint8"}


def seasons(*names):
    for name in names:
        for number in range(LEVELS[name] // 60 + 1):
            save(f"in/train/{name}/{number}.jpg", np.full((8, 8, 3), LEVELS[name], np.uint8))
    save("in/test/spring/0.jpg", np.full((8, 8, 3), 60, np.uint8))
    build("x", "in")


def levels(steps):
    return [tuple(side if side is None else int(np.asarray(side).max()) for side in step) for step in steps]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pure_tf": True},
        {"framework": "numpy"},
        pytest.param({"framework": "torch"}, marks=pytest.mark.beyond_a_notebook),
    ],
)
def test_any_two_classes_are_read_as_a_and_b(options):
    seasons(*LEVELS)
    assert (
        levels(my_datasets.cyclegan_batches("x", domains=("winter", "spring"), **SMALL, **options)) == [(240, 60)] * 5
    )


def test_two_classes_need_no_domains_and_a_split_may_lack_one():
    seasons("spring", "summer")
    assert levels(my_datasets.cyclegan_batches("x", framework="numpy", **SMALL)) == [(60, 120)] * 3
    assert levels(my_datasets.cyclegan_batches("x", "test", framework="numpy", **SMALL)) == [(60, None)]


@pytest.mark.parametrize(
    ("domains", "message"),
    [(None, "spring, summer, winter"), (("wintr", "spring"), "winter"), (("spring",) * 2, "two"), ("ab", "two")],
)
def test_domains_that_are_not_two_classes_are_refused(domains, message):
    seasons(*LEVELS)
    with pytest.raises(my_datasets.UsageError, match=message):
        my_datasets.cyclegan_batches("x", domains=domains, framework="numpy")
