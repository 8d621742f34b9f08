"""The source's files that each example was made from, as an exclude list names them."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from my_datasets.example.remarks import Event
from my_datasets.files import Json, Location
from my_datasets.planning.exclude_list import FileIndex, SourceFile, drop_line
from my_datasets.review.layout import PictureLayout
from my_datasets.sources.selection import roots_of
from my_datasets.spec import short_names
from my_datasets.stored import order
from my_datasets.stored.dataset import Stored


def _file_in(row: Json) -> SourceFile:
    return SourceFile(row.get("source", ""), row["path"])


class InputFiles:
    def __init__(self, stored: Stored, layout: PictureLayout, names: Sequence[str]) -> None:
        self._stored = stored
        self._layout = layout
        self._names = names
        record = stored.record
        self._roots = roots_of(record.given_sources, record.options.get("root"))
        self._prefixes = [f"{name}/" for name in short_names(record.sources)] if record.is_merged else []
        self._has_sides = any(side for side, _ in self._roots)
        self._indexes: dict[Location | None, FileIndex] = {}

    def file_of(self, example: int) -> SourceFile:
        """Returns the file of an example's first picture."""
        name = self._names[example]
        if not self._has_sides:
            return SourceFile("", name)
        is_paired = self._stored.record.kind == "paired"
        if is_paired:
            return SourceFile("a", name)
        picture = self._layout.pictures_of(example)[0]
        return self._moved.get(example) or SourceFile(str(self._layout.sides[picture]).lower(), name)

    @functools.cached_property
    def _moved(self) -> dict[int, SourceFile]:
        """Returns the file of each example that the list moved from its source's side to the other."""
        rows = self._stored.manifest() if self._stored.record.options.get("exclude") else ()
        moved = {
            (row["path"], row["split"]): _file_in(row)
            for row in rows
            if row.get("split") and not row["split"].endswith(row["source"].upper())
        }
        namesakes = defaultdict(list)
        for example, name in enumerate(self._names if moved else ()):
            namesakes[name, self._layout.split_of(self._layout.pictures_of(example)[0])].append(example)
        found: dict[int, SourceFile] = {}
        for (name, split), file in moved.items():
            # Beside the side's own photo of that name, a moved one has the second key, which gives it its place.
            key = name.replace("\\", "%5C")
            comes_last = order.stored_order(split, [key, f"{key}#1"], 2)[0][0] == 0
            found |= dict.fromkeys(namesakes[name, split][-1:] if comes_last else namesakes[name, split][:1], file)
        return found

    @functools.cached_property
    def _listed(self) -> dict[SourceFile, SourceFile]:
        """Returns each file of the manifest, with the first picture of its example."""
        found = {}
        for row in self._stored.manifest():
            file = _file_in(row)
            first_source = "a" if file.source and self._stored.record.kind == "paired" else file.source
            first = SourceFile(first_source, row["part_of"]) if "part_of" in row else file
            if file not in found or first == file:
                found[file] = first
        return found

    @functools.cached_property
    def examples_of(self) -> dict[SourceFile, list[int]]:
        """Returns the examples by each of their files."""
        found = defaultdict(list)
        for example in range(self._layout.example_count):
            found[self.file_of(example)].append(example)
        for file, first in self._listed.items():
            if file != first and first in found:
                found[file] += found[first]
        return dict(found)

    @functools.cached_property
    def examples_by_drop_line(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for example in range(self._layout.example_count):
            found[drop_line(self.file_of(example))].append(example)
        return dict(found)

    def index(self, list_file: Location | None) -> FileIndex:
        if list_file not in self._indexes:
            location = str(list_file) if list_file else None
            self._indexes[list_file] = FileIndex(
                [*self._listed, *self.examples_of], self._roots, location, self._prefixes
            )
        return self._indexes[list_file]

    @functools.cached_property
    def excluded(self) -> list[SourceFile]:
        """These are the files that the dataset's own list excluded."""
        return [_file_in(row) for row in self._stored.ignored_for(Event.EXCLUDED) if "part_of" not in row]

    @functools.cached_property
    def _dropped_copies(self) -> dict[SourceFile, list[SourceFile]]:
        found = defaultdict(list)
        for row in self._stored.ignored_for(Event.COPY):
            if "part_of" not in row:
                found[_file_in(row["copy_of"])].append(_file_in(row))
        return dict(found)

    def hidden_copies(self, file: SourceFile) -> Iterator[SourceFile]:
        """Yields the copies that the build dropped for this example. Without it, one of them would come in."""
        for copy in self._dropped_copies.get(file, ()):
            yield copy
            yield from self.hidden_copies(copy)
