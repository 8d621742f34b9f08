"""One build from start to finish. Every command and builder comes through `build_dataset`."""

import contextlib
import dataclasses
import errno
import functools
import itertools
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from my_datasets.building import choice, downloads, freshness, info, manifest, staging, writer
from my_datasets.building.job import Job, KeyedExamples
from my_datasets.building.report import BuildReport
from my_datasets.building.serializing import serializer
from my_datasets.building.settings import Output, Run
from my_datasets.building.stored import INFO_NAME, BuildRecord, Stored, columns_as_json, file_hash
from my_datasets.errors import DataError
from my_datasets.paths import is_remote, is_url
from my_datasets.sources import listing
from my_datasets.sources.entry import IGNORED, Entry
from my_datasets.spec import Source, Spec, source_name


def all_examples(job: Job) -> Mapping[str, KeyedExamples]:
    return {split: job.examples(split) for split in job.plan.splits}


@dataclass(frozen=True)
class Request:
    definition: Spec  # The registry entry or builder class...
    data_dir: Path
    sources: tuple[Source, ...] = ()  # ...and what this one build changes in it.
    kind: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    output: Output = field(default_factory=Output)
    run: Run = field(default_factory=Run)
    generate: Callable[[Job], Mapping[str, KeyedExamples]] = all_examples

    @property
    def target(self) -> Path:
        return self.data_dir / self.definition.name / self.definition.version

    @property
    def checksums(self) -> Path:
        return self.definition.checksums or self.target.with_name("checksums.tsv")

    def download(self, url: str) -> Path:
        folder = self.run.download_dir or self.data_dir / "downloads"
        return downloads.download(url, self.definition.name, self.checksums, folder, self.run.download_manager)

    def chosen_spec(self, previous: Stored | None) -> Spec | None:
        definition = self.definition
        spec = dataclasses.replace(
            definition, sources=self.sources or definition.sources, kind=self.kind or definition.kind
        )
        default = choice.default_manual_dir(self.data_dir, self.run.download_dir)
        return choice.choose(spec, self.options, self.run.manual_dir, default, self.data_dir, previous)

    def survey(self, spec: Spec) -> list[list[Entry]]:
        sources = [*spec.sources, *filter(None, [spec.options.root])]
        return [list(listing.survey(source, self.data_dir)) for source in sources]


def build_dataset(request: Request) -> BuildReport:
    """Builds, replaces, or leaves alone the dataset at `request.target`."""
    try:
        with staging.locked(request.target.parent):
            return _build_if_changed(request)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some space" if is_full else "Check its permissions"
        raise DataError(
            f"Could not write {request.target}: {error}. Any previous dataset is untouched. "
            f"{fix}, or use another --data-dir."
        ) from error


def _build_if_changed(request: Request) -> BuildReport:
    target = request.target
    previous = Stored.at(target)
    if previous is None and target.exists() and any(target.iterdir()):
        raise DataError(f"{target} was not built by my_datasets, so it is left alone. Move it, or use another name.")
    spec = request.chosen_spec(previous)
    if spec is None:
        assert previous
        gone = f"Its source, {' and '.join(previous.record.sources)}, is not there any more"
        if request.options or request.run.force or request.output.file_format not in (None, previous.file_format):
            raise DataError(f"{request.definition.name} cannot be rebuilt. {gone}. Give the photos with --from.")
        return BuildReport.of(previous, unchanged=True, note=f"{gone}, so the built data was kept.")
    sources = [source_name(source) for source in spec.sources]
    if any(
        Path(source).resolve().is_relative_to(Path(target.parent).resolve())
        for source in sources
        if not is_remote(source)
    ):
        raise DataError(
            f"{' and '.join(sources)} lies in the folder that this build replaces. Use another name or --data-dir."
        )
    file_format = request.output.file_format or (previous.file_format if previous else "tfrecord")
    request = dataclasses.replace(request, output=dataclasses.replace(request.output, file_format=file_format))
    surveys = request.survey(spec)
    inputs = {
        "sources": sources,
        "stated_kind": spec.kind,
        "options": spec.options.chosen(),
        "output": dataclasses.asdict(request.output),
        "about": spec.about,
        "definition": request.definition.digest(),
        "fingerprint": list(freshness.fingerprint(surveys)),
        "downloads": downloads.recorded_checksums(request.checksums, list(filter(is_url, sources))),
    }
    is_same = previous and all(getattr(previous.record, key) == value for key, value in inputs.items())
    if previous and is_same and not request.run.force and _is_complete(previous):
        return BuildReport.of(previous, unchanged=True)
    return _build(request, spec, surveys, inputs, None if request.run.force else previous)


