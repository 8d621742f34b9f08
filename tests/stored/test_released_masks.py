"""The masks and measurements that format 2 brought must open whole. tests/released/make.py made the samples."""

import shutil

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import ROOT
from PIL import Image

import my_datasets
from my_datasets.stored.record import FORMAT_VERSION


@pytest.mark.filterwarnings("ignore::my_datasets.DatasetWarning")  # The samples have moved, which makes them stale.
@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_ids_and_depth_come_back_in_our_reader_and_in_tfds(version, tmp_path):
    shutil.copytree(ROOT / f"tests/released/format_{version}", tmp_path, dirs_exist_ok=True)
    depth, ids = (np.atleast_3d(Image.open(f"exact/{path}")) for path in ("depth/1.tif", "ids/1.png"))

    ours = my_datasets.source("old_exact", "train")[0]
    np.testing.assert_allclose(ours["image_a"], depth, atol=1e-4)
    np.testing.assert_array_equal(ours["image_b"], ids)

    builder = tfds.builder_from_directory("data/old_exact/1.0.0")
    (stock,) = tfds.as_numpy(builder.as_dataset(split="train"))
    low, high = builder.info.metadata["value_ranges"]["image_a"]
    np.testing.assert_allclose(low + stock["image_a"] * ((high - low) / 65535), depth, atol=1e-4)
    np.testing.assert_array_equal(stock["image_b"], ids)
