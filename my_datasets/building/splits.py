"""Writing a dataset's splits: examples to parts, parts to shards, and an account of both."""

import functools
import itertools
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets import files
from my_datasets.building import beam, reuse, writer
from my_datasets.building.checking import Checked, Examined, as_checked, examine
from my_datasets.building.engine import Engine
from my_datasets.building.request import Output
from my_datasets.building.writer import Part, ShardFile, ShardTask
from my_datasets.errors import DataError
from my_datasets.files import Location
from my_datasets.planning.items import Item, weigh
from my_datasets.planning.plan import Plan
from my_datasets.planning.schema import Schema
from my_datasets.stored import features, formats, framing, order
from my_datasets.stored.manifest import Verdicts
from my_datasets.stored.order import Key


class Split(NamedTuple):
    shard_lengths: list[int]
    record_sizes: np.ndarray  # In stored order.
    shards: list[ShardFile]
    labels: Counter[int | None]

    @property
    def payload_bytes(self) -> int:
        return int(self.record_sizes.sum()) - framing.OVERHEAD * len(self.record_sizes)


class Written(NamedTuple):
    splits: dict[str, Split]  # Those that have examples.
    empty: list[str]
    verdicts: Verdicts
    is_capped: bool
    reused: int = 0


class Destination(NamedTuple):
    name: str
    output: Output
    engine: Engine


class _Arrivals:
    """One split's examples, in the order in which they came."""

    def __init__(self, split: str, verdicts: Verdicts, index: reuse.Index | None = None) -> None:
        self.split, self._verdicts, self._index = split, verdicts, index
        self.parts: list[Part] = []
        self.sizes, self.seen, self.reused = array("I"), 0, 0
        self.keys: list[Key] = []
        self.labels: list[int | None] = []

    def note(self, checked: Checked, size: int) -> None:
        self._verdicts.add(checked.verdicts)
        self.seen += 1
        if size:
            if self._index and checked.reusable:
                self._index.add(self.split, len(self.sizes), checked.reusable)
            if checked.key is not None:
                self.keys.append(checked.key)
            self.sizes.append(size)
            self.labels.append(checked.label)
            self.reused += checked.is_reused

    def write(self, checked: Iterator[Checked], ends: Sequence[int | None], to: Destination) -> None:
        for end in ends:
            path = to.engine.draft.scratch / f"{self.split}.part{len(self.parts)}"
            most = None if end is None else end - len(self.sizes)
            self.parts.append(Part(path, writer.write_part(checked, path, self.note, most)))


def past_the_cap(cap: int | None) -> str:
    return f"past the cap of {cap} examples a split"


def write_plan(plan: Plan, to: Destination, earlier: reuse.Earlier, index: reuse.Index) -> Written:
    """Checks and writes the planned items, which are in stored order already."""
    verdicts, cap, schema = Verdicts(to.engine.draft.scratch), to.output.max_examples_per_split, plan.schema
    verdicts.add(plan.verdicts)
    for split, items in plan.splits.items():
        for first, second in itertools.pairwise(items):
            if first.key == second.key:
                raise _shared_key(split, first.name, second.name)
    arrivals = {split: _Arrivals(split, verdicts, index) for split in plan.splits}
    if to.engine.on_beam:
        _write_parts_on_beam(plan, arrivals, to)
    else:
        check = functools.partial(_check, schema=schema, serialize=features.serializer(schema.columns), earlier=earlier)
        for split, items in plan.splits.items():
            guesses = (weigh(item) + len(item.name) + framing.OVERHEAD + 64 for item in itertools.islice(items, cap))
            ends = _shard_ends(np.fromiter(guesses, np.int64), to.output)
            arrivals[split].write(to.engine.on_threads(check, items, split), [*ends[:-1], cap], to)
    for split, items in plan.splits.items():
        for item in itertools.islice(items, arrivals[split].seen, None):
            verdicts.add(item.left_out(past_the_cap(cap)))
    is_capped = any(arrivals[split].seen < len(items) for split, items in plan.splits.items())
    return _as_shards(arrivals, {}, verdicts, is_capped, to)


def write_examples(
    splits: Mapping[str, Iterable[Checked]], to: Destination, shuffled: bool, drop_repeats: bool
) -> Written:
    """Writes examples that come in any order, each with its key."""
    verdicts, arrivals, orders, is_capped = Verdicts(to.engine.draft.scratch), {}, {}, False
    for split, examples in splits.items():
        arrived, stream = _Arrivals(split, verdicts), iter(examples)
        arrived.write(stream, [to.output.max_examples_per_split], to)
        is_capped |= next(stream, None) is not None
        rows, repeats = order.stored_order(split, arrived.keys, len(arrived.keys), shuffled)
        for row in np.flatnonzero(repeats)[: 0 if drop_repeats else 1]:
            raise _shared_key(split, arrived.keys[rows[row - 1]], arrived.keys[rows[row]])
        arrivals[split], orders[split] = arrived, rows[~repeats]
    return _as_shards(arrivals, orders, verdicts, is_capped, to)


