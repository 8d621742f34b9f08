"""What only the content of the pictures tells: wrong labels, outliers, and crops of other photos."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from my_datasets.content import kid, neighbours, wrong_labels
from my_datasets.content.embeddings import Embedder
from my_datasets.content.sorting import Sorter
from my_datasets.copies import keypoints
from my_datasets.errors import UsageError, say
from my_datasets.history.last import moment_of
from my_datasets.parallel import ordered_map, with_progress
from my_datasets.photos import decode
from my_datasets.review import cells
from my_datasets.review.cache import ReportCache
from my_datasets.review.layout import PictureLayout
from my_datasets.review.tables import Tables
from my_datasets.stored.dataset import Stored

_NEIGHBOURS, _SHOWN_NEIGHBOURS, _COMPARED_NEIGHBOURS = 10, 5, 3
_MOST_OUTLIERS = 100
_MOST_COMPARED_PAIRS = 3000
_LEAST_COSINE_OF_COPIES = 0.5


class Proposal(NamedTuple):
    label: str
    proposed: str


class ContentFindings:
    """It looks at the first photo of each example."""

    def __init__(
        self, stored: Stored, layout: PictureLayout, tables: Tables, embedder: Embedder, cache: ReportCache
    ) -> None:
        if not layout.is_photo.any():
            raise UsageError(f"{stored.reference} holds only masks or measurements, and --content needs photos.")
        self._stored = stored
        self._layout = layout
        self._tables = tables
        self._cache = cache
        first_photo = int(layout.is_photo.argmax())
        self._key = layout.keys[first_photo]
        self.pictures = np.arange(first_photo, len(layout.examples), len(layout.keys))

        embedded = embedder.of_encoded(values[self._key] for _, values in stored.examples())
        self.embeddings = np.stack(list(with_progress(embedded, "embed", layout.example_count)))
        self._neighbours = neighbours.nearest(self.embeddings, _NEIGHBOURS)
        self.sorter = Sorter(self.embeddings)

    def neighbours_of(self, example: int) -> list[int]:
        return list(self._neighbours.rows[example, :_SHOWN_NEIGHBOURS].tolist())

    @functools.cached_property
    def proposals(self) -> dict[int, Proposal]:
        """Returns the examples whose class or side is likely wrong, surest first."""
        is_unpaired = self._stored.record.kind == "unpaired"
        labels = self._layout.sides[self.pictures] if is_unpaired else np.array(self._tables.labels)
        examples = np.flatnonzero(np.isin(labels, cells.single_classes(self._stored)))
        names, numbers = np.unique(labels[examples], return_inverse=True)
        return {
            int(examples[row]): Proposal(str(names[numbers[row]]), str(names[proposed]))
            for row, proposed, _ in wrong_labels.doubts(self.embeddings[examples], numbers)
        }

    @functools.cached_property
    def outliers(self) -> dict[int, float]:
        """Returns the examples furthest from their tenth neighbour, which a few strays cannot be for one another."""
        if not self._neighbours.cosines.size:
            return {}
        distances = 1 - self._neighbours.cosines[:, -1]
        furthest = np.argsort(-distances, kind="stable")[:_MOST_OUTLIERS]
        return {int(example): round(float(distances[example]), 3) for example in furthest}

    @functools.cached_property
    def domain_distances(self) -> dict[str, kid.Distance | None]:
        """Compares A with B, and each side's train with its own test. With too few photos there is no distance."""
        if self._stored.record.kind != "unpaired":
            return {}
        sides = self._layout.sides[self.pictures]
        splits = np.array(self._layout.split_names)[self._layout.split_numbers[self.pictures]]
        compared = {"a_to_b": (sides == "A", sides == "B")}
        compared |= {
            f"{side.lower()}_train_to_test": (splits == f"train{side}", splits == f"test{side}") for side in "AB"
        }
        found: dict[str, kid.Distance | None] = dict.fromkeys(compared)
        for name, chosen in compared.items():
            if min(map(np.count_nonzero, chosen)) >= kid.LEAST_PICTURES:
                first, second = map(self._side, chosen)
                if min(first.scene_count, second.scene_count) >= kid.LEAST_SCENES:
                    found[name] = kid.between(first, second)
        return found

    def _side(self, is_chosen: np.ndarray) -> kid.Side:
        names = self._tables.names
        return kid.sampled(
            kid.Scored(self.embeddings[one], *moment_of(names[one])) for one in np.flatnonzero(is_chosen)
        )

    def _pairs_to_compare(self) -> list[tuple[int, int]]:
        """Returns the closest pairs of examples that are not yet known to be copies."""
        others = self._neighbours.rows[:, :_COMPARED_NEIGHBOURS]
        cosines = self._neighbours.cosines[:, :_COMPARED_NEIGHBOURS]
        ones = np.broadcast_to(np.arange(len(others))[:, None], others.shape)
        groups = self._tables.copies["group"][self.pictures]
        is_new = (groups[ones] < 0) | (groups[ones] != groups[others])
        is_wanted = is_new & (cosines >= _LEAST_COSINE_OF_COPIES)
        pairs = np.sort([ones[is_wanted], others[is_wanted]], axis=0)[:, np.argsort(-cosines[is_wanted], kind="stable")]
        distinct = list(dict.fromkeys(zip(*pairs.tolist(), strict=True)))
        if len(distinct) > _MOST_COMPARED_PAIRS:
            say(f"Crops and watermarks are looked for among the {_MOST_COMPARED_PAIRS:,} most alike pairs of photos.")
        return distinct[:_MOST_COMPARED_PAIRS]

    def _confirmed_pairs(self) -> list[tuple[int, int]]:
        """A pair is compared once, and later known by the digests of its pictures."""
        digests = self._tables.measures["digest"][self.pictures].tolist()
        names = {(one, other): f"{digests[one]!r} {digests[other]!r}" for one, other in self._pairs_to_compare()}
        known = self._cache.matches()
        if new := [pair for pair, name in names.items() if name not in known]:
            known |= zip((names[pair] for pair in new), self._are_copies(new), strict=True)
            self._cache.keep_matches({name: known[name] for name in names.values()})
        return [pair for pair, name in names.items() if known[name]]

    def _are_copies(self, pairs: Sequence[tuple[int, int]]) -> Iterator[bool]:
        wanted = {example for pair in pairs for example in pair}
        photos = ((example, values[self._key]) for example, values in cells.values_of(self._stored, wanted))

        def described(photo: tuple[int, bytes]) -> tuple[int, keypoints.SiftPoints]:
            return photo[0], keypoints.keypoints_of(decode.small_pixels(photo[1], keypoints.SIDE))

        def are_copies(pair: tuple[int, int]) -> bool:
            return keypoints.are_copies(found[pair[0]], found[pair[1]])

        found = dict(
            with_progress(ordered_map(described, photos, lambda one: len(one[1]), most=8), "match", len(wanted))
        )
        return ordered_map(are_copies, pairs, len, most=16)

    def copies(self) -> np.ndarray:
        """Returns the report's table of copies, with crops and marked copies in it.

        They are not spare, since nothing tells which of two has the watermark.
        """
        copies = self._tables.copies.copy()
        measures = self._tables.measures
        pixels = measures["width"].astype(np.int64) * measures["height"]
        for pair in self._confirmed_pairs():
            originals = copies["original"][self.pictures[list(pair)]].tolist()
            best, other = sorted(originals, key=lambda picture: (-pixels[picture], picture))
            copies["original"][copies["original"] == other] = best

        every = np.arange(len(copies))
        ends = np.concatenate([np.where(copies["group"] < 0, every, copies["group"]), copies["original"]])
        links = sparse.coo_array((np.ones(len(ends), bool), (np.tile(every, 2), ends)), (len(every), len(every)))
        _, components = csgraph.connected_components(links, directed=False)
        _, heads, groups = np.unique(components, return_index=True, return_inverse=True)
        copies["group"] = np.where(np.bincount(groups)[groups] > 1, heads[groups], -1)
        return copies
