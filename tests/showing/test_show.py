import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from helpers import DUMMY, build, difference, encode, save, scene, tree
from matplotlib import pyplot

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
