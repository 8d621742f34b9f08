"""The value of a target in words, to stand beside its picture."""

import math
from collections.abc import Sequence

from my_datasets.example.columns import IGNORE_ID, FieldType


def _class_name(number: int, names: Sequence[str]) -> str:
    if number == -1:
        return ""
    return names[number] if 0 <= number < len(names) else f"label {number}"


def caption_of(values: Sequence[object], field_type: FieldType, names: Sequence[str]) -> str:
    """`values` are one example's: its class, its tags by their numbers, its numbers, or its texts."""
    texts = [value.decode(errors="replace") if isinstance(value, bytes) else value for value in values]
    numbers = [value for value in values if isinstance(value, int | float)]
    if len(numbers) < len(values):
        return " / ".join(map(str, texts))
    if field_type in (FieldType.CLASS, FieldType.TAGS):
        return ", ".join(_class_name(int(number), names) for number in numbers)

    shown = ["missing" if math.isnan(number) else f"{number:.6g}" for number in numbers]
    if len(names) == len(shown):
        shown = [f"{name} {number}" for name, number in zip(names, shown, strict=True)]
    return ", ".join(shown)


def mask_id_name(number: int, names: Sequence[str]) -> str:
    if 0 <= number < len(names):
        return names[number]
    return "ignore" if names and number == IGNORE_ID else ""
