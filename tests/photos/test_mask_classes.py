"""Grey levels and colours of masks, as named ids."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import build, save, scene, write
from PIL import Image

import my_datasets
from my_datasets import DataError, UsageError

IDS = np.repeat(np.uint8([0, 1, 2]), 16)[:, np.newaxis].repeat(64, axis=1)
COLOURS = np.uint8([[128, 128, 255], [0, 128, 0], [0, 0, 0]])


def with_mask(pixels, suffix="png", **options):
    save("photos/1.jpg", scene(1))
    save(f"masks/1.{suffix}", pixels)
    return build("x", a="photos", b="masks", kind="paired", b_type="mask", **options)


def stored_ids(name="x", key="image_b"):
    return my_datasets.source(name)[0][key][..., 0]


def test_0_and_255_become_0_and_1():
    with_mask(np.uint8(IDS == 1) * 255)
    np.testing.assert_array_equal(stored_ids(), IDS == 1)


@pytest.mark.parametrize(
    "classes",
    [
        "name,r,g,b\nsky,128,128,255\nground,0,128,0\nignore,0,0,0\n",
        "sky;#8080FF\r\nground;#008000\r\nIgnore;#000000\r\n",
        "128 128 255 sky\n0 128 0 ground\n0 0 0 ignore\n",
        "B,G,R,name\n255,128,128,sky\n0,128,0,ground\n0,0,0,ignore\n",
        "# b g r name\n255 128 128 sky\n0 128 0 ground\n0 0 0 ignore\n",
        "name,red,green,blue,id\nsky,128,128,255,0\nground,0,128,0,1\nignore,0,0,0,255\n",
        ",name,r,g,b\n0,sky,128.0,128.0,2.55E+02\n1,ground,0.0,128.0,0.0\n2,ignore,0.0,0.0,0.0\n",
        '"name","b","g","r"\n"1","sky",255,128,128\n"2","ground",0,128,0\n"3","ignore",0,0,0\n',
        'name,r,g,b,note\nsky,128,128,255,"blue\nor grey"\nground,0,128,0\nignore,0,0,0,\n',
    ],
)
def test_colours_become_named_ids(cli, classes):
    with_mask(COLOURS[IDS], mask_classes=write("classes.csv", classes))
    np.testing.assert_array_equal(stored_ids(), np.uint8([0, 1, 255])[IDS])
    assert my_datasets.class_names("x", "image_b") == ["sky", "ground"]
    (legend,) = my_datasets.show("x").legends
    assert [text.get_text() for text in legend.get_texts()] == ["sky", "ground", "ignore"]
    cli("report", "x")
    assert "<b>1</b> ground 33.3%" in Path("x.html").read_text()


def test_a_name_of_two_words_stays_whole_between_spaces():
    classes = write("classes.txt", "128 128 255 traffic light\n0 128 0 traffic sign\n0 0 0 ignore\n")
    with_mask(COLOURS[IDS], mask_classes=classes)
    assert my_datasets.class_names("x", "image_b") == ["traffic light", "traffic sign"]


@pytest.mark.parametrize("line", ["ground,0,,0", "ground,0,0.5,0", "ground,0,300,0"])
def test_a_colour_with_a_missing_or_odd_channel_is_named(line):
    with pytest.raises(DataError, match="line 2, is no name with a level or a colour"):
        with_mask(COLOURS[IDS], mask_classes=write("classes.csv", f"name,r,g,b\n{line}\nsky,128,128,255\n"))


def test_a_colour_coded_set_gets_its_colours_listed():
    with pytest.raises(DataError, match=r"--mask-classes .*#8080ff"):
        with_mask(COLOURS[IDS])


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_blurred_edges_go_to_the_nearest_class_and_are_counted(suffix):
    sharp = np.uint8(np.hypot(*np.ogrid[-48:48, -64:64]) < 30) * 255
    report = with_mask(Image.fromarray(sharp).reduce(2), suffix, mask_classes="background=0,disc=255")
    assert np.unique(stored_ids()).tolist() == [0, 1]
    assert np.mean(stored_ids() == (sharp[::2, ::2] > 0)) > 0.97
    assert "went to the nearest one (1)" in repr(report)


def test_an_area_of_no_class_is_named():
    with pytest.raises(DataError, match=r"1\.png: it has an area of the value 100"):
        with_mask(IDS * np.uint8(100), mask_classes={"background": 0, "disc": 200})


def test_mask_classes_need_masks(photos):
    with pytest.raises(UsageError, match="mask_classes needs masks"):
        build("x", photos, mask_classes={"sky": 0})


def test_a_builders_own_masks_are_mapped():
    class Painted(my_datasets.CheckedBuilder):
        VERSION = "1.0.0"
        OPTIONS = {"mask_classes": {"ground": "#008000", "sky": "#8080ff", "ignore": 0}}

        def _info(self):
            features = {"image": tfds.features.Image(), "mask": tfds.features.Image(shape=(None, None, 1))}
            return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            yield 0, {"image": scene(0), "mask": save("mask.png", COLOURS[IDS])}

    build("painted")
    np.testing.assert_array_equal(stored_ids("painted", "mask"), np.uint8([1, 0, 255])[IDS])
    assert my_datasets.class_names("painted", "mask") == ["ground", "sky"]


def test_a_subclass_gets_ids_which_are_not_mapped_again():
    with_mask(COLOURS[IDS], mask_classes="ground=#008000,sky=#8080ff,ignore=0")

    class Upturned(my_datasets.PairedBuilder):
        SOURCE_A, SOURCE_B = "photos", "masks"
        OPTIONS = {"b_type": "mask", "mask_classes": "ground=#008000,sky=#8080ff,ignore=0"}

        def _generate_examples(self, split):
            for key, example in super()._generate_examples(split):
                yield key, example | {"image_b": stored_ids()[::-1, :, np.newaxis].astype(np.uint8)}

    build("upturned")
    np.testing.assert_array_equal(stored_ids("upturned"), stored_ids()[::-1])
