"""Bytes or an array in; a sound, upright, sRGB picture out, or the reason why not. No TFDS, no TensorFlow."""