def _is_complete(stored: Stored) -> bool:
    return all(path.exists() for path in [stored.path / INFO_NAME, *(shard.path for shard in stored.shards())])


def _build(
    request: Request, spec: Spec, surveys: list[list[Entry]], inputs: dict[str, Any], previous: Stored | None
) -> BuildReport:
    target, output, cap = request.target, request.output, request.output.max_examples_per_split
    with staging.staged(target) as folder, staging.staged(target) as shared, _local(shared) as scratch:
        job = Job(spec, surveys, scratch, request.download, request.run, None if is_remote(target) else previous)
        if request.run.on_beam:
            job.prepare_on_beam(shared, cap)
        plan, written = job.plan, _write_shards(folder, spec, job, request)
        is_capped = manifest.settle_the_rest(plan, written, cap)
        manifest.require_usable(plan, written, inputs["sources"], spec.options.strict)
        plan.notes += [
            f"The split {split} has no usable photo and was left out." for split in plan.splits if split not in written
        ]
        shards = sorted(path for path in folder.iterdir() if f".{output.file_format}-" in path.name)
        info.write(folder, spec, plan.columns, str(output.file_format), written)
        job.reuse.write_index(folder, spec.name, written)
        inputs["downloads"] = downloads.recorded_checksums(request.checksums, list(filter(is_url, inputs["sources"])))
        record = BuildRecord(
            name=spec.name,
            kind=plan.kind,
            is_sample=inputs["sources"] == [str(spec.sample)] and not request.sources and not request.run.manual_dir,
            columns=columns_as_json(plan.columns),
            shard_lengths={split: one.shard_lengths for split, one in written.items()},
            shard_hashes={shard.name: file_hash(shard) for shard in shards if output.file_format != "tfrecord"},
            outcomes=manifest.write(folder, plan.entries),
            is_capped=is_capped,
            source_bytes=_source_bytes(surveys, plan.entries),
            dataset_bytes=sum(map(_file_size, shards)),
            notes=plan.notes,
            **inputs,
        )
        record.write(folder)
        staging.swap_in(folder, target)
    return BuildReport.of(Stored(target, record), unchanged=False, reused=job.reused)


@contextlib.contextmanager
def _local(folder: Path) -> Iterator[Path]:
    if is_remote(folder):
        with tempfile.TemporaryDirectory() as local:
            yield Path(local)
    else:
        yield folder


def _write_shards(folder: Path, spec: Spec, job: Job, request: Request) -> dict[str, writer.Written]:
    """The splits that have examples."""
    cap, serialize = request.output.max_examples_per_split, serializer(job.plan.columns, spec.options)
    written = {}
    for split, examples in request.generate(job).items():
        write: Callable[..., writer.Written]
        if is_remote(folder):
            from my_datasets.building import tfds_compat

            write = tfds_compat.write_split
        else:
            sizes = job.expected_sizes(split)[:cap] if split in job.plan.splits else []
            write = functools.partial(writer.write_split, expected_sizes=sizes)
        serialized = ((key, serialize(example)) for key, example in itertools.islice(examples, cap))
        result = write(folder, spec.name, split, serialized, request.output)
        if result.keys:
            written[split] = result
    return written


def _source_bytes(surveys: list[list[Entry]], entries: list[Entry]) -> int:
    """The photos' size; or that of the archives, arrays and record files that held them."""
    listed = set(map(id, entries))
    on_disk = sum(file.size for files in surveys for file in files if file.outcome != IGNORED or id(file) not in listed)
    return on_disk or sum(entry.size for entry in entries if entry.outcome != IGNORED)


def _file_size(path: Any) -> int:
    return int(path.stat().length if is_remote(path) else path.stat().st_size)
