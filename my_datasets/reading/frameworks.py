"""A pipeline becomes its framework's kind of dataset. Only the one that is asked for is imported."""

from collections.abc import Iterable

from my_datasets.reading.pipeline import Pipeline


def as_batches(pipeline: Pipeline) -> Iterable[object]:
    if pipeline.settings.framework == "tf":
        from my_datasets.reading.tf import dataset

        return dataset.as_dataset(pipeline)
    from my_datasets.reading.arrays import Batches

    return Batches(pipeline)
