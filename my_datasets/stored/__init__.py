"""A built folder, read and written without TFDS or TensorFlow. docs/format.md describes the files."""
