"""Trains a small detector on an annotated folder: `python examples/detector.py FOLDER`.

Each cell of a coarse grid learns the class and the box of the object whose centre lies in it.
"""

import argparse

import keras
import tensorflow as tf

import my_datasets

SIZE, CELLS = 64, 4


def as_grid(boxes, labels, classes):
    """From padded objects to a target for each cell: one score for each class, and a box."""
    columns, rows = tf.unstack(tf.cast(boxes[..., :2] * CELLS, tf.int32), axis=-1)
    cells = tf.one_hot(tf.where(labels >= 0, rows * CELLS + columns, -1), CELLS * CELLS)
    targets = tf.concat([tf.one_hot(labels, classes), boxes], axis=-1)
    objects_in_cell = tf.reduce_sum(cells, axis=1)[..., None]
    return tf.einsum("nmc,nmt->nct", cells, targets) / tf.maximum(objects_in_cell, 1)


def loss(targets, outputs):
    has_an_object = tf.reduce_sum(targets[..., :-4], axis=-1)
    class_loss = keras.losses.binary_crossentropy(targets[..., :-4], outputs[..., :-4])
    box_loss = keras.losses.mean_absolute_error(targets[..., -4:], outputs[..., -4:])
    return class_loss + 5 * has_an_object * box_loss


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="photos with COCO, VOC, YOLO, LabelMe or CSV annotations")
    parser.add_argument("--epochs", type=int, default=50)
    arguments = parser.parse_args()

    print(my_datasets.build("my_objects", arguments.folder))
    names = my_datasets.class_names("my_objects", "objects/label")
    train = my_datasets.batches(
        "my_objects", batch_size=4, size=SIZE, augment="flip", as_supervised=True, box_format="rel_center_xywh"
    )
    my_datasets.show(train, names=names, box_format="rel_center_xywh").savefig("objects.png")

    layers = [keras.layers.Conv2D(width, 3, 2, "same", activation="relu") for width in (16, 32, 64, 64)]
    head = [keras.layers.Conv2D(len(names) + 4, 1, activation="sigmoid"), keras.layers.Reshape((CELLS * CELLS, -1))]
    model = keras.Sequential([*layers, *head])
    model.compile("adam", loss)
    grids = train.map(lambda images, objects: (images, as_grid(objects["boxes"], objects["labels"], len(names))))
    model.fit(grids, epochs=arguments.epochs, verbose=2)


if __name__ == "__main__":
    main()
