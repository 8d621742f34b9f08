"""What the summary says of a rebuild."""

from collections.abc import Iterator

from my_datasets.files import Json
from my_datasets.history import wording
from my_datasets.history.difference import Difference
from my_datasets.history.wording import Change
from my_datasets.stored.dataset import Stored


def _of_the_build(old: Stored, sources: list[str], kind: str, output: Json) -> Iterator[Change]:
    before = old.record
    if before.sources != sources:
        yield Change(f"The source was {' and '.join(before.sources) or 'the builder alone'}.")
    if before.kind != kind:
        yield Change(f"The kind was {before.kind}, and is now {kind}.", not before.is_sample)
    for name, value in output.items():
        if before.output.get(name) != value:
            yield Change(f"{name} was {before.output.get(name) or 'not set'}, and is now {value or 'not set'}.")


def since(
    old: Stored, difference: Difference, sources: list[str], kind: str, output: Json, is_replaced: bool
) -> list[Change]:
    found = [
        *_of_the_build(old, sources, kind, output),
        *wording.of_options(difference),
        *wording.of_features(difference),
        *wording.of_examples(difference),
    ]
    if not is_replaced:
        summary = "The differences follow." if found else "Nothing differs."
        return [Change(f"Version {old.version} stays, and this one is compared with it. {summary}"), *found]
    if converted := old.file_formats[1:]:
        found.append(Change(f"The copies in {' and '.join(converted)} went with the old data. Convert it again."))
    return found
