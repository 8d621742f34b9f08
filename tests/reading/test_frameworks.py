"""One reader for TensorFlow, numpy, PyTorch and Grain."""

import itertools
import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from helpers import DUMMY, ROOT, build, decode, difference, files_in, read_back, run, save, scene, tree

import my_datasets
from my_datasets import DataError, UsageError, batches, cyclegan_batches
from my_datasets.photos import memory
from my_datasets.reading.tf import streams

NAME = "image/filename"
SMALL = {"load_size": 20, "crop_size": 16}
READERS = [{}, {"pure_tf": True}, {"framework": "numpy"}]
each_reader = pytest.mark.parametrize("reader", READERS, ids=str)
needs_torch = pytest.mark.beyond_a_notebook


@pytest.fixture
def twenty():
    paths = (f"{('cat', 'dog')[number % 2]}/{number}.jpg" for number in range(20))
    return build("x", tree("in", *paths), num_shards=3)


def names(epoch):
    return [name for batch in epoch for name in np.asarray(batch[NAME]).tolist()]


def as_bytes(steps):
    return [np.asarray(part).tobytes() for step in steps for part in step]


@pytest.mark.parametrize("split", ["train", "train[:80%]", "train[3:11]", "train[:10%]+train[-2:]"])
def test_a_source_holds_what_tfds_gives(split, twenty):
    source = my_datasets.source("x", split)
    expected = read_back(twenty, split)
    assert len(source) == len(expected)
    for example in source:
        stored = expected[example[NAME].decode()]
        assert example["label"] == stored["label"]
        assert np.array_equal(example["image"], decode(stored["image"]))
    assert pickle.loads(pickle.dumps(source))[-1][NAME] == source[len(source) - 1][NAME]
    with pytest.raises(IndexError):
        source[len(source)]


def test_a_source_checks_each_records_checksum(twenty):
    shard = min(Path(twenty.path).glob("*-of-*"))
    data = bytearray(shard.read_bytes())
    data[200] ^= 1
    shard.write_bytes(data)
    source = my_datasets.source("x")
    assert source[1]["image"].shape == (48, 64, 3)
    with pytest.raises(DataError, match=f"{shard.name}: record 0 at byte 0 is damaged"):
        source[0]


def test_a_source_opens_format_1_and_writes_nothing_there():
    folder = shutil.copytree(ROOT / "tests/released/format_1/data", "old")
    before = files_in(folder)
    assert [one["image"].shape for one in my_datasets.source("old_photos", data_dir=folder)] == [(12, 16, 3)] * 3
    assert files_in(folder) == before


@needs_torch
@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_a_source_in_a_pytorch_data_loader(context, twenty):
    import torch

    source = my_datasets.source("x")
    expected = sorted(one[NAME] for one in source)
    found = list(torch.utils.data.DataLoader(source, 5, shuffle=True, num_workers=2, multiprocessing_context=context))
    assert found[0]["image"].shape == (5, 48, 64, 3)
    assert sorted(name for batch in found for name in batch[NAME]) == expected


@pytest.mark.beyond_a_notebook
def test_a_source_in_grain(twenty):
    import grain

    found = list(grain.MapDataset.source(my_datasets.source("x")).shuffle(seed=0).batch(4).to_iter_dataset())
    assert [batch["image"].shape for batch in found] == [(4, 48, 64, 3)] * 5
    assert len(set(names(found))) == 20


@pytest.mark.parametrize("framework", ["numpy", pytest.param("torch", marks=needs_torch)])
def test_tensorflow_is_never_imported(framework, cli):
    cli("add", "x", "--from", DUMMY / "cat2dog")
    program = (
        "import sys, my_datasets as m\n"
        f"a, b = next(iter(m.cyclegan_batches('x', 'train[:75%]', framework='{framework}')))\n"
        f"list(m.batches('x', batch_size=2, size=8, framework='{framework}')), m.source('x', 'trainA[1:]')[0]\n"
        "m.save_images(a, ['a.png'], 'out')\n"
        "print('tensorflow' in sys.modules, 'torch' in sys.modules)"
    )
    assert run("python", "-c", program).stdout.split() == ["False", str(framework == "torch")]


