"""CSV and TSV files with named columns, as spreadsheets save them in any locale."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from deixis.core.errors import InputError
from deixis.data.fields import read_text

_TITLE_ROWS = 20


def read_table(
    path: Path, columns: Mapping[str, Sequence[str]], problems: list[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and cells. `columns` gives the headings that each name may have."""
    text = read_text(path)
    try:
        for delimiter in ",;\t|":
            rows = csv.reader(
                io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True
            )
            for header in islice(rows, _TITLE_ROWS):
                if places := _places(header, columns):
                    break
            else:
                continue
            for row in rows:
                if row == header or not "".join(row).strip():
                    continue
                # An extra cell means that a delimiter inside a text has shifted the others.
                if len(row) <= max(places.values()) or "".join(row[len(header) :]).strip():
                    problems.append(
                        f"{path.name}: line {rows.line_num} has {len(row)} cells and the header "
                        f"{len(header)}; correct it, and quote texts that hold {delimiter!r}"
                    )
                else:
                    yield rows.line_num, {name: row[at].strip() for name, at in places.items()}
            return
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}); check its quotes") from None
    wanted = ", ".join(headings[0] for headings in columns.values())
    raise InputError(f"{path} has no header with the columns {wanted}; add one")


def _places(header: list[str], columns: Mapping[str, Sequence[str]]) -> dict[str, int] | None:
    cells = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in header]
    found = {name: [cells.index(h) for h in own if h in cells] for name, own in columns.items()}
    return {name: at[0] for name, at in found.items()} if all(found.values()) else None
