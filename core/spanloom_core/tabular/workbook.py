"""The sheets of an .xlsx file, as lines of text cells."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from openpyxl import load_workbook

from spanloom_core.errors import InvalidInputError

MAX_UNPACKED_BYTES = 100_000_000
MAX_COLUMNS = 200


def read_sheets(content: bytes) -> Iterator[Iterator[tuple[int, list[str]]]]:
    with _readable():
        if sum(member.file_size for member in ZipFile(io.BytesIO(content)).infolist()) > MAX_UNPACKED_BYTES:
            raise InvalidInputError(f"The workbook unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB.")
        workbook = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    return (_lines(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible")


def _lines(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs state a wrong size
    with _readable():
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            yield line, [_text(value) for value in values[:MAX_COLUMNS]]


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{Decimal(f'{value:.15g}'):f}"  # the digits that a spreadsheet shows, without the binary noise
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None else str(value)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, KeyError, OSError, ParseError, ValueError) as error:
        raise InvalidInputError("The file is not a readable .xlsx workbook. Save it as CSV or .xlsx.") from error
