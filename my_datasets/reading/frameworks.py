"""A feed as its framework's kind of dataset. Only the one that is asked for is imported."""

from typing import Any

from my_datasets.reading.feed import Feed


def as_batches(feed: Feed) -> Any:
    if feed.settings.framework == "tf":
        from my_datasets.reading import tf_data

        return tf_data.as_dataset(feed)
    from my_datasets.reading.arrays import Batches

    return Batches(feed)
