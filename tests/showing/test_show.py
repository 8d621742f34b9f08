import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from helpers import DUMMY, build, difference, encode, save, scene, tree
from matplotlib import pyplot
from PIL import Image

import my_datasets
from my_datasets import show


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def drawn(figure):
    figure.canvas.draw()
    return [(axes.get_title(), np.asarray(axes.images[0].get_array())) for axes in figure.axes if axes.images]


@pytest.mark.parametrize(
    "convert",
    [
        lambda picture: picture,
        lambda picture: picture.astype(np.int64),
        lambda picture: tf.constant(picture, tf.float32),
        lambda picture: picture / 255,
        lambda picture: picture / 127.5 - 1,
        lambda picture: (picture / 127.5 - 1).transpose(2, 0, 1)[None],
        lambda picture: {"image": encode(picture, "PNG")},
        lambda picture: [picture],
    ],
)
def test_every_value_range_looks_the_same(convert):
    ((_, shown),) = drawn(show(convert(scene(0))))
    assert difference(shown, scene(0)) == 0


def test_the_range_is_decided_once_for_a_batch_and_overshoot_does_not_change_it():
    bright, dark = scene(0) // 2 + 128, scene(1) // 2
    batch = np.stack([bright, dark]) / 127.5 - 1
    batch[1, 0, 0] = -1.1
    assert (
        difference(drawn(show(batch))[0][1], bright)
        == difference(drawn(show((batch[:1], batch[1:])))[0][1], bright)
        == 0
    )
    assert drawn(show(np.stack([np.full((8, 8, 3), 1.0), np.full((8, 8, 3), 200.0)])))[0][1].max() == 1


def test_names_datasets_batches_and_pairs_are_labelled(photos):
    save(photos / "tabby" / r"$\frac{$.jpg", scene(0))
    build("x", photos)
    assert {"black\nblack/1.jpg", "tabby\n" + r"tabby/$\frac{$.jpg"} < {title for title, _ in drawn(show("x"))}
    assert len(drawn(show(tfds.load("x", split="train", as_supervised=True), count=3))) == 3
    assert len(drawn(show(next(iter(my_datasets.batches("x", batch_size=5, size=16)))))) == 5
    build("gan", DUMMY / "cat2dog")
    assert [title[0] for title, _ in drawn(show("gan"))] == list("ABABABA")
    assert [title for title, _ in drawn(show(my_datasets.cyclegan_batches("gan").repeat(), count=4))] == list("ABAB")
    assert len(drawn(show(tfds.load("gan")))) > 0
    with pytest.raises(my_datasets.UsageError, match="no picture"):
        show(np.arange(3))


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("source", ["flat", "cat_photos", "cat2dog", "cat2mask"])
def test_tfdss_own_viewers_work(source):
    report = build("x", tree("flat", "1.jpg", "2.jpg") if source == "flat" else DUMMY / source)
    dataset, info = tfds.load("x", split=next(iter(report.splits)), with_info=True)
    assert len(drawn(tfds.show_examples(dataset, info, rows=1, cols=2))) == 2
    assert "<img" in tfds.as_dataframe(dataset.take(2), info)._repr_html_()


def test_a_build_report_displays_names_as_text():
    save(tree("in", "1.jpg") / '<b>&"x".jpg', b"")
    with pytest.warns(my_datasets.DatasetWarning, match="1 skipped"):
        page = my_datasets.build("x", "in")._repr_html_()
    assert "&lt;b&gt;&amp;&quot;x&quot;.jpg" in page and "train 1" in page


def test_normalize_is_undone(photos):
    build("x", photos)
    options = {"batch_size": 1, "size": 16, "framework": "numpy", "shuffle": False}
    plain = next(iter(my_datasets.batches("x", value_range="uint8", **options)))
    normal = next(iter(my_datasets.batches("x", normalize="imagenet", **options)))
    assert difference(drawn(show(normal, normalize="imagenet"))[0][1], plain["image"][0]) == 0


def test_predictions_stand_beside_their_inputs():
    images = np.stack([scene(0), scene(1)])
    scores = np.array([[0.9, 0.1], [0.8, 0.2]], np.float32)
    titles = [title for title, _ in drawn(show((images, np.array([0, 1]), scores), names=["cat", "dog"]))]
    assert titles[1].startswith("dog\n") and "cat" in titles[1]

    ids = (np.arange(48 * 64).reshape(48, 64) % 5).astype(np.int32)
    masks = np.stack([ids, 4 - ids])
    pictures = [picture for _, picture in drawn(show((images, masks, np.eye(5, dtype=np.float32)[masks])))]
    assert len(pictures) == 6 and np.array_equal(pictures[3], scene(1))
    assert np.array_equal(pictures[1], pictures[2]) and not np.array_equal(pictures[2], pictures[5])


@pytest.mark.parametrize("count", [2, 3, 4])
def test_masks_without_a_channel_axis_are_a_picture_each(count):
    masks = np.random.default_rng(0).integers(0, 4, (count, 12, 16))
    assert [picture.shape for _, picture in drawn(show(masks))] == [(12, 16, 3)] * count
    paths = my_datasets.save_images(masks, [f"{n}.jpg" for n in range(count)], "out")
    assert np.array_equal([Image.open(path) for path in paths], masks)


@pytest.mark.beyond_a_notebook
def test_a_data_loaders_list_is_one_batch():
    import torch

    examples = [(torch.from_numpy(scene(n)).permute(2, 0, 1) / 255, n) for n in range(2)]
    loader = torch.utils.data.DataLoader(examples, batch_size=2)
    for shown in (loader, next(iter(loader))):
        assert [title for title, _ in drawn(show(shown, names=["cat", "dog"]))] == ["cat", "dog"]


def test_save_images_stops_where_show_would_take_another_range():
    batch = scene(0)[np.newaxis] / 255
    batch[0, 0, 0] = -0.01
    with pytest.raises(my_datasets.UsageError, match=r"value_range=\(0, 1\)"):
        my_datasets.save_images(batch, ["a.png"], "out")


@pytest.mark.parametrize("scores", [[0.9, 0.2, 0.6], [3.0, -2.0, 0.1]])
def test_scores_for_tags_are_shown_as_the_likely_tags(scores):
    photos = np.stack([scene(0), scene(1)])
    figure = my_datasets.show((photos, np.float32([[1, 0, 0]] * 2), np.float32([scores] * 2)), names=["a", "b", "c"])
    assert figure.axes[0].get_title() == "a\npredicted a, c"
