"""Several workers, and readers that stop and go on."""

import json
import os
import pickle
import shutil

import numpy as np
import pytest
import tensorflow as tf
from helpers import build, run, tree

from my_datasets import UsageError, batches, cyclegan_batches, source

NAME = "image/filename"
each_reader = pytest.mark.parametrize("reader", [{}, {"pure_tf": True}, {"framework": "numpy"}], ids=str)
needs_torch = pytest.mark.beyond_a_notebook


def photos_in(count, split="train"):
    return build("x", tree("in", *(f"{split}/{'xy'[n % 2]}/{n}.jpg" for n in range(count))))


def names(epoch):
    return [name for batch in epoch for name in np.asarray(batch[NAME]).tolist()]


def workers(count, *arguments, read=batches, **options):
    return [read("x", *arguments, worker_index=index, num_workers=count, **options) for index in range(count)]


@each_reader
@pytest.mark.parametrize(("count", "size", "among"), [(63, 8, 2), (17, 8, 2), (11, 2, 3), (5, 4, 2)])
@pytest.mark.parametrize("drop_remainder", [None, False])
def test_workers_keep_in_step_and_never_overlap(reader, count, size, among, drop_remainder):
    photos_in(count)
    readers = workers(among, batch_size=size, size=8, drop_remainder=drop_remainder, **reader)
    for _ in range(2):
        epochs = [list(one) for one in readers]
        assert {len(epoch) for epoch in epochs} == {len(one) for one in readers} == {len(readers[0])}
        seen = [name for epoch in epochs for name in names(epoch)]
        assert len(seen) == len(set(seen)) > count - size * among
        assert drop_remainder is None or len(seen) == count


@each_reader
def test_batches_of_one_leave_no_example_out(reader):
    photos_in(23)
    epochs = [names(one) for one in workers(5, batch_size=1, size=8, **reader)]
    assert {len(epoch) for epoch in epochs} == {5} and len({name for epoch in epochs for name in epoch}) == 23


@each_reader
@pytest.mark.parametrize("seed", [None, 3])
def test_shares_change_in_each_epoch(reader, seed):
    photos_in(24)
    first, second = workers(2, batch_size=4, size=8, seed=seed, **reader)
    shares = [(frozenset(names(first)), frozenset(names(second))) for _ in range(3)]
    assert len(set(shares)) == 3 and all(len(one | other) == 24 for one, other in shares)


@each_reader
def test_evaluation_sees_every_example_once(reader):
    photos_in(19, "test")
    seen = [name for one in workers(2, "test", batch_size=3, size=8, **reader) for name in names(one)]
    assert len(seen) == len(set(seen)) == 19


@pytest.mark.parametrize(("drop_remainder", "steps"), [(False, 3), (True, 2)])
def test_cyclegan_workers_may_drop_the_remainder(drop_remainder, steps):
    build("x", tree("in", *(f"train{side}/{n}.jpg" for side in "AB" for n in range(5))))
    readers = workers(2, read=cyclegan_batches, load_size=8, crop_size=8, drop_remainder=drop_remainder)
    assert [len(list(reader)) for reader in readers] == [steps, steps]


def test_two_cyclegan_workers_meet_every_pair():
    build("x", tree("in", *(f"train{side}/{n}.jpg" for side in "AB" for n in range(4))))
    readers = workers(2, read=cyclegan_batches, load_size=8, crop_size=8, framework="numpy", with_names=True, seed=0)
    assert len({(a[0], b[0]) for _ in range(30) for one in readers for _, _, a, b in one}) == 16


@pytest.mark.parametrize("pure_tf", [False, True])
def test_automatic_sharding_with_no_seed_gives_each_photo_once(pure_tf):
    photos_in(60)
    script = f"""
import json, sys, my_datasets
from tensorflow.python.data.experimental.ops.distribute import _AutoShardDataset
share = _AutoShardDataset(my_datasets.batches("x", batch_size=5, size=8, pure_tf={pure_tf}), 2, int(sys.argv[1]))
print(json.dumps([[name.decode() for batch in share for name in batch["{NAME}"].numpy()] for _ in range(2)]))
"""
    first, second = (json.loads(run("python", "-c", script, index).stdout) for index in (0, 1))
    assert [len({*one, *other}) for one, other in zip(first, second, strict=True)] == [60, 60]
    assert set(first[0]) != set(first[1])


