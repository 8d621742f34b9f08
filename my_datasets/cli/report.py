from typing import TYPE_CHECKING

import click

from my_datasets.cli import options as shared

if TYPE_CHECKING:
    from my_datasets.files import Location


@click.command()
@shared.name
@click.option("--out", metavar="FILE.html", help="Default: NAME.html, or no page with --json.")
@click.option(
    "--crop-size", type=click.IntRange(1), default=256, metavar="N", help="Flag smaller photos. Default: 256."
)
@click.option("--write-excludes", metavar="FILE", help="Write the findings as a list for build --exclude.")
@shared.data_dir
@shared.as_json
def report(
    name: str, out: str | None, crop_size: int, write_excludes: str | None, data_dir: str | None, as_json: bool
) -> None:
    """Write a page that shows a built dataset, with its duplicates and its odd photos."""
    from my_datasets.files import as_path
    from my_datasets.registry import lookup
    from my_datasets.review import excludes, findings, page

    stored = lookup.built(name, data_dir)
    file = as_path(out or f"{stored.record.name}.html") if out or not as_json else None
    listed = as_path(write_excludes) if write_excludes else None
    page.require_replaceable(file)
    earlier = excludes.earlier_text(listed, stored)
    found = findings.examine(stored, crop_size)
    if file:
        _write(file, page.render(found))
    if listed:
        _write(listed, excludes.as_text(found, earlier))
    counts = {"groups of duplicates": len(found.duplicates), "skipped": stored.record.outcomes["skipped"]}
    counts |= {
        flag.replace("_", " ").replace("gps", "with GPS"): len(indexes) for flag, indexes in found.flagged.items()
    }
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "nothing to flag"
    result = found.as_json() | {"out": file and str(file)} if as_json else {}
    text = f"Wrote {file}: {len(found.photos):,} pictures; {summary}."
    advice = f"\nWrote {listed}. Look it over, and build with --exclude {write_excludes}." if listed else ""
    shared.print_result(as_json, result, text + advice)


def _write(file: "Location", text: str) -> None:
    from my_datasets.files import writing

    file.parent.mkdir(parents=True, exist_ok=True)
    with writing(file) as draft:
        draft.write_bytes(text.encode())