def _shared_key(split: str, first: Key, second: Key) -> DataError:
    return DataError(f"Two examples of {split} share a key: {first!r} and {second!r}. Rename one of them.")


def _check(item: Item, schema: Schema, serialize: features.Serializer, earlier: reuse.Earlier) -> Checked:
    taken = earlier.take(item)
    examined = taken or examine(item, schema)
    checked = as_checked(item, examined, schema, serialize)
    reusable = reuse.reusable(item, examined)
    return checked._replace(reusable=reusable, is_reused=taken is not None) if reusable else checked


def _write_part_on_a_worker(task: tuple[Schema, Sequence[Item], Location]) -> list[tuple[Checked, int]]:
    """Returns each example without its bytes, and the size of its record."""
    schema, items, target = task
    serialize, receipts = features.serializer(schema.columns), []
    examined = beam.map_in_worker(functools.partial(examine, schema=schema), items)
    checked = (as_checked(item, one, schema, serialize) for item, one in zip(items, examined, strict=True))
    with files.writing(target) as draft:
        writer.write_part(checked, draft, lambda one, size: receipts.append((one._replace(payload=None), size)))
    return receipts


def _write_parts_on_beam(plan: Plan, arrivals: Mapping[str, _Arrivals], to: Destination) -> None:
    cap, numbers = to.output.max_examples_per_split, itertools.count()
    while True:  # Under a cap, each photo that is skipped makes room for one more round.
        chunks = []
        for split, arrived in arrivals.items():
            todo = plan.splits[split][arrived.seen : cap and arrived.seen + cap - len(arrived.sizes)]
            chunks += [
                (arrived, chunk, to.engine.draft.shared / f"{next(numbers)}.part") for chunk in beam.chunks(todo)
            ]
        if not chunks:
            return
        tasks = ((plan.schema, chunk, part) for _, chunk, part in chunks)
        for (arrived, _, part), receipts in zip(chunks, to.engine.tasks(_write_part_on_a_worker, tasks), strict=True):
            for receipt in receipts:
                arrived.note(*receipt)
            arrived.parts.append(Part(part, sum(size > 0 for _, size in receipts)))


def examined_items(items: Sequence[Item], schema: Schema, engine: Engine, label: str) -> Iterator[Examined]:
    """For a builder whose own code sees each example. On Beam, the pictures come back to it."""
    return engine.map(functools.partial(examine, schema=schema), items, label)


def _shard_ends(sizes: np.ndarray, output: Output) -> list[int]:
    return order.shard_ends(sizes, output.num_shards, output.min_shard_size, output.max_shard_size)


def _as_shards(
    arrivals: Mapping[str, _Arrivals],
    orders: Mapping[str, np.ndarray],
    verdicts: Verdicts,
    is_capped: bool,
    to: Destination,
) -> Written:
    draft, file_format = to.engine.draft, str(to.output.file_format)
    splits, tasks = {}, []
    for split, arrived in ((split, arrived) for split, arrived in arrivals.items() if arrived.sizes):
        sizes, rows = np.frombuffer(arrived.sizes, np.uint32), orders.get(split)
        stored_sizes = sizes if rows is None else sizes[rows]
        bounds = list(itertools.pairwise([0, *_shard_ends(stored_sizes.astype(np.int64), to.output)]))
        shards = (np.arange(start, end) if rows is None else rows[start:end] for start, end in bounds)
        for index, runs in enumerate(writer.runs_of(arrived.parts, sizes, shards)):
            name = formats.shard_name(to.name, split, file_format, index, len(bounds), draft.tag)
            tasks.append(ShardTask(runs, draft.shards / name, file_format))
        labels = Counter(arrived.labels if rows is None else (arrived.labels[row] for row in rows))
        splits[split] = Split([end - start for start, end in bounds], stored_sizes, [], labels)
    parts = [part for arrived in arrivals.values() for part in arrived.parts]
    on_workers = to.engine.on_beam and not orders
    done = to.engine.tasks(writer.write_shard, tasks) if on_workers else writer.write_shards_here(tasks, parts)
    splits = {
        split: one._replace(shards=list(itertools.islice(done, len(one.shard_lengths))))
        for split, one in splits.items()
    }
    empty = [split for split in arrivals if split not in splits]
    return Written(splits, empty, verdicts, is_capped, sum(arrived.reused for arrived in arrivals.values()))
