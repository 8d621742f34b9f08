"""One build from start to finish.

Whoever builds opens a `Build`, asks it for a plan, has it write examples, describes them, and has it publish.
"""

import contextlib
import dataclasses
import errno
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from my_datasets.building import beam, changes, choice, freshness, publishing, reuse, splits, summary
from my_datasets.building.engine import Engine
from my_datasets.building.report import BuildReport
from my_datasets.building.request import Request
from my_datasets.building.splits import Destination, Written
from my_datasets.errors import DataError, StorageError
from my_datasets.files import is_remote, is_url
from my_datasets.options import PHOTO
from my_datasets.photos.together import Marks
from my_datasets.planning.plan import Plan, make_plan
from my_datasets.sources import folder, listing
from my_datasets.sources.entry import Context, Entry
from my_datasets.spec import Column, Spec, source_name
from my_datasets.stored import description, features
from my_datasets.stored.dataset import Stored
from my_datasets.stored.manifest import Verdict
from my_datasets.stored.record import INDEX_NAME, INFO_NAME, OWN_KIND, BuildRecord, columns_as_json


class Described(NamedTuple):
    """What the record says of the examples."""

    columns: Mapping[str, Column]
    marks: Marks
    supervised_keys: Any
    plan: Plan | None
    notes: Sequence[str] = ()


def build_dataset(request: Request) -> BuildReport:
    """Builds, replaces, or leaves alone the dataset at `request.target`, with no code of the user's."""
    with opened(request) as build:
        if isinstance(build, BuildReport):
            return build
        plan = build.plan()
        written, columns, tag = build.write(plan), plan.schema.columns, build.engine.draft.tag
        shards = [
            description.split_json(name, one.shard_lengths, one.payload_bytes, tag)
            for name, one in written.splits.items()
        ]
        description.write(build.folder, build.spec, columns, build.file_format, shards)
        return build.publish(
            written, Described(columns, plan.schema.rules.marks, features.supervised_keys(columns), plan)
        )


def plan_of(spec: Spec, surveys: Sequence[Sequence[Entry]], request: Request, engine: Engine) -> Plan:
    numbers, listings = itertools.count(), []
    has_two = len(spec.sources) == 2
    for source, surveyed, letter in zip(spec.sources, surveys, "ab", strict=False):
        context = Context(
            spec.options,
            lambda: engine.draft.scratch / f"source{next(numbers)}",
            request.download,
            engine.reachable,
            None if has_two else spec.kind,
            spec.options.type_of(letter) or PHOTO,
        )
        opened_source = listing.open_source(source, surveyed, context)
        listings.append(opened_source.as_side(letter) if has_two else opened_source)
    return make_plan(listings, spec.kind, spec.options, engine.map)


@dataclass(frozen=True)
class Build:
    request: Request
    spec: Spec
    surveys: Sequence[Sequence[Entry]]
    inputs: Mapping[str, Any]
    previous: Stored | None
    engine: Engine

    @property
    def folder(self) -> Path:
        """What is written here is published with the shards."""
        return self.engine.draft.folder

    @property
    def file_format(self) -> str:
        return str(self.request.output.file_format)

    @property
    def destination(self) -> Destination:
        return Destination(self.spec.name, self.request.output, self.engine)

    def plan(self) -> Plan:
        return plan_of(self.spec, self.surveys, self.request, self.engine)

    def write(self, plan: Plan) -> Written:
        recipe = reuse.recipe(plan.schema, self.inputs["sources"])
        earlier = reuse.Earlier(None if self.request.run.force else self.previous, recipe)
        with reuse.Index(self.engine.draft.scratch if self.engine.draft.tag else self.folder, recipe) as index:
            return splits.write_plan(plan, self.destination, earlier, index)

    def publish(self, written: Written, described: Described, verdicts: Iterator[Verdict] | None = None) -> BuildReport:
        """`verdicts` stand in for those that were written, where a builder's own code has had a hand in them."""
        plan, target = described.plan, self.request.target
        account = summary.write_manifest(self.folder, verdicts or written.verdicts, plan.kind if plan else OWN_KIND)
        is_unpaired = plan is not None and plan.kind == "unpaired"
        summary.require_usable(account, written.splits, self.spec, is_unpaired, plan.notes if plan else ())
        if self.file_format == "tfrecord":
            sizes = (split.record_sizes.astype("<u4").tobytes() for split in written.splits.values())
            (self.folder / INDEX_NAME).write_bytes(b"".join(sizes))
        record = self._record(written, described, account)
        found = changes.between(self.previous, Stored(self.folder, record)) if self.previous else []
        report = BuildReport.of(Stored(target, record), Stored(self.folder, record), written.reused, found)
        publishing.publish(self.engine.draft, target, record)
        return report

    def _record(self, written: Written, described: Described, account: summary.Account) -> BuildRecord:
        request, plan, marks = self.request, described.plan, described.marks
        shards = [shard for split in written.splits.values() for shard in split.shards]
        files = {
            path.relative_to(self.folder).as_posix(): path.stat().st_size
            for path in sorted(self.folder.rglob("*"))
            if path.is_file()
        }
        counts = (
            {}
            if plan and plan.kind == "unpaired"
            else summary.class_counts(written.splits, described.columns.get("label"))
        )
        notes = [*(plan.notes if plan else ()), *described.notes, *account.notes]
        notes += summary.missing_class_notes(counts, self.spec)
        notes += [f"The split {split} has no usable photo and was left out." for split in written.empty]
        if written.is_capped:
            notes.append(f"Capped at {request.output.max_examples_per_split} examples a split.")
        given = request.definition.options.chosen()
        record = BuildRecord(
            name=self.spec.name,
            config=self.spec.config,
            kind=plan.kind if plan else OWN_KIND,
            is_sample=self.inputs["sources"] == [str(self.spec.sample)]
            and not (request.sources or request.run.manual_dir),
            overrides={name: value for name, value in self.inputs["options"].items() if given.get(name) != value},
            portable_fingerprint=list(freshness.fingerprint(self.surveys, portable=True)),
            columns=columns_as_json(described.columns),
            planned_columns=columns_as_json(plan.schema.columns) if plan and self.spec.code else None,
            supervised_keys=described.supervised_keys,
            marks={key: "pixels" if key in marks.in_pixels else "fractions" for key in marks.columns},
            pairing=plan.pairing if plan else "",
            class_counts=counts,
            shard_lengths={name: split.shard_lengths for name, split in written.splits.items()},
            shard_hashes={shard.name: shard.sha256 for shard in shards if shard.sha256},
            files=files | {shard.name: shard.size for shard in shards},
            tag=self.engine.draft.tag,
            outcomes=account.outcomes,
            is_capped=written.is_capped,
            source_bytes=(plan.packed_bytes if plan else 0) or account.input_bytes,
            dataset_bytes=sum(shard.size for shard in shards),
            notes=notes,
            **{**self.inputs, "downloads": request.recorded_checksums(self.inputs["sources"])},
        )
        return BuildRecord(**json.loads(record.as_bytes()))  # With lists for tuples, as it will be read.


