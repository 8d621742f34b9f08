"""This package holds all that knows TFDS: the builder classes, their features, downloads, and TFDS's private names."""

# Importing TFDS registers our builders, which needs the modules here whole. So it comes before any of them.
import tensorflow_datasets  # noqa: F401
