"""Some examples are read together, and their geometry is planned as arrays.

Plain columns and single pictures stay plain values. Only what is left, such as objects and sequences of pictures,
becomes an `Example` whose fields follow their transforms one at a time.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from my_datasets.errors import warn
from my_datasets.example.columns import OBJECT_BOX, OBJECT_CROWD
from my_datasets.example.example import Address, Example, anchor_of
from my_datasets.example.fields import Content, Plain
from my_datasets.example.objects import Objects
from my_datasets.example.shapes import Box, Keypoints
from my_datasets.example.transform import Size, Transform
from my_datasets.files import Json
from my_datasets.parallel import ordered_map
from my_datasets.reading import memory_pool, pixels
from my_datasets.reading.examples import ExampleReader, name_of, values_at
from my_datasets.reading.geometry import DRAWS, NO_DRAW, Moves, Scaling
from my_datasets.reading.pictures import Pictures
from my_datasets.reading.pipeline import Pipeline, Subset

_Row = tuple[Any, ...]  # One example of a table, as a cache keeps it.


class _Table(NamedTuple):
    """These are some examples as they were read. Each list has an entry for each."""

    plain: dict[str, list[Any]]
    pictures: dict[str, list[Content]]  # The single ones. In the cache of decoded pictures, each is at load size.
    sizes: dict[str, list[Size]]  # As those are stored.
    examples: list[Example]  # The other columns, if there are any.
    sizes_in_examples: list[dict[Address, Size]]  # Of all the pictures of each.

    def rows(self) -> Iterator[_Row]:
        others = [self.examples, self.sizes_in_examples] if self.examples else []
        return zip(*self.plain.values(), *self.pictures.values(), *self.sizes.values(), *others, strict=True)

    @classmethod
    def of_rows(cls, rows: Sequence[_Row], plain_keys: Sequence[str], picture_keys: Sequence[str]) -> "_Table":
        columns = map(list, zip(*rows, strict=True))
        plain = {key: next(columns) for key in plain_keys}
        pictures = {key: next(columns) for key in picture_keys}
        sizes = {key: next(columns) for key in picture_keys}
        return cls(plain, pictures, sizes, next(columns, []), next(columns, []))


class _Leaf(NamedTuple):
    row: int
    address: Address


class Planned(NamedTuple):
    """Each list has an entry for each example."""

    positions: Sequence[int]
    plain: Mapping[str, Sequence[Any]]
    pictures: Mapping[str, Pictures]
    examples: Sequence[Example]  # They have followed their transforms. There are none if no column needs that.


def _in_box_format(example: Example, box_format: str, applied: Mapping[Address, Transform]) -> Example:
    converted = {
        address: leaf.given_as(box_format, applied[address].result)
        for address, leaf in example.leaves().items()
        if isinstance(leaf, Objects | Box | Keypoints) and address in applied
    }
    return example.with_leaves(converted)


def _without_crowds(example: Example) -> Example:
    objects = cast(Objects, example.fields[OBJECT_BOX])
    targets = objects.only([row for row, is_crowd in enumerate(objects.values[OBJECT_CROWD]) if not is_crowd])
    return example.with_leaves({(OBJECT_BOX, ()): targets})


def _as_array(sizes: Sequence[Size]) -> np.ndarray:
    return np.fromiter(itertools.chain.from_iterable(sizes), int, 2 * len(sizes)).reshape(-1, 2)


def _single_keys(subset: Subset) -> list[str]:
    """Returns the columns of one decoded picture that lie on no other kind."""
    single = [key for key, form in subset.pictures.items() if not (form.is_encoded or form.column.depth)]
    others = subset.pictures.keys() - single
    return [key for key in single if subset.columns[key].reference_image not in others]


class Planner:
    """It is safe on threads."""

    def __init__(self, subset: Subset, pipeline: Pipeline) -> None:
        assert pipeline.dataset.records is not None
        self._records = pipeline.dataset.records
        self._subset = subset
        self._cropping = pipeline.cropping
        self._reader = ExampleReader(self._records, subset.columns)
        self._cache = pipeline.settings.cache
        self._cached: dict[int, _Row] = {}
        self._warns_of_scaling = pipeline.cropping.takes_patches

        columns = subset.columns
        self._single = _single_keys(subset)
        self._has_objects = any(column.is_drawn for column in columns.values())
        self._moving = {key for key, column in columns.items() if key in subset.pictures or column.is_drawn}
        self._visited = {
            key: column
            for key, column in columns.items()
            if key not in self._single and (key in self._moving or column.object_box)
        }
        self._plain = [key for key in columns if key not in self._single and key not in self._visited]
        self._addresses = [(key, ()) for key in self._single]
        self.most_at_once = self._records.most_at_once(subset.rows)

    def name(self, position: int) -> str:
        return name_of(self._records, int(self._subset.rows[position]))

    def _example(self, values: Json) -> Example:
        example = self._reader.example(values, self._visited, self._moving)
        example = example.with_objects(self._subset.columns) if self._has_objects else example
        for (key, _), picture in example.pictures().items():
            picture.nearest = self._subset.pictures[key].nearest
        return _without_crowds(example) if self._subset.drops_crowds else example

    def _read(self, positions: Sequence[int]) -> _Table:
        columns = self._reader.columns(self._subset.rows[positions])
        sizes = {key: pixels.sizes_of(columns[key]) for key in self._single}
        examples = [self._example(values_at(columns, row)) for row in range(len(positions)) if self._visited]
        sizes_in_examples = [
            {(key, ()): own[row] for key, own in sizes.items()}
            | {address: pixels.size_of(cast(bytes, one.content)) for address, one in example.pictures().items()}
            for row, example in enumerate(examples)
        ]
        plain = {key: columns[key] for key in self._plain}
        return _Table(plain, {key: columns[key] for key in self._single}, sizes, examples, sizes_in_examples)

    def _anchor(self, address: Address, sizes: Collection[Address]) -> Address:
        """Whatever lies on a picture is scaled to that picture's load size."""
        if address in sizes and self._cropping.scaling is Scaling.NONE:
            return address
        return anchor_of(address, self._subset.columns, sizes) or address

    def _pictures(self, key: str, table: _Table, draws: np.ndarray) -> Pictures:
        address = key, ()
        anchor = self._anchor(address, self._addresses)
        form = self._subset.pictures[key]
        stored = _as_array(table.sizes[key])
        anchors = stored if anchor == address else _as_array(table.sizes[anchor[0]])
        scenes = anchors / self._subset.pictures[anchor[0]].factor
        moves = self._cropping.moves(stored, scenes, np.full(len(draws), form.factor), draws)
        return Pictures(table.pictures[key], form, moves)

    def _leaves(self, table: _Table, draws: np.ndarray) -> tuple[list[_Leaf], Moves | None]:
        """Returns the examples' leaves that move, with their moves."""
        forms = self._subset.pictures
        leaves = []
        measures = []
        for row, example in enumerate(table.examples):
            sizes = table.sizes_in_examples[row]
            for address, leaf in example.leaves().items():
                anchor = self._anchor(address, sizes)
                if anchor in sizes and not isinstance(leaf, Plain):
                    below = forms[anchor[0]]
                    scene = (side / below.factor for side in sizes[anchor])
                    leaves.append(_Leaf(row, address))
                    measures.append((*sizes.get(address, sizes[anchor]), *scene, forms.get(address[0], below).factor))
        if not leaves:
            return [], None
        stored, scenes, factors = np.split(np.array(measures, float), [2, 4], axis=1)
        return leaves, self._cropping.moves(stored, scenes, factors[:, 0], draws[[row for row, _ in leaves]])

    def _followed(self, table: _Table, leaves: Sequence[_Leaf], moves: Moves | None) -> Iterator[Example]:
        scalings: list[dict[Address, Transform]] = [{} for _ in table.examples]
        windows: list[dict[Address, Transform]] = [{} for _ in table.examples]
        for number, (row, address) in enumerate(leaves):
            assert moves
            if not (self._cache == "decoded" and address in table.sizes_in_examples[row]):
                scalings[row][address] = moves.scaling(number)
            windows[row][address] = moves.cropping(number)
        for example, scaling, window in zip(table.examples, scalings, windows, strict=True):
            example = example.follow(scaling).follow(window)
            if self._subset.box_format:
                example = _in_box_format(example, self._subset.box_format, window)
            yield example.in_columns(self._subset.columns) if self._has_objects else example

    def _scalings(self, table: _Table, count: int) -> Iterator[tuple[_Leaf, Transform]]:
        """Yields every picture, with the transform that takes it to its load size."""
        draws = np.full((count, DRAWS), NO_DRAW)
        for key in self._single:
            own = self._pictures(key, table, draws).moves
            yield from ((_Leaf(row, (key, ())), own.scaling(row)) for row in range(count))
        leaves, moves = self._leaves(table, draws)
        for number, leaf in enumerate(leaves):
            if moves and leaf.address in table.sizes_in_examples[leaf.row]:
                yield leaf, moves.scaling(number)

    def _cache_bytes(self, key: str, size: Size) -> int:
        form = self._subset.pictures[key]
        return memory_pool.bytes_of((*size, form.channels), form.loaded_dtype) if form.channels else 0

    def cache_sizes(self) -> np.ndarray:
        """Returns the bytes that each example takes in the cache."""
        count = len(self._subset.rows)
        forms = self._subset.pictures
        has_sequences = any(form.column.is_list for form in forms.values())
        if self._cropping.only_cuts and not has_sequences:
            return np.full(count, sum(self._cache_bytes(key, self._cropping.load) for key in forms))

        def totals(start: int) -> np.ndarray:
            positions = list(range(start, min(start + self.most_at_once, count)))
            found = np.zeros(len(positions), np.int64)
            for (row, (key, _)), scaling in self._scalings(self._read(positions), len(positions)):
                found[row] += self._cache_bytes(key, scaling.size)
            return found

        return np.concatenate(list(ordered_map(totals, range(0, count, self.most_at_once), lambda _: 0, most=1)))

    def use_cache(self, memory: np.ndarray, starts: np.ndarray) -> None:
        self._memory, self._starts = memory, starts

    def _decode_into_the_cache(self, positions: Sequence[int], table: _Table) -> None:
        starts = self._starts[positions].tolist()
        for (row, address), scaling in list(self._scalings(table, len(positions))):
            key = address[0]
            form = self._subset.pictures[key]
            picture = None if key in self._single else table.examples[row].pictures()[address]
            array = pixels.loaded(picture.content if picture else table.pictures[key][row], form, scaling)
            if not form.is_encoded:
                kept = self._memory[starts[row] : starts[row] + array.nbytes].view(array.dtype).reshape(array.shape)
                kept[...] = array
                array = kept
                starts[row] += memory_pool.bytes_of(array.shape, array.dtype.name)
            if picture:
                table.examples[row] = table.examples[row].with_leaves({address: picture.holding(array)})
            else:
                table.pictures[key][row] = array

    def _table(self, positions: Sequence[int]) -> _Table:
        if not self._cache:
            return self._read(positions)
        if new := [position for position in dict.fromkeys(positions) if position not in self._cached]:
            table = self._read(new)
            if self._cache == "decoded":
                self._decode_into_the_cache(new, table)
            self._cached.update(zip(new, table.rows(), strict=True))
        return _Table.of_rows([self._cached[position] for position in positions], self._plain, self._single)

    def _warn_of_scaling(self, positions: Sequence[int], leaves: Sequence[_Leaf], moves: Moves) -> None:
        if self._warns_of_scaling and True in moves.are_resized:
            self._warns_of_scaling = False
            row, (key, _) = leaves[moves.are_resized.index(True)]
            warn(
                f"'{key}' of {self.name(positions[row])} is smaller than the patch, or out of scale with its partner, "
                "so it was resized. So will any others be. To leave out small photos, build with --min-size."
            )

    def plan(self, positions: Sequence[int], draws: np.ndarray) -> Planned:
        table = self._table(positions)
        if self._cache == "decoded" and self._cropping.only_cuts:
            cuts = self._cropping.cuts(draws)
            pictures = {key: Pictures(own, self._subset.pictures[key], cuts) for key, own in table.pictures.items()}
        else:
            pictures = {key: self._pictures(key, table, draws) for key in self._single}
        for key, own in pictures.items():
            if self._warns_of_scaling and True in own.moves.are_resized:
                self._warn_of_scaling(positions, [_Leaf(row, (key, ())) for row in range(len(positions))], own.moves)
        leaves, moves = self._leaves(table, draws)
        if moves:
            self._warn_of_scaling(positions, leaves, moves)
        return Planned(positions, table.plain, pictures, list(self._followed(table, leaves, moves)))
