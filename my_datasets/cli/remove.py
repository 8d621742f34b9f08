import click

from my_datasets.cli import options as shared
from my_datasets.cli.help import Command
from my_datasets.errors import DataError, UsageError, suggest
from my_datasets.files import Location


@click.command(cls=Command, examples=["my-datasets remove cat2dog --delete-data", "my-datasets remove cat2dog:1.0.0"])
@shared.name
@click.option("--delete-data", is_flag=True, help="Delete the built data too. Photos are never deleted.")
@shared.data_dir
@shared.as_json
def remove(name: str, delete_data: bool, data_dir: str | None, as_json: bool) -> None:
    """Remove a dataset's entry from the registry, or delete one of its versions.

    NAME:VERSION deletes the built data of that version, and leaves the entry and the other versions.
    """
    from my_datasets.registry import edit, entries, lookup
    from my_datasets.stored.dataset import builds_of
    from my_datasets.stored.versions import Reference

    reference = Reference.parse(name)
    if reference.version:
        if not reference.exact_version:
            raise UsageError(f"{name} may mean several versions. Name one, as `my-datasets list` shows it.")
        stored = lookup.built(name, data_dir)
        lines = _delete(stored.data_dir / reference.name, [stored.path])
        shared.print_result(
            as_json, {"name": name, "entry_removed": False, "deleted": [str(stored.path)]}, "\n".join(lines)
        )
        return

    file = entries.find_file()
    root = lookup.data_root(data_dir)
    listed = entries.load(file)
    is_built = name in lookup.built_names(root)
    if name not in listed and not (delete_data and is_built):
        advice = "Pass --delete-data to delete what was built." if is_built else suggest(name, listed) if listed else ""
        raise DataError(f"There is no entry '{name}' in {file or 'any registry file'}. {advice}")
    lines = []
    if file and name in listed:
        edit.remove(file, name)
        lines.append(f"Removed {name} from {file}.")
    deleted = builds_of(root / name) if delete_data and is_built else []
    if deleted:
        lines += _delete(root / name, deleted)
    elif is_built:
        lines.append(f"Its built data stays in {root / name}; --delete-data deletes it.")
    result = {"name": name, "entry_removed": name in listed, "deleted": list(map(str, deleted))}
    shared.print_result(as_json, result, "\n".join(lines))


def _delete(folder: Location, versions: list[Location]) -> list[str]:
    from my_datasets.building import publish
    from my_datasets.review import cache

    left = publish.delete_builds(folder, versions)
    for path in versions:
        cache.forget(path)
    lines = [f"Deleted {path}." for path in versions]
    return lines + [f"Your own files were left in {path}." for path in left]
