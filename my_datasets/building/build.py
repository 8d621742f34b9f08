"""One build, from start to finish.

Whoever builds opens a `Build`, asks it for a plan, has it write examples, describes them, and has it publish.
"""

import contextlib
import dataclasses
import errno
import functools
import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from my_datasets.building import (
    beam_options,
    choice,
    commands,
    freshness,
    guards,
    preview,
    publish,
    reuse,
    summary,
)
from my_datasets.building.engine import Engine
from my_datasets.building.past import Past, last_reading
from my_datasets.building.report import BuildReport
from my_datasets.building.request import Draft, Request
from my_datasets.building.summary import Account
from my_datasets.building.writer import Writer, Written
from my_datasets.detection.decide import decide
from my_datasets.detection.planner import Aim, SourcePlanner
from my_datasets.detection.reading import Reading
from my_datasets.errors import DataError, StorageError, Undecided
from my_datasets.example.verdicts import Verdict
from my_datasets.files import Json, Location, is_remote, is_url
from my_datasets.history import lock
from my_datasets.history.snapshot import Snapshot, id_of, lines_from_records, snapshot_of
from my_datasets.options import Options
from my_datasets.photos.schema import Schema
from my_datasets.planning.plan import Plan
from my_datasets.sources import folder, survey
from my_datasets.sources.listing import Context, Log
from my_datasets.sources.survey import Purpose, Survey
from my_datasets.spec import Merged, Spec, source_name
from my_datasets.stored import description, migration
from my_datasets.stored.dataset import Stored, predecessor_of
from my_datasets.stored.description import Description
from my_datasets.stored.record import (
    EXAMPLES_NAME,
    FORMAT_VERSION,
    INDEX_NAME,
    INFO_NAME,
    OWN_KIND,
    BuildRecord,
    columns_as_json,
)


class Inputs(NamedTuple):
    """This is what a build is made from, under the names that its record has for them.

    If none differs, nothing is built.
    """

    sources: list[str]
    is_merged: bool
    stated_kind: str | None
    options: Json
    output: Json
    about: dict[str, str]
    definition: str
    code: str | None
    code_digest: str
    fingerprint: list[str]
    downloads: dict[str, str]

    def are_those_of(self, record: BuildRecord) -> bool:
        unknown = migration.unrecorded(record)
        recorded = vars(record) | {"options": Options().updated(record.options).chosen()}
        return all(recorded[name] == value for name, value in self._asdict().items() if name not in unknown)


@dataclass(frozen=True)
class _Work:
    """This is what is settled before a build has a place to write."""

    request: Request
    spec: Spec
    survey: Survey
    inputs: Inputs
    portable_fingerprint: list[str]


def build_dataset(request: Request) -> BuildReport:
    """Builds, replaces, or leaves alone the dataset at `request.target`, with no code of the user's."""
    if request.run.dry_run:
        return dry_run(request)
    with opened(request) as build:
        if isinstance(build, BuildReport):
            return build
        plan = build.plan()
        return build.publish(build.write(plan), description.describe(build.spec, plan.schema.columns), plan)


def dry_run(request: Request) -> BuildReport:
    """Plans the build and checks no picture. It takes no lock, and leaves nothing behind."""
    previous = Stored.at(request.target) or _followed(request)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run = dataclasses.replace(request.run, beam_options=None)
        request = dataclasses.replace(request, run=run, fetch=_fetching_into(scratch, request))
        work = _decide(request, previous)
        if isinstance(work, BuildReport):
            return work
        build = Build(**vars(work), previous=previous, engine=Engine(run, Draft(scratch, scratch, scratch, scratch)))
        plan = build.plan()
        if not plan.splits:
            raise DataError(
                "\n".join([f"No photo in {' and '.join(work.inputs.sources)} can be used.", *plan.log.notes])
            )
        return preview.report_of(plan, build.past, build.engine)


def _fetching_into(scratch: Path, request: Request) -> Callable[[str, str, Location, Location], Path]:
    return lambda url, name, *_: request.fetch(url, name, scratch / "checksums.tsv", scratch / "downloads")


