"""Classes keep the ids and the parents that their COCO file gave them, while their labels count from 0."""

import itertools
import json
from typing import Any

from my_datasets.example.columns import ClassColumn


def categories_of(column: ClassColumn) -> list[dict[str, Any]]:
    """Returns COCO's entry for each class in the order of the labels, and then those of parents that are no classes.

    A class with no id, or whose id another has, gets the next free one.
    """
    described = {one.name: json.loads(one.description) for one in reversed(column.categories) if one.name}
    parents = [json.loads(one.description) for one in column.categories if not one.name]
    entries = [{"id": None, "name": name, "supercategory": "", **described.get(name, {})} for name in column.names]
    numbers = [one["id"] for one in (*entries, *parents) if isinstance(one["id"], int)]
    free = itertools.count(max(numbers, default=0) + 1)
    taken = {None}
    for entry in entries:
        entry["id"] = next(free) if entry["id"] in taken else entry["id"]
        taken.add(entry["id"])
    return entries + list({one["id"]: one for one in parents if one["id"] not in taken}.values())
