import click

from my_datasets.cli import options as shared
from my_datasets.errors import DataError, human_size


@click.command("list")
@shared.data_dir
@shared.as_json
def list_datasets(data_dir: str | None, as_json: bool) -> None:
    """List the datasets, with their splits, size and state."""
    from my_datasets.registry import entries, lookup, status

    file, root = entries.find_file(), lookup.data_root(data_dir)
    datasets = status.statuses(root)
    rows = [("NAME", "KIND", "SPLITS", "SIZE", "STATE")] + [
        (
            one["name"],
            one["kind"] or "-",
            ", ".join(f"{split} {count:,}" for split, count in one["splits"].items()) or "-",
            human_size(one["bytes"]) if one["bytes"] else "-",
            one["state"] + (f" ({one['note']})" if one["note"] else ""),
        )
        for one in datasets
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    text = "\n".join([*lines, "", f"Registry: {file or 'none yet'}", f"Data: {root}"])
    shared.print_result(as_json, {"registry": file and str(file), "data_dir": str(root), "datasets": datasets}, text)
    for one in datasets:
        if one["state"] == "invalid":
            raise DataError(one["note"])
