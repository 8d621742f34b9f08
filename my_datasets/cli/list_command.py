import click

from my_datasets.cli import options as shared
from my_datasets.cli.help import Command
from my_datasets.errors import DataError, human_size
from my_datasets.files import Json


@click.command("list", cls=Command, examples=["my-datasets list --data-dir ~/datasets"])
@shared.data_dir
@shared.as_json
def list_datasets(data_dir: str | None, as_json: bool) -> None:
    """List the datasets and their versions, with their splits, size and state.

    The first line of each name is the version that the bare name means.
    """
    from my_datasets.registry import entries, lookup, status

    file = entries.find_file()
    root = lookup.data_root(data_dir)
    datasets = status.statuses(root)
    rows: list[tuple[str, ...]] = [("NAME", "VERSION", "KIND", "SPLITS", "SIZE", "ID", "STATE")]
    unbuilt = [one["name"] for one in datasets if one["is_public"] and one["state"] == "not built"]
    for dataset in (one for one in datasets if one["name"] not in unbuilt):
        others = [one for one in reversed(dataset["versions"]) if one["version"] != dataset["version"]]
        rows += [_cells(dataset["name"], one) for one in (dataset, *others)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    lines += ["", f"Public sets that are not built: {', '.join(unbuilt)}"] if unbuilt else []
    text = "\n".join([*lines, "", f"Registry: {file or 'none yet'}", f"Data: {root}"])
    shared.print_result(as_json, {"registry": file and str(file), "data_dir": str(root), "datasets": datasets}, text)
    for one in datasets:
        if one["state"] == "invalid":
            raise DataError(one["note"])


def _cells(name: str, dataset: Json) -> tuple[str, ...]:
    splits = ", ".join(f"{split} {count:,}" for split, count in dataset["splits"].items())
    size = human_size(dataset["bytes"]) if dataset["bytes"] else "-"
    note = f" ({dataset['note']})" if dataset["note"] else ""
    return (
        name,
        dataset["version"] or "-",
        dataset["kind"] or "-",
        splits or "-",
        size,
        dataset["id"] or "-",
        dataset["state"] + note,
    )