def plan_of(spec: Spec, surveyed: Survey, request: Request, engine: Engine, past: Past | None = None) -> Plan:
    def survey_of(reading: Reading) -> Survey:
        return survey.taken(survey.survey(reading.sources, reading.options.chosen(), request.data_dir, request.target))

    numbers = itertools.count()
    tools = Context(
        options=spec.options,
        log=Log(),
        scratch=lambda: engine.draft.scratch / f"source{next(numbers)}",
        download=request.download,
        reachable=engine.reachable,
        history=past.history() if past else None,
        cache=past.cache if past else None,
    )
    planner = SourcePlanner(survey_of, tools, engine.map, request.has_own_features)
    given = Reading(spec.sources, spec.kind, spec.options)
    aim = Aim.DRY_RUN if request.run.dry_run else Aim.BUILD
    with commands.for_each_way(spec, request):
        planned = decide(
            planner,
            given,
            surveyed,
            aim,
            lambda: last_reading(given, surveyed, past.previous if past else None, request),
        )
    return dataclasses.replace(planned.plan, arguments=planned.reading.arguments())


@dataclass(frozen=True)
class Build(_Work):
    previous: Stored | None  # The dataset that it replaces, or else the version that it follows.
    engine: Engine

    @property
    def folder(self) -> Path:
        """What is written here is published with the shards."""
        return self.engine.draft.folder

    @property
    def file_format(self) -> str:
        return str(self.request.output.file_format)

    @functools.cached_property
    def past(self) -> Past:
        return Past(self.request, self.spec, self.previous)

    def plan(self) -> Plan:
        return plan_of(self.spec, self.survey, self.request, self.engine, self.past)

    def writer(self) -> Writer:
        return Writer(self.spec.name, self.request.output, self.engine)

    def write(self, plan: Plan) -> Written:
        recipe = reuse.recipe_of(plan.schema, self.inputs.sources)
        writer = self.writer()
        writer.add_plan(plan, reuse.Earlier(self.previous, self.past.cache, recipe))
        written = writer.finish()
        if not self.engine.draft.tag:  # Nothing is reused from a bucket.
            self.past.cache.write(self.folder, written.digest, recipe, written.learnt)
        return written._replace(learnt=())

    def publish(
        self,
        written: Written,
        described: Description,
        plan: Plan | None,
        notes: Sequence[str] = (),
        verdicts: Iterable[Verdict] | None = None,
    ) -> BuildReport:
        """`verdicts` stand in for those that were written, where a builder's own code has had a hand in them."""
        kind = plan.kind if plan else OWN_KIND
        notes = [*(plan.log.notes if plan else ()), *notes]
        account = summary.write_manifest(self.folder, verdicts or written.verdicts, kind)
        summary.require_usable(account, written.splits, self.spec, kind == "unpaired", notes)
        self._describe(written, described)
        record = self._record(written, described, plan, account._replace(notes=[*notes, *account.notes]))
        draft, snapshot = self._with_examples(record, written, plan.schema if plan and written.entries else None)
        record = draft.record
        if self.previous and self._has_made_the_same(self.previous, record):
            return BuildReport.of(self.previous)

        is_lenient = self.previous is not None and self.previous.record.options != record.options
        found = self.past.judged(
            snapshot,
            record.sources,
            kind,
            still_there=lambda: summary.left_out_on_purpose(draft, is_lenient),
            identities=lambda: summary.identities_by_hash(draft, snapshot),
        )
        held = choice.note_on_held_options(self.request, self.spec)
        report = BuildReport.of(Stored(self.request.target, record), draft, written.reused, found, [held])
        publish.publish(self.engine.draft, self.request.target, record)
        return report

    def _has_made_the_same(self, previous: Stored, record: BuildRecord) -> bool:
        """Only a run shows whether a builder's own code has found anything new."""
        if not self.request.definition.reads_unseen or self.request.run.force or not self.past.is_in_place:
            return False
        before, now = ((one.contents, one.columns, one.outcomes) for one in (previous.record, record))
        return before == now and _is_up_to_date(self, previous)

    def _with_examples(self, record: BuildRecord, written: Written, schema: Schema | None) -> tuple[Stored, Snapshot]:
        """Writes the list of examples and the id. With no schema, a builder's own code made the records."""
        draft = Stored(self.folder, record)
        lines = written.entries or lines_from_records(dataclasses.replace(draft, shard_folder=self.engine.draft.shards))
        own_id = id_of(lines, schema.columns if schema else draft.columns, self.spec.options)
        with (self.folder / EXAMPLES_NAME).open("w", encoding="utf-8", newline="") as file:
            file.writelines(f"{line}\n" for line in lines)
        description.add_id(self.folder, own_id)

        notes = [*record.notes, *summary.leak_notes(lines)] if len(written.splits) > 1 else record.notes
        draft = Stored(
            self.folder, dataclasses.replace(record, id=own_id, notes=notes, files=record.files | self._file_sizes())
        )
        return draft, dataclasses.replace(snapshot_of(draft), read_lines=lambda: lines)

    def _describe(self, written: Written, described: Description) -> None:
        splits = [
            description.split_json(name, split.shard_lengths, split.payload_bytes, self.engine.draft.tag)
            for name, split in written.splits.items()
        ]
        description.write(self.folder, described, self.file_format, splits)
        if self.file_format == "tfrecord":
            sizes = (split.record_sizes.astype("<u4").tobytes() for split in written.splits.values())
            (self.folder / INDEX_NAME).write_bytes(b"".join(sizes))

    def _file_sizes(self) -> dict[str, int]:
        paths = sorted(path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.stat().st_size for path in paths}

    def _notes_on_splits(self, written: Written) -> list[str]:
        notes = [f"The split {split} has no usable photo and was left out." for split in written.empty]
        if written.is_capped:
            notes.append(f"Capped at {self.request.output.max_examples_per_split} examples a split.")
        return notes

    def _record(self, written: Written, described: Description, plan: Plan | None, account: Account) -> BuildRecord:
        request = self.request
        kind = plan.kind if plan else OWN_KIND
        shards = [shard for split in written.splits.values() for shard in split.shards]
        labels = {name: split.labels for name, split in written.splits.items()}
        counts = {} if kind == "unpaired" else summary.class_counts(labels, described.columns)

        notes = [*account.notes, *summary.missing_class_notes(counts, self.spec), *self._notes_on_splits(written)]

        was_given = bool(request.sources or request.run.manual_dir)
        inputs = self.inputs._replace(downloads=request.recorded_checksums(self.inputs.sources, self.spec.options.root))
        record = BuildRecord(
            **inputs._asdict(),
            name=self.spec.name,
            config=self.spec.config,
            kind=kind,
            is_sample=inputs.sources == [str(self.spec.sample)] and not was_given,
            overrides=self.spec.options.beyond(request.definition.options),
            defined_options=request.definition.options.chosen(),
            portable_fingerprint=self.portable_fingerprint,
            columns=columns_as_json(described.columns),
            planned_columns=columns_as_json(plan.schema.columns) if plan and self.spec.code else None,
            supervised_keys=described.supervised_keys,
            contents=written.digest,
            pairing=plan.pairing if plan else "",
            class_counts=counts,
            shard_lengths={name: split.shard_lengths for name, split in written.splits.items()},
            shard_hashes={shard.name: shard.sha256 for shard in shards if shard.sha256},
            files=self._file_sizes() | {shard.name: shard.size for shard in shards},
            tag=self.engine.draft.tag,
            outcomes=account.outcomes,
            is_capped=written.is_capped,
            source_bytes=(plan.packed_bytes if plan else 0) or account.input_bytes,
            dataset_bytes=sum(shard.size for shard in shards),
            found=plan.log.found if plan else [],
            reading=plan.arguments if plan and not self.spec.code else {},
            notes=notes,
        )
        return BuildRecord.parse(record.as_bytes(), self.folder)  # With lists for tuples, as it will be read.


