"""One item through the photo checks. This is all that a thread or a Beam worker runs."""

from collections.abc import Sequence
from typing import NamedTuple

from my_datasets.building.plan import content_hash
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import prepare
from my_datasets.sources.entry import CONVERTED, KEPT, SKIPPED
from my_datasets.sources.layouts import Item
from my_datasets.spec import Options

Verdict = tuple[str, str, str | None]  # An entry's outcome, reason and SHA-256.


class Prepared(NamedTuple):
    verdicts: Sequence[Verdict]  # One for each entry.
    images: Sequence[bytes]  # One for each image column; none if the item is skipped.


def prepare_item(item: Item, options: Options, lossless: tuple[bool, ...]) -> Prepared:
    """`lossless` has a value for each image column."""
    side_by_side = len(lossless) > len(item.entries)
    verdicts: list[Verdict] = []
    images = []
    for index, entry in enumerate(item.entries):
        digest = None
        try:
            content = entry.read()
            digest = content_hash(content)
            if side_by_side:
                photo, second = (prepare(content, options, *side) for side in zip(lossless, "ab", strict=True))
                images += [photo.data, second.data]
            else:
                photo = prepare(content, options, lossless[index])
                images.append(photo.data)
            verdicts.append((CONVERTED if photo.changes else KEPT, photo.changes, digest))
        except BadPhoto as error:
            verdicts.append((SKIPPED, str(error), digest))
    if len(images) == len(lossless):
        return Prepared(verdicts, images)
    failed = next(entry.path for entry, verdict in zip(item.entries, verdicts, strict=True) if verdict[0] == SKIPPED)
    widowed = f"its partner {failed} was skipped"
    return Prepared(
        [(SKIPPED, reason if outcome == SKIPPED else widowed, sha) for outcome, reason, sha in verdicts], ()
    )
