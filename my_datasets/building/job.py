"""One build's photos on their way from the sources to examples."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from my_datasets.building import beam, parallel
from my_datasets.building.examples import Prepared, prepare_item
from my_datasets.building.plan import make_plan, weigh
from my_datasets.building.reuse import Reuse
from my_datasets.building.settings import Run
from my_datasets.building.stored import Stored
from my_datasets.building.writer import order_key
from my_datasets.progress import with_progress
from my_datasets.records import framing
from my_datasets.sources.entry import Context, Entry
from my_datasets.sources.layouts import Item
from my_datasets.sources.listing import open_source
from my_datasets.spec import Spec, source_name

KeyedExamples = Iterable[tuple[Any, dict[str, Any]]]


def key_of(item: Item) -> str:
    # TFDS takes a backslash in a key for a slash.
    return item.name.replace("\\", "%5C")


class Job:
    def __init__(
        self,
        spec: Spec,
        surveys: list[list[Entry]],
        scratch: Path,
        download: Callable[[str], Path],
        run: Run,
        previous: Stored | None = None,
    ) -> None:
        numbers = itertools.count()
        context = Context(spec.options, lambda: scratch / f"source{next(numbers)}", download)
        listings = [open_source(source, files, context) for source, files in zip(spec.sources, surveys, strict=False)]
        self.plan = make_plan(listings, spec.kind, spec.options, run.workers)
        self.reused = 0
        for split, items in self.plan.splits.items():
            items.sort(key=lambda item: order_key(split, key_of(item)))
        images = {key: column for key, column in self.plan.columns.items() if column.type == "image"}
        lossless = tuple(column.encoding == "png" for column in images.values())
        self._image_keys = list(images)
        self._run = run
        self._work = functools.partial(prepare_item, options=spec.options, lossless=lossless)
        self._from_beam: dict[str, tuple[set[int], Iterator[Prepared]]] = {}
        self.reuse = Reuse(previous, spec.options, list(map(source_name, spec.sources)), self._image_keys)

    def prepare_on_beam(self, shared: Path, cap: int | None) -> None:
        """Runs the checks now; `examples` then hands out the results."""
        todo = {
            split: [item for item in items[:cap] if not self.reuse.has(item)]
            for split, items in self.plan.splits.items()
        }
        results = beam.prepare_all(self._work, todo, shared, self._run)
        self._from_beam = {split: (set(map(id, todo[split])), results[split]) for split in todo}

    def expected_sizes(self, split: str) -> list[int]:
        return [weigh(item) + len(item.name) + framing.OVERHEAD + 64 for item in self.plan.splits[split]]

    def examples(self, split: str) -> Iterator[tuple[str, dict[str, Any]]]:
        """A split's examples in TFDS's order. Each entry's outcome is settled as it passes."""
        items = self.plan.splits[split]
        on_beam, beam_results = self._from_beam.get(split, (set(), iter(())))

        def prepare(item: Item) -> tuple[Prepared | None, bool]:
            if id(item) in on_beam:
                return None, False
            earlier = self.reuse.take(item)
            return earlier or self._work(item), earlier is not None

        results = parallel.ordered_map(prepare, items, weigh, self._run.workers)
        for item, (prepared, was_reused) in zip(with_progress(items, split, len(items)), results, strict=True):
            prepared = prepared or next(beam_results)
            self.reused += was_reused
            for entry, (outcome, reason, sha256) in zip(item.entries, prepared.verdicts, strict=True):
                entry.settle(outcome, reason)
                entry.sha256, entry.split = sha256, split
            if prepared.images:
                key, example = key_of(item), self.plan.describe(item)
                example.update(zip(self._image_keys, prepared.images, strict=True))
                self.reuse.remember(key, item, prepared)
                yield key, example