@contextlib.contextmanager
def opened(request: Request) -> Iterator[Build | BuildReport]:
    """Holds the dataset's lock. Gives the report at once where there is nothing to build."""
    for source in [*(request.sources or request.definition.sources), request.run.manual_dir]:
        if isinstance(source, str | Path) and not is_url(source):  # Before the lock puts a file there.
            _refuse_own_folder(str(source), request)
    try:
        with publish.held(request.target) as previous:
            previous = previous or _followed(request)
            decided = _decide(request, previous)
            if isinstance(decided, BuildReport):
                yield decided
                return
            with publish.drafted(request.target) as draft:
                engine = Engine(request.run, draft)
                if engine.on_beam:
                    beam_options.checked(request.run)  # Refuses bad ones before any work is done.
                yield Build(**vars(decided), previous=previous, engine=engine)
    except MemoryError as error:
        raise StorageError(
            f"The build of {request.definition.name} ran out of memory. No photo is to blame, and any previous dataset "
            "is untouched. Give the process more memory, or build with fewer --workers."
        ) from error
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if request.definition.code and not is_full and not str(error.filename).startswith(str(request.target.parent)):
            raise  # From the builder's own code.
        raise DataError(
            f"Could not write {request.target}: {error}. Any previous dataset is untouched. "
            f"{'Free some space' if is_full else 'Check its permissions'}, or use another --data-dir."
        ) from error


def _followed(request: Request) -> Stored | None:
    """Returns the version that a new one is compared with, and whose source it repeats if it is given none."""
    with contextlib.suppress(DataError):  # One that does not open is no reason not to build another.
        return predecessor_of(request.target)
    return None


