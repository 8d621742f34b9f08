"""KID is the unbiased squared MMD between two sets of embeddings, with the kernel (x.y / d + 1)^3."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.content.neighbours import in_parts

LEAST_PICTURES = 20
LEAST_SCENES = 5
MOST_PICTURES = 10_000

# Two frames in a row are of one scene if they differ by less than this, in 1 - cosine...
_MOST_CHANGE_IN_A_STILL_SCENE = 0.03
_MOST_SHARE_OF_THE_USUAL_CHANGE = 0.4  # ...or by less than this share of what any two frames do.
_FRAMES_COMPARED = 500


class Distance(NamedTuple):
    """`kid` is about 0 between two samples of one kind, and may then be negative. `error` is its standard error."""

    kid: float
    error: float


class Scored(NamedTuple):
    embedding: np.ndarray
    video: object = None  # A photo has none.
    time: float = 0


class Side(NamedTuple):
    embeddings: np.ndarray
    scenes: np.ndarray  # Pictures with the same number are not independent.

    @property
    def scene_count(self) -> int:
        return int(self.scenes.max(initial=-1)) + 1


def _cuts(frames: np.ndarray) -> np.ndarray:
    """Marks the frames of one video that begin a new scene."""
    directions = frames / np.linalg.norm(frames, axis=1, keepdims=True)
    some = directions[:: len(frames) // _FRAMES_COMPARED + 1]
    usual_change = np.median(1 - some @ some.T)
    changes = 1 - (directions[1:] * directions[:-1]).sum(axis=1)
    least_cut = max(_MOST_CHANGE_IN_A_STILL_SCENE, _MOST_SHARE_OF_THE_USUAL_CHANGE * usual_change)
    return np.array([False, *(changes > least_cut)])


def _scenes(pictures: Sequence[Scored], embeddings: np.ndarray) -> np.ndarray:
    """Each photo and each video is one scene. Where that gives too few, videos are divided at their cuts."""
    videos: dict[object, list[int]] = defaultdict(list)
    for row, picture in enumerate(pictures):
        videos[picture.video or row].append(row)
    scenes = np.zeros(len(pictures), int)
    first = 0
    for rows in videos.values():
        rows.sort(key=lambda row: pictures[row].time)
        scenes[rows] = first + (np.cumsum(_cuts(embeddings[rows])) if len(videos) < LEAST_SCENES else 0)
        first = scenes[rows[-1]] + 1
    return scenes


def sampled(pictures: Iterable[Scored]) -> Side:
    """Keeps them all, or an even sample of `MOST_PICTURES`, so that memory and time are bounded."""
    random = np.random.default_rng(0)
    kept: list[Scored] = []
    for seen, picture in enumerate(pictures, 1):
        if seen <= MOST_PICTURES:
            kept.append(picture)
        elif (place := random.integers(seen)) < MOST_PICTURES:
            kept[place] = picture
    embeddings = np.array([picture.embedding for picture in kept], np.float64)
    return Side(embeddings, _scenes(kept, embeddings))


def _kernel(products: np.ndarray, width: int) -> np.ndarray:
    scaled = products / width + 1
    return np.asarray(scaled * scaled * scaled)


def _row_sums(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.concatenate([_kernel(part @ others.T, rows.shape[1]).sum(axis=1) for part in in_parts(rows)])


def _own_part(own: Side, others: np.ndarray) -> tuple[float, float]:
    """Returns one side's half of the estimate, and the variance that a jackknife over its scenes gives."""
    embeddings, scenes = own
    count = len(embeddings)
    sizes = np.bincount(scenes)
    members = np.split(embeddings[np.argsort(scenes)], np.cumsum(sizes)[:-1])
    inside = np.array([_row_sums(rows, rows).sum() for rows in members])

    # For each scene: the sum and the number of its pairs with other scenes, and its sum with the other side.
    within = np.bincount(scenes, _row_sums(embeddings, embeddings)) - inside
    pairs = sizes * (count - sizes)
    across = np.bincount(scenes, _row_sums(embeddings, others)) / len(others)
    half = within.sum() / pairs.sum() - across.sum() / count
    within_without_each = (within.sum() - 2 * within) / (pairs.sum() - 2 * pairs)
    across_without_each = (across.sum() - across) / (count - sizes)
    without_each = within_without_each - 2 * across_without_each
    return float(half), float((len(sizes) - 1) * without_each.var())


def between(first: Side, second: Side) -> Distance:
    halves, variances = zip(_own_part(first, second.embeddings), _own_part(second, first.embeddings), strict=True)
    return Distance(sum(halves), sum(variances) ** 0.5)
