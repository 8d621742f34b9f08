import click

from my_datasets.cli import options as shared
from my_datasets.errors import UsageError


@click.command()
@shared.name
@click.option("--out", metavar="FILE.html", help="Default: NAME.html, or no page with --json.")
@click.option(
    "--crop-size", type=click.IntRange(1), default=256, metavar="N", help="Flag smaller photos. Default: 256."
)
@shared.data_dir
@shared.as_json
def report(name: str, out: str | None, crop_size: int, data_dir: str | None, as_json: bool) -> None:
    """Write a page that shows a built dataset, with its duplicates and its odd photos."""
    from my_datasets.audit import findings, page
    from my_datasets.paths import as_path
    from my_datasets.registry import lookup

    stored = lookup.built(name, data_dir)
    file = as_path(out or f"{stored.record.name}.html") if out or not as_json else None
    if file and (file.is_dir() or (file.exists() and file.suffix.lower() not in (".html", ".htm"))):
        raise UsageError(f"{file} exists and is no HTML page, so it is left alone. Give --out FILE.html.")
    found = findings.examine(stored, crop_size)
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(page.render(found), "utf-8")
    counts = {"groups of duplicates": len(found.duplicates), "skipped": stored.record.outcomes["skipped"]}
    counts |= {
        flag.replace("_", " ").replace("gps", "with GPS"): len(indexes) for flag, indexes in found.flagged.items()
    }
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "nothing to flag"
    result = found.as_json() | {"out": file and str(file)} if as_json else {}
    shared.print_result(as_json, result, f"Wrote {file}: {len(found.photos):,} pictures; {summary}.")
