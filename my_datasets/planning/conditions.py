"""Choosing photos by `column=value`."""

from collections.abc import Callable, Mapping, Sequence

from my_datasets.errors import DataError
from my_datasets.example.columns import Column, Storage
from my_datasets.example.conditions import matching
from my_datasets.example.verdicts import Verdict
from my_datasets.options import Options
from my_datasets.planning.items import Item, Step


def _test(
    option: str, conditions: Sequence[str], items: Sequence[Item], columns: Mapping[str, Column]
) -> Callable[[Item], bool]:
    if not conditions:
        return lambda item: True
    is_chosen = matching(option, conditions, columns, lambda key: [item.value(key) for item in items])
    chosen = {id(item) for item, is_it in zip(items, is_chosen, strict=True) if is_it}
    return lambda item: id(item) in chosen


def choose(items: Sequence[Item], options: Options, columns: Mapping[str, Column]) -> Step:
    """Items with no side get theirs from a_where and b_where."""
    columns = {"label": Column(Storage.TEXT), **columns}
    conditions = {"": options.where, "A": options.a_where, "B": options.b_where}
    names = {"": "where", "A": "a_where", "B": "b_where"}
    tests = {side: _test(names[side], given, items, columns) for side, given in conditions.items()}
    said = {side: f"{names[side]} {' '.join(given)}" for side, given in conditions.items()}
    kept: list[Item] = []
    verdicts: list[Verdict] = []
    for item in items:
        if not tests[""](item):
            verdicts += item.left_out(f"does not match {said['']}")
        elif item.side or not (options.a_where or options.b_where):
            if tests[item.side](item):
                kept.append(item)
            else:
                verdicts += item.left_out(f"does not match {said[item.side]}")
        elif len(sides := [side for side in "AB" if tests[side](item)]) == 2:
            raise DataError(
                f"{item.name} matches both {said['A']} and {said['B']}. Choose values that exclude each other."
            )
        elif sides:
            kept.append(Item(item.entry, item.stage, sides[0], item.label))
        else:
            verdicts += item.left_out(f"matches neither {said['A']} nor {said['B']}")
    used = ", ".join(said[side] for side, given in conditions.items() if given)
    return Step(kept, verdicts, [f"Left out by {used}: {len(items) - len(kept):,}."] if verdicts else [])
