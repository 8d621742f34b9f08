"""Which listed file each example came from, after a subclass has dropped, renamed, changed or doubled some."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from my_datasets.building.checking import Examined
from my_datasets.building.splits import Written, past_the_cap
from my_datasets.planning.items import Item
from my_datasets.planning.plan import Plan
from my_datasets.planning.schema import Schema
from my_datasets.spec import FILENAME, Column
from my_datasets.stored.manifest import IGNORED, LEFT_OUT, OUTCOMES, SKIPPED, Verdict


class CheckedPicture(bytes):
    """To a subclass it is the picture's bytes. It is not checked again, and it knows its file."""

    origin: Sequence[Verdict]
    column: Column


class _Name(str):
    origin: Sequence[Verdict]


def traced_example(item: Item, examined: Examined, schema: Schema) -> dict[str, Any]:
    example = {**schema.describe(item), **(examined.pictures or {})}
    example[FILENAME] = _Name(item.name)
    for key, column in schema.columns.items():
        if column.type == "image":
            example[key] = CheckedPicture(example[key])
            example[key].column, example[key].origin = column, examined.verdicts
    example[FILENAME].origin = examined.verdicts
    return example


def origin_of(example: Mapping[str, Any]) -> list[Verdict]:
    found: dict[Verdict, None] = {}
    for value in example.values():
        for one in value if isinstance(value, list) else [value]:
            if isinstance(one, CheckedPicture | _Name):
                found.update(dict.fromkeys(one.origin))
            elif isinstance(one, dict):
                found.update(dict.fromkeys(origin_of(one)))
    return list(found)


def _file(verdict: Verdict) -> tuple[str, str, int]:
    return verdict.source, verdict.path, verdict.size


def account_for(
    plan: Plan, written: Written, cap: int | None, examine: Callable[[Sequence[Item]], Iterable[Examined]]
) -> Iterator[Verdict]:
    """The manifest: one line for each listed file, and those of the builder's own pictures.

    The builder never saw the damaged photos, so those that did not come back are checked to tell them apart.
    """
    arrived = {_file(verdict) for verdict in written.verdicts if not verdict.key}
    own_keys = {(verdict.key, verdict.split) for verdict in written.verdicts if verdict.key}
    written.verdicts.add(plan.verdicts)
    for split, items in plan.splits.items():
        is_back = [_file(item.entry.verdict(IGNORED)) in arrived or (item.key, split) in own_keys for item in items]
        reached = len(items) - is_back[::-1].index(True) if written.is_capped and any(is_back) else len(items)
        missing = [item for item, is_there in zip(items[:reached], is_back, strict=False) if not is_there]
        for item, examined in zip(missing, examine(missing) if missing else (), strict=True):
            written.verdicts.add(examined.verdicts if examined.pictures is None else item.left_out(LEFT_OUT))
        for item in items[reached:]:
            written.verdicts.add(item.left_out(past_the_cap(cap)))
    for _, alike in itertools.groupby(written.verdicts, lambda verdict: (verdict.source, verdict.path)):
        same: dict[object, list[Verdict]] = {}
        for verdict in alike:
            same.setdefault((verdict.size, verdict.sha256, verdict.key), []).append(verdict)
        yield from map(_as_one, same.values())


def _as_one(verdicts: list[Verdict]) -> Verdict:
    best = min(verdicts, key=lambda verdict: OUTCOMES.index(verdict.outcome))
    if len(verdicts) == 1 or best.outcome in (SKIPPED, IGNORED):
        return best
    stored = [verdict for verdict in verdicts if verdict.outcome != SKIPPED]
    splits = ", ".join(dict.fromkeys(str(verdict.split) for verdict in stored))
    skipped = [f"one more was skipped {verdict.reason}" for verdict in verdicts if verdict.outcome == SKIPPED]
    said = [best.reason, f"the builder made {len(stored)} example(s) of it, in {splits}", *skipped]
    return best._replace(reason="; ".join(filter(None, said)))
