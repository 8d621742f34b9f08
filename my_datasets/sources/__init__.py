"""Folders, archives, URLs, arrays and TFRecord files, as entries for the same photo checks. No TensorFlow."""
