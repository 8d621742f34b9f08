"""This package takes a plan to a published dataset: it checks, writes and publishes. No TFDS, no TensorFlow."""
