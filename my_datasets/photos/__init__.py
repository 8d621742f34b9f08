"""This package makes bytes or an array into a sound, upright, sRGB picture, or says why it cannot.

No TFDS, no TensorFlow.
"""
