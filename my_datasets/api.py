"""`my_datasets.build`."""

from collections.abc import Sequence
from typing import Any

from my_datasets.building import choice
from my_datasets.building.build import Request, build_dataset
from my_datasets.building.report import BuildReport
from my_datasets.building.settings import Output, Run
from my_datasets.building.stored import has_builds
from my_datasets.errors import UsageError, first_few, warn
from my_datasets.paths import PathLike, data_root
from my_datasets.registry import entries, lookup
from my_datasets.spec import Options, Spec, as_sources, check_name


def build(
    name: str,
    source: Any = None,
    *,
    a: Any = None,
    b: Any = None,
    kind: str | None = None,
    data_dir: PathLike | None = None,
    size: int | None = None,
    file_format: str | None = None,
    num_shards: int | None = None,
    max_shard_size: int = Output.max_shard_size,
    max_examples_per_split: int | None = None,
    force: bool = False,
    workers: int | None = None,
    beam_options: Sequence[str] | Any = None,
    **options: Any,
) -> BuildReport:
    """Builds a dataset, replaces it if its photos or options have changed, and otherwise does nothing.

    Args:
        name: any name. A registered one brings its own source and options, which the arguments here override.
        source: a folder, an archive, a URL, TFRecord files, a .npy or .npz file, or an array.
        a, b: two sources in place of one, for the sides of an unpaired or paired dataset.
        kind: "photos", "unpaired" or "paired". By default it is detected from the layout.
        size: shrink pictures so that their shorter side is this long.
        beam_options: Beam's `PipelineOptions`, or flags such as `["runner=FnApiRunner"]`.
        options: `fit`, `quality`, `strict`, `test_fraction` and the others in docs/building.md.
    """
    report = build_quietly(
        name,
        as_sources(source, a, b),
        kind,
        data_dir,
        options | ({} if size is None else {"size": size}),
        Output(file_format, num_shards, max_shard_size=max_shard_size, max_examples_per_split=max_examples_per_split),
        Run(force, workers, beam_options),
    )
    # A script may never look at the report.
    if report.sample:
        warn(report.notes[-1])
    if report.skipped:
        named = first_few(f"{path} ({reason})" for path, reason in report.skipped_files.items())
        warn(f"{name}: {report.skipped:,} skipped: {named}.")
    return report


def build_quietly(
    name: str,
    sources: tuple[Any, ...],
    kind: str | None,
    data_dir: PathLike | None,
    options: dict[str, Any],
    output: Output,
    run: Run,
) -> BuildReport:
    check_name(name)
    Options().updated({"size": 1, **options})  # A mistyped option is refused before anything is read.
    if output.max_examples_per_split == 0:
        raise UsageError("max_examples_per_split must be at least 1.")
    root, coded = data_root(data_dir), lookup.coded_builder(name)
    registered = coded._spec() if coded else lookup.find(name)
    if not has_builds(root / name) and not (coded or (registered and registered.sample)):
        if not (registered or sources or choice.has_photos(choice.default_manual_dir(root, None) / name, root)):
            raise lookup.unknown(name, root, "Give its photos with --from.")
        lookup.refuse_taken(name, f"{entries.find_file()}, entry '{name}': " if registered else "")
    request = Request(registered or Spec(name), root, sources, kind, options, output, run)
    return coded(data_dir=root)._build(request) if coded else build_dataset(request)
