"""This package opens folders, buckets, archives, arrays and containers as files. It needs no TensorFlow."""
