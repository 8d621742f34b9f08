"""Each example of a dataset has one line of text, which says what it is whatever its stored bytes are."""

import re
import unicodedata
import urllib.parse
from collections.abc import Sequence
from typing import NamedTuple

from my_datasets.conventions.splits import Split, split_in

_MOST_TARGET_LETTERS = 80
# These would break a line, or start a comment or a spreadsheet's formula.
_UNSAFE = re.compile(r"""[%\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]|^[=+\-@#"'\s]""")


def _escaped(text: str) -> str:
    text = text if text.isascii() else unicodedata.normalize("NFC", text)
    return _UNSAFE.sub(lambda sign: urllib.parse.quote(sign[0], "", errors="surrogatepass").replace("-", "%2D"), text)


class Entry(NamedTuple):
    name: str  # Where the two sides have a source each, it starts with a: or b:.
    split: str
    fold: str
    target: str  # For people to read. It is empty where the example has none.
    picture: str  # The identity of its first picture...
    partners: str  # ...and that of all its others, if any.
    values: str  # A digest of all else. It starts with r where it was taken from the record, and not from the plan.

    @classmethod
    def parse(cls, line: str) -> "Entry":
        name, split, fold, target, picture, partners, values = line.split("\t")
        name, target = (urllib.parse.unquote(text, errors="surrogatepass") for text in (name, target))
        return cls(name, split, fold, target, picture, partners, values)

    def as_line(self) -> str:
        name, split, fold, target, picture, partners, values = self
        return f"{_escaped(name)}\t{split}\t{fold}\t{_escaped(target)}\t{picture}\t{partners}\t{values}"

    @property
    def part(self) -> Split | None:
        """The split without any side."""
        return split_in(self.split, trusts_weak_words=True)


def entry_name(key: str, source: str) -> str:
    name = key if key.isascii() else unicodedata.normalize("NFC", key)
    return f"{source}:{name}" if source else name


def target_text(value: object, names: Sequence[str]) -> str:
    """Writes a label alike, whether it comes from a plan or from a record."""
    if isinstance(value, list):
        texts = filter(None, (target_text(one, names) for one in value))
        return ", ".join(sorted(set(texts)) if names else texts)[:_MOST_TARGET_LETTERS]
    if isinstance(value, int) and (names or value == -1):
        return names[value] if 0 <= value < len(names) else ""
    if isinstance(value, int | float):
        return "" if value != value else f"{value:.5g}"
    return value[:_MOST_TARGET_LETTERS] if isinstance(value, str) else ""
