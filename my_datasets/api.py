"""The public function `my_datasets.build`."""

from my_datasets.building.report import BuildReport
from my_datasets.building.request import Output, Run
from my_datasets.errors import first_few, warn
from my_datasets.files import PathLike
from my_datasets.registry import by_name
from my_datasets.spec import SourceLike, as_sources


def build(
    name: str,
    source: SourceLike | None = None,
    *,
    a: SourceLike | None = None,
    b: SourceLike | None = None,
    kind: str | None = None,
    version: str | None = None,
    data_dir: PathLike | None = None,
    size: int | None = None,
    file_format: str | None = None,
    num_shards: int | None = None,
    max_shard_size: int = Output.max_shard_size,
    max_examples_per_split: int | None = None,
    force: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
    beam_options: object = None,
    **options: object,
) -> BuildReport:
    """Builds a dataset, replaces it if its photos or options have changed, and otherwise does nothing.

    Args:
        name: any name. A registered one brings its own source and options, which the arguments here override.
            A builder's config is named as "name/config".
        source: a folder, an archive, a URL, TFRecord files, a .npy or .npz file, an array, or a pattern
            such as "photos/{split}/{label}/*.jpg".
        a, b: two sources in place of one, for the sides of an unpaired or paired dataset.
        kind: "photos", "unpaired" or "paired". By default it is detected from the layout.
        version: such as "2.0.0". The other versions stay. By default the pinned one, or else the highest that is built.
        size: shrink pictures so that their shorter side is this long.
        dry_run: only say what would be built.
        beam_options: Beam's `PipelineOptions`, or flags such as `["runner=FnApiRunner"]`.
        options: `fit`, `quality`, `strict`, `test_fraction` and the others in docs/reference.md.
    """
    report = by_name.build(
        name,
        as_sources(source, a, b),
        kind,
        data_dir,
        options | ({} if size is None else {"size": size}),
        Output(file_format, num_shards, max_shard_size=max_shard_size, max_examples_per_split=max_examples_per_split),
        Run(force, workers, beam_options, dry_run=dry_run),
        version,
    )
    # A script may never look at the report.
    if report.sample:
        warn(report.notes[-1])
    if report.skipped:
        named = first_few(f"{path} ({reason})" for path, reason in report.skipped_files.items())
        warn(f"{name}: {report.skipped:,} skipped: {named}.")
    for change in report.warnings:
        warn(f"{name}: {change}")
    return report
