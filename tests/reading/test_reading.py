"""`batches`, `decode_images`, `exact_decoders`, and other frameworks."""

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from helpers import DUMMY, build, decode, difference, encode, read_back, save, scene, tree
from PIL import Image

import my_datasets
from my_datasets import DataError, UsageError

both_engines = pytest.mark.parametrize("pure_tf", [False, True])


def names(dataset):
    return [name.decode() for batch in tfds.as_numpy(dataset) for name in batch["image/filename"]]


@pytest.fixture
def twenty():
    return build("x", tree("in", *(f"{number}.jpg" for number in range(20))), num_shards=2)


@both_engines
def test_batches_have_static_shapes_and_pillows_pixels(pure_tf):
    sizes = {
        "tiny.jpg": (20, 30),
        "near.jpg": (75, 60),
        "large.jpg": (1003, 701),
        "strip.jpg": (600, 50),
        "same.png": (56, 40),
    }
    for number, (name, size) in enumerate(sizes.items()):
        save(f"in/{name}", scene(number, *size))
    save("in/grey.jpg", scene(9)[..., 0])
    stored = read_back(build("x", "in"))
    dataset = my_datasets.batches("x", batch_size=3, size=(40, 56), pure_tf=pure_tf)
    assert dataset.element_spec["image"] == tf.TensorSpec((3, 40, 56, 3), tf.float32) and len(dataset) == 2
    for example in tfds.as_numpy(dataset.unbatch()):
        source = Image.fromarray(decode(stored[example["image/filename"].decode()]["image"]))
        assert difference((example["image"] + 1) * 127.5, source.resize((56, 40), Image.Resampling.BICUBIC)) < 2.5


@both_engines
def test_value_ranges_and_crop(pure_tf):
    picture = scene(0, 61, 20)
    picture[0, 20:22] = [[0], [255]]
    build("x", picture, lossless=True)
    for value_range, expected in (("uint8", picture), ((0, 1), picture / 255), ((-1, 1), picture / 127.5 - 1)):
        dataset = my_datasets.batches("x", batch_size=1, size=20, fit="crop", value_range=value_range, pure_tf=pure_tf)
        image = next(iter(tfds.as_numpy(dataset)))["image"][0]
        assert image.dtype == (np.uint8 if value_range == "uint8" else np.float32)
        assert difference(image, expected[:, 20:40]) < 1e-6 and (image.min(), image.max()) == (
            expected.min(),
            expected.max(),
        )


@pytest.mark.parametrize("cache", [False, True])
def test_epochs_are_new_permutations_and_a_seed_repeats_them(cache, twenty):
    def two_epochs(seed):
        dataset = my_datasets.batches("x", batch_size=4, size=8, seed=seed, cache=cache)
        return names(dataset), names(dataset)

    first, second = two_epochs(0)
    assert first != second and sorted(first) == sorted(second) == sorted(read_back(twenty))
    assert two_epochs(0) == (first, second) != two_epochs(1)


def test_slices_and_remainders(twenty):
    parts = [names(my_datasets.batches("x", split, batch_size=4, size=8)) for split in ("train[:80%]", "train[80%:]")]
    assert list(map(len, parts)) == [16, 4] and len({*parts[0], *parts[1]}) == 20
    assert len(names(my_datasets.batches("x", batch_size=6, size=8))) == 20
    assert len(names(my_datasets.batches("x", batch_size=6, size=8, drop_remainder=True))) == 18
    assert len(names(my_datasets.batches("x", batch_size=6, size=8, shuffle=False))) == 20
    assert len(names(my_datasets.batches("x", batch_size=64, size=8))) == 20
    with pytest.raises(UsageError, match="Its splits are: train"):
        my_datasets.batches("x", "test", batch_size=1, size=8)
    with pytest.raises(DataError, match="Did you mean 'cat_photos'"):
        my_datasets.batches("cat_fotos", batch_size=1, size=8)


def test_workers_share_an_epoch_even_with_fewer_shards(twenty):
    def share(**worker):
        return names(my_datasets.batches("x", "train[:95%]", batch_size=1, size=8, **worker))

    shares = [share(worker_index=index, num_workers=3) for index in range(3)]
    assert list(map(len, shares)) == [7, 7, 7] and len({name for one in shares for name in one}) == 19
    assert set(share(input_context=tf.distribute.InputContext(3, 1, 3))) == set(shares[1])


