"""All of reading that imports TensorFlow."""
