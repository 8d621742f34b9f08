"""From a built dataset to a training step."""