def test_a_reader_pickles_with_its_place():
    photos_in(12)
    reader = batches("x", batch_size=4, size=8, framework="numpy", as_supervised=True, augment=True, cache="decoded")
    list(reader)
    copy = pickle.loads(pickle.dumps(reader))
    assert [images.tobytes() for images, _ in copy] == [images.tobytes() for images, _ in reader]


@needs_torch
def test_a_data_loader_with_workers_is_refused_with_the_way_on():
    from torch.utils import data

    photos_in(8)
    reader = batches("x", batch_size=4, size=8, framework="torch")

    class Wrapped(data.IterableDataset):
        def __iter__(self):
            return iter(reader)

    for dataset in (reader, Wrapped()):
        with pytest.raises(UsageError, match=r"my_datasets\.source"):
            list(data.DataLoader(dataset, batch_size=None, num_workers=2))


@needs_torch
def test_keras_on_torch_takes_our_batches_or_the_error_says_what_to_pass():
    photos_in(8)
    script = """
import keras, my_datasets
model = keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Flatten(), keras.layers.Dense(2, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(my_datasets.batches("x", batch_size=4, size=8, as_supervised=True), epochs=2, verbose=2)
model.fit(my_datasets.batches("x", batch_size=4, size=8, as_supervised=True, framework="numpy"))
"""
    result = run("python", "-c", script, code=1, env=os.environ | {"KERAS_BACKEND": "torch"})
    assert result.stdout.count("2/2 - ") == 2 and 'pass framework="tf"' in result.stderr


@pytest.mark.parametrize("pure_tf", [False, True])
def test_the_batch_size_of_a_test_split_can_be_seen(pure_tf):
    from tensorflow.python.data.experimental.ops import distribute

    photos_in(11, "test")
    epoch = batches("x", "test", batch_size=4, size=8, as_supervised=True, pure_tf=pure_tf)
    assert int(distribute.compute_batch_size(epoch)) == 4


def numpy_reader(**options):
    return batches("x", **{"batch_size": 4, "size": 8, "framework": "numpy", **options})


@pytest.mark.parametrize("change", [{"size": 12}, {"augment": True}, {"fit": "crop"}, {"normalize": "imagenet"}])
def test_a_state_is_tied_to_the_options_that_change_a_batch(change):
    photos_in(8)
    state = json.loads(json.dumps(numpy_reader().state_dict()))
    numpy_reader(cache=True).load_state_dict(state)
    with pytest.raises(UsageError, match=f"whose {next(iter(change))} was"):
        numpy_reader(**change).load_state_dict(state)


def test_a_state_and_a_sources_repr_are_tied_to_the_contents():
    photos_in(8)
    state, described = numpy_reader().state_dict(), repr(source("x"))
    build("x", shutil.copytree("in", "copy"), force=True)
    numpy_reader().load_state_dict(state)
    assert repr(source("x")) == described

    build("x", "copy", classes=["y", "x"])
    with pytest.raises(UsageError, match="rebuilt since"):
        numpy_reader().load_state_dict(state)
    assert repr(source("x")) != described


def test_a_state_saved_at_the_last_batch_goes_on_with_the_next_epoch():
    photos_in(8)
    reader = numpy_reader()
    state = [reader.state_dict() for _ in reader][-1]
    resumed = numpy_reader()
    resumed.load_state_dict(state)
    assert names(resumed) == names(reader) != []


def test_a_checkpoint_restores_a_workers_share():
    photos_in(24)
    steps = iter(workers(2, batch_size=4, size=8, seed=0)[1].repeat())
    checkpoint = tf.train.Checkpoint(steps=steps)
    next(steps)
    saved = checkpoint.save("reader")
    expected = names(next(steps) for _ in range(7))
    checkpoint.restore(saved)
    assert names(next(steps) for _ in range(7)) == expected
