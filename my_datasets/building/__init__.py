"""From a spec to a dataset on disk. TFDS is imported only by the steps that need it, and TensorFlow by none."""
