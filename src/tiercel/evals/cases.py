"""Files of cases: JSON Lines, or CSV as spreadsheets save it."""

import csv
import hashlib
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tiercel.core.errors import UsageError, suggest
from tiercel.core.fields import Field
from tiercel.core.files import shown
from tiercel.core.formats import check_format
from tiercel.evals.json_lines import LIMIT, append, read_bounded, read_lines, to_lines
from tiercel.process.platform.locks import locked

CASE = Field("case", dict[str, Any])
"""Of a failed check: the case that its test ran with."""
FORMAT = 1
VERSION = "tiercel_format"
"""Not "format", which may well be a field of the user's."""
MOST_CASES = 100_000
MOST_CELLS = 5_000_000
_TABLES = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


class Case(dict[str, Any]):
    """One test case's fields. A missing field gives an error that suggests the nearest name."""

    def __missing__(self, key: str) -> Any:
        raise UsageError(f'The case "{self.id}" has no field "{key}". {suggest(str(key), self)}')

    @property
    def id(self) -> str:
        """Its "id", or else a hash, so that its history stays its own when lines move."""
        own = next((value for key, value in self.items() if key.lower() == "id"), None)
        if own is not None and str(own).strip():
            return str(own).strip()
        return hashlib.sha256(json.dumps(self, sort_keys=True).encode()).hexdigest()[:8]


def read_cases(path: Path) -> list[Case]:
    """Read a file of cases, which must have at least one."""
    _refuse_workbook(path)
    if cases := _cases_in(path):
        return cases
    raise UsageError(f"{shown(path)}: has no case, so nothing would be tested.")


def _refuse_workbook(path: Path) -> None:
    if path.suffix.lower() in _WORKBOOKS:
        raise UsageError(f'{shown(path)}: is a workbook. Save its sheet as "CSV UTF-8", and name that file.')


def _cases_in(path: Path) -> list[Case]:
    cases: dict[str, tuple[int, Case]] = {}
    name = shown(path)
    for number, fields in _read_table(path) if path.suffix.lower() in _TABLES else read_lines(path):
        where = f"{name}: line {number}"
        if len(cases) == MOST_CASES:
            raise UsageError(f"{name}: has more than the limit of {MOST_CASES:,} cases. Split it.")
        if (version := fields.pop(VERSION, "")) not in ("", str(FORMAT)):  # a CSV cell is text
            check_format(int(version) if re.fullmatch(r"\d{1,9}", str(version)) else version, FORMAT, where)
        case = Case(fields)
        if (id := case.id) in cases:
            raise UsageError(f'{where} repeats the case "{id}" of line {cases[id][0]}. Give each its own id.')
        cases[id] = number, case
    return [case for _, case in cases.values()]


def _rows(path: Path) -> tuple[str, list[tuple[int, list[str]]]]:
    """The separator, and each row that is not empty with the number of its line."""
    text = read_bounded(path)
    if declared := re.match(r'"?sep=([^"\w\n])"?[,;\t]*(?=\n)', text):
        text = text[declared.end() :]
    header = re.sub(r'"[^"]*"', "", text.lstrip("\n ").partition("\n")[0])
    separator = declared[1] if declared else max(",;\t|", key=header.count)
    if text.count(separator) > MOST_CELLS:
        raise UsageError(f"{shown(path)}: has more than the limit of {MOST_CELLS:,} cells. Split it.")
    # A spreadsheet does not quote a cell that starts with a space, so only the header can show padding.
    is_padded = f"{separator} " in header
    csv.field_size_limit(max(csv.field_size_limit(), LIMIT))
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=is_padded)
    rows, line = [], 1
    try:
        for row in reader:
            rows += [(line, row)] if any(map(str.strip, row)) else []
            line = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f'{shown(path)}: line {line} is not CSV: {error}. Close each quote, and write "" for one inside.'
        ) from None
    return separator, rows


def _read_table(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    separator, rows = _rows(path)
    first, names = (rows[0][0], [name.strip() for name in rows[0][1]]) if rows else (0, [])
    if twice := next((name for name, times in Counter(names).items() if name and times > 1), None):
        raise UsageError(f'{shown(path)}: line {first} has the column "{twice}" twice. Rename one.')
    if separator == "," and names[1:] == [] and any(re.search(r"[;\t]", row[0]) for _, row in rows[1:2]):
        raise UsageError(f"{shown(path)}: line {first} must name the columns. Remove any title above them.")
    width = max((at for at, name in enumerate(names, 1) if name), default=0)
    for number, row in rows[1:]:
        unnamed = [cell for at, cell in enumerate(row) if cell.strip() and not (at < width and names[at])]
        if unnamed or len(row) < width:
            raise UsageError(
                f"{shown(path)}: line {number} does not fit the columns that line {first} names "
                f"({', '.join(filter(None, names))}). Name every column in the first line, with no title "
                f"above it, and put quotes around a cell that contains {separator!r}."
            )
        yield number, {name: cell for name, cell in zip(names, row, strict=False) if name}


def add_case(path: Path, fields: Mapping[str, Any], origin: Mapping[str, str]) -> tuple[Case, list[str]]:
    """Append a case, and return it with the other cases' fields that it lacks.

    `origin` says where it came from.
    """
    _refuse_workbook(path)
    with locked(path):
        return _add_case(path, fields, origin)


def _add_case(path: Path, fields: Mapping[str, Any], origin: Mapping[str, str]) -> tuple[Case, list[str]]:
    exists = path.exists() and bool(read_bounded(path).strip())
    others = _cases_in(path) if exists else []
    inputs = {key: value for key, value in fields.items() if key.lower() != "id"} or dict(origin)
    case = Case({"id": Case(inputs).id} | dict(origin) | inputs)
    if path.suffix.lower() in _TABLES:
        separator, rows = _rows(path) if exists else ("\t" if path.suffix.lower() == ".tsv" else ",", [])
        names = [name.strip() for name in rows[0][1]] if rows else [*case, VERSION]
        cells = {key: value if isinstance(value, str) else json.dumps(value) for key, value in case.items()}
        cells |= {VERSION: str(FORMAT), "ID": case.id, "Id": case.id}
        table = io.StringIO()
        ending = "\r\n" if exists and b"\r\n" in path.read_bytes() else "\n"
        is_odd = any(cell.startswith(" ") or "\r" in cell for cell in cells.values())
        quoting: Any = csv.QUOTE_ALL if is_odd else csv.QUOTE_MINIMAL
        writer = csv.writer(table, delimiter=separator, lineterminator=ending, quoting=quoting)
        writer.writerows([*([] if rows else [names]), [cells.get(name, "") for name in names]])
        case = Case({name: cells[name] for name in names if name in cells and name != VERSION})
        lines = table.getvalue().encode("utf-8", "backslashreplace")
    else:
        lines = to_lines([{VERSION: FORMAT} | case])
    own = {key: value for key, value in case.items() if key in inputs}
    if not own:
        raise UsageError(
            f"{shown(path)}: has no column for any of {', '.join(inputs)}. Use --set NAME=VALUE."
        )
    for other in others:
        shared = {key: value for key, value in own.items() if key in other}
        given = other.keys() - origin.keys() - {"id", "ID", "Id"}
        if other.id == case.id or (shared and given <= own.keys() and shared.items() <= other.items()):
            raise UsageError(f'{shown(path)}: already has this case, as "{other.id}".')
    append(path, lines)
    common = [key for key in (others[0] if others else ()) if all(key in other for other in others)]
    return case, [key for key in common if key not in case]
