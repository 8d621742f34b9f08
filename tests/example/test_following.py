"""Boxes and masks follow every transform, in a build and in every reader, at any depth."""

import random

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import build, decode, encode, manifest, save, scene, tagged, write_records
from own_builders import F, builder_of, built
from PIL import Image, ImageOps

import my_datasets

RED, GREEN, BLUE = COLOURS = np.uint8([(255, 0, 0), (0, 255, 0), (0, 0, 255)])
READERS = [
    {},
    {"pure_tf": True},
    {"pure_tf": True, "cache": "decoded"},
    {"framework": "numpy"},
    {"framework": "numpy", "cache": "decoded"},
    pytest.param({"framework": "torch"}, marks=pytest.mark.beyond_a_notebook),
]
each_reader = pytest.mark.parametrize("reader", READERS, ids=str)
OBJECTS = {
    "image": F.Image(),
    "objects": F.Sequence(
        {
            "bbox": F.BBoxFeature(),
            "label": F.ClassLabel(names=["red", "green", "blue"]),
            "name": F.Text(),
            "is_crowd": np.bool_,
        }
    ),
}


def drawn(seed, width=160, height=80):
    """A black picture with up to three blocks, one at the far left, and each block's box in pixels."""
    chance, pixels, boxes = random.Random(seed), np.zeros((height, width, 3), np.uint8), {}
    for label, left in enumerate((2, width // 2 - 20, width - 56)):
        if label == 0 or chance.random() < 0.7:
            top = chance.randrange(8, height - 36)
            pixels[top : top + 24, left : left + 24] = COLOURS[label]
            boxes[label] = (top, left, top + 24, left + 24)
    return pixels, boxes


def with_objects(seed, **saving):
    pixels, boxes = drawn(seed)
    objects = [
        {"bbox": np.divide(box, pixels.shape[:2] * 2), "label": label, "name": f"n{label}", "is_crowd": label == 1}
        for label, box in boxes.items()
    ]
    return {"image": encode(pixels, **(saving or {"kind": "PNG"})), "objects": objects}


def found_boxes(image):
    """By label, in fractions."""
    boxes = {}
    for label in range(3):
        rows, columns = np.nonzero(np.asarray(image)[..., label] > 127)
        if rows.size:
            corners = [rows.min(), columns.min(), rows.max() + 1, columns.max() + 1]
            boxes[label] = np.divide(corners, image.shape[:2] * 2)
    return boxes


def assert_boxes_lie_on_their_blocks(image, boxes, labels):
    found, given = found_boxes(image), {int(label): box for label, box in zip(labels, boxes, strict=True) if label >= 0}
    pixel = 1 / min(image.shape[:2])
    assert found.keys() <= given.keys()
    for label, box in given.items():
        if label in found:
            np.testing.assert_allclose(box, found[label], atol=2 * pixel)
        else:  # Only a sliver of it is in the window.
            assert min(box[2] - box[0], box[3] - box[1]) < 2 * pixel


def as_arrays(value, reader):
    """Pictures with their channels last."""
    if isinstance(value, dict):
        return {key: as_arrays(one, reader) for key, one in value.items()}
    array = np.asarray(value)
    return np.moveaxis(array, -3, -1) if reader.get("framework") == "torch" and array.ndim > 3 else array


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    "options", [{}, {"size": 40}, {"size": 64, "fit": "crop"}, {"size": 64, "fit": "squash"}], ids=str
)
def test_boxes_follow_a_builds_size_fit_and_rotation_tags(options, orientation):
    examples = {seed: with_objects(seed, exif=tagged(orientation), quality=95, subsampling=0) for seed in range(4)}
    _, found = built(OBJECTS, examples, options=options)
    for example in found:
        objects, (height, width, _) = example["objects"], example["image"].shape
        assert "fit" in options or (height > width) == (orientation > 4)
        assert_boxes_lie_on_their_blocks(example["image"], objects["bbox"], objects["label"])
        assert objects["name"].tolist() == [b"n%d" % label for label in objects["label"]]
        assert objects["is_crowd"].tolist() == (objects["label"] == 1).tolist()
        assert (0 in objects["label"]) == (options.get("fit") != "crop")


def test_a_build_says_what_it_presumed_and_which_objects_it_lost(capsys):
    built(OBJECTS, {0: with_objects(0, exif=tagged(3))}, options={"size": 64, "fit": "crop"})
    summary = capsys.readouterr().err
    assert "taken to be drawn on the stored pixels (1): 0" in summary
    assert "lost objects that lay outside the crop (1): 0" in summary


def test_an_example_whose_only_box_leaves_the_crop_is_skipped_and_named():
    boxes = {"left": F.BBox(0.1, 0.0, 0.5, 0.1), "middle": F.BBox(0.1, 0.4, 0.5, 0.6)}
    examples = {key: {"image": drawn(0)[0], "box": box} for key, box in boxes.items()}
    builder, found = built({"image": F.Image(), "box": F.BBoxFeature()}, examples, options={"size": 32, "fit": "crop"})
    np.testing.assert_allclose([one["box"] for one in found], [[0.1, 0.3, 0.5, 0.7]], atol=1e-6)
    assert "outside the crop" in manifest(builder.data_dir)[0]["reason"]


@each_reader
@pytest.mark.parametrize(
    ("fit", "augment"), [("squash", "flip"), ("crop", None), ("crop", True), ("squash", "flip,resized_crop")]
)
def test_boxes_follow_in_batches_and_are_padded(fit, augment, reader):
    built(OBJECTS, {seed: with_objects(seed) for seed in range(8)})
    options = {"batch_size": 4, "size": (64, 72), "fit": fit, "augment": augment, "value_range": "uint8", "seed": 0}
    epoch, counts = my_datasets.batches("mine", **options, **reader), set()
    for batch in (as_arrays(batch, reader) for _ in range(3) for batch in epoch):
        objects = batch["objects"]
        assert objects["bbox"].shape == (*objects["label"].shape, 4)
        assert (objects["bbox"][objects["label"] == -1] == -1).all()
        assert np.array_equal(objects["is_crowd"], objects["label"] == 1)
        for image, boxes, labels in zip(batch["image"], objects["bbox"], objects["label"], strict=True):
            assert_boxes_lie_on_their_blocks(image, boxes, labels)
            counts.add((labels >= 0).sum())
    assert len(counts) > 1


def test_the_boxes_of_a_stock_builder_follow_too(data_dir):
    features = {"image": F.Image(), "boxes": F.Sequence(F.BBoxFeature(bbox_format="XYXY")), "ids": F.Sequence(np.int32)}
    examples = {}
    for seed in range(8):
        pixels, boxes = drawn(seed)
        xyxy = [np.float32(box)[[1, 0, 3, 2]] for box in boxes.values()]
        examples[seed] = {"image": encode(pixels, "PNG"), "boxes": xyxy, "ids": list(boxes)}
    stock = builder_of(features, examples, base=tfds.core.GeneratorBasedBuilder)
    stock.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    options = {"batch_size": 4, "size": 64, "fit": "crop", "augment": True, "value_range": "uint8"}
    for batch in tfds.as_numpy(my_datasets.batches("mine", data_dir=data_dir, **options)):
        for image, boxes, labels in zip(batch["image"], batch["boxes"], batch["ids"], strict=True):
            assert_boxes_lie_on_their_blocks(image, boxes[:, [1, 0, 3, 2]] / 64, labels)


def marked(pixels, label):
    return np.uint8(pixels[..., label : label + 1] > 127)


def agreement(image, label, mask):
    return (marked(image, label) == mask).mean()


@each_reader
def test_masks_follow_at_any_depth(reader):
    mask = F.Image(shape=(None, None, 1))
    features = {
        "image": F.Image(),
        "masks": F.Sequence(mask),
        "truth": {"green": {"mask": mask}, "heat": F.Image(shape=(None, None, 1), dtype=np.float32)},
        "layers": F.Sequence(F.Sequence({"mask": mask})),
    }
    examples = {}
    for seed in range(8):
        pixels = drawn(seed, 120 + 8 * seed)[0]
        masks = [marked(pixels, label) for label in range(3)]
        truth = {"green": {"mask": masks[1]}, "heat": masks[2] * np.float32(-2.5)}
        layers = [[{"mask": masks[1]}], [{"mask": masks[2]}, {"mask": masks[0]}]]
        examples[seed] = {"image": pixels, "masks": masks[: 2 + seed % 2], "truth": truth, "layers": layers}
    built(features, examples, options={"size": 72})

    options = {"batch_size": 8, "size": 64, "fit": "crop", "augment": True, "value_range": "uint8", "seed": 1}
    (batch,) = (as_arrays(batch, reader) for batch in my_datasets.batches("mine", **options, **reader))
    images = batch["image"]
    assert batch["masks"].shape == (8, 3, 64, 64, 1)
    assert agreement(images, 1, batch["masks"][:, 1]) > 0.99
    assert agreement(images, 1, batch["truth"]["green"]["mask"]) > 0.99
    assert agreement(images, 2, batch["truth"]["heat"] == -2.5) > 0.99
    assert agreement(images, 2, batch["layers"]["mask"][:, 1, 0]) > 0.99


@each_reader
def test_each_view_of_a_sequence_keeps_its_own_box(reader):
    features = {"views": F.Sequence({"image": F.Image(), "box": F.BBoxFeature()})}
    views = []
    for seed, (width, height) in enumerate([(160, 80), (100, 140)]):
        pixels = np.zeros((height, width, 3), np.uint8)
        pixels[height // 2 - 20 : height // 2, width // 2 + seed : width // 2 + 24] = RED
        views.append({"image": pixels, "box": found_boxes(pixels)[0]})
    builder_of(features, {number: {"views": views} for number in range(4)}).download_and_prepare()
    options = {"batch_size": 4, "size": 64, "fit": "crop", "augment": True, "value_range": "uint8"}
    (batch,) = (as_arrays(batch, reader)["views"] for batch in my_datasets.batches("mine", **options, **reader))
    for image, box in zip(batch["image"].reshape(8, 64, 64, 3), batch["box"].reshape(8, 4), strict=True):
        assert_boxes_lie_on_their_blocks(image, [box], [0])


@each_reader
def test_a_mask_that_is_stored_as_bytes_follows_and_stays_bytes(reader):
    pictures = [drawn(seed)[0] for seed in range(8)]
    rows = [{"image": encode(pixels), "mask": encode(marked(pixels, 0)[..., 0], "PNG")} for pixels in pictures]
    build("x", write_records("in.tfrecord", rows))
    (batch,) = my_datasets.batches("x", batch_size=8, size=64, augment="flip", value_range="uint8", seed=0, **reader)
    masks = np.stack([decode(data, "L") for data in np.asarray(batch["mask"], object).tolist()])
    assert agreement(as_arrays(batch["image"], reader), 0, masks[..., np.newaxis]) > 0.99


@pytest.mark.parametrize("is_upright", [True, False])
@pytest.mark.parametrize("orientation", [5, 6, 8])
@pytest.mark.parametrize("lists_its_source", [False, True])
def test_a_tagged_photo_and_its_mask_stay_aligned_from_a_builders_own_generator(
    lists_its_source, orientation, is_upright
):
    pixels = drawn(0)[0]
    photo = save("in/a.jpg", pixels, exif=tagged(orientation))
    mask = marked(np.asarray(ImageOps.exif_transpose(Image.open(photo))) if is_upright else pixels, 0)
    features = {"image": F.Image(), "mask": F.Image(shape=(None, None, 1))}

    class Listing(my_datasets.PhotosBuilder, skip_registration=True):
        SOURCE = "in"

        def _info(self):
            return tfds.core.DatasetInfo(builder=self, features=F.FeaturesDict(features))

        def _generate_examples(self, split):
            return ((key, {**example, "mask": mask}) for key, example in super()._generate_examples(split))

    builder = Listing() if lists_its_source else builder_of(features, {0: {"image": photo, "mask": mask}})
    builder.download_and_prepare()
    (example,) = tfds.as_numpy(builder.as_dataset("train"))
    assert agreement(example["image"], 0, example["mask"]) > 0.995
    assert lists_its_source or example["mask"].shape == mask.shape


@pytest.mark.parametrize("name", ["masked_image", "unlabeled", "flowers", "with_mask", "ground_truth"])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_name_alone_makes_no_type_for_a_feature(name, channels):
    features = {key: F.Image(shape=(None, None, channels)) for key in ("image", name)}
    pixels = scene(0, 128, 96)[..., :channels]
    built(features, {0: {"image": pixels, name: pixels}}, options={"size": 40})
    (batch,) = my_datasets.batches("mine", batch_size=1, size=24, framework="numpy")
    assert np.array_equal(batch[name], batch["image"])


@pytest.mark.parametrize("name", ["masked_image", "unlabeled", "flowers"])
def test_a_name_alone_makes_no_type_for_a_key_or_a_folder(name):
    grey = encode(scene(0)[..., 0], "PNG")
    report = build("x", write_records("in.tfrecord", [{"image": encode(scene(1)), name: grey}]))
    assert f"'{name}' (photo)" in repr(report)
    for number in range(3):
        for folder in ("images", name):
            save(f"in/{folder}/{number}.jpg", scene(number))
    assert "--paired" not in repr(build("y", "in"))
    with pytest.raises(my_datasets.DataError, match="Say which are the sides"):
        build("y", "in", kind="paired")
