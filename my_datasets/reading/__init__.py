"""From a built dataset to a training step, and to pictures on a screen."""
