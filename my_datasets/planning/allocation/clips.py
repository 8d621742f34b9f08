"""Neighbouring frames are near copies, so videos are split whole. Only too few of them are split by time."""

import hashlib
import itertools
import posixpath
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from my_datasets.conventions.splits import Split
from my_datasets.planning.allocation.earlier import KeptSplits
from my_datasets.planning.contents import Contents
from my_datasets.planning.sample import Sample
from my_datasets.sources.listing import Log

_MOST_FACTOR_OFF = 2  # From the share that was asked for.


class Shares(NamedTuple):
    """This is what the videos are split by."""

    classes: Sequence[Hashable]  # Of each row.
    fractions: Mapping[Split, float]
    stratify: bool
    kept: KeptSplits


def videos_in(samples: Sequence[Sample]) -> list[list[int]]:
    """Returns the rows of each video's frames, in the order of their times."""
    rows = defaultdict(list)
    for row, sample in enumerate(samples):
        if sample.is_frame:
            rows[sample.file.source, posixpath.dirname(sample.name)].append(row)
    return list(rows.values())


def _whole_videos(
    sizes: Mapping[bytes, int], classes: Mapping[bytes, Hashable], photos: Counter[Split | None], shares: Shares
) -> dict[bytes, Split] | None:
    """Returns the videos to hold out, if they come near the shares. Classes take turns, and keep one in train."""
    total = photos.total() + sum(sizes.values())
    by_class = defaultdict(list)
    for video in sorted(sizes):
        by_class[classes[video]].append(video)
    chosen: dict[bytes, Split] = {}
    for split, fraction in shares.fractions.items():
        free = [[video for video in own if video not in chosen] for own in by_class.values()]
        left = Counter(classes[video] for own in free for video in own)
        in_turns = list(filter(None, itertools.chain(*itertools.zip_longest(*free))))
        lacking = set(by_class) if shares.stratify else set()
        held, wanted = photos[split], fraction * total
        for video in in_turns:
            comes_nearer = held + sizes[video] / 2 <= wanted
            if left[classes[video]] > 1 and (comes_nearer or classes[video] in lacking):
                chosen[video] = split
                held += sizes[video]
                left[classes[video]] -= 1
                lacking.discard(classes[video])
        if lacking or not wanted / _MOST_FACTOR_OFF <= held <= wanted * _MOST_FACTOR_OFF:
            return None
    return chosen


def _new_videos(
    sizes: Mapping[bytes, int],
    classes: Mapping[bytes, Hashable],
    placed: Counter[tuple[Hashable, Split | None]],
    shares: Shares,
) -> dict[bytes, Split]:
    """Holds out each new video that brings a split nearer to its share. `placed` counts the rest by class and split."""
    chosen = {}
    for video in sorted(sizes):
        own = classes[video]
        counts: Counter[Split | None] = Counter()
        for (one, split), count in placed.items():
            counts[split] += count * (one == own or not shares.stratify)
        total = counts.total() + sum(
            size for one, size in sizes.items() if one >= video and (classes[one] == own or not shares.stratify)
        )
        half = sizes[video] / 2
        nearer = [split for split, fraction in shares.fractions.items() if counts[split] + half <= fraction * total]
        chosen[video] = nearer[0] if nearer and placed[own, Split.TRAIN] else Split.TRAIN
        placed[own, chosen[video]] += sizes[video]
    return chosen


def _by_stretches(videos: Sequence[Sequence[Sample]], fractions: Mapping[Split, float]) -> None:
    """The end of each video is test, and what comes before it validation."""
    owed = dict.fromkeys(fractions, 0.5)
    for frames in videos:
        end = len(frames)
        for split, fraction in fractions.items():
            owed[split] += fraction * len(frames)
            count = min(int(owed[split]), end - 1)
            for frame in frames[end - count : end]:
                frame.split = split
            owed[split] -= count
            end -= count


def _free_videos(
    samples: Sequence[Sample], videos: Sequence[list[int]], contents: Contents, kept: KeptSplits
) -> dict[bytes, list[list[int]]]:
    """Returns the rows in train that the last build has not settled. Identical videos share a key."""
    copies = defaultdict(list)
    for video in videos:
        rows = [row for row in video if samples[row] not in kept.fixed]
        if rows and samples[rows[0]].split is Split.TRAIN:
            copies[hashlib.sha256(contents.hashes[rows].tobytes()).digest()].append(rows)
    return copies


def _whole_splits(
    samples: Sequence[Sample], videos: Sequence[list[int]], free: Mapping[bytes, list[list[int]]], shares: Shares
) -> dict[bytes, Split] | None:
    """Returns the free videos of one side that are held out, or None where each must be split by time."""
    fixed = shares.kept.fixed
    old = [rows for rows in videos if samples[rows[-1]] in fixed]
    if any(samples[rows[0]].split is not samples[rows[-1]].split for rows in old):
        return None
    side = samples[videos[0][0]].side
    settled = (row for row, one in enumerate(samples) if one.side == side and (not one.is_frame or one in fixed))
    placed = Counter((shares.classes[row], samples[row].split) for row in settled)
    sizes = {video: sum(map(len, own)) for video, own in free.items()}
    class_of = {video: shares.classes[own[0][0]] for video, own in free.items()}
    if old and not shares.kept.open_to_old:
        return _new_videos(sizes, class_of, placed, shares)
    photos = Counter(split for _, split in placed.elements())
    return _whole_videos(sizes, class_of, photos, shares) if sizes else {}


def split_videos(samples: Sequence[Sample], contents: Contents, shares: Shares, log: Log) -> None:
    """Moves frames out of train. The photos among the samples have their splits already."""
    by_side = defaultdict(list)
    for rows in videos_in(samples):
        by_side[samples[rows[0]].side].append(rows)
        for row in rows:
            samples[row].split = shares.kept.fixed.get(samples[row], samples[row].split)
    for side, videos in sorted(by_side.items()):
        free = _free_videos(samples, videos, contents, shares.kept)
        chosen = _whole_splits(samples, videos, free, shares)
        if chosen is None:
            _by_stretches([[samples[row] for row in rows] for own in free.values() for rows in own], shares.fractions)
            where = f" in side {side}" if side else ""
            log.note(
                f"There are too few videos{where} for the shares, so each was split by "
                "stretches of time, with its end held out. Scores there may be better than on a new video."
            )
        for video, split in (chosen or {}).items():
            for row in itertools.chain(*free[video]):
                samples[row].split = split


def clips_for_folds(samples: Sequence[Sample], count: int, log: Log) -> list[list[int]]:
    """Returns the rows that must share a fold: a video's, or where a side has too few videos, a stretch's."""
    videos = videos_in(samples)
    units = Counter(sample.side for sample in samples if not sample.is_frame)
    units.update(samples[rows[0]].side for rows in videos)
    clips = []
    for rows in videos:
        parts = count if units[samples[rows[0]].side] < count else 1
        ends = [len(rows) * part // parts for part in range(parts + 1)]
        clips += [rows[start:end] for start, end in itertools.pairwise(ends) if start < end]
    if len(clips) > len(videos):
        log.note(f"There are too few videos for {count} folds, so each was divided into stretches of time.")
    return clips