@needs_torch
@pytest.mark.parametrize("value_range", [(-1, 1), "uint8"])
@pytest.mark.parametrize("channels", [1, 3])
def test_torch_gives_the_numpy_batches_with_channels_first(channels, value_range):
    import torch

    build("x", DUMMY / "cat_parts", kind="paired", b_type="mask")
    options = {"batch_size": 2, "size": (16, 24), "augment": True, "seed": 1, "channels": channels}
    epochs = (batches("x", framework=framework, value_range=value_range, **options) for framework in ("numpy", "torch"))
    for arrays, tensors in zip(*epochs, strict=True):
        assert tensors["image_b"].dtype == torch.int64
        assert tensors[NAME] == [name.decode() for name in arrays[NAME]]
        for key in ("image_a", "image_b"):
            assert np.allclose(tensors[key].permute(0, 2, 3, 1).numpy(), arrays[key], atol=1e-6)


def test_numpy_gives_the_batches_of_tf_data(twenty):
    options = {"batch_size": 8, "size": 24, "fit": "crop", "shuffle": False}
    arrays = batches("x", framework="numpy", **options)
    assert len(arrays) == 3
    for ours, theirs in zip(arrays, tfds.as_numpy(batches("x", **options)), strict=True):
        assert all(np.array_equal(ours[key], theirs[key]) for key in theirs)


@each_reader
def test_shares_cover_an_epoch_once(reader, twenty):
    options = {"batch_size": 2, "size": 8, "drop_remainder": False, "num_workers": 3, **reader}
    found = [name for index in range(3) for name in names(batches("x", worker_index=index, **options))]
    assert sorted(found) == sorted(one[NAME] for one in my_datasets.source("x"))


@pytest.mark.parametrize("steps", [0, 3, 4, 6])
def test_state_dict_resumes_exactly(steps):
    def endless(reader):
        return itertools.chain.from_iterable(itertools.repeat(reader))

    build("x", DUMMY / "cat2dog")
    first, second = (cyclegan_batches("x", framework="numpy", **SMALL) for _ in range(2))
    stream = endless(first)
    list(itertools.islice(stream, steps))
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert as_bytes(itertools.islice(endless(second), 9)) == as_bytes(itertools.islice(stream, 9))
    with pytest.raises(UsageError, match="another reader"):
        cyclegan_batches("x", batch_size=2, framework="numpy").load_state_dict(first.state_dict())


@pytest.mark.parametrize("options", [{}, {"pure_tf": True}, {"cache": "decoded"}], ids=str)
@pytest.mark.parametrize("steps", [1, 3, 4, 6])
def test_a_checkpoint_resumes_tf_data_exactly(steps, options):
    build("x", DUMMY / "cat2dog")
    first, second = (iter(cyclegan_batches("x", seed=5, **SMALL, **options).repeat()) for _ in range(2))
    list(itertools.islice(first, steps))
    tf.train.Checkpoint(steps=second).restore(tf.train.Checkpoint(steps=first).save("checkpoint"))
    assert as_bytes(itertools.islice(second, 9)) == as_bytes(itertools.islice(first, 9))


@each_reader
def test_shuffling_covers_a_split_that_is_larger_than_the_buffer(reader, monkeypatch):
    build("x", np.stack([scene(number, 8, 8) for number in range(600)]))
    monkeypatch.setattr(streams, "SHUFFLE_BYTES", 60_000)
    epoch = batches("x", batch_size=50, size=8, seed=0, **reader)
    places = [np.argsort(names(epoch)) for _ in range(4)]
    assert np.abs(np.corrcoef(places)[np.triu_indices(4, 1)]).mean() < 0.15


