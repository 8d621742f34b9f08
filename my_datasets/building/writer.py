"""Examples become records, records parts, and parts the shards of a split."""

import functools
import hashlib
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets import files
from my_datasets.building import beam, reuse, shards
from my_datasets.building.engine import Engine
from my_datasets.building.parts import Counted, Receipt, Recorded, Recorder, SplitParts, write_part
from my_datasets.building.request import Output
from my_datasets.building.shards import ShardFile, ShardTask
from my_datasets.errors import DataError
from my_datasets.example.example import Example, Key
from my_datasets.files import Location
from my_datasets.parallel import ordered_map, with_progress
from my_datasets.photos.schema import Schema
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.plan import Plan
from my_datasets.planning.sample import Sample, weigh
from my_datasets.stored import formats, framing, order
from my_datasets.stored.manifest import Verdicts

_OTHER_COLUMNS_BYTES = 64  # A guess, for cutting parts where the shards will end.


class WrittenSplit(NamedTuple):
    shard_lengths: list[int]
    record_sizes: np.ndarray  # In stored order.
    checksums: bytes
    labels: Counter[Counted]
    shards: Sequence[ShardFile] = ()

    @property
    def payload_bytes(self) -> int:
        return int(self.record_sizes.sum()) - framing.OVERHEAD * len(self.record_sizes)


class Written(NamedTuple):
    splits: dict[str, WrittenSplit]  # Those that have examples.
    empty: list[str]
    verdicts: Verdicts
    is_capped: bool
    reused: int
    entries: Sequence[str]  # Sorted. There are none where a builder's own code made the examples.
    learnt: Sequence[str]  # In the order of the records.

    @property
    def digest(self) -> str:
        """Returns a digest of every record, in stored order."""
        return hashlib.sha256(b"".join(split.checksums for split in self.splits.values())).hexdigest()


class KeyOrder(NamedTuple):
    """This says how examples that come with their keys are stored."""

    shuffled: bool = True
    drop_repeats: bool = False


def past_the_cap(cap: int | None) -> str:
    return f"past the cap of {cap} examples a split"


