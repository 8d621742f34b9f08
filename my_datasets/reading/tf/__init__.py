"""This package holds all of reading that imports TensorFlow."""