def _refuse_own_folder(source: str, request: Request) -> None:
    if not is_remote(source):
        folder.refuse_inside(source, request.target.parent)
    elif f"{source}/".startswith(f"{request.target.parent}/"):
        raise DataError(f"{source} lies in the folder that this build replaces. Use another name or --data-dir.")


def _without_its_source(request: Request, previous: Stored) -> BuildReport:
    gone = f"Its source, {' and '.join(previous.record.sources)}, is not there any more"
    if previous.record.is_shared:
        gone = "It came without its source"
    damage = previous.damage()
    is_other_format = request.output.file_format not in (None, previous.file_format)
    if previous.path != request.target:
        raise DataError(
            f"{request.target} cannot be built like {previous.version}. {gone}. Give the photos with --from."
        )
    if damage or request.options or request.run.force or is_other_format:
        problem = f"is damaged ({damage}), and cannot be rebuilt" if damage else "cannot be rebuilt"
        raise DataError(f"{request.definition.name} {problem}. {gone}. Give the photos with --from.")
    return BuildReport.of(previous, notes=[f"{gone}, so the built data was kept."])


def _report_if_up_to_date(work: _Work, previous: Stored) -> BuildReport | None:
    request, spec = work.request, work.spec
    if request.run.dry_run or request.definition.reads_unseen or not _is_up_to_date(work, previous):
        return None
    notes = [choice.note_on_held_options(request, spec)]
    if previous.record.format_version < FORMAT_VERSION:
        notes.append("An earlier release built it. --force would build it with today's defaults.")
    if spec.code:
        notes.append(
            "Files that the builder's own code reads are not looked at. After a change there, force a rebuild."
        )
    return BuildReport.of(previous, notes=notes)


def _refuse_another_version(work: _Work, previous: Stored) -> None:
    current = work.request.current_version
    if current not in (None, previous.version):
        with commands.for_each_way(work.spec, work.request):
            raise Undecided(
                f"{previous.path} is not the current version, {current}, and a model may have been "
                "trained on it as it is. Nothing was changed.",
                *guards.ways_past(previous),
            )


def _work_for(request: Request, spec: Spec, previous: Stored | None) -> _Work:
    sources = [source_name(source) for source in spec.sources]
    for source in sources:
        if not is_url(source):
            _refuse_own_folder(source, request)
    file_format = request.output.file_format or (previous.file_format if previous else "tfrecord")
    request = dataclasses.replace(request, output=dataclasses.replace(request.output, file_format=file_format))

    surveyed = survey.taken(survey.survey(spec.sources, spec.options.chosen(), request.data_dir, request.target))
    digests = list(freshness.fingerprints(surveyed))
    inputs = Inputs(
        sources=sources,
        is_merged=isinstance(spec.sources, Merged),
        stated_kind=spec.kind,
        options=spec.options.chosen(),
        output=dataclasses.asdict(request.output),
        about=spec.about,
        definition=request.definition.digest(),
        code=spec.code,
        code_digest=request.definition.code_digest,
        fingerprint=[digest.exact for digest in digests],
        downloads=request.recorded_checksums(sources, spec.options.root),
    )
    return _Work(request, spec, surveyed, inputs, [digest.portable for digest in digests])


def _decide(request: Request, previous: Stored | None) -> BuildReport | _Work:
    target = request.target
    is_new = previous is None or previous.path != target
    if is_new and (target / INFO_NAME).exists() and Stored.at(target) is None:
        raise DataError(f"{target} was not built by my_datasets, so it is left alone. Move it, or use another name.")
    choice.require_code(request, None if is_new else previous)
    if is_new and request.definition.is_class:  # A class says all of each of its versions.
        previous = None
    spec = choice.choose(request, previous)
    if spec is None:
        assert previous
        return _without_its_source(request, previous)

    work = _work_for(request, spec, previous)
    if previous and not (is_new or request.run.force):
        if report := _report_if_up_to_date(work, previous):
            return report
        _refuse_another_version(work, previous)
    return work


def _is_up_to_date(work: _Work, previous: Stored) -> bool:
    request, record = work.request, previous.record
    inputs = work.inputs._replace(definition=migration.definition_digest(request.definition, record))
    if not migration.fingerprints_nearby_files(record):
        parts = [part for part in work.survey if part.purpose is not Purpose.NEARBY]
        inputs = inputs._replace(fingerprint=[digest.exact for digest in freshness.fingerprints(parts)])
    if not inputs.are_those_of(record) or previous.damage():
        return False
    locked = lock.read(request.definition.lock)
    if (locked and locked.id != record.id and not record.is_capped) or (request.run.relocks and not record.id):
        return False
    return not (inputs.options.get("strip_exif", True) and previous.holds_metadata())
