"""Objects on their way to a training step."""

import json

import numpy as np
import pytest
from annotated import bright_box, write_coco
from helpers import DUMMY, build
from matplotlib.patches import Rectangle

import my_datasets

READERS = pytest.mark.parametrize(
    "reader",
    [
        {"framework": "numpy"},
        {},
        {"pure_tf": True},
        pytest.param({"framework": "torch"}, marks=pytest.mark.beyond_a_notebook),
    ],
    ids=["numpy", "tf", "pure_tf", "torch"],
)


def posed(left, top, width=40, height=40):
    right, bottom = left + width, top + height
    return {
        "bbox": [left, top, width, height],
        "keypoints": [left + 4, top + 20, 2, right - 4, top + 20, 1, 0, 0, 0],
        "segmentation": [[left, top, right, top, right, bottom, left, bottom]],
    }


@pytest.fixture
def things():
    """Each photo shows its first object. The even ones have a second, in a corner."""
    corner = {"bbox": [0, 0, 3, 3], "category_id": 2}
    objects = {f"{n}.jpg": [posed(10 + 9 * n, 5 + 6 * n), *([] if n % 2 else [corner])] for n in range(8)}
    kinds = [{"id": 1, "name": "cat", "keypoints": ["left_edge", "right_edge", "tail"]}, {"id": 2, "name": "$bee$"}]
    build("things", "in", annotations=write_coco("all.json", objects, kinds))


def batches(**options):
    return my_datasets.batches("things", **{"batch_size": 8, "size": (48, 64), "value_range": "uint8"} | options)


@READERS
@pytest.mark.parametrize(
    ("box_format", "box", "point"),
    [
        (None, [5 / 96, 10 / 128, 45 / 96, 50 / 128], [25 / 96, 14 / 128]),
        ("xyxy", [5, 2.5, 25, 22.5], [7, 12.5]),
        ("yxyx", [2.5, 5, 22.5, 25], [12.5, 7]),
        ("rel_center_xywh", [30 / 128, 25 / 96, 40 / 128, 40 / 96], [14 / 128, 25 / 96]),
    ],
)
def test_a_supervised_batch_is_padded_and_in_the_format_asked_for(things, reader, box_format, box, point):
    names = [one["image/filename"] for one in my_datasets.source("things")]
    ((_, objects),) = batches(as_supervised=True, shuffle=False, box_format=box_format, **reader)
    first, second = names.index(b"0.jpg"), names.index(b"1.jpg")
    assert objects.keys() == {"boxes", "labels", "keypoints"}
    boxes, labels, points = (np.asarray(objects[key]) for key in ("boxes", "labels", "keypoints"))
    assert boxes.shape == (8, 2, 4) and boxes.dtype == np.float32 and points.shape == (8, 2, 3, 3)
    assert labels[[first, second]].tolist() == [[0, 1], [0, -1]] and boxes[second, 1].tolist() == [-1] * 4
    np.testing.assert_allclose(boxes[first, 0], box, atol=1e-4)
    np.testing.assert_allclose(points[first, 0, [0, 2]], [[*point, 2], [0, 0, 0]], atol=1e-4)


@READERS
def test_all_of_an_object_follows_each_crop_and_flip(things, reader):
    epochs = batches(augment=["flip", "resized_crop"], box_format="xyxy", seed=0, **reader)
    corners_seen = flips_seen = 0
    for (batch,) in [epochs] * 4:
        images = np.asarray(batch["image"])
        objects = {key: np.asarray(value) for key, value in batch["objects"].items()}
        for row, image in enumerate(np.moveaxis(images, 1, -1) if reader.get("framework") == "torch" else images):
            labels = objects["label"][row].tolist()
            corners_seen += labels.count(1)
            assert ((objects["bbox"][row] == -1).all(axis=1) == (objects["label"][row] == -1)).all()
            if 0 not in labels:
                assert bright_box(image) is None
                continue
            box = objects["bbox"][row, 0]
            np.testing.assert_allclose(box, bright_box(image) or box, atol=1.5)
            (ring,) = json.loads(objects["polygons"][row, 0])
            points = np.reshape(ring, (-1, 2)) * [64, 48]
            np.testing.assert_allclose([*points.min(axis=0), *points.max(axis=0)], box, atol=0.01)
            left, right, tail = objects["keypoints"][row, 0]
            assert not tail.any()
            if left[2] and right[2]:
                assert box[0] < left[0] < right[0] < box[2]
                flips_seen += left[2] == 1
    assert flips_seen and corners_seen < 16


def drawn(figure):
    boxes = [one for axes in figure.axes for one in axes.get_children() if isinstance(one, Rectangle) and not one.fill]
    return [one.get_bbox().extents + 0.5 for one in boxes], {
        text.get_text() for axes in figure.axes for text in axes.texts
    }


@READERS
@pytest.mark.parametrize("as_supervised", [False, True])
def test_show_draws_a_batchs_objects(things, reader, as_supervised):
    (batch,) = batches(box_format="xywh", as_supervised=as_supervised, **reader)
    boxes, names = drawn(my_datasets.show(batch, box_format="xywh", names=["cat", "bee"]))
    assert len(boxes) == 12 and names == {"cat", "bee"}
    assert any(np.allclose(box, [5, 2.5, 25, 22.5]) for box in boxes)
    with pytest.warns(my_datasets.DatasetWarning, match="box_format"):
        my_datasets.show(batch)


def test_show_names_the_objects_of_a_dataset(things):
    boxes, names = drawn(my_datasets.show("things"))
    assert names == {"cat", "$bee$"} and any(np.allclose(box, [10, 5, 50, 45]) for box in boxes)


def test_the_report_counts_objects_and_their_sizes(things, cli):
    cats, bees = cli("report", "things", "--json").json["objects"]
    assert (cats["name"], cats["splits"], cats["median_side"]) == ("cat", {"train": 8}, 40)
    assert bees["sizes"] == {"small": 4, "medium": 0, "large": 0}


def test_tfds_and_source_read_objects_alike():
    import tensorflow_datasets as tfds

    build("pets", DUMMY / "cat_boxes", annotations=DUMMY / "cat_boxes")
    _, objects = next(iter(tfds.load("pets", split="test", as_supervised=True)))
    assert objects["bbox"].numpy().tolist() == my_datasets.source("pets", "test")[0]["objects"]["bbox"].tolist()
