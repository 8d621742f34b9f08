import click

from my_datasets.cli import options as shared
from my_datasets.cli.help import Command
from my_datasets.errors import DataError

_MOST_LISTED = 20


@click.command(cls=Command, examples=["my-datasets verify cat_photos"])
@shared.name
@shared.data_dir
@shared.as_json
def verify(name: str, data_dir: str | None, as_json: bool) -> None:
    """Read every record of a built dataset, and check its checksums, its counts and that each image decodes."""
    from my_datasets.registry import lookup
    from my_datasets.review import verify as checks

    stored = lookup.built(name, data_dir)
    problems = checks.verify(stored)
    spec = lookup.find(stored.record.name)
    unlike = checks.differences_from_lock(stored, spec) if spec and not problems else []
    records = sum(stored.record.splits.values())
    result = {
        "name": name,
        "path": str(stored.path),
        "ok": not (problems or unlike),
        "records": records,
        "unlike_lock": unlike,
    }
    if as_json or not (problems or unlike):
        text = f"{name} is intact: {records:,} records in {len(stored.shards()):,} shard(s), and every image decodes."
        shared.print_result(as_json, result | {"problems": [problem._asdict() for problem in problems]}, text)
    if unlike:
        fix = f"Run `my-datasets build {stored.record.name}` to build it as it is locked."
        raise DataError("\n".join([f"{stored.path} is not as it is locked:", *(f"  {one}" for one in unlike), fix]))
    if problems:
        lines = [f"  {problem}" for problem in problems[:_MOST_LISTED]]
        lines += [f"  and {len(problems) - _MOST_LISTED:,} more, which --json lists"] * (len(problems) > _MOST_LISTED)
        fix = f"Copy it again, or rebuild it with `my-datasets build {stored.reference} --force`."
        raise DataError("\n".join([f"{stored.path} is damaged:", *lines, fix]))
