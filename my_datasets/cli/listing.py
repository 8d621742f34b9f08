import click

from my_datasets.cli import options as shared
from my_datasets.errors import DataError, human_size
from my_datasets.files import Json


@click.command("list")
@shared.data_dir
@shared.as_json
def list_datasets(data_dir: str | None, as_json: bool) -> None:
    """List the datasets, with their splits, size and state."""
    from my_datasets.registry import entries, lookup, status

    file = entries.find_file()
    root = lookup.data_root(data_dir)
    datasets = status.statuses(root)
    rows = [("NAME", "KIND", "SPLITS", "SIZE", "STATE"), *map(_cells, datasets)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    text = "\n".join([*lines, "", f"Registry: {file or 'none yet'}", f"Data: {root}"])
    shared.print_result(as_json, {"registry": file and str(file), "data_dir": str(root), "datasets": datasets}, text)
    for one in datasets:
        if one["state"] == "invalid":
            raise DataError(one["note"])


def _cells(dataset: "Json") -> tuple[str, ...]:
    splits = ", ".join(f"{split} {count:,}" for split, count in dataset["splits"].items())
    size = human_size(dataset["bytes"]) if dataset["bytes"] else "-"
    note = f" ({dataset['note']})" if dataset["note"] else ""
    return dataset["name"], dataset["kind"] or "-", splits or "-", size, dataset["state"] + note