class Writer:
    """It takes the examples of a plan or of a builder's own code, split after split. `finish` makes the shards."""

    def __init__(self, name: str, output: Output, engine: Engine) -> None:
        self._name, self._output, self._engine = name, output, engine
        self._cap = output.max_examples_per_split
        self._verdicts = Verdicts(engine.draft.scratch)
        self._parts: dict[str, SplitParts] = {}
        self._is_capped = False
        self._parts_are_shared = False

    def _begin(self, split: str) -> SplitParts:
        self._parts[split] = SplitParts(split, self._engine.draft.scratch, self._verdicts)
        return self._parts[split]

    def add_examples(self, split: str, examples: Iterable[Example], recorder: Recorder) -> None:
        """They come in any order, each with its key."""
        record = functools.partial(recorder.record, split=split)
        records = ordered_map(record, examples, _weigh_example, self._engine.run.workers)
        records = with_progress(records, split, None, "examples")
        self._begin(split).write(records, self._cap)
        self._is_capped |= next(records, None) is not None

    def add_plan(self, plan: Plan, earlier: reuse.Earlier) -> None:
        """Its samples are in stored order already."""
        self._verdicts.add(plan.log.verdicts)
        for split, samples in plan.splits.items():
            _require_distinct_keys(split, samples)
            self._begin(split)

        if self._engine.on_beam:
            self._write_parts_on_beam(plan)
        else:
            self._write_parts_here(plan, earlier)

        for split, samples in plan.splits.items():
            for sample in samples[self._parts[split].seen :]:
                self._verdicts.add(sample.left_out(past_the_cap(self._cap)))
                self._is_capped = True

    def _write_parts_here(self, plan: Plan, earlier: reuse.Earlier) -> None:
        recorder = reuse.SampleRecorder(plan.maker, plan.schema, earlier)
        for split, samples in plan.splits.items():
            records = self._engine.on_threads(recorder.record_all, samples, split)
            likely_sizes = np.fromiter(map(_likely_size, itertools.islice(samples, self._cap)), np.int64)
            for end in [*self._shard_ends(likely_sizes)[:-1], self._cap]:
                self._parts[split].write(records, end)

    def _write_parts_on_beam(self, plan: Plan) -> None:
        self._parts_are_shared = True
        numbers = itertools.count()
        while True:  # Under a cap, each photo that is skipped makes room for one more round.
            tasks = []
            for split, parts in self._parts.items():
                todo = plan.splits[split][parts.seen :]
                if self._cap is not None:
                    todo = todo[: self._cap - len(parts.sizes)]
                for chunk in beam.chunks(todo):
                    file = self._engine.draft.shared / f"{next(numbers)}.part"
                    tasks.append(_PartTask(plan.maker, plan.schema, chunk, file))
            if not tasks:
                return
            for task, receipts in zip(tasks, self._engine.tasks(_write_part_on_a_worker, tasks), strict=True):
                self._parts[task.samples[0].stored_split].adopt(task.file, receipts)

    def _shard_ends(self, sizes: np.ndarray) -> list[int]:
        output = self._output
        return order.shard_ends(sizes, output.num_shards, output.min_shard_size, output.max_shard_size)

    def _cut(self, parts: SplitParts, key_order: KeyOrder) -> tuple[WrittenSplit, list[ShardTask]]:
        sizes = np.frombuffer(parts.sizes, np.uint32)
        rows = _stored_rows(parts, key_order)
        bounds = list(itertools.pairwise([0, *self._shard_ends(sizes[rows].astype(np.int64))]))

        draft = self._engine.draft
        file_format = str(self._output.file_format)
        rows_of_shards = (rows[start:end] for start, end in bounds)
        tasks = []
        for number, stretches in enumerate(shards.stretches_of(parts.parts, sizes, rows_of_shards)):
            name = formats.shard_name(self._name, parts.split, file_format, number, len(bounds), draft.tag)
            tasks.append(ShardTask(stretches, draft.shards / name, file_format))

        labels = Counter(parts.labels[row] for row in rows)
        checksums = np.frombuffer(parts.checksums, np.uint32)[rows].tobytes()
        return WrittenSplit([end - start for start, end in bounds], sizes[rows], checksums, labels), tasks

    def finish(self, key_order: KeyOrder | None = None) -> Written:
        cut = {split: self._cut(parts, key_order or KeyOrder()) for split, parts in self._parts.items() if parts.sizes}
        tasks = [task for _, own_tasks in cut.values() for task in own_tasks]
        if self._parts_are_shared:
            done = self._engine.tasks(shards.write_shard, tasks)
        else:
            done = shards.write_shards_here(tasks, [part for parts in self._parts.values() for part in parts.parts])

        splits = {}
        for split, (written, own_tasks) in cut.items():
            splits[split] = written._replace(shards=list(itertools.islice(done, len(own_tasks))))
        empty = [split for split in self._parts if split not in splits]
        reused = sum(parts.reused for parts in self._parts.values())
        entries = sorted(line for parts in self._parts.values() for line in parts.entries)
        learnt = [line for parts in self._parts.values() for line in parts.learnt]
        return Written(splits, empty, self._verdicts, self._is_capped, reused, entries, learnt)


def _weigh_example(example: Example) -> int:
    return sum(picture.origin.size for picture in example.pictures().values())


def _likely_size(sample: Sample) -> int:
    return weigh(sample) + len(sample.file.path) + framing.OVERHEAD + _OTHER_COLUMNS_BYTES


def _shared_key(split: str, first: Key, second: Key) -> DataError:
    return DataError(f"Two examples of {split} share a key: {first!r} and {second!r}. Rename one of them.")


def _require_distinct_keys(split: str, samples: Sequence[Sample]) -> None:
    """Items of one key are neighbours in stored order."""
    for number, (first, second) in enumerate(itertools.pairwise(sample.key for sample in samples)):
        if first == second:
            raise _shared_key(split, samples[number].name, samples[number + 1].name)


def _stored_rows(parts: SplitParts, key_order: KeyOrder) -> np.ndarray:
    """Returns the numbers that the records came with, in the order in which they are stored."""
    if not parts.keys:
        return np.arange(len(parts.sizes))
    rows, repeats = order.stored_order(parts.split, parts.keys, len(parts.keys), key_order.shuffled)
    if repeats.any() and not key_order.drop_repeats:
        repeat = int(repeats.argmax())
        raise _shared_key(parts.split, parts.keys[rows[repeat - 1]], parts.keys[rows[repeat]])
    distinct: np.ndarray = rows[~repeats]
    return distinct


class _PartTask(NamedTuple):
    maker: ExampleMaker
    schema: Schema
    samples: Sequence[Sample]
    file: Location


def _write_part_on_a_worker(task: _PartTask) -> list[Receipt]:
    recorder = reuse.SampleRecorder(task.maker, task.schema)
    records = beam.map_in_worker(lambda sample: recorder.record_all([sample])[0], task.samples)
    receipts: list[Receipt] = []

    def note(recorded: Recorded, size: int) -> None:
        receipts.append(Receipt(recorded._replace(framed=b""), size))

    with files.writing(task.file) as draft:
        write_part(records, draft, note)
    return receipts
