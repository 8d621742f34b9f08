"""These are the steps of `example/polygons.py`, in TensorFlow's ops."""

import itertools
from collections.abc import Callable

import tensorflow as tf

from my_datasets.example.polygons import DECIMALS, LEAST_POINTS

MovePoints = Callable[[tf.Tensor, tf.Tensor], tuple[tf.Tensor, tf.Tensor]]  # From y and x to y and x.


def _cut(points: tf.Tensor, axis: int, edge: float) -> tf.Tensor:
    """Each point gives up to two: where the line to it crosses the edge, and itself if it is inside."""
    inwards = -1 if edge else 1
    before = tf.roll(points, 1, axis=0)
    depth_before = (before[:, axis] - edge) * inwards
    depth = (points[:, axis] - edge) * inwards
    share = tf.math.divide_no_nan(depth_before, depth_before - depth)
    crossings = before + share[:, tf.newaxis] * (points - before)
    candidates = tf.stack([crossings, points], axis=1)
    is_kept = tf.stack([depth_before * depth < 0, depth >= 0], axis=1)
    return tf.boolean_mask(candidates, is_kept)


def _moved_ring(text: tf.Tensor, move: MovePoints) -> tf.Tensor:
    """Moves one ring, and returns empty text where nothing of it is left."""
    numbers = tf.strings.to_number(tf.strings.split(text, ","), tf.float64)
    y, x = move(numbers[1::2], numbers[0::2])
    points = tf.stack([x, y], axis=1)
    for axis, edge in itertools.product((0, 1), (0, 1)):
        points = _cut(points, axis, edge)
    flat = tf.abs(tf.clip_by_value(tf.reshape(points, [-1]), 0, 1))  # With no -0.
    joined = tf.strings.reduce_join(tf.strings.as_string(flat, precision=DECIMALS), separator=",")
    return tf.where(tf.shape(points)[0] >= LEAST_POINTS, "[" + joined + "]", "")


def moved_polygons(text: tf.Tensor, move: MovePoints) -> tf.Tensor:
    """Moves the JSON of one object's rings."""
    pieces = tf.strings.split(tf.strings.regex_replace(text, r"\[|\s", ""), "]")
    rings = tf.strings.regex_replace(pieces, "^,", "")
    moved = tf.map_fn(lambda ring: _moved_ring(ring, move), rings[rings != ""])
    return "[" + tf.strings.reduce_join(moved[moved != ""], separator=",") + "]"
