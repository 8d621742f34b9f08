"""Numbers, tags, text and further pictures, from the source to a training step and back out."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import DUMMY, advice_in, build, manifest, numbered, read_back, save, scene, splits_of, values_of, write

import my_datasets
from my_datasets import DataError, UsageError

READERS = [{"framework": "numpy"}, {"framework": "tf"}, {"framework": "tf", "pure_tf": True}]
FACTS = {
    "number": {"label_column": "age"},
    "tags": {"label_column": "tags", "types": {"label": "tags"}},
    "text": {"label_column": "caption", "types": {"label": "text"}},
}


def with_labels(cells, **options):
    numbered(len(cells))
    write("t.csv", "id,label\n" + "".join(f'{number},"{cell}"\n' for number, cell in enumerate(cells)))
    return build("x", "in", labels="t.csv", **options)


def test_fractions_are_numbers_and_the_summary_says_so():
    report = with_labels(["20.5", "", "-1"])
    assert values_of(report) == pytest.approx([20.5, math.nan, -1], nan_ok=True)
    assert "--type label=class would overrule" in repr(report)
    assert "a number, from -1 to 20.5" in repr(report)
    assert report.class_counts == {}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["clear farm", "clear", "farm water", "water"], [[0, 1], [0], [1, 2], [2]]),
        (["A cat sits on a mat.", "The dog runs off again."], [b"A cat sits on a mat.", b"The dog runs off again."]),
    ],
)
def test_cells_that_are_plainly_tags_or_sentences_get_that_type(cells, expected):
    assert values_of(with_labels(cells)) == expected


def test_ordinary_classes_get_no_advice():
    assert "--type" not in repr(with_labels(["red car", "blue bus", "red car", "blue bus"]))


def test_a_tag_may_hold_a_space_where_something_else_separates():
    report = with_labels(["clear sky|farm", "clear sky", ""], types={"label": "tags"}, classes=["farm", "clear sky"])
    assert values_of(report) == [[1, 0], [1], []]
    assert my_datasets.class_names("x") == ["farm", "clear sky"]
    assert report.class_counts == {"train": {"(no label)": 1, "farm": 1, "clear sky": 2}}


@pytest.mark.parametrize("reader", READERS)
def test_lists_are_tags_and_come_multi_hot(reader):
    numbered(3)
    rows = [{"file_name": f"{number}.jpg", "label": tags} for number, tags in enumerate(([0, 2], [1], []))]
    write("in/metadata.jsonl", "\n".join(map(json.dumps, rows)))
    build("x", "in")
    (batch,) = my_datasets.batches("x", batch_size=3, size=8, **reader)
    hot = dict(zip(np.asarray(batch["image/filename"]), np.asarray(batch["label"]).tolist(), strict=True))
    assert hot == {b"0.jpg": [1, 0, 1], b"1.jpg": [0, 1, 0], b"2.jpg": [0, 0, 0]}
    assert np.asarray(batch["label"]).dtype == np.float32


def test_several_label_columns_make_a_vector_in_their_order():
    numbered(2)
    write("t.csv", "path,fracture,edema\n0.jpg,0,1\n1.jpg,,-1\n")
    report = build("x", "in", labels="t.csv", label_column=["edema", "fracture"])
    np.testing.assert_array_equal(values_of(report), [[1, 0], [-1, np.nan]])
    assert my_datasets.class_names("x") == ["edema", "fracture"]


def test_captions_keep_their_order():
    numbered(2)
    write("t.csv", "image,caption\n0.jpg,zebra first\n1.jpg,only one\n0.jpg,ant second\n")
    report = build("x", "in", labels="t.csv", types={"label": "text"})
    assert values_of(report) == [[b"zebra first", b"ant second"], [b"only one"]]
    with pytest.raises(UsageError, match="has the type text"):
        my_datasets.class_names("x")


def test_a_photo_may_be_in_many_rows():
    numbered(4)
    write("in/metadata.csv", "file_name,other_file_name,label\n0.jpg,1.jpg,1\n0.jpg,2.jpg,0\n2.jpg,3.jpg,1\n")
    report = build("x", "in", types={"other_file_name": "photo"})
    assert (report.splits, report.kept) == ({"train": 3}, 4)
    assert [row["path"] for row in manifest(report)] == ["0.jpg", "1.jpg", "2.jpg", "3.jpg", "metadata.csv"]
    (((first, second), labels),) = my_datasets.batches("x", batch_size=3, size=8, as_supervised=True)
    assert (first.shape, second.shape, sorted(labels.numpy())) == ((3, 8, 8, 3), (3, 8, 8, 3), [0, 1, 1])
    (first, second), _ = next(iter(tfds.builder_from_directory(report.path).as_dataset("train", as_supervised=True)))
    assert first.shape == second.shape == (48, 64, 3)


def change_detection():
    for number in range(2):
        save(f"in/A/{number}.png", scene(number))
        save(f"in/B/{number}.png", scene(number + 2))
        save(f"in/label/{number}.png", np.uint8(np.arange(48 * 64).reshape(48, 64) > 900))


def test_a_third_folder_is_the_target(cli):
    change_detection()
    cli("build", "x", "--from", "in")
    (((before, after), ids),) = my_datasets.batches("x", batch_size=2, size=16, as_supervised=True, framework="numpy")
    assert (before.shape, after.shape, ids.dtype) == ((2, 16, 16, 3), (2, 16, 16, 3), np.int32)
    assert np.unique(ids).tolist() == [0, 1]


def test_plain_ends_a_false_guess_of_positions(cli):
    numbered(2)
    write("in/metadata.csv", "file_name,x1,x2\n0.jpg,3,70.5\n1.jpg,4,70.5\n")
    command = ["build", "x", "--from", "in", "--size", 16, "--fit", "crop"]
    built = cli(*command, *advice_in(cli(*command, code=1).err), "--json").json
    assert values_of(built["path"], "x1") == [3, 4]


def test_a_bad_number_is_named_and_the_previous_dataset_stays():
    report = with_labels(["1.5", "2.5"])
    with pytest.raises(DataError, match=r"t\.csv, line 3: '2 kg' in 'label' is not a number"):
        with_labels(["1.5", "2 kg"], types={"label": "number"})
    assert values_of(report) == [1.5, 2.5]


def test_a_key_that_names_nothing_is_refused():
    with pytest.raises(UsageError, match="types names 'lable'"):
        with_labels(["a", "b"], types={"lable": "tags"})


def test_where_and_stratify_take_tags_and_numbers():
    tags = ["rare|sea" if number < 4 else "sea" for number in range(16)]
    assert with_labels(tags, types={"label": "tags"}, where="label=rare").splits == {"train": 4}
    report = with_labels(tags, types={"label": "tags"}, test_fraction=0.25, stratify=True)
    assert report.class_counts["test"] == {"rare": 1, "sea": 4}

    report = with_labels([number + 0.5 for number in range(16)], test_fraction=0.25, stratify=True)
    tested = [int(path.removesuffix(".jpg")) for path, split in splits_of(report).items() if split == "test"]
    assert sorted(number // 4 for number in tested) == [0, 1, 2, 3]
    with pytest.raises(UsageError, match="has the type text"):
        with_labels(tags, types={"label": "text"}, test_fraction=0.25, stratify=True)


@pytest.mark.parametrize(
    ("kind", "caption"), [("number", "3.5"), ("tags", "cat, grey coat"), ("text", "A grey cat sits.")]
)
def test_show_and_the_report_give_the_target(cli, kind, caption):
    build("x", DUMMY / "cat_facts", **FACTS[kind])
    batch = next(iter(my_datasets.batches("x", batch_size=4, size=16, as_supervised=True)))
    names = my_datasets.class_names("x") if kind == "tags" else ()
    for figure in (my_datasets.show("x"), my_datasets.show(batch, names=names)):
        titles = [axes.get_title().partition("\n")[0] for axes in figure.axes]
        assert len(titles) == 4 and caption in titles
    cli("report", "x")
    assert caption in Path("x.html").read_text()


def findings():
    numbered(2)
    write("in/metadata.csv", "file_name,edema,fracture\n0.jpg,1,\n1.jpg,-1,0.1\n")
    return build("x", "in", label_column="fracture,edema")


def masks():
    change_detection()
    return build("x", "in", kind="paired", types={"label": "mask"}, mask_classes={"same, as was": 1, "new": 0})


def captions():
    numbered(2)
    write("in/metadata.csv", "file_name,label\n0.jpg,=1+1\n0.jpg,007\n1.jpg,[x]\n")
    return build("x", "in", types={"label": "text"})


EXPORTED = [findings, masks, captions]
EXPORTED += [lambda options=options: build("x", DUMMY / "cat_facts", **options) for options in FACTS.values()]


@pytest.mark.parametrize("with_flags", [False, True])
@pytest.mark.parametrize("make", EXPORTED)
def test_a_folder_export_builds_back_to_the_same_types(cli, make, with_flags):
    first = make()
    printed = cli("export", "x", "out").out
    second = cli("build", "y", "--from", "out", *(advice_in(printed) if with_flags else ()), "--json").json["path"]
    before, after = (tfds.builder_from_directory(path).info for path in (first.path, second))
    assert repr(after.features["label"]) == repr(before.features["label"])
    assert after.supervised_keys == before.supervised_keys
    assert {**after.metadata, "id": ""} == {**before.metadata, "id": ""}
    np.testing.assert_equal(values_of(second), values_of(first))


@pytest.mark.parametrize("make", EXPORTED)
def test_a_built_dataset_as_a_source_keeps_its_target(make):
    first = make()
    second = build("y", first.path)
    before, after = (tfds.builder_from_directory(one.path).info for one in (first, second))
    assert repr(after.features) == repr(before.features)
    assert after.supervised_keys == before.supervised_keys
    assert {**after.metadata, "id": ""} == {**before.metadata, "id": ""}
    np.testing.assert_equal(values_of(second), values_of(first))


@pytest.mark.parametrize(("kind", "outputs", "loss"), [("number", 1, "mse"), ("tags", 5, "binary_crossentropy")])
def test_keras_trains_a_step(kind, outputs, loss):
    import keras

    build("x", DUMMY / "cat_facts", **FACTS[kind])
    model = keras.Sequential([keras.layers.GlobalAvgPool2D(), keras.layers.Dense(outputs, "sigmoid")])
    model.compile("sgd", loss)
    history = model.fit(my_datasets.batches("x", batch_size=4, size=8, as_supervised=True), epochs=2, verbose=0)
    assert history.history["loss"][1] < history.history["loss"][0]


def test_keras_trains_a_step_on_captions():
    import keras

    build("x", DUMMY / "cat_facts", **FACTS["text"])
    train = my_datasets.batches("x", batch_size=4, size=8, as_supervised=True)
    words = keras.layers.TextVectorization(output_mode="multi_hot")
    words.adapt(train.map(lambda _, captions: captions))
    model = keras.Sequential([keras.layers.GlobalAvgPool2D(), keras.layers.Dense(words.vocabulary_size(), "sigmoid")])
    model.compile("sgd", "binary_crossentropy")
    history = model.fit(train.map(lambda images, captions: (images, words(captions))), epochs=2, verbose=0)
    assert history.history["loss"][1] < history.history["loss"][0]


def test_keras_trains_a_step_on_two_inputs_and_a_mask():
    import keras

    masks()
    inputs = [keras.Input((8, 8, 3)), keras.Input((8, 8, 3))]
    model = keras.Model(inputs, keras.layers.Conv2D(2, 1, activation="softmax")(keras.layers.Concatenate()(inputs)))
    model.compile("sgd", "sparse_categorical_crossentropy")
    history = model.fit(my_datasets.batches("x", batch_size=2, size=8, as_supervised=True), epochs=2, verbose=0)
    assert history.history["loss"][1] < history.history["loss"][0]


def test_a_subclass_passes_tags_on():
    class Tagged(my_datasets.PhotosBuilder, skip_registration=True):
        SOURCE = DUMMY / "cat_facts"
        OPTIONS = FACTS["tags"]

        def _generate_examples(self, split):
            yield from super()._generate_examples(split)

    builder = Tagged()
    builder.download_and_prepare()
    assert values_of(builder.data_dir) == values_of(build("x", DUMMY / "cat_facts", **FACTS["tags"]))
    assert my_datasets.source("tagged")[0]["label"].shape == (5,)
    assert read_back(builder.data_dir)["train/0.jpg"]["age"] == 0.5
