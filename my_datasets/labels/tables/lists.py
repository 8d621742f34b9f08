"""Lists whose separator also stands within their cells, as a space does in a path or a comma in a caption."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from my_datasets.labels.tables.cells import Line, NamesPhoto
from my_datasets.photos.formats import has_photo_suffix

_LINES_LOOKED_AT = 200
_MOST_WORDS_IN_PATH = 8
_WORD = re.compile(r'"([^"]*)"(?=\s|$)|(\S+)')
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?|nan?", re.IGNORECASE)


class _Parts(NamedTuple):
    before: list[str]
    path: str  # Empty where the line has none.
    after: list[str]
    rest: str  # The words after the path, as they were typed.


def _parts(text: str, words_before: int, names_photo: NamesPhoto) -> _Parts:
    found = list(_WORD.finditer(text))
    words = [word[2] if word[1] is None else word[1] for word in found]
    ends = range(words_before + 1, min(len(words), words_before + _MOST_WORDS_IN_PATH) + 1)

    def path_to(end: int) -> str:
        return text[found[words_before].start() : found[end - 1].end()].strip('"')

    end = next((end for end in ends if has_photo_suffix(words[end - 1])), None)
    if end is None:
        end = next((end for end in reversed(ends) if names_photo(path_to(end))), None)
    if end is None:
        return _Parts([], "", words, "")
    after = words[end:]
    rest = after[0] if len(after) == 1 else text[found[end - 1].end() :].strip()
    return _Parts(words[:words_before], path_to(end), after, rest)


def _photos_named(texts: Sequence[str], words_before: int, names_photo: NamesPhoto) -> int:
    """Returns how many different photos the first lines name, with something beside them."""
    lines = (_parts(text, words_before, names_photo) for text in texts[:_LINES_LOOKED_AT])
    return len({line.path for line in lines if (line.before or line.after) and line.path and names_photo(line.path)})


def is_spaced(texts: Sequence[str], delimited: Sequence[Line], names_photo: NamesPhoto) -> bool:
    """`delimited` are its first lines, cut at the likeliest delimiter."""
    texts = texts[: len(delimited)]
    by_delimiter = {cell for line in delimited if len(line.cells) > 1 for cell in line.cells if names_photo(cell)}
    return max(_photos_named(texts, before, names_photo) for before in (0, 1)) > len(by_delimiter)


def split_at_spaces(texts: Sequence[str], names_photo: NamesPhoto) -> list[Line]:
    """The path stands first, or after one word such as its number or its label."""

    def fit(words_before: int) -> tuple[int, int]:
        lines = (_parts(text, words_before, names_photo) for text in texts[:_LINES_LOOKED_AT])
        with_suffix = sum(has_photo_suffix(line.path) and names_photo(line.path) for line in lines)
        return with_suffix, _photos_named(texts, words_before, names_photo)

    words_before = max((0, 1), key=fit)
    numbered = {}
    for number, text in enumerate(texts, 1):
        if text.strip() and not text.startswith("#"):
            numbered[number] = _parts(text, words_before, names_photo)

    first_row = next(number for number, parts in numbered.items() if parts.path)
    above = [parts.after for number, parts in numbered.items() if number < first_row]
    rows = [parts for parts in numbered.values() if parts.path]
    has_columns = _has_columns(rows, len(above[-1]) if above else 0)

    lines = []
    for number, parts in numbered.items():
        if parts.path:
            cells = [*parts.before, parts.path, *(parts.after if has_columns else [parts.rest])]
        elif number < first_row or has_columns:
            cells = parts.after
        else:
            cells = [*parts.after[: words_before + 1], " ".join(parts.after[words_before + 1 :])]
        lines.append(Line(number, cells))
    return lines


def _has_columns(rows: Sequence[_Parts], header_words: int) -> bool:
    """Says whether columns follow the path, and not one cell: a label of several words, tags, or a caption."""
    if len({len(parts.after) for parts in rows}) > 1:
        return False
    cell_count = len(rows[0].before) + 1 + len(rows[0].after)
    if cell_count == header_words:
        return True
    return any(all(_NUMBER.fullmatch(parts.after[index]) for parts in rows) for index in range(len(rows[0].after)))


def _has_loose_commas(texts: Sequence[str]) -> bool:
    """Says whether commas stand unquoted in texts. Where most lines have the same several columns, one is a mistake."""
    longer = [text for text in texts if text.count(",") > texts[0].count(",")]
    rests = [text.partition(",")[2] for text in longer]
    are_texts = all(re.search(r"[^\W\d]", rest) and not rest.startswith('"') for rest in rests)
    usual, count = Counter(text.count(",") for text in texts).most_common(1)[0]
    return bool(longer) and are_texts and (usual == 1 or 2 * count <= len(texts))


def names_and_texts(texts: Sequence[str], delimiter: str, names_photo: NamesPhoto) -> list[Line]:
    """Reads lines such as `a.jpg: a dog, asleep`, which have no header. Any other kind of list gives no lines."""
    numbered = {number: text.strip() for number, text in enumerate(texts, 1) if text.strip()}
    filled = list(numbered.values())

    def follows_the_names(mark: str) -> bool:
        are_named = [
            mark in text and names_photo(text.partition(mark)[0].strip()) for text in filled[:_LINES_LOOKED_AT]
        ]
        return 2 * sum(are_named) > len(are_named) and are_named[0]

    if follows_the_names(":"):
        mark = ":"
    elif delimiter == "," and follows_the_names(",") and _has_loose_commas(filled):
        mark = ","
    else:
        return []
    return [Line(number, text.split(mark, 1)) for number, text in numbered.items()]
