import click

from my_datasets.cli import options as shared
from my_datasets.errors import DataError, suggest


@click.command()
@shared.name
@click.option("--delete-data", is_flag=True, help="Delete the built data too. Photos are never deleted.")
@shared.data_dir
@shared.as_json
def remove(name: str, delete_data: bool, data_dir: str | None, as_json: bool) -> None:
    """Remove a dataset's entry from my_datasets.toml."""
    from my_datasets.building import publishing
    from my_datasets.registry import editing, entries, lookup
    from my_datasets.review import cache

    file = entries.find_file()
    root = lookup.data_root(data_dir)
    listed = entries.load(file)
    is_built = name in lookup.built_names(root)
    if name not in listed and not (delete_data and is_built):
        advice = "Pass --delete-data to delete what was built." if is_built else suggest(name, listed) if listed else ""
        raise DataError(f"There is no entry '{name}' in {file or 'any registry file'}. {advice}")
    lines = []
    if file and name in listed:
        editing.remove(file, name)
        lines.append(f"Removed {name} from {file}.")
    deleted = publishing.delete_builds(root / name) if delete_data and is_built else []
    for path in deleted:
        cache.forget(path)
    lines += [f"Deleted {path}." for path in deleted]
    lines += [f"Your own files in {path} were left there." for path in deleted if path.exists()]
    if is_built and not delete_data:
        lines.append(f"Its built data stays in {root / name}; --delete-data deletes it.")
    result = {"name": name, "entry_removed": name in listed, "deleted": list(map(str, deleted))}
    shared.print_result(as_json, result, "\n".join(lines))