@contextlib.contextmanager
def opened(request: Request) -> Iterator[Build | BuildReport]:
    """Holds the dataset's lock. Gives the report at once where there is nothing to build."""
    for source in [*(request.sources or request.definition.sources), request.run.manual_dir]:
        if isinstance(source, str | Path) and not is_url(source):  # Before the lock puts a file there.
            _refuse_own_folder(str(source), request)
    try:
        with publishing.held(request.target) as previous:
            decided = _decide(request, previous)
            if isinstance(decided, BuildReport):
                yield decided
                return
            with publishing.drafted(request.target) as draft:
                engine = Engine(request.run, draft)
                if engine.on_beam:
                    beam.pipeline_options(request.run)  # Refuses bad ones before any work is done.
                yield Build(*decided, previous, engine)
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


def _refuse_own_folder(source: str, request: Request) -> None:
    if not is_remote(source):
        folder.refuse_inside(source, request.target.parent)
    elif f"{source}/".startswith(f"{request.target.parent}/"):
        raise DataError(f"{source} lies in the folder that this build replaces. Use another name or --data-dir.")


def _decide(
    request: Request, previous: Stored | None
) -> BuildReport | tuple[Request, Spec, list[list[Entry]], dict[str, Any]]:
    target = request.target
    if previous is None and (target / INFO_NAME).exists() and Stored.at(target) is None:
        raise DataError(f"{target} was not built by my_datasets, so it is left alone. Move it, or use another name.")
    choice.require_code(request, previous)
    spec = choice.choose(request, previous)
    if spec is None:
        assert previous
        gone, damage = f"Its source, {' and '.join(previous.record.sources)}, is not there any more", previous.damage()
        if (
            damage
            or request.options
            or request.run.force
            or request.output.file_format not in (None, previous.file_format)
        ):
            problem = f"is damaged ({damage}), and cannot be rebuilt" if damage else "cannot be rebuilt"
            raise DataError(f"{request.definition.name} {problem}. {gone}. Give the photos with --from.")
        return BuildReport.of(previous, note=f"{gone}, so the built data was kept.")
    sources = [source_name(source) for source in spec.sources]
    for source in sources:
        if not is_url(source):
            _refuse_own_folder(source, request)
    file_format = request.output.file_format or (previous.file_format if previous else "tfrecord")
    request = dataclasses.replace(request, output=dataclasses.replace(request.output, file_format=file_format))
    surveys = [list(one) for one in freshness.surveys(spec.sources, spec.options.chosen(), request.data_dir, target)]
    inputs = {
        "sources": sources,
        "stated_kind": spec.kind,
        "options": spec.options.chosen(),
        "output": dataclasses.asdict(request.output),
        "about": spec.about,
        "definition": request.definition.digest(),
        "code": spec.code,
        "fingerprint": list(freshness.fingerprint(surveys)),
        "downloads": request.recorded_checksums(sources),
    }
    # Format 1 does not say whose code built it.
    compared = {
        key: value
        for key, value in inputs.items()
        if key != "code" or (previous and previous.record.format_version > 1)
    }
    is_same = previous and all(getattr(previous.record, key) == value for key, value in compared.items())
    if previous and is_same and not request.run.force and not previous.damage():
        unseen = "What the builder's own code reads or does is not looked at. After a change there, force a rebuild."
        return BuildReport.of(previous, note=unseen if spec.code else "")
    return request, spec, surveys, inputs
