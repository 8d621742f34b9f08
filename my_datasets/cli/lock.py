import click

from my_datasets.cli import options as shared
from my_datasets.cli.help import Command
from my_datasets.errors import say


@click.command(cls=Command, examples=["my-datasets lock pets"])
@shared.name
@shared.data_dir
@shared.as_json
def lock(name: str, data_dir: str | None, as_json: bool) -> None:
    """Build a registry entry, and write the file that holds every later build to the same examples."""
    from my_datasets.registry import locking

    report, path = locking.lock(name, data_dir)
    say(repr(report))
    result = {"name": name, "id": report.id, "lock": str(path), "changes": report.changes}
    shared.print_result(as_json, result, f"Locked {name} with the id {report.id}. Commit {path}.")
