"""The TFDS builders: a shared base and one class for each kind of dataset."""
