import click

from my_datasets.cli import options as shared
from my_datasets.cli.help import Command
from my_datasets.errors import DataError, UsageError, human_size
from my_datasets.files import Json, as_path


@click.command(cls=Command, examples=["my-datasets inspect cat_photos", "my-datasets inspect 'records/*.tfrecord'"])
@click.argument("path", metavar="NAME|PATH")
@shared.build_options(shared.FOR_RECORDS)
@shared.data_dir
@shared.as_json
def inspect(path: str, options: Json, data_dir: str | None, as_json: bool) -> None:
    """Say what a built dataset is, or what a TFRecord file holds and how to parse it.

    PATH is a file, a glob in quotes, a folder or a TFDS directory.
    """
    from my_datasets.options import Options
    from my_datasets.registry import facts, lookup
    from my_datasets.rescue import inspection

    if _is_a_name(path, data_dir):
        if options:
            raise UsageError(
                f"--{next(iter(options))} is for TFRecord files, and {path} is a built dataset. Leave it out."
            )
        described = facts.describe(lookup.built(path, data_dir))
        shared.print_result(as_json, described, facts.as_text(described))
    else:
        result = inspection.inspect(path, Options().updated(options))
        shared.print_result(as_json, result, _as_text(result))


def _is_a_name(text: str, data_dir: str | None) -> bool:
    """Records at such a path come first. A folder of photos often has the name of its dataset."""
    from my_datasets.registry import lookup
    from my_datasets.rescue import record_files

    if not lookup.is_built_name(text, data_dir):
        return not as_path(text).exists() and lookup.is_registered(text)
    try:
        return not record_files.find(text)
    except DataError:
        return True


def _span(ends: list[int]) -> str:
    return f"{ends[0]:,}" if ends[0] == ends[1] else f"{ends[0]:,} to {ends[1]:,}"


def _as_text(result: Json) -> str:
    files = result["files"]
    records = result["records"]
    where = files[0] if len(files) == 1 else f"{len(files):,} files"
    lines = [f"{where}: {records:,} records ({result['record_type']}), {human_size(result['bytes'])}"]
    if result["sampled"] < records:
        lines.append(
            f"Counts cover every record. What each feature is was judged from a sample of {result['sampled']}."
        )
    for key, feature in result["features"].items():
        what = (
            feature["kind"] if feature["kind"] == feature["content"] else f"{feature['kind']} of {feature['content']}"
        )
        lengths = f" of {_span(feature['lengths'])} bytes" if feature["lengths"] else ""
        values = f"{_span(feature['values'])} value{'s' * (feature['values'] != [1, 1])}{lengths}"
        lines += ["", f"{key if key.isprintable() else ascii(key)}: {what}"]
        lines.append(f"  {feature['type']}, {values}, in {feature['present']:,} of {records:,} records")
        lines += [f"  e.g. {'; '.join(feature['samples'])}"] * bool(feature["samples"])
    lines += ["", "Findings:", *([f"- {finding['message']}" for finding in result["findings"]] or ["- none"])]
    return "\n".join([*lines, "", "To parse it with tf.data:", "", "```python", result["snippet"] + "```"])
