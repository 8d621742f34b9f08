"""How each type of field follows a transform, in TensorFlow's ops.

`Cropping` gives them the same parameters.
"""

import functools
import math
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from my_datasets.example.box_formats import STOCK_FORMAT, from_corners, point_in, to_corners
from my_datasets.example.columns import (
    OBJECT_BOX,
    OBJECT_CROWD,
    BoxColumn,
    FieldType,
    KeypointsColumn,
    PolygonsColumn,
    Storage,
    ValuesColumn,
)
from my_datasets.example.shapes import ROUNDING
from my_datasets.example.transform import Size, Transform
from my_datasets.reading.forms import PictureForm
from my_datasets.reading.geometry import Cropping, Scaling, is_flipped
from my_datasets.reading.pipeline import Batch, Subset
from my_datasets.reading.tf import decoders
from my_datasets.reading.tf.polygons import moved_polygons

Tensors: TypeAlias = "tf.Tensor | tf.RaggedTensor"

_RATIOS = (1, 2, 4, 8)
_SIZES = "sizes of "  # Before a picture's key: its stored width and height, a row for each of its sequence.


def _flat(value: Tensors, depth: int) -> tf.Tensor:
    """Returns the leaves of a field along one axis."""
    if isinstance(value, tf.RaggedTensor):
        return value.merge_dims(0, depth - 1)
    return value[tf.newaxis] if depth == 0 else value


def _shaped_like(flat: tf.Tensor, value: Tensors, depth: int) -> Tensors:
    if isinstance(value, tf.RaggedTensor):
        return tf.RaggedTensor.from_nested_row_splits(flat, value.nested_row_splits[: depth - 1], validate=False)
    return flat[0] if depth == 0 else flat


def _anchor(key: str, subset: Subset) -> str:
    reference_image = subset.columns[key].reference_image
    return reference_image if reference_image in subset.pictures else key


def _is_plain_picture(key: str, subset: Subset) -> bool:
    """Says whether it and what it lies on are single `Image` features, which can be cached at their load size."""
    columns = subset.columns[key], subset.columns[_anchor(key, subset)]
    return all(column.storage is Storage.IMAGE and not column.is_list for column in columns)


def _decoded(data: tf.Tensor, form: PictureForm) -> tf.Tensor:
    return decoders.decode(data, form.channels or 0, dtype=form.loaded_dtype)


def _size_of(data: tf.Tensor, form: PictureForm) -> tf.Tensor:
    is_jpeg = form.column.encoding == "jpeg"
    shape = tf.image.extract_jpeg_shape(data) if is_jpeg else tf.shape(_decoded(data, form))
    return tf.cast(tf.stack([shape[1], shape[0]]), tf.float64)


def _as_shape(size: Size) -> tf.Tensor:
    return tf.cast(tf.stack([size.height, size.width]), tf.int32)


