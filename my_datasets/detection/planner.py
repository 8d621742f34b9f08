"""One attempt at a plan: the steps of planning, with detection and the audit between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from my_datasets.arguments import INSTANCES
from my_datasets.conventions.names import is_submission
from my_datasets.detection import classes
from my_datasets.detection.audit import audit
from my_datasets.detection.audit_pictures import no_videos_are_lost
from my_datasets.detection.case import Case, by_files, explains_most, found_tables, unread_files
from my_datasets.detection.detect import detect, in_view
from my_datasets.detection.masks import find_mask_classes
from my_datasets.detection.narrowing import each_set_alone
from my_datasets.detection.reading import Reading, doubt, ignoring
from my_datasets.errors import DataError, StorageError, Undecided, Way, first_few
from my_datasets.example.columns import FieldType
from my_datasets.globs import escaped
from my_datasets.labels import exported
from my_datasets.labels.label_file import Inventory, LabelFile
from my_datasets.labels.read import nearby_files
from my_datasets.planning import backgrounds, merge, plan
from my_datasets.planning.arrange import find_split_folders
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.gather import Gathered, gather
from my_datasets.planning.merge import give_unique_ids
from my_datasets.planning.orientation import oriented
from my_datasets.planning.plan import Plan
from my_datasets.planning.sample import Mapper
from my_datasets.sources import patterns
from my_datasets.sources.file import File
from my_datasets.sources.listing import Context, Listing, Log
from my_datasets.sources.open import open_sources
from my_datasets.sources.survey import Survey
from my_datasets.spec import Merged, Source, source_name


class Aim(Enum):
    BUILD = auto()
    DRY_RUN = auto()  # It decodes no more than a sample.
    TRIAL = auto()  # Of a command that is to be printed. It does not read the photos to choose or split them.


class Attempted(NamedTuple):
    plan: Plan
    reading: Reading  # With all that was found. For several sources, it is what was given.
    covers_the_source: bool  # Few pictures are left out, other than by an option that chooses photos.


@dataclass(frozen=True)
class SourcePlanner:
    survey_of: Callable[[Reading], Survey]
    tools: Context  # Its options, its kind and its log are replaced for each attempt.
    mapper: Mapper
    has_own_features: bool = False  # A builder's `_info` fixes them.

    def attempt(self, given: Reading, survey: Survey, aim: Aim, is_audited: bool = True) -> Attempted:
        attempt = _Attempt(self, given, aim, is_audited)
        try:
            return attempt.run(survey)
        except DataError as error:
            found = attempt.log.found[len(given.found) :]
            if not (found and given.options.detect) or isinstance(error, StorageError | Undecided):
                raise
            problem = f"{error}\nNo option named this, which was found in the source: {' '.join(found)}"
            paths = [file.path for file in attempt.found_tables]
            without = [Way(f"Without {first_few(paths)}", ignoring(*(f"/{escaped(path)}" for path in paths)))]
            narrower = each_set_alone(attempt.pictures, joins_flat_folders=False)
            raise doubt(problem, *(without if paths else ()), *narrower) from error


class _Source(NamedTuple):
    reading: Reading
    files: Inventory  # Those that detection looks at.
    survey: Survey
    is_typed: bool


def _is_built(source: _Source) -> bool:
    return any(listing.labels and listing.labels.is_typed for listing in source.files.listings)


def _select(listing: Listing, sources: Sequence[Source]) -> None:
    """Applies the patterns that were found, as opening the source would have if they had been typed."""
    patterns.select(listing, [source_name(source).removeprefix(f"{listing.root}/") for source in sources])


class _Attempt:
    def __init__(self, planner: SourcePlanner, given: Reading, aim: Aim, is_audited: bool) -> None:
        self._planner = planner
        self._given = given
        self._aim = aim
        self._mapper = None if aim is Aim.TRIAL else planner.mapper
        self._is_audited = is_audited
        self._sources: list[_Source] = []
        self._covers = True
        self.found_tables: list[LabelFile] = []
        self.pictures: list[File] = []  # Of the source that was last looked at.
        self.log = Log(found=list(given.found))

    def run(self, survey: Survey) -> Attempted:
        given = self._given
        context = self._planner.tools._replace(options=given.options, kind=given.kind, log=self.log)
        if isinstance(given.sources, Merged):
            parts = merge.gather_each(given.sources, survey, context, self._gather)
            whole = merge.merged(parts, given.sources, given.options, self.log)
        else:
            whole = self._gather(given.sources, survey, context)
            parts = [whole]
        backgrounds.add_backgrounds(whole, survey, context)
        give_unique_ids(whole.samples, whole.columns, len(parts) > 1, self.log)

        if given.options.detect:
            self._take(classes.spellings(whole, parts), whole)
        needs_frames = self._aim is Aim.BUILD or whole.options.goes_by_content or context.history is not None
        videos = [part.parts.videos for part in parts] if needs_frames else []
        own_classes = plan.choose_samples(whole, parts, given.sources, videos, context, self._mapper)
        if given.options.detect:
            self._take(classes.numeric_order(whole), whole)
            for part, source in zip(parts, self._sources, strict=True):
                self._take(self._mask_classes(part, whole, source), part)

        if not given.options.labels:
            self._note_unread_tables()

        planned = plan.numbered(whole, parts, own_classes, None if given.options.classes else context.history, self.log)
        self._take(classes.kept_order(whole, planned) if context.history else None, whole)
        if self._mapper:
            planned = oriented(planned, self._mapper)
        if self._aim is Aim.BUILD:
            planned = plan.measured(planned, self._planner.mapper)
        if isinstance(given.sources, Merged):
            return Attempted(planned, given, self._covers)
        return Attempted(planned, self._sources[0].reading._replace(options=whole.options).completed(), self._covers)

    def _note_unread_tables(self) -> None:
        unread = (file for source in self._sources if not _is_built(source) for file in unread_files(source.files))
        tables = [file.path for file in unread if file.kind in ("csv", "jsonl") and not is_submission(file.name)]
        self.log.count("Tables that were not read", tables, "To take labels from one, give it as --labels.")

    def _take(self, way: Way | None, part: Gathered) -> None:
        if way:
            part.options = part.options.extended(way.arguments)
            self.log.found += filter(None, [way.meaning])

    def _gather(self, sources: Sequence[Source], survey: Survey, context: Context) -> Gathered:
        given = Reading(tuple(sources), context.kind, context.options)
        inventory = Inventory(open_sources(sources, survey, context))
        backgrounds.take_out_of(inventory.listings[0], given.options)
        for listing in inventory.listings:
            find_split_folders(listing, given.options)
        is_sole = given.options.detect and len(inventory.listings) == 1 and not inventory.listings[0].patterns
        of_an_export = exported.with_its_options(given.options, inventory.listings[0].others) if is_sole else None
        if of_an_export:
            given = given._replace(options=of_an_export, found=(f"The types are those in {exported.OPTIONS_FILE}.",))

        files = in_view(inventory, given.options)
        is_typed = self._planner.has_own_features or of_an_export is not None
        is_stated = bool(is_typed or given.options.keys_of_types(INSTANCES))
        is_stated |= any(one.glob or one.patterns or one.labels for one in inventory.listings)
        reading = detect(files, nearby_files(survey), given, is_typed)
        context.log.found += reading.found
        self.found_tables += found_tables(files, given, reading)
        is_audited = self._is_audited and given.options.detect and not is_stated
        if is_audited:  # With a side of videos alone, there would be no plan to look at.
            no_videos_are_lost(files, reading)
        self.pictures = files.pictures
        if reading.sources is not given.sources:
            _select(inventory.listings[0], reading.sources)
        context = context._replace(options=reading.options, kind=reading.kind)
        part = gather(inventory, survey, context, self._mapper)

        if is_audited:
            audit(Case(by_files(part), given, reading, files, self.pictures))
        if self._aim is Aim.TRIAL:
            self._covers &= explains_most(by_files(part))
        part.samples = part.parts.complete(part.samples, part.columns)
        self._sources.append(_Source(reading, files, survey, is_typed))
        return part

    def _mask_classes(self, part: Gathered, whole: Gathered, source: _Source) -> Way | None:
        if part.options.mask_classes or source.is_typed or any(labels.is_typed for labels in part.labels.all):
            return None
        samples = [sample for sample in whole.samples if sample.name.startswith(part.prefix)]
        if whole.options.backgrounds:
            samples = [sample for sample in samples if not backgrounds.has_an_empty_mask(sample)]
        keys = [*source.files.own_files, *nearby_files(source.survey)]
        mapper = None if self._aim is Aim.DRY_RUN else self._planner.mapper
        said = len(self.log.found)
        found = find_mask_classes(samples, ExampleMaker(part.columns, {}), keys, mapper, self.log)
        if history := self._planner.tools.history:
            masks = [key for key, column in part.columns.items() if column.type is FieldType.MASK and not column.names]
            if (kept := list(history.mask_classes(masks, found))) != found:
                self.log.found[said:] = ["The masks' levels have the ids that they had in the last build."]
                found = kept
        return Way("", {"mask_classes": found}) if found else None
