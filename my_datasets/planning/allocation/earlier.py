"""Where the examples were in the last build."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from my_datasets.conventions.splits import Split
from my_datasets.history.entries import Entry, entry_name
from my_datasets.history.last import History, fractions_of, nearest, time_of
from my_datasets.options import Options
from my_datasets.photos.identity import IDENTITY_BYTES
from my_datasets.planning.contents import Contents
from my_datasets.planning.sample import Sample


def name_in_history(sample: Sample) -> str:
    return entry_name(sample.key, sample.file.source if sample.side else "")


def earlier_entries(samples: Sequence[Sample], contents: Contents, history: History) -> dict[Sample, Entry]:
    """A frame that is new to a video that was there stands in the place of the nearest old one."""
    found = {}
    videos: dict[str, list[Sample]] = {}
    for row, sample in enumerate(samples):
        name = name_in_history(sample)
        hashes = [array[row, :IDENTITY_BYTES].tobytes().hex() for array in (contents.identities, contents.hashes)]
        if contents.is_sound[row] and (entry := history.find(name, hashes)):
            found[sample] = entry
        if sample.is_frame:
            videos.setdefault(name.rpartition("/")[0], []).append(sample)
    for video, frames in videos.items():
        known = [(time_of(frame.name) or 0, found[frame]) for frame in frames if frame in found]
        is_renamed = known and not known[0][1].name.startswith(f"{video}/")
        if old := known if is_renamed else history.frames_of(video):
            found |= {frame: nearest(old, time_of(frame.name) or 0) for frame in frames if frame not in found}
    return found


class KeptSplits(NamedTuple):
    """This is what the last build has settled."""

    fixed: Mapping[Sample, Split]
    open_to_old: Mapping[Split, float]  # The splits whose fraction the user has changed, which are dealt anew.
    old: frozenset[Sample] = frozenset()  # Those that were there and are not fixed.

    def allowed(self, split: Split, samples: Sequence[Sample]) -> Split:
        """Returns train in place of a split that stays, for samples that were there and not in it."""
        return split if split in self.open_to_old or self.old.isdisjoint(samples) else Split.TRAIN


def kept_splits(earlier: Mapping[Sample, Entry], staying: Collection[Split], options: Options) -> KeptSplits:
    changed = {split: fraction for split, fraction in fractions_of(options).items() if split not in staying}
    before = {sample: entry.part for sample, entry in earlier.items() if staying and sample.split is Split.TRAIN}
    held = {sample: split for sample, split in before.items() if split and split in staying}
    rest = before.keys() - held.keys()
    if changed:
        return KeptSplits(held, changed, frozenset(rest))
    return KeptSplits(held | dict.fromkeys(rest, Split.TRAIN), changed)