@each_reader
@pytest.mark.parametrize("preprocess", ["resize_and_crop", "scale_width"])
def test_a_decoded_cache_gives_the_same_batches(preprocess, reader, capsys):
    build("x", a=DUMMY / "cat_photos/train", b=DUMMY / "cat2dog/trainB")
    plain, cached = (
        cyclegan_batches("x", seed=2, cache=cache, preprocess=preprocess, **SMALL, **reader)
        for cache in (False, "decoded")
    )
    assert "Caching the decoded pictures of x takes" in capsys.readouterr().err
    epochs = [as_bytes(cached) for _ in range(3)]
    assert epochs == [as_bytes(plain) for _ in range(3)]
    assert epochs[1] != epochs[2]


def test_a_cache_that_does_not_fit_in_memory_is_a_mapped_file(twenty, monkeypatch, capsys):
    monkeypatch.setattr(memory, "room", lambda: 1000)
    options = {"batch_size": 4, "size": 16, "seed": 0, "framework": "numpy", "as_supervised": True}
    plain, cached = batches("x", **options), batches("x", cache="decoded", **options)
    assert "in a mapped file" in capsys.readouterr().err
    assert [as_bytes(cached) for _ in range(2)] == [as_bytes(plain) for _ in range(2)]


@each_reader
@pytest.mark.parametrize(("augment", "least", "most"), [("flip", 2, 2), ("crop", 10, 25), ("resized_crop", 28, 30)])
def test_each_augmentation_varies_between_epochs(augment, least, most, reader):
    build("x", tree("in", "a.jpg"))
    epoch = batches("x", batch_size=1, size=32, augment=augment, as_supervised=True, seed=0, **reader)
    assert least <= len({as_bytes(epoch)[0] for _ in range(30)}) <= most


def test_a_keras_classifier_is_one_call():
    import keras

    keras.utils.set_random_seed(0)
    for number in range(8):
        save(f"in/{('dark', 'light')[number % 2]}/{number}.jpg", scene(number) // 4 + 190 * (number % 2))
    build("x", "in")
    model = keras.Sequential([keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(2, "softmax")])
    model.compile(keras.optimizers.Adam(0.2), "sparse_categorical_crossentropy", metrics=["accuracy"])
    train = batches("x", batch_size=4, size=16, augment=True, as_supervised=True)
    assert model.fit(train, epochs=8, verbose=0).history["accuracy"][-1] == 1


@pytest.mark.parametrize("reader", [*READERS, pytest.param({"framework": "torch"}, marks=needs_torch)], ids=str)
def test_results_are_saved_under_their_inputs_names_in_their_colours(reader):
    build("x", DUMMY / "cat2dog")
    for a, _, a_names, _ in cyclegan_batches("x", "test", batch_size=2, preprocess="none", with_names=True, **reader):
        my_datasets.save_images(a, a_names, "out")
    saved = files_in("out")
    assert sorted(saved) == ["testA/0.jpg", "testA/1.jpg"]
    assert all(difference(decode(saved[name]), decode((DUMMY / "cat2dog" / name).read_bytes())) < 2 for name in saved)


def test_save_images_stays_inside_its_folder_and_off_the_users_files(photos, tmp_path):
    pictures = np.stack([scene(0)] * 3)
    paths = my_datasets.save_images(pictures, ["../up.png", str(tmp_path / "rooted.png"), "C:\\b.webp"], "out")
    assert all(Path(path).resolve().is_relative_to(tmp_path / "out") for path in paths)
    os.symlink(photos, "out/link")
    before = files_in(photos)
    for name, folder in (("link/new.png", "out"), ("tabby/0.jpg", photos)):
        with pytest.raises(DataError, match="Use another folder"):
            my_datasets.save_images(pictures[:1], [name], folder)
    assert files_in(photos) == before
