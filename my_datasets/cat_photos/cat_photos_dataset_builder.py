"""This is the builder of cat_photos. Its description is the README.md beside it."""

import tensorflow_datasets as tfds

import my_datasets


class Builder(my_datasets.PhotosBuilder):
    """It builds any folder of photos, with its subfolders as the classes."""

    VERSION = tfds.core.Version("1.0.0")
    RELEASE_NOTES = {"1.0.0": "First release."}  # noqa: RUF012
