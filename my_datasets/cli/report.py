import sys
import threading
from typing import TYPE_CHECKING

import click

from my_datasets.cli import options as shared
from my_datasets.cli.help import Command
from my_datasets.errors import UsageError, say

if TYPE_CHECKING:
    from my_datasets.review.review import Review


@click.command(
    cls=Command,
    examples=[
        "my-datasets report cat_photos --serve --write-excludes cats.excludes",
        "my-datasets report cat_photos --content --json",
        "my-datasets report cat_photos --out cats.html",
    ],
)
@shared.name
@click.option("--serve", is_flag=True, help="Look through every photo in the browser, and keep, drop or relabel each.")
@click.option("--content", is_flag=True, help="Also find wrong labels, outliers and crops. Downloads an 88 MB model.")
@click.option("--model", metavar="FOLDER", help="For --content: a copy of facebook/dinov2-small, and no download.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="For --serve. Default: 0, a free one.")
@click.option("--write-excludes", metavar="FILE", help="The list for build --exclude that gets the findings.")
@click.option("--out", metavar="FILE.html", help="Default: NAME.html, or no page with --json or --serve.")
@click.option(
    "--crop-size", type=click.IntRange(1), default=256, metavar="N", help="Flag smaller photos. Default: 256."
)
@shared.data_dir
@shared.as_json
def report(
    name: str,
    serve: bool,
    content: bool,
    model: str | None,
    port: int | None,
    write_excludes: str | None,
    out: str | None,
    crop_size: int,
    data_dir: str | None,
    as_json: bool,
) -> None:
    """Show a built dataset in a browser, with its copies and its odd photos."""
    from my_datasets.registry import lookup
    from my_datasets.review.review import Review

    stored = lookup.built(name, data_dir)
    if port is not None and not serve:
        raise UsageError("--port is for the served page. Add --serve, or leave it out.")
    page_file = out or (None if as_json or serve else f"{stored.record.name}.html")
    review = Review(stored, crop_size, page_file, write_excludes, content or bool(model), model)
    if serve:
        _serve(review, port or 0, as_json)
        return

    lines = []
    if review.page_file:
        review.write_page()
        lines.append(f"Wrote {review.page_file}: {review.summary()}.")
    if review.list_file:
        review.write_list()
        lines.append(f"Wrote {review.list_file}. Look it over, and run `{review.rebuild_command()}`.")
    shared.print_result(as_json, review.as_json() if as_json else {}, "\n".join(lines))


def _serve(review: "Review", port: int, as_json: bool) -> None:
    import webbrowser

    with review.served(port) as (server, address):
        lines = [
            f"Serving {review.stored.reference} at {address}",
            f"Each decision is written to {review.list_file} at once. Stop with Ctrl+C.",
        ]
        shared.print_result(as_json, review.as_json() | {"address": address} if as_json else {}, "\n".join(lines))
        sys.stdout.flush()
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()  # Some browsers do not return.
        server.serve_forever()
    say(f"To apply the decisions, run `{review.rebuild_command()}`.")
