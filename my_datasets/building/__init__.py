"""From a plan to a published dataset: check, write, publish. No TFDS, no TensorFlow."""
