"""These steps go from the files of one source, or of two sides, to samples with typed columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from my_datasets.errors import DataError, first_few
from my_datasets.example.columns import Column
from my_datasets.example.remarks import as_sentence
from my_datasets.example.verdicts import Outcome
from my_datasets.labels import exported
from my_datasets.labels.label_file import Inventory, LabelFile
from my_datasets.labels.read import nearby_files, read_labels
from my_datasets.options import Options
from my_datasets.planning import splits
from my_datasets.planning.arrange import arrange, kind_of
from my_datasets.planning.detect import detect, note_unread
from my_datasets.planning.frames import with_every_frame
from my_datasets.planning.infer import infer
from my_datasets.planning.join import join
from my_datasets.planning.pages import with_every_page
from my_datasets.planning.pairs import pair
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.sources.listing import Context, Listing
from my_datasets.sources.open import open_sources
from my_datasets.sources.rows import Labels
from my_datasets.sources.survey import Purpose, Survey
from my_datasets.sources.video import is_video
from my_datasets.spec import Kind, Source


@dataclass
class Gathered:
    samples: list[Sample]
    columns: dict[str, Column]
    kind: Kind
    options: Options  # With those that were detected.
    listings: Sequence[Listing]
    pairing: str
    named_labels: Sequence[Labels]
    mask_keys: Sequence[LabelFile] | None  # The files that may explain its masks, or None where nothing is to be found.
    prefix: str = ""  # Among several sources, the names of its examples start with this.


def gather(sources: Sequence[Source], survey: Survey, context: Context, mapper: Mapper) -> Gathered:
    log = context.log
    surveyed = [list(part.files) for part in survey if part.purpose is Purpose.SOURCE]
    of_an_export = exported.with_its_options(context.options, surveyed[0], log) if len(sources) == 1 else None
    context = context._replace(options=of_an_export or context.options)
    listings = open_sources(sources, surveyed, context)
    inventory = Inventory(listings)
    if context.options.detect and not of_an_export:
        context = detect(inventory, nearby_files(survey), context)
    options = context.options

    found = read_labels(inventory, survey, context)
    _settle_pictures(listings, found.all)
    kind = kind_of(listings, context.kind, options)

    has_labels = any("label" in labels.keys() for labels in found.all)  # noqa: SIM118
    samples = arrange(listings, kind, options, has_labels, log)
    splits_of_folders = {sample.split for sample in samples}
    for labels in found.own:
        samples = join(samples, labels, listings, log)
    pairing = ""
    if kind is Kind.PAIRED:
        samples, pairing = pair(samples, listings, log)
    for labels in found.named:
        samples = join(samples, labels, listings, log)
    samples = splits.in_the_sources_splits(samples, splits_of_folders, log)
    log.verdicts += [file.verdict(file.outcome or Outcome.IGNORED) for one in listings for file in one.others]

    samples, columns = infer(samples, found.all, listings, kind, options, log)
    note_unread(inventory, context)
    if options.detect:
        samples = with_every_page(samples, context, mapper)
    if any(is_video(file) for listing in listings for file in listing.pictures):
        samples = with_every_frame(samples, columns, context)

    is_typed = of_an_export or any(labels.is_typed for labels in found.all)
    finds_mask_classes = options.detect and not (options.mask_classes or is_typed or context.has_own_features)
    mask_keys = [*inventory.own_files, *nearby_files(survey)] if finds_mask_classes else None
    return Gathered(samples, columns, kind, options, listings, pairing, found.named, mask_keys)


def _settle_pictures(listings: Sequence[Listing], found: Sequence[Labels]) -> None:
    """Leaves each source only its main pictures, so that a folder of masks is taken for no class."""
    taken = {file for labels in found for file in labels.taken}
    listings[0].pictures += [file for labels in found for file in labels.added]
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
