import click

from my_datasets.cli import options as shared
from my_datasets.cli.help import Command


@click.command(cls=Command, examples=["my-datasets diff cat_photos:1.0.0 cat_photos:2.0.0"])
@click.argument("old")
@click.argument("new")
@shared.data_dir
@shared.as_json
def diff(old: str, new: str, data_dir: str | None, as_json: bool) -> None:
    """Compare two builds, example by example. Each is a name, or the folder of a built version."""
    from my_datasets.history import wording
    from my_datasets.history.difference import compare_stored
    from my_datasets.registry import lookup

    first, second = (lookup.built_or_at(text, data_dir) for text in (old, new))
    difference = compare_stored(first, second)
    ids = {"old_id": first.record.id or None, "new_id": second.record.id or None}
    shared.print_result(
        as_json, difference.as_json() | ids, "\n".join(wording.in_full(difference)) or "Nothing differs."
    )
