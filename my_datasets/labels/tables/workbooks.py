"""The sheets of an .xlsx file as lines of text."""

import datetime
import io
import warnings
import zipfile
from xml.etree.ElementTree import ParseError

import openpyxl

from my_datasets.errors import DataError
from my_datasets.labels.tables.cells import Line


def _as_shown(value: object, number_format: str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    is_padded = isinstance(value, int) and set(number_format or "") == {"0"}  # As the id 007 is.
    return str(value).zfill(len(number_format or "")) if is_padded else str(value)


def sheets(data: bytes, name: str) -> dict[str, list[Line]]:
    """Returns the sheets that are visible and hold anything, by title.

    A formula gives the result that was saved with it.
    """
    found = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # Of styles and charts.
            workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # Some programs write wrong ones.
                rows = ([_as_shown(cell.value, cell.number_format) for cell in row] for row in sheet.rows)
                lines = [Line(number, cells) for number, cells in enumerate(rows, 1) if any(cells)]
                if lines and sheet.sheet_state == "visible":
                    found[sheet.title] = lines
    except (zipfile.BadZipFile, KeyError, ValueError, OSError, ParseError) as error:
        raise DataError(f"{name} is damaged, or is no .xlsx workbook ({error}). Save it as .xlsx or CSV.") from error
    if not found:
        raise DataError(f"{name} has no sheet with anything in it. Give a table with a row for each photo.")
    return found
