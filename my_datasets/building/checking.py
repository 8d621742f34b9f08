"""One item through the picture checks. This is all that a thread or a Beam worker runs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from my_datasets.photos.decode import Content
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import Photo
from my_datasets.photos.together import Part, prepare_together
from my_datasets.planning.items import Item
from my_datasets.planning.schema import Schema, Slot
from my_datasets.sources.entry import content_hash
from my_datasets.stored.features import Serializer
from my_datasets.stored.manifest import CONVERTED, KEPT, SKIPPED, Verdict
from my_datasets.stored.order import Key


class Examined(NamedTuple):
    """An item's stored pictures by column, or None if it is skipped; and what became of each of its files."""

    pictures: Mapping[str, Any] | None
    verdicts: Sequence[Verdict]


class Checked(NamedTuple):
    """An example on its way to a shard."""

    payload: bytes | None  # None if it is skipped.
    verdicts: Sequence[Verdict]
    label: int | None = None
    key: Key | None = None  # Only where the examples do not come in stored order.
    reusable: Any = None  # What the next build needs to take its pictures over.
    is_reused: bool = False


def outcome_of(result: Photo | BadPhoto, content: Content | None) -> tuple[str, str]:
    if isinstance(result, BadPhoto):
        return SKIPPED, str(result)
    return KEPT if result.data is content else CONVERTED, result.changes


def examine(item: Item, schema: Schema) -> Examined:
    slots = schema.slots(item)
    contents: list[Content] = []
    parts: list[Part] = []
    results: Sequence[Photo | BadPhoto]
    try:
        for key, entry, half in slots:
            contents.append(contents[0] if half == "b" else entry.read())
            parts.append(Part(contents[-1], schema.columns[key], half))
        results = prepare_together(parts, schema.rules, item.name)
    except BadPhoto as error:
        results = [error if index == len(contents) else Photo(b"") for index in range(len(slots))]
    verdicts = _verdicts(item, slots, contents, results)
    pictures: dict[str, Any] = {}
    for slot, result in zip(slots, results, strict=True):
        if isinstance(result, BadPhoto):
            return Examined(None, verdicts)
        pictures[slot.key] = (
            [*pictures.get(slot.key, ()), result.data] if schema.columns[slot.key].is_list else result.data
        )
    return Examined(pictures, verdicts)


def _verdicts(
    item: Item, slots: Sequence[Slot], contents: Sequence[Content], results: Sequence[Photo | BadPhoto]
) -> list[Verdict]:
    if len(slots) == len(contents) == 1:  # Most items, and nothing below concerns them.
        return [item.entry.verdict(*outcome_of(results[0], contents[0]), item.split, content_hash(contents[0]))]
    failed = [(slot, result) for slot, result in zip(slots, results, strict=True) if isinstance(result, BadPhoto)]
    verdicts: list[Verdict] = []
    for index, (slot, result) in enumerate(zip(slots, results, strict=True)):
        content = contents[index] if index < len(contents) else None
        outcome, reason = outcome_of(result, content)
        is_file = bool(slot.entry.path) and slot.half != "b"
        if failed and outcome != SKIPPED:
            other, error = failed[0]
            has_line = other.entry.path and other.half != "b"
            outcome, reason = (
                SKIPPED,
                f"its partner {other.entry.path} was skipped" if has_line else f"'{other.key}': {error}",
            )
        if is_file or index == 0:
            sha256 = None if content is None else content_hash(content)
            verdicts.append(slot.entry.verdict(outcome, reason, item.split, sha256, item.name if index else ""))
        elif not failed and reason and reason not in verdicts[0].reason:  # It has no line of its own.
            said = "; ".join(filter(None, [verdicts[0].reason, f"'{slot.key}': {reason}"]))
            verdicts[0] = verdicts[0]._replace(
                reason=said, outcome=CONVERTED if outcome == CONVERTED else verdicts[0].outcome
            )
    return verdicts


def as_checked(item: Item, examined: Examined, schema: Schema, serialize: Serializer) -> Checked:
    if examined.pictures is None:
        return Checked(None, examined.verdicts)
    example = schema.describe(item)
    example.update(examined.pictures)
    return Checked(serialize(example), examined.verdicts, example.get("label"))
