"""Frames take the place of videos, and pages that of stacks, before labels are joined. None is decoded for that."""

import bisect
import dataclasses
import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from my_datasets.arguments import PAGES
from my_datasets.errors import DataError, Undecided, Way
from my_datasets.example.columns import OBJECT_BOX, TIME, VIDEO, Column, PlainColumn, Storage
from my_datasets.example.verdicts import Outcome
from my_datasets.photos.formats import has_video_suffix
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning.join import rows_by_picture
from my_datasets.planning.sample import Mapper, Sample, source_key, source_key_note
from my_datasets.sources.file import File
from my_datasets.sources.frames import Videos
from my_datasets.sources.listing import Context, Listing
from my_datasets.sources.pages import page_count
from my_datasets.sources.parts import FilePart, as_file, part_of
from my_datasets.sources.rows import Labels, Row
from my_datasets.sources.video import is_video

_COLUMNS = {VIDEO: PlainColumn(storage=Storage.TEXT), TIME: PlainColumn(storage=Storage.DOUBLE)}
_USUAL_EVERY = 1  # Seconds.
_MOST_LENGTHS_DIFFER = 0.25  # Seconds.

_RowsOf = Mapping[File, Sequence[Row]]


def _files_where(matched: Iterable[_RowsOf], holds: Callable[[Row], object]) -> set[File]:
    return {file for rows_of in matched for file, rows in rows_of.items() if any(map(holds, rows))}


def _page_count(sample: Sample) -> int:
    return page_count(sample.file)


