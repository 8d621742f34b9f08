"""Each page of a TIFF is an example, with the labels of its file and the same page of its partners."""

import dataclasses
from collections.abc import Sequence

from my_datasets.example.columns import OBJECT_BOX
from my_datasets.example.verdicts import Outcome
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.sources.container import Spool
from my_datasets.sources.file import File
from my_datasets.sources.listing import Context
from my_datasets.sources.pages import page_count, spool_pages

_SUFFIXES = (".tif", ".tiff")


def _page_count(sample: Sample) -> int:
    return page_count(sample.file)


def _pages_of(sample: Sample, count: int, spool: Spool) -> list[Sample]:
    def pages(file: File) -> list[File]:
        own = page_count(file)
        if own not in (1, count):
            raise BadPhoto(f"{sample.name} has {count:,} pages, and {file.path} has {own:,}")
        found = spool_pages(file, file.path, spool) if own > 1 else [file] * count
        for page in found:
            page.container_folder = file.folder
        return found

    further = {key: pages(value) for key, value in sample.pictures.items() if isinstance(value, File)}
    return [
        dataclasses.replace(
            sample, file=page, pictures={**sample.pictures, **{key: further[key][at] for key in further}}
        )
        for at, page in enumerate(pages(sample.file))
    ]


def with_every_page(samples: list[Sample], context: Context, mapper: Mapper) -> list[Sample]:
    """Objects were drawn on the first page, so a file that has them stays one example."""
    tiffs: Sequence[Sample] = [
        sample for sample in samples if sample.name.lower().endswith(_SUFFIXES) and OBJECT_BOX not in sample.values
    ]
    counts = zip(tiffs, mapper(_page_count, tiffs, "pages"), strict=True) if tiffs else ()
    stacks = {sample: count for sample, count in counts if count > 1}
    if not stacks:
        return samples
    pages: dict[Sample, list[Sample]] = {sample: [] for sample in stacks}
    with Spool(context, 0) as spool:
        for sample, count in stacks.items():
            try:
                pages[sample] = _pages_of(sample, count, spool)
            except BadPhoto as error:
                context.log.verdicts += sample.left_out(str(error), Outcome.SKIPPED)
                continue
            whole = [file for file in sample.files() if file not in pages[sample][0].files()]
            context.log.verdicts += [file.verdict(Outcome.IGNORED, f"read as {count:,} pages") for file in whole]
    total = sum(map(len, pages.values()))
    context.log.found.append(f"{len(stacks):,} TIFF file(s) of several pages, which make {total:,} examples.")
    return [page for sample in samples for page in pages.get(sample, [sample])]
