import dataclasses
import functools

import click

from my_datasets.cli import options as shared
from my_datasets.cli.help import Command, JobOption
from my_datasets.errors import say
from my_datasets.files import Json

_stored = functools.partial(click.option, cls=JobOption, job="What is stored")
_running = functools.partial(click.option, cls=JobOption, job="How it runs")


@click.command(
    cls=Command,
    examples=[
        "my-datasets build cat_photos --from ~/Pictures/cats --test-fraction 0.2",
        "my-datasets build cat_photos:2.0.0 --from ~/Pictures/cats",
        "my-datasets build pets --from 'train/{label}.*.jpg' --dry-run",
        "my-datasets build cat2dog --a ~/cats --b ~/dogs --size 286",
        "my-datasets build contest --from images --labels train.csv",
    ],
)
@shared.name
@shared.sources
@shared.build_options()
@shared.data_dir
@_stored("--version", metavar="2.0.0", help="The others stay. Default: the pinned one, or the highest built.")
@_stored("--file-format", metavar="FORMAT", help="tfrecord, array_record or parquet.")
@_stored("--num-shards", type=int, metavar="N", help="Shards in each split.")
@_stored(
    "--max-shard-size-mb",
    type=click.FloatRange(0, min_open=True),
    default=1024,
    metavar="N",
    help="The most in one shard.",
)
@_stored("--max-examples-per-split", type=int, metavar="N", help="Stop early, for a trial.")
@_running("--force", is_flag=True, help="Build even if nothing has changed.")
@_running("--dry-run", is_flag=True, help="Say what would be built, and write nothing.")
@_running("--workers", type=int, metavar="N", help="Threads. Default: every usable core.")
@_running("--beam", metavar="runner=R,...", help="Build on Beam, with these pipeline options.")
@shared.as_json
def build(
    name: str,
    source: list[str] | None,
    a: str | None,
    b: str | None,
    kind: str | None,
    options: Json,
    data_dir: str | None,
    version: str | None,
    file_format: str | None,
    num_shards: int | None,
    max_shard_size_mb: float,
    max_examples_per_split: int | None,
    force: bool,
    dry_run: bool,
    workers: int | None,
    beam: str | None,
    as_json: bool,
) -> None:
    """Build a dataset, or replace it if its photos or options have changed."""
    from my_datasets.building.request import Output, Run
    from my_datasets.registry import by_name
    from my_datasets.spec import as_sources

    max_shard_size = round(max_shard_size_mb * 2**20)
    output = Output(
        file_format, num_shards, max_shard_size=max_shard_size, max_examples_per_split=max_examples_per_split
    )
    sources = as_sources(source, a, b)
    run = Run(force, workers, beam, dry_run=dry_run)
    report = by_name.build(name, sources, kind, data_dir, options, output, run, version)
    if as_json:
        say(repr(report))
    shared.print_result(as_json, dataclasses.asdict(report), repr(report))