class FileParts:
    """These are the frames and the pages of one source."""

    def __init__(self, context: Context, mapper: Mapper | None) -> None:
        """With no mapper, no file is opened unless rows name its parts."""
        self._log = context.log
        self._options = context.options
        self._mapper = mapper
        self._every = context.options.every or _USUAL_EVERY
        self._page_counts: dict[File, int] = {}
        self._files: dict[tuple[File, int], File] = {}
        self._by_rows: set[File] = set()  # Rows have chosen their frames.
        self.videos = Videos(context)

    def _count(self, whole: File) -> int:
        timeline = self.videos.timelines.get(whole)
        return self._page_counts.get(whole, 0) if timeline is None else timeline.frame_count

    def _file(self, whole: File, number: int) -> File:
        if (whole, number) not in self._files:
            time = self.videos.timelines[whole].time_of(number) if is_video(whole) else None
            self._files[whole, number] = as_file(FilePart(whole, number, time))
        return self._files[whole, number]

    def expand(self, samples: list[Sample], found: Sequence[Labels], listings: Sequence[Listing]) -> list[Sample]:
        """Returns the samples with parts in place of their files. Each row then points at the parts it is about."""
        has_pages = bool(self._options.keys_of_types(PAGES))
        tiffs = [sample for sample in samples if sample.file.suffix in ("tif", "tiff")] if has_pages else []
        videos = [sample.file for sample in samples if is_video(sample.file)]
        if not (tiffs or videos):
            return samples
        matched = [rows_by_picture(samples, labels, listings) for labels in found]
        with_moments = _files_where(matched, lambda row: row.moment)
        if self._mapper is None and not with_moments:
            return samples
        self.videos.read_timelines(videos)
        # Objects with no page were drawn on the first, so such a file stays one example.
        stay_whole = _files_where(matched, lambda row: OBJECT_BOX in row.values) - with_moments
        self._count_pages([sample for sample in tiffs if sample.file not in stay_whole], with_moments)

        wholes = filter(self._count, dict.fromkeys([*videos, *self._page_counts]))
        numbers = {whole: self._chosen(whole, [rows_of.get(whole, ()) for rows_of in matched]) for whole in wholes}
        for rows_of in matched:
            self._leave_out_unnamed(rows_of, numbers)
        for labels, rows_of in zip(found, matched, strict=True):
            self._point_at_parts(labels, rows_of, numbers)
        return [part for sample in samples for part in self._parts_of(sample, numbers.get(sample.file))]

    def _count_pages(self, tiffs: Sequence[Sample], with_moments: Collection[File]) -> None:
        counts = self._mapper(_page_count, tiffs, "pages") if self._mapper and tiffs else map(_page_count, tiffs)
        for sample, count in zip(tiffs, counts, strict=True):
            self._page_counts[sample.file] = count if count > 1 or sample.file in with_moments else 0

    def _parts_of(self, sample: Sample, numbers: Sequence[int] | None) -> list[Sample]:
        if numbers is None:
            return [sample]
        is_frame = is_video(sample.file)
        return [dataclasses.replace(sample, file=self._file(sample.file, one), is_frame=is_frame) for one in numbers]

    def _range_of(self, row: Row, whole: File) -> range:
        """Returns the numbers of all the parts that a row is about."""
        count = self._count(whole)
        if row.moment is None:
            return range(count)
        _, is_in_frames, start, end = row.moment
        timeline = self.videos.timelines.get(whole)
        clock = None if is_in_frames else timeline
        at_the_start = int(start) if clock is None else clock.shown_at(start)
        is_damaged = timeline is not None and bool(timeline.damage)
        if at_the_start >= count and not is_damaged:
            raise self._beyond_the_end(row, whole)

        if end is None or end == start:
            first, stop = at_the_start, at_the_start + 1
        elif clock is None:
            first, stop = at_the_start, int(end)
        else:
            first, stop = clock.first_from(start), clock.first_from(end)
        return range(first, min(stop, count))

    def _beyond_the_end(self, row: Row, whole: File) -> DataError:
        assert row.moment
        key, is_in_frames, start, _ = row.moment
        timeline = self.videos.timelines.get(whole)
        problem = f"{row.where}: '{key}' is {start:g}, and {whole.path}"
        if is_in_frames or timeline is None:
            problem += f" has only 0 to {self._count(whole) - 1}. Frames and pages count from 0, so mend the table."
        else:
            problem += f" ends at {timeline.length:g} s. Times are seconds from its start, so mend the table."
        return Undecided(problem, Way(f"If '{key}' says something else", {"types": [f"{key}=plain"]}))

    def _chosen(self, whole: File, rows_of_each: Iterable[Sequence[Row]]) -> list[int]:
        """Where a set of labels is about moments alone, the parts that no row covers are left out."""
        timeline = self.videos.timelines.get(whole)
        regular = list(range(self._count(whole))) if timeline is None else timeline.every(self._every)
        named: set[int] = set()
        takes_all = True
        for rows in rows_of_each:
            takes_all &= not rows or not all(row.moment for row in rows)
            for row in rows:
                if row.moment:
                    own = self._range_of(row, whole)
                    named.update(own if len(own) == 1 else _among(regular, own))
        if not takes_all:
            self._by_rows.add(whole)
        return sorted(named.union(regular) if takes_all else named)

    def _leave_out_unnamed(self, rows_of: _RowsOf, numbers: dict[File, list[int]]) -> None:
        """Where a table speaks of videos only by their moments, one that it does not name has no frame to take."""
        rows = [row for whole in numbers for row in rows_of.get(whole, ())]
        if rows and all(row.moment for row in rows):
            unnamed = [whole for whole in numbers if is_video(whole) and whole not in self._by_rows]
            numbers |= {whole: [] for whole in unnamed}
            self._by_rows.update(unnamed)
            self._log.count("Videos that no row names were left out", [whole.path for whole in unnamed])

    def _point_at_parts(self, labels: Labels, rows_of: _RowsOf, numbers: Mapping[File, Sequence[int]]) -> None:
        whole_of = {row: whole for whole, rows in rows_of.items() if whole in numbers for row in rows}
        pointed = []
        idle = []
        for row in labels.rows:
            if row not in whole_of:
                pointed.append(row)
                continue
            whole = whole_of[row]
            own = _among(numbers[whole], self._range_of(row, whole))
            pointed += [dataclasses.replace(row, picture=self._file(whole, number), moment=None) for number in own]
            idle += [] if own else [row.where]
        labels.rows = pointed
        self._log.count("Rows that no frame falls on", idle, "A smaller --every takes more frames.")

    def _partner(self, part: FilePart, other: File) -> File | None:
        """Returns the same part of another picture of the example, or None if that has broken off by then."""
        if part.time is None:
            if other not in self._page_counts:
                self._page_counts[other] = page_count(other)
            count = self._page_counts[other]
            if count not in (1, self._count(part.whole)):
                own = self._count(part.whole)
                raise BadPhoto(f"{part.whole.path} has {own:,} pages, and {other.path} has {count:,}")
            return self._file(other, part.number) if count > 1 else other
        if not is_video(other):
            raise BadPhoto("a video and a still picture cannot be partners")
        ours, theirs = self.videos.timelines[part.whole], self.videos.timelines[other]
        if not theirs.frame_count:
            raise BadPhoto(f"{other.path}: {theirs.damage}")
        shorter, longer = sorted([ours.length, theirs.length])
        if longer - shorter > _MOST_LENGTHS_DIFFER and not (ours.damage or theirs.damage):
            raise BadPhoto(f"the videos of a pair need one length, and these have {shorter:.1f} and {longer:.1f} s")
        number = theirs.nearest(part.time)
        return self._file(other, number) if number < theirs.frame_count else None

    def _with_partners(self, whole: Sample, parts: Sequence[Sample]) -> list[Sample]:
        if not parts:
            timeline = self.videos.timelines.get(whole.file)
            raise BadPhoto("a video and a still picture cannot be partners" if timeline is None else timeline.damage)
        complete = []
        for sample in parts:
            part = part_of(sample.file)
            assert part
            further = {key: self._partner(part, one) for key, one in sample.pictures.items() if isinstance(one, File)}
            if None not in further.values():
                sample.pictures = {**sample.pictures, **further} if further else sample.pictures
                complete.append(sample)
        return complete

    def _by_wholes(self, samples: Sequence[Sample]) -> tuple[dict[tuple[File, int], list[Sample]], list[Sample]]:
        """Returns the samples of each example that was divided, and then the others."""
        parts_of: dict[tuple[File, int], list[Sample]] = defaultdict(list)
        kept = []
        for sample in samples:
            if part := part_of(sample.file):
                parts_of[part.whole, sample.number].append(sample)
            elif self._mapper and _has_a_video(sample):
                parts_of[sample.file, sample.number].append(sample)
            else:
                sample.is_frame = _is_a_stored_frame(sample)
                kept.append(sample)
        return parts_of, kept

    def complete(self, samples: list[Sample], columns: dict[str, Column]) -> list[Sample]:
        """Gives each part the same part of its partners, adds the columns of frames, and accounts for the files."""
        if not (self._page_counts or self.videos.timelines or any(map(_has_a_video, samples)) or VIDEO in columns):
            return samples
        parts_of, kept = self._by_wholes(samples)
        partners = (file for own in parts_of.values() for one in own for _, file in one.further_files())
        self.videos.read_timelines(list(filter(is_video, partners)))

        made: list[Sample] = []
        counts: dict[File, int] = {whole: 0 for whole, _ in self._files} | dict.fromkeys(self._by_rows, 0)
        for (file, _), own in parts_of.items():
            whole = dataclasses.replace(own[0], file=file)
            try:
                complete = self._with_partners(whole, [sample for sample in own if sample.file is not file])
            except BadPhoto as error:
                self._log.verdicts += whole.left_out(str(error), Outcome.SKIPPED)
                counts.pop(file, None)
                continue
            made += complete
            divided = [one for one in whole.files() if one is file or self._count(one) > 1]
            counts |= dict.fromkeys(divided, len(complete))
        self._account_for(counts, made)
        if frames := [sample for sample in made if sample.is_frame]:
            self._add_columns(frames, [*kept, *made], columns)
        return [*kept, *made]

    def _account_for(self, counts: Mapping[File, int], made: Sequence[Sample]) -> None:
        for file, count in counts.items():
            taken = f"read as {count:,} frame(s)" if is_video(file) else f"read as {count:,} pages"
            if is_video(file) and (damage := self.videos.timelines[file].damage):
                self._log.verdicts.append(file.verdict(Outcome.SKIPPED, f"{damage}; the part before was {taken}"))
            else:
                self._log.verdicts.append(file.verdict(Outcome.IGNORED, taken))
        frame_count = sum(sample.is_frame for sample in made)
        if frame_count:
            how = "from what the rows name" if self._by_rows else f"at a frame every {self._every:g} s"
            self._log.note(f"{sum(map(is_video, counts)):,} video(s) make {frame_count:,} examples, {how}.")
        if page_count := len(made) - frame_count:
            stacks = sum(bool(self._page_counts.get(file)) for file in {part.whole for part in _parts_in(made)})
            self._log.found.append(f"{stacks:,} TIFF file(s) of several pages, which make {page_count:,} examples.")

    def _add_columns(self, frames: Sequence[Sample], samples: Sequence[Sample], columns: dict[str, Column]) -> None:
        for key in sorted(_COLUMNS.keys() & columns.keys()):
            stored_as = source_key(key, columns)
            columns[stored_as] = columns.pop(key)
            self._log.note(source_key_note(key, stored_as))
            for sample in samples:
                sample.rename(key, stored_as)
        columns |= _COLUMNS
        for sample, part in zip(frames, _parts_in(frames), strict=True):
            sample.values = {**sample.values, VIDEO: part.whole.path, TIME: part.time}


def _among(numbers: Sequence[int], stretch: range) -> Sequence[int]:
    return numbers[bisect.bisect_left(numbers, stretch.start) : bisect.bisect_left(numbers, stretch.stop)]


def _parts_in(samples: Iterable[Sample]) -> list[FilePart]:
    return [part for sample in samples if (part := part_of(sample.file))]


def _has_a_video(sample: Sample) -> bool:
    return any(map(is_video, sample.files())) if sample.pictures else is_video(sample.file)


def _is_a_stored_frame(sample: Sample) -> bool:
    """A built or exported dataset keeps each frame below the name of its video."""
    return TIME in sample.values and VIDEO in sample.values and has_video_suffix(posixpath.dirname(sample.name))
