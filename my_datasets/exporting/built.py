"""A built dataset's examples as plain Python values."""

from collections.abc import Iterator
from typing import Any

from my_datasets.building.stored import Stored
from my_datasets.records import example


def examples(stored: Stored) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each example with its split. Pictures stay encoded."""
    columns = stored.columns
    for shard in stored.shards():
        for payload in stored.payloads(shard):
            features, plain = example.parse(payload), {}
            for key, column in columns.items():
                values = [
                    one.decode(errors="replace") if column.type == "text" else one for one in features[key].values
                ]
                plain[key] = values if column.is_list else values[0]
            yield shard.split, plain
