"""This package takes a built dataset to a training step."""