def _scaled(data: tf.Tensor, form: PictureForm, cropping: Cropping, shape: tf.Tensor | None) -> tf.Tensor:
    """`shape` is the height and width to load it at, where it lies on another picture."""

    def wanted_for(stored: tf.Tensor) -> tf.Tensor:
        sides = tf.cast(stored, tf.float64)
        return _as_shape(cropping.loaded_size(tf, sides[1], sides[0])) if shape is None else shape

    if form.column.encoding == "jpeg" and not form.nearest:
        stored = tf.image.extract_jpeg_shape(data)
        wanted = wanted_for(stored)
        # The op's ratio must be a constant, so there is a branch for each.
        shrunk = -(-stored[:2] // tf.constant(_RATIOS[1:])[:, tf.newaxis])
        choice = tf.reduce_sum(tf.cast(tf.reduce_all(shrunk >= wanted, axis=1), tf.int32))
        branches = [functools.partial(decoders.decode, data, form.channels or 0, ratio) for ratio in _RATIOS]
        image = tf.switch_case(choice, branches)
    else:
        image = _decoded(data, form)
        wanted = wanted_for(tf.shape(image))
    is_sized = tf.reduce_all(tf.shape(image)[:2] == wanted)
    return tf.cond(is_sized, lambda: image, lambda: decoders.resize(image, wanted, form.nearest))


def _moving_keys(subset: Subset) -> list[str]:
    drawn = [key for key, column in subset.columns.items() if column.is_drawn]
    return [key for key in (*subset.pictures, *drawn) if _anchor(key, subset) in subset.pictures]


def loaded(subset: Subset, cropping: Cropping, example: Batch) -> Batch:
    """Returns the example with its plain pictures at load size.

    Those in sequences differ in size until they are cropped, and so wait.
    """
    result = dict(example)
    for key in sorted(_moving_keys(subset), key=lambda key: _anchor(key, subset) != key):
        anchor = _anchor(key, subset)
        if _is_plain_picture(key, subset):
            shape = None if anchor == key else tf.shape(result[anchor])[:2]
            result[key] = _scaled(example[key], subset.pictures[key], cropping, shape)
        elif _SIZES + anchor not in result:
            size_of = functools.partial(_size_of, form=subset.pictures[anchor])
            pictures = _flat(example[anchor], subset.columns[anchor].depth)
            result[_SIZES + anchor] = tf.map_fn(size_of, pictures, fn_output_signature=tf.TensorSpec([2], tf.float64))
    return result


def _cropped(image: tf.Tensor, form: PictureForm, cropping: Cropping, draws: tf.Tensor) -> tf.Tensor:
    if cropping.crop:
        sides = tf.cast(tf.shape(image), tf.float64)
        window = cropping.window(tf, Size(sides[1], sides[0]), draws)
        left, top, width, height = (tf.cast(length, tf.int32) for length in window)
        if cropping.scaling is Scaling.WITHIN:
            image = tf.pad(image, [[height] * 2, [width] * 2, [0, 0]], constant_values=form.column.padding)
            left += width
            top += height
        image = tf.slice(image, [top, left, 0], [height, width, form.channels or -1])
        if cropping.zooms:
            image = decoders.resize(image, cropping.output_shape, form.nearest)
    flipped_axes = tf.range(1, 1 + tf.cast(is_flipped(draws), tf.int32))  # Axis 1, or none.
    return tf.ensure_shape(tf.reverse(image, flipped_axes), [*cropping.output_shape, form.channels])


def _anchor_sizes(key: str, subset: Subset, example: Batch) -> Size:
    """Returns, for each leaf of a column, the stored size of the picture that it lies on."""
    value = example[key]
    depth = subset.columns[key].depth
    anchor = _anchor(key, subset)
    anchor_depth = subset.columns[anchor].depth
    rows = tf.range(tf.shape(_flat(value, depth), tf.int64)[0])
    if anchor_depth == 0 or depth < anchor_depth:
        rows = tf.zeros_like(rows)
    elif depth > anchor_depth:
        for row_ids in reversed(value.nested_value_rowids()[anchor_depth - 1 : depth - 1]):
            rows = tf.gather(tf.cast(row_ids, tf.int64), rows)
    # The last row stands in where a sequence has no picture at all.
    sizes = tf.concat([example[_SIZES + anchor], tf.ones([1, 2], tf.float64)], axis=0)
    sizes = tf.gather(sizes, tf.where(rows < tf.shape(sizes, tf.int64)[0] - 1, rows, 0))
    return Size(sizes[:, 0], sizes[:, 1])


def _moved_pictures(key: str, subset: Subset, cropping: Cropping, example: Batch, draws: tf.Tensor) -> Tensors:
    form = subset.pictures[key]
    depth = subset.columns[key].depth
    if form.is_encoded and form.column.is_exact:
        form = form._replace(channels=1 if form.column.type is FieldType.MASK else None)

    def moved(data: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
        return _cropped(_scaled(data, form, cropping, shape), form, cropping, draws)

    def encoded_again(data: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
        return tf.cond(data == b"", lambda: data, lambda: tf.io.encode_png(moved(data, shape)))

    shapes = tf.transpose(_as_shape(cropping.loaded_size(tf, *_anchor_sizes(key, subset, example))))
    if form.is_encoded:
        function = encoded_again
        signature = tf.TensorSpec([], tf.string)
    else:
        function = moved
        signature = tf.TensorSpec([*cropping.output_shape, form.channels], form.loaded_dtype)
    flat = tf.map_fn(lambda one: function(*one), (_flat(example[key], depth), shapes), fn_output_signature=signature)
    return _shaped_like(flat, example[key], depth)


class _Movement(NamedTuple):
    """This says what happens to the places in a picture. Its sizes may have a value for each leaf of a column."""

    cropping: Cropping
    stored: Size
    draws: tf.Tensor

    @property
    def result(self) -> Size:
        return self.cropping.crop or self.cropping.loaded_size(tf, *self.stored)

    def moved(self, y: tf.Tensor, x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        if self.cropping.crop:
            size = self.cropping.loaded_size(tf, *self.stored)
            y, x = Transform(size, self.cropping.window(tf, size, self.draws), self.cropping.crop).moved(y, x)
        return y, tf.where(is_flipped(self.draws), 1 - x, x)


def _moved_boxes(
    boxes: tf.Tensor, column: BoxColumn, movement: _Movement, box_format: str | None
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the boxes, with -1 for those that have left the window, and which of them are still in it."""
    numbers = tf.unstack(tf.cast(boxes, tf.float64), 4, axis=1)
    top, left, bottom, right = to_corners(numbers, column.box_format, movement.stored)
    top, one_side = movement.moved(top, left)
    bottom, other_side = movement.moved(bottom, right)
    left = tf.minimum(one_side, other_side)
    right = tf.maximum(one_side, other_side)
    is_inside = tf.ones_like(top, tf.bool)
    if movement.cropping.crop:
        is_inside = (tf.minimum(bottom, right) > ROUNDING) & (tf.maximum(top, left) < 1 - ROUNDING)
        top, left, bottom, right = (tf.clip_by_value(edge, 0, 1) for edge in (top, left, bottom, right))
    given = from_corners((top, left, bottom, right), box_format or column.box_format, movement.result)
    return tf.where(is_inside[:, tf.newaxis], tf.cast(tf.stack(given, axis=1), tf.float32), -1.0), is_inside


def _moved_keypoints(
    points: tf.Tensor, column: KeypointsColumn, movement: _Movement, box_format: str | None
) -> tf.Tensor:
    # With the objects along the last axis, where the sizes have theirs.
    y, x, visibility = tf.unstack(tf.transpose(tf.cast(points, tf.float64)), 3)
    y, x = movement.moved(y, x)
    is_inside = (visibility > 0) & (tf.minimum(y, x) >= 0) & (tf.maximum(y, x) <= 1)
    given = tf.stack([*point_in(y, x, box_format or STOCK_FORMAT, movement.result), visibility])
    moved = tf.cast(tf.transpose(tf.where(is_inside, given, tf.zeros_like(given))), tf.float32)
    if column.flips:
        moved = tf.where(is_flipped(movement.draws), tf.gather(moved, column.flips, axis=1), moved)
    return tf.ensure_shape(moved, points.shape)


def _moved_polygons(texts: tf.Tensor, movement: _Movement) -> tf.Tensor:
    def moved(text: tf.Tensor, width: tf.Tensor, height: tf.Tensor) -> tf.Tensor:
        return moved_polygons(text, movement._replace(stored=Size(width, height)).moved)

    if movement.cropping.only_scales:
        return texts
    return tf.map_fn(
        lambda one: moved(*one), (texts, *movement.stored), fn_output_signature=tf.TensorSpec([], tf.string)
    )


def _moved_shapes(
    key: str, subset: Subset, cropping: Cropping, example: Batch, draws: tf.Tensor
) -> tuple[Tensors, "Tensors | None"]:
    """Moves boxes, keypoints or polygons, and says which boxes are still in the window."""
    column = subset.columns[key]
    movement = _Movement(cropping, _anchor_sizes(key, subset, example), draws)
    flat = _flat(example[key], column.depth)
    shaped = functools.partial(_shaped_like, value=example[key], depth=column.depth)
    if isinstance(column, KeypointsColumn):
        return shaped(_moved_keypoints(flat, column, movement, subset.box_format)), None
    if isinstance(column, PolygonsColumn):
        return shaped(_moved_polygons(flat, movement)), None
    assert isinstance(column, BoxColumn)
    boxes, is_inside = _moved_boxes(flat, column, movement, subset.box_format)
    return shaped(boxes), shaped(is_inside)


def _remaining(rows: Tensors, is_inside: Tensors) -> Tensors:
    """A list of another length does not go with these boxes."""
    if not isinstance(is_inside, tf.RaggedTensor):
        count = rows.nrows(tf.int32) if isinstance(rows, tf.RaggedTensor) else tf.shape(rows)[0]
        own = is_inside
        is_inside = tf.cond(count == tf.shape(own)[0], lambda: own, lambda: tf.ones([count], tf.bool))
        is_inside.set_shape([None])
        return tf.gather(rows, tf.where(is_inside)[:, 0])
    return tf.ragged.boolean_mask(rows, is_inside)


def augmented(subset: Subset, cropping: Cropping, example: Batch, draws: tf.Tensor) -> Batch:
    """Returns a loaded example after its window and its flip, without the objects that have left the window."""
    result = {key: example[key] for key in subset.columns}
    inside: Batch = {}
    for key in _moving_keys(subset):
        if key not in subset.pictures:
            result[key], inside[key] = _moved_shapes(key, subset, cropping, example, draws)
        elif _is_plain_picture(key, subset):
            result[key] = _cropped(example[key], subset.pictures[key], cropping, draws)
        else:
            result[key] = _moved_pictures(key, subset, cropping, example, draws)

    if subset.drops_crowds:
        inside[OBJECT_BOX] &= ~example[OBJECT_CROWD]
    for key, column in subset.columns.items():
        if (cropping.crop or subset.drops_crowds) and column.object_box in inside:
            remaining = functools.partial(_remaining, is_inside=inside[column.object_box])
            result[key] = tf.nest.map_structure(remaining, result[key])
        elif column.type is FieldType.TAGS:
            result[key] = tf.minimum(tf.reduce_sum(tf.one_hot(result[key], len(column.names)), axis=0), 1)
    return result


def in_units(images: tf.Tensor, form: PictureForm) -> tf.Tensor:
    """Returns a field in the dtype and the units that the user gets."""
    column = form.column
    if column.dtype == "float32":
        return tf.bitcast(images, tf.float32)[..., tf.newaxis]
    if isinstance(column, ValuesColumn):
        low, high = column.value_range or (0, 65535)
        levels = tf.cast(images, tf.float64)
        values = tf.cast(levels * ((high - low) / 65535) + low, tf.float32)
        return tf.where(levels == 0, math.nan, values) if column.has_holes else values
    if column.type is FieldType.MASK or form.ends is None:
        return tf.cast(images, form.dtype)
    if form.normalization:
        mean, std = form.normalization
        return (tf.cast(images, tf.float32) / 255 - mean) / std
    black, white = form.ends
    return tf.cast(images, tf.float32) / (255 / (white - black)) + black
