"""These steps go from the files of one source, or of two sides, to samples with typed columns."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from my_datasets.conventions.splits import SPLITS, Split
from my_datasets.errors import DataError, first_few
from my_datasets.example.columns import Column
from my_datasets.example.remarks import as_sentence
from my_datasets.example.verdicts import Outcome
from my_datasets.labels.label_file import Inventory
from my_datasets.labels.read import ReadLabels, read_labels
from my_datasets.options import Options
from my_datasets.planning.arrange import arrange, give_stated_splits, kind_of
from my_datasets.planning.infer import infer
from my_datasets.planning.join import join
from my_datasets.planning.pairs import pair
from my_datasets.planning.parts import FileParts
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.sources.listing import Context, Listing, Log
from my_datasets.sources.patterns import UNFIT
from my_datasets.sources.survey import Survey
from my_datasets.spec import Kind


@dataclass
class Gathered:
    samples: list[Sample]
    columns: dict[str, Column]
    kind: Kind
    options: Options
    listings: Sequence[Listing]
    pairing: str
    labels: ReadLabels
    log: Log
    parts: FileParts
    prefix: str = ""  # Among several sources, the names of its examples start with this.


def gather(inventory: Inventory, survey: Survey, context: Context, mapper: Mapper | None) -> Gathered:
    options, log = context.options, context.log
    listings = inventory.listings
    found = read_labels(inventory, survey, context)
    _settle_pictures(listings, found, log)

    kind = kind_of(listings, context.kind, options)
    samples = arrange(listings, kind, options, found.all, log)
    held_out = {sample.split for sample in samples}
    held_out.update(row.split for labels in found.all if labels.splits.rest_is_train for row in labels.rows)
    pairing = ""
    waiting = found.all
    if kind is Kind.PAIRED:
        waiting = [labels for labels in found.own if any(row.moment for row in labels.rows)] + found.named
        for labels in (labels for labels in found.own if labels not in waiting):
            samples = join(samples, labels, listings, log)
        samples, pairing = pair(samples, listings, log)
    parts = FileParts(context, mapper)
    samples = parts.expand(samples, waiting, listings)
    for labels in waiting:
        samples = join(samples, labels, listings, log)
    give_stated_splits(samples, listings)
    held_out.update(split for listing in listings for split in listing.split_folders.values())
    samples = _in_the_sources_splits(samples, held_out, log)
    log.verdicts += [file.verdict(file.outcome or Outcome.IGNORED) for one in listings for file in one.others]

    samples, columns = infer(samples, found.all, listings, kind, options, log)
    return Gathered(samples, columns, kind, options, listings, pairing, found, log, parts)


def _settle_pictures(listings: Sequence[Listing], found: ReadLabels, log: Log) -> None:
    """Leaves each source only its main pictures, so that a folder of masks is taken for no class."""
    taken = {file for labels in found.all for file in labels.taken}
    unfit = [file for listing in listings for file in listing.unfit if file not in taken]
    log.verdicts += [file.verdict(Outcome.IGNORED, UNFIT) for file in unfit]
    log.count("Pictures that the pattern does not fit", [file.path for file in unfit])
    log.verdicts += [file.verdict(Outcome.IGNORED) for file in found.ignored]
    log.count("Files that have the type ignore", [file.path for file in found.ignored])
    listings[0].pictures += [file for labels in found.all for file in labels.added]
    for listing, letter in zip(listings, "AB", strict=False):
        listing.pictures = [file for file in listing.pictures if file not in taken] if taken else listing.pictures
        if listing.pictures:
            continue
        where = f"Side {letter} is empty: {listing.name}" if len(listings) == 2 else listing.name
        skipped_first = sorted(listing.others, key=lambda file: file.outcome is not Outcome.SKIPPED)
        files = first_few((f"{file.path} ({as_sentence(file.remarks)})" for file in skipped_first), 3)
        raise DataError(
            f"{where} holds no photo. It has {files or 'no file at all'}. Give a folder or an archive of photos."
        )


def _in_the_sources_splits(
    samples: Sequence[Sample], need_no_train: Collection[Split | None], log: Log
) -> list[Sample]:
    """Leaves out the photos that are in none of their source's splits.

    A source with no splits is all train. So is the rest of one that has only held-out splits, if those `need_no_train`,
    as folders do.
    """
    splits_of_source = defaultdict(set)
    for sample in samples:
        splits_of_source[sample.file.source].add(sample.split)
    for source, splits in splits_of_source.items():
        if None not in splits or Split.TRAIN in splits:
            continue
        unplaced = [sample for sample in samples if sample.split is None and sample.file.source == source]
        held_out = first_few(sorted(filter(None, splits)))
        if not splits.issubset([None, *need_no_train]):
            raise DataError(
                f"The source puts some photos into {held_out} and none into train, and {unplaced[0].name} is in no "
                "split. List the photos to train on too, as in a train.txt, or write train in the split's column."
            )
        if held_out:
            log.note(f"The source names no photo for train, so the photos outside {held_out} are train.")
        for sample in unplaced:
            sample.split = Split.TRAIN
    left_out = [sample for sample in samples if sample.split not in SPLITS]
    for sample in left_out:
        log.verdicts += sample.left_out("in none of the source's splits")
    log.count("Photos in none of the source's splits were left out", [sample.name for sample in left_out])
    return [sample for sample in samples if sample.split in SPLITS]