@both_engines
def test_every_kind_and_extra_column_batches(pure_tf):
    rows = b'{"file_name": "1.jpg", "votes": [1, 2]}\n{"file_name": "2.jpg", "votes": [3]}'
    build("x", save(tree("in", "1.jpg", "2.jpg") / "metadata.jsonl", rows).parent, grey=True)
    batch = next(iter(tfds.as_numpy(my_datasets.batches("x", batch_size=2, size=8, pure_tf=pure_tf))))
    assert sorted(batch["votes"].to_list()) == [[1, 2], [3]] and batch["image"].shape == (2, 8, 8, 1)
    build("paired", DUMMY / "cat2mask")
    build("unpaired", DUMMY / "cat2dog")
    assert next(iter(my_datasets.batches("paired", batch_size=3, size=8, pure_tf=pure_tf)))["image_b"].shape == (
        3,
        8,
        8,
        3,
    )
    assert len(names(my_datasets.batches("unpaired", batch_size=1, size=8, pure_tf=pure_tf))) == 7


def test_pure_tf_has_no_python_op_and_survives_serialization(twenty):
    dataset = my_datasets.batches("x", batch_size=4, size=8, pure_tf=True)
    graph = dataset._as_serialized_graph().numpy()
    assert (
        b"PyFunc" not in graph
        and b"PyFunc" in my_datasets.batches("x", batch_size=4, size=8)._as_serialized_graph().numpy()
    )
    restored = tf.data.experimental.from_variant(tf.raw_ops.DatasetFromGraph(graph_def=graph), dataset.element_spec)
    assert sorted(names(restored)) == sorted(read_back(twenty))


def test_decode_images_at_any_rank_eagerly_and_in_graphs():
    encoded = [encode(scene(n), "PNG" if n == 3 else "JPEG") for n in range(4)]
    expected = np.stack(list(map(decode, encoded)))
    any_rank = tf.function(my_datasets.decode_images, input_signature=[tf.TensorSpec(None, tf.string)])
    for function in (my_datasets.decode_images, tf.function(my_datasets.decode_images), any_rank):
        assert np.array_equal(function(tf.constant(encoded[0])), expected[0])
        assert np.array_equal(function(tf.reshape(encoded, (2, 2))), expected.reshape(2, 2, 48, 64, 3))
    assert np.array_equal(
        next(iter(tf.data.Dataset.from_tensor_slices(encoded).batch(4).map(my_datasets.decode_images))), expected
    )
    assert my_datasets.decode_images(tf.constant([], tf.string), 5).shape == (0, 5, 5, 3)


def test_mixed_sizes_say_what_to_pass():
    batch = tf.data.Dataset.from_tensor_slices([encode(scene(0)), encode(scene(1, 30, 30))]).batch(2)
    for attempt in (
        lambda: list(batch.map(my_datasets.decode_images)),
        lambda: my_datasets.decode_images(next(iter(batch))),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError, match="Pass size="):
            attempt()
    assert batch.map(lambda encoded: my_datasets.decode_images(encoded, (10, 12))).element_spec.shape.as_list() == [
        None,
        10,
        12,
        3,
    ]
    with pytest.raises(UsageError, match="decoded already"):
        my_datasets.decode_images(scene(0))


@pytest.mark.parametrize(("source", "key", "split"), [("cat2dog", "image", "trainA"), ("cat2mask", "image_a", "train")])
def test_exact_decoders_give_pillows_pixels(source, key, split):
    stored = read_back(build("x", DUMMY / source), split)

    def is_exact(**options):
        examples = tfds.as_numpy(tfds.load("x", split=split, **options))
        return all(np.array_equal(one[key], decode(stored[one["image/filename"].decode()][key])) for one in examples)

    assert is_exact(decoders=my_datasets.exact_decoders("x")) and not is_exact()


@pytest.mark.parametrize("name", ["cat_photos", "unregistered"])
def test_array_record_is_for_data_source_and_our_readers_say_how_to_rebuild(name, photos):
    build(name, photos, file_format="array_record")
    source = tfds.data_source(name, split="train")
    found = {source[index]["image/filename"].decode(): source[index]["image"] for index in range(len(source))}
    assert len(found) == 6 and np.array_equal(found["tabby/0.jpg"], decode((photos / "tabby/0.jpg").read_bytes()))
    with pytest.raises(DataError, match=f"my-datasets build {name} .*--file-format tfrecord"):
        my_datasets.batches(name, batch_size=1, size=8)
    assert len(my_datasets.batches(build(name, file_format="tfrecord").name, batch_size=1, size=8)) == 6
