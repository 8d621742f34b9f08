"""Batches as a `tf.data.Dataset`.

One Python call makes each batch, unless TensorFlow's ops must do that too.
"""

from collections.abc import Iterator

import tensorflow as tf

from my_datasets.errors import UsageError
from my_datasets.example.columns import FieldType
from my_datasets.reading.geometry import Scaling
from my_datasets.reading.pipeline import Pipeline
from my_datasets.reading.tf import with_ops, with_python
from my_datasets.reading.tf.steps import Epoch, Seeds

_COMMON_SEED = 1


def _why_ops(pipeline: Pipeline) -> str:
    """Why TensorFlow's ops must make the batches, with the way round that. Empty if they need not."""
    columns = [column for subset in pipeline.subsets for column in subset.columns.values()]
    if pipeline.dataset.records is None:
        return f"{pipeline.dataset.name} was not built by my_datasets. Leave it out"
    if pipeline.settings.pure_tf:
        return "pure_tf is set. Leave one of them out"
    if not all(map(with_python.can_give, columns)):
        return f'only TFDS decodes some features of {pipeline.dataset.name}. Use framework="numpy"'
    return ""


def _beyond_ops(pipeline: Pipeline) -> str:
    """Returns what was asked for that only Python can do, if anything."""
    if pipeline.transform:
        return "transform"
    if any(column.type is FieldType.REGION for subset in pipeline.subsets for column in subset.columns.values()):
        return "instance_masks"
    if pipeline.sampling.classes is not None:
        return "balance"
    if pipeline.cropping.scaling is Scaling.NONE:
        return "size=None"
    has_factors = any(form.factor != 1 for subset in pipeline.subsets for form in subset.pictures.values())
    return 'fit="patch" on a pair of two scales' if has_factors else ""


def _common_seeds() -> tf.data.Dataset:
    """Returns seeds that are new in each epoch, and the same in each process.

    `Dataset.random` would mix in the process's global seed.
    """
    seeds = tf.raw_ops.RandomDatasetV2(
        seed=_COMMON_SEED,
        seed2=_COMMON_SEED,
        seed_generator=tf.raw_ops.DummySeedGenerator(),
        output_types=[tf.int64],
        output_shapes=[[]],
        rerandomize_each_iteration=True,
    )
    return tf.data.experimental.from_variant(seeds, tf.TensorSpec([], tf.int64))


def _seeded(epoch: Epoch, seeds: tf.data.Dataset, order_salt: object = 0, draws_salt: object = 0) -> tf.data.Dataset:
    # A checkpoint saves only the random ops that have not run out, and prefetching runs them out early. So one op,
    # outside all prefetching, gives each epoch a seed, and the rest follows from that.
    return seeds.take(1).flat_map(lambda seed: epoch(Seeds(seed, seed ^ order_salt, seed ^ draws_salt)).prefetch(2))


class _Unseeded(tf.data.Dataset):
    """Automatic sharding needs every process to have the same order, and a loop of one's own should get a new one.

    Only a dataset that is made from this one can be sharded. So those get the common order, and a loop the other.
    """

    def __init__(self, common: tf.data.Dataset, own: tf.data.Dataset) -> None:
        self._common, self._own = common, own
        super().__init__(tf.data.experimental.to_variant(common))

    def _inputs(self) -> list[tf.data.Dataset]:
        return [self._common]

    @property
    def element_spec(self) -> object:
        return self._common.element_spec

    def __iter__(self) -> Iterator[object]:
        return iter(self._own)


def _finished(dataset: tf.data.Dataset, pipeline: Pipeline) -> tf.data.Dataset:
    options = tf.data.Options()
    # Sharding by file, the default, fails where there are fewer shards than workers.
    policies = tf.data.experimental.AutoShardPolicy
    is_a_share = pipeline.settings.share.count > 1
    options.experimental_distribute.auto_shard_policy = policies.OFF if is_a_share else policies.DATA
    options.autotune.enabled = False  # An epoch cannot end until the tuner wakes, which takes up to seconds.
    return dataset.apply(tf.data.experimental.assert_cardinality(len(pipeline))).with_options(options)


def as_dataset(pipeline: Pipeline) -> tf.data.Dataset:
    reason = _why_ops(pipeline)
    if reason and (option := _beyond_ops(pipeline)):
        raise UsageError(f"TensorFlow's ops cannot do {option}, and {reason}.")
    epoch = with_ops.epochs(pipeline) if reason else with_python.epochs(pipeline)
    share = pipeline.settings.share
    seed = share.seed(pipeline.settings.seed, 0)
    if pipeline.is_uneven_evaluation:
        # Where the shapes do not show the batch size, Keras looks for it in a batch op at the end of the graph.
        examples = epoch(Seeds(*tf.ones([3], tf.int64))).prefetch(2).unbatch()
        return _finished(examples.batch(pipeline.settings.batch_size).prefetch(1), pipeline)
    if seed is not None and share.count == 1:
        return _finished(_seeded(epoch, tf.data.Dataset.random(seed, rerandomize_each_iteration=True)), pipeline)
    salt = tf.random.uniform([], 0, 1 << 62, tf.int64) if seed is None else seed
    own = _finished(_seeded(epoch, _common_seeds(), salt, salt), pipeline)
    if share.count > 1 or not pipeline.sampling.shuffle:
        return own
    return _Unseeded(_finished(_seeded(epoch, _common_seeds(), 0, salt), pipeline), own)
