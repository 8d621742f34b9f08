"""The frames and pages that stay in a plan get their bytes. One that is left out is never decoded."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence

import simplejpeg

from my_datasets.example.columns import SIDE_A, Columns, picture_columns
from my_datasets.example.remarks import as_remark
from my_datasets.example.verdicts import Outcome
from my_datasets.options import Options, Shapes
from my_datasets.photos import encode
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import prepare
from my_datasets.planning.sample import Sample
from my_datasets.sources.container import Spool
from my_datasets.sources.file import File
from my_datasets.sources.frames import Encoding, Videos
from my_datasets.sources.listing import Context, Log
from my_datasets.sources.pages import spool_pages
from my_datasets.sources.parts import part_of
from my_datasets.sources.video import is_video
from my_datasets.video.timeline import Timeline, breaks_off

_QUALITY = 92


def _encoding(options: Options, columns: Columns, is_cut: bool) -> Encoding:
    """A frame is encoded once, as it will be stored. Where that cannot be told yet, it is kept exact."""
    settings = options.chosen(Shapes.PICTURES), options.min_size, is_cut, repr(picture_columns(columns))
    is_exact = options.lossless or any(column.is_exact for column in picture_columns(columns).values())
    if is_exact or is_cut or (options.size and options.min_size):
        return Encoding(encode.array_to_png, settings)
    if options.size or options.grey:
        own = Options(size=options.size, fit=options.fit, grey=options.grey, quality=options.quality)
        return Encoding(lambda pixels: prepare(pixels, own).data, settings)
    quality = options.quality or _QUALITY
    return Encoding(lambda pixels: simplejpeg.encode_jpeg(pixels, quality, "RGB", "420"), settings)  # As in a video.


def _skip_whole(a_part: File, reason: str, log: Log) -> None:
    """Changes the line of the manifest that said how the part's file was read."""
    whole = a_part.source, posixpath.dirname(a_part.path)
    for number, verdict in enumerate(log.verdicts):
        if (verdict.source, verdict.path) == whole:
            log.verdicts[number] = verdict._replace(outcome=Outcome.SKIPPED, remarks=(as_remark(reason),))


def _damaged_frames(wanted: Mapping[int, File], sound: Mapping[int, File], timeline: Timeline, log: Log) -> set[File]:
    """Returns those that must be named one by one. Damage that lasts to the end is said of the video."""
    last = max(sound, default=-1)
    if not sound:
        _skip_whole(
            wanted[min(wanted)], "damaged video, or an unknown codec: no frame decodes; convert it to H.264", log
        )
    elif last < max(wanted):
        taken = f"the part before was read as {len(sound):,} frame(s)"
        _skip_whole(wanted[last], f"{breaks_off(timeline.time_of(last))}; {taken}", log)
    return {file for number, file in wanted.items() if number < last and number not in sound}


def _pages(wanted: Mapping[File, Mapping[int, File]], context: Context) -> dict[File, dict[int, File]]:
    pages: dict[File, dict[int, File]] = {whole: {} for whole in wanted}
    with Spool(context, 0) as spool:
        for whole, own in wanted.items():
            try:
                pages[whole] = dict(enumerate(spool_pages(whole, "", spool)))
            except BadPhoto as error:
                _skip_whole(own[min(own)], str(error), context.log)
    return pages


def _wanted_parts(samples: Sequence[Sample]) -> dict[File, dict[int, File]]:
    wanted: dict[File, dict[int, File]] = defaultdict(dict)
    for sample in samples:
        for file in sample.files() if part_of(sample.file) else ():
            if part := part_of(file):
                wanted[part.whole][part.number] = file
    return wanted


def _give_bytes(wanted: Mapping[File, Mapping[int, File]], found: Mapping[File, Mapping[int, File]]) -> set[File]:
    """Returns the parts for which there are none."""
    lost = set()
    for whole, sound in found.items():
        for number, file in wanted[whole].items():
            if own := sound.get(number):
                file.loader, file.locator, file.size = own.loader, own.locator, own.size
                file.stamp, file.identity = own.stamp, own.identity
            else:
                lost.add(file)
    return lost


def decoded(samples: list[Sample], columns: Columns, videos: Sequence[Videos], context: Context) -> list[Sample]:
    """Returns the samples whose parts are all sound. `videos` are those of each source whose frames are needed."""
    wanted = _wanted_parts(samples)
    if not wanted:
        return samples

    stacks = {whole: own for whole, own in wanted.items() if not is_video(whole)}
    found = _pages(stacks, context) if stacks else {}
    encoding = _encoding(context.options, columns, is_cut=SIDE_A in columns and not samples[0].has_side_b)
    damaged: set[File] = set()
    for of_source in videos:
        numbers = {whole: sorted(own) for whole, own in wanted.items() if whole in of_source.timelines}
        for whole, sound in of_source.frames(numbers, encoding).items():
            damaged |= _damaged_frames(wanted[whole], sound, of_source.timelines[whole], context.log)
            found[whole] = sound

    lost = _give_bytes(wanted, found)
    for sample in samples if damaged else ():
        if not damaged.isdisjoint(sample.files()):
            context.log.verdicts += sample.left_out("damaged frame: it does not decode whole", Outcome.SKIPPED)
    return [sample for sample in samples if lost.isdisjoint(sample.files())] if lost else samples
