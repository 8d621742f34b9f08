"""TFRecord files without TensorFlow: framing, examples, and what an unknown file's features are."""
