"""This package looks a built dataset over: whether it is intact, and what is in it. No TensorFlow."""
