"""A workbook with a sheet for each table."""

import io
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from ocrserve.document.amounts import Amount, amounts_of
from ocrserve.document.tables import Table, tables_of
from ocrserve.document.tree import Cell, Document
from ocrserve.outputs.base import NO_TABLES, Format, Original, Rendered
from ocrserve.outputs.markup import one_line

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
# The same document gives the same bytes.
CREATED = datetime(1980, 1, 1)
# Excel's own limits.
MAX_DIGITS, MAX_TEXT = 15, 32_767
CUT_SHORT = f"A cell has more than the {MAX_TEXT:,} characters that Excel holds, and was cut short. Use the format csv."
# In characters.
MIN_WIDTH, MAX_WIDTH = 6, 60
NAMES_CODES = re.compile(
    r"#|№|\b(?:account|acct|a/c|konto\w*|compte|cuenta|code|ref|reference|id|no|nr|zip|phone|tel|che(?:ck|que))\b", re.I
)
# As in 28.02 and 12.31.
DAY_AND_MONTH = (
    re.compile(r"(?:0?[1-9]|[12][0-9]|3[01])\.(?:0[1-9]|1[0-2])"),
    re.compile(r"(?:0[1-9]|1[0-2])\.[0-3][0-9]"),
)


def _render(document: Document, _: Original) -> Iterator[Rendered]:
    from xlsxwriter import Workbook

    tables = tables_of(document.pages)
    # In memory, as a document must not be left on a disk.
    with Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        book.set_properties({"created": CREATED})
        style = cache(lambda **keys: book.add_format({"valign": "top", **keys}))
        for number, table in enumerate(tables, 1):
            _write(book.add_worksheet(f"Table {number}, page {table.pages[0]}"), table, style)
        if not tables:
            book.add_worksheet("No tables")
    too_long = any(len(cell.text) > MAX_TEXT for table in tables for cell in table.cells)
    yield Rendered(buffer.getvalue(), (CUT_SHORT,) if too_long else () if tables else (NO_TABLES,))


def _write(sheet: Any, table: Table, style: Any) -> None:
    columns: list[list[Cell]] = [[] for _ in range(table.width)]
    for cell in table.cells:
        columns[cell.column].append(cell)
    for index, cells in enumerate(columns):
        body = [cell for cell in cells if not cell.header]
        title = " ".join(cell.text for cell in cells if cell.header)
        numbers = dict(zip(body, _numbers([cell.text for cell in body], title), strict=True))
        longest = max((len(cell.text) for cell in cells if cell.column_span == 1), default=0)
        sheet.set_column(index, index, min(max(longest + 3, MIN_WIDTH), MAX_WIDTH))
        for cell in cells:
            amount = numbers.get(cell)
            shown = _number_format(amount) if amount else "@"
            look = style(num_format=shown, bold=cell.header, text_wrap=not amount)
            if cell.row_span > 1 or cell.column_span > 1:
                sheet.merge_range(cell.row, index, cell.row + cell.row_span - 1, index + cell.column_span - 1, "", look)
            if amount:
                sheet.write_number(cell.row, index, float(amount.signed / (100 if amount.after == "%" else 1)), look)
            elif text := one_line(cell.text):
                sheet.write_string(cell.row, index, text, look)
    if 0 < table.header_rows < len(table.rows):
        sheet.freeze_panes(table.header_rows, 0)


def _numbers(texts: Sequence[str], title: str) -> list[Amount | None]:
    """Return the amounts of a column that leave no doubt."""
    amounts = amounts_of(texts)
    figures = [text for text in texts if any(map(str.isdigit, text))]
    dates = any(all(pattern.fullmatch(text) for text in figures) for pattern in DAY_AND_MONTH)
    if dates and (len(figures) > 2 or any(text[0] == "0" for text in figures)):
        return [None] * len(texts)
    whole = [text for text, amount in zip(texts, amounts, strict=True) if amount and _may_be_code(text, amount)]
    codes = (
        NAMES_CODES.search(title)
        or any(re.fullmatch("0[0-9 ]+", text) for text in texts)
        or (len(whole) == len(figures) and all(text.startswith("(") for text in whole))
    )
    # Codes have one length, and counts are short.
    longest = 0 if codes else 7 if len({len(text) for text in whole}) > 1 else 4
    # Beside unmarked amounts a credit may be either sign.
    sides = {amount.side and amount.is_debit for amount in amounts if amount and amount.value}
    unclear = {"", False} <= sides

    def is_sure(text: str, amount: Amount) -> bool:
        most = longest if _may_be_code(text, amount) else MAX_DIGITS
        return len(amount.value.as_tuple().digits) <= most and not (unclear and amount.side)

    return [amount if amount and is_sure(text, amount) else None for text, amount in zip(texts, amounts, strict=True)]


def _may_be_code(text: str, amount: Amount) -> bool:
    """A sign proves nothing, as telephone numbers and notes have them too."""
    in_thousands = amount.grouped and (" " not in text or len(amount.value.as_tuple().digits) < 9)
    return not (amount.decimals or amount.before or amount.after or in_thousands)


def _number_format(amount: Amount) -> str:
    """It keeps the currency, the decimals and the side in sight."""
    digits = ("#,##0" if amount.grouped else "0") + ("." + "0" * amount.decimals if amount.decimals else "")
    before = amount.before and f'"{amount.before}{" " * amount.before[-1].isalpha()}"'
    shown = before + digits + (amount.after if amount.after in ("", "%") else f'" {amount.after}"')
    return ";".join([f'{shown}" {amount.side}"'] * 2) if amount.side else shown


FORMAT = Format("xlsx", "xlsx", MEDIA_TYPE, _render, task="structure")
