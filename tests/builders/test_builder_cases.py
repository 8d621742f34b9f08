"""TFDS's own test case, for each kind of dataset."""

import dataclasses

import tensorflow_datasets as tfds
from helpers import DUMMY

import my_datasets
from my_datasets.cat_photos import cat_photos_dataset_builder

UNPAIRED_SPLITS = {"trainA": 4, "trainB": 3, "testA": 2, "testB": 1}


class CatPhotosTest(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = cat_photos_dataset_builder.Builder
    EXAMPLE_DIR = DUMMY / "cat_photos"
    SPLITS = {"train": 12, "test": 3}


class DummyUnpaired(my_datasets.UnpairedBuilder):
    pass


class UnpairedTest(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = DummyUnpaired
    EXAMPLE_DIR = DUMMY / "cat2dog"
    SPLITS = UNPAIRED_SPLITS


class DummyPaired(my_datasets.PairedBuilder):
    OPTIONS = {"lossless": "b"}


class PairedTest(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = DummyPaired
    EXAMPLE_DIR = DUMMY / "cat2mask"
    SPLITS = {"train": 3, "test": 1}


class DummyHorses(tfds.builder_cls("horse2zebra")):
    """The test case wants a class in TFDS's list of builders, which registry entries are not in."""

    @classmethod
    def _spec(cls):
        return dataclasses.replace(super()._spec(), name=cls.name)


class DownloadedTest(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = DummyHorses
    EXAMPLE_DIR = DUMMY / "cat2dog"
    SPLITS = UNPAIRED_SPLITS


class OwnSource(my_datasets.PhotosBuilder):
    SOURCE = "~/not/on/this/machine"


class OwnSourceTest(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = OwnSource
    EXAMPLE_DIR = DUMMY / "cat_photos"
    SPLITS = {"train": 12, "test": 3}


class OwnSides(my_datasets.UnpairedBuilder):
    SOURCE_A, SOURCE_B = "~/not/cats", "~/not/dogs"
    BUILDER_CONFIGS = [my_datasets.Config(name="px16", size=16)]

    def _generate_examples(self, split):
        yield from super()._generate_examples(split)


class OwnSidesTest(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = OwnSides
    EXAMPLE_DIR = DUMMY / "cat2dog"
    SPLITS = UNPAIRED_SPLITS


class DummyMasks(my_datasets.PairedBuilder):
    OPTIONS = {"b_type": "mask"}


class MasksTest(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = DummyMasks
    EXAMPLE_DIR = DUMMY / "cat_parts"
    SPLITS = {"train": 4, "test": 1}


class DummyNumbers(my_datasets.PhotosBuilder):
    OPTIONS = {"label_column": "age", "types": {"label": "number"}}


class NumbersTest(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = DummyNumbers
    EXAMPLE_DIR = DUMMY / "cat_facts"
    SPLITS = {"train": 4, "test": 2}


class DummyTags(my_datasets.PhotosBuilder):
    OPTIONS = {"label_column": "tags", "types": {"label": "tags"}}


class TagsTest(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = DummyTags
    EXAMPLE_DIR = DUMMY / "cat_facts"
    SPLITS = {"train": 4, "test": 2}


class DummyCaptions(my_datasets.PhotosBuilder):
    OPTIONS = {"label_column": "caption", "types": {"label": "text"}}


class CaptionsTest(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = DummyCaptions
    EXAMPLE_DIR = DUMMY / "cat_facts"
    SPLITS = {"train": 4, "test": 2}


class DummyObjects(my_datasets.PhotosBuilder):
    OPTIONS = {"annotations": DUMMY / "cat_boxes"}


class ObjectsTest(tfds.testing.DatasetBuilderTestCase):
    DATASET_CLASS = DummyObjects
    EXAMPLE_DIR = DUMMY / "cat_boxes"
    SPLITS = {"train": 6, "test": 2}
