"""Builders of one's own, for the tests."""

import tensorflow_datasets as tfds

from my_datasets import CheckedBuilder

F = tfds.features


def builder_of(features, examples, options=None, data_dir=None, base=CheckedBuilder, **info):
    class Mine(base, skip_registration=True):
        VERSION, OPTIONS = tfds.core.Version("1.0.0"), options or {}

        def _info(self):
            return tfds.core.DatasetInfo(builder=self, features=F.FeaturesDict(features), **info)

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            yield from examples.items() if isinstance(examples, dict) else examples

    return Mine(data_dir=data_dir)


def built(features, examples, encoded=(), **settings):
    builder = builder_of(features, examples, **settings)
    builder.download_and_prepare()
    dataset = builder.as_dataset("train", decoders={key: tfds.decode.SkipDecoding() for key in encoded})
    return builder, list(tfds.as_numpy(dataset))
