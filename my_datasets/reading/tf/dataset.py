"""Batches as a `tf.data.Dataset`. One Python call makes each batch, unless TensorFlow's ops must do that too."""

import tensorflow as tf

from my_datasets.reading.pipeline import Pipeline
from my_datasets.reading.tf import with_ops, with_python


def _needs_ops(pipeline: Pipeline) -> bool:
    columns = [column for subset in pipeline.subsets for column in subset.columns.values()]
    needs_tfds = any(not with_python.can_give(column) for column in columns)
    return pipeline.dataset.records is None or pipeline.settings.pure_tf or needs_tfds


def as_dataset(pipeline: Pipeline) -> tf.data.Dataset:
    settings = pipeline.settings
    epoch = with_ops.epochs(pipeline) if _needs_ops(pipeline) else with_python.epochs(pipeline)

    # A checkpoint saves only the random ops that have not run out, and prefetching runs them out early. So one op,
    # outside all prefetching, gives each epoch a seed, and the rest follows from that.
    seeds = tf.data.Dataset.random(settings.share.seed(settings.seed, 0), rerandomize_each_iteration=True)
    dataset = seeds.take(1).flat_map(lambda seed: epoch(seed).prefetch(2))
    dataset = dataset.apply(tf.data.experimental.assert_cardinality(len(pipeline)))

    options = tf.data.Options()
    # Sharding by file, the default, fails where there are fewer shards than workers.
    policies = tf.data.experimental.AutoShardPolicy
    options.experimental_distribute.auto_shard_policy = policies.OFF if settings.share.count > 1 else policies.DATA
    options.autotune.enabled = False  # An epoch cannot end until the tuner wakes, which takes up to seconds.
    return dataset.with_options(options)
