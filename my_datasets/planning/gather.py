"""These steps go from the files of one source, or of two sides, to samples with typed columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from my_datasets.arguments import PAGES
from my_datasets.errors import DataError, first_few
from my_datasets.example.columns import Column
from my_datasets.example.remarks import as_sentence
from my_datasets.example.verdicts import Outcome
from my_datasets.labels.label_file import Inventory
from my_datasets.labels.read import ReadLabels, read_labels
from my_datasets.options import Options
from my_datasets.planning import splits
from my_datasets.planning.arrange import arrange, kind_of
from my_datasets.planning.frames import with_every_frame
from my_datasets.planning.infer import infer
from my_datasets.planning.join import join
from my_datasets.planning.pages import with_every_page
from my_datasets.planning.pairs import pair
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.sources.listing import Context, Listing, Log
from my_datasets.sources.patterns import UNFIT
from my_datasets.sources.survey import Survey
from my_datasets.sources.video import is_video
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
    prefix: str = ""  # Among several sources, the names of its examples start with this.


def gather(inventory: Inventory, survey: Survey, context: Context) -> Gathered:
    options, log = context.options, context.log
    listings = inventory.listings
    found = read_labels(inventory, survey, context)
    _settle_pictures(listings, found, log)

    kind = kind_of(listings, context.kind, options)
    samples = arrange(listings, kind, options, found.all, log)
    held_out = {sample.split for sample in samples}
    held_out.update(row.split for labels in found.all if labels.rest_is_train for row in labels.rows)
    for labels in found.own:
        samples = join(samples, labels, listings, log)
    pairing = ""
    if kind is Kind.PAIRED:
        samples, pairing = pair(samples, listings, log)
    for labels in found.named:
        samples = join(samples, labels, listings, log)
    samples = splits.in_the_sources_splits(samples, held_out, log)
    log.verdicts += [file.verdict(file.outcome or Outcome.IGNORED) for one in listings for file in one.others]

    samples, columns = infer(samples, found.all, listings, kind, options, log)
    return Gathered(samples, columns, kind, options, listings, pairing, found, log)


def expand(part: Gathered, context: Context, mapper: Mapper) -> None:
    """Puts pages in place of the TIFFs that are stacks, and frames in place of videos."""
    if part.options.keys_of_types(PAGES):
        part.samples = with_every_page(part.samples, context, mapper)
    if any(is_video(file) for listing in part.listings for file in listing.pictures):
        part.samples = with_every_frame(part.samples, part.columns, context)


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
