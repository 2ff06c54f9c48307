"""What goes in comes out: each reader gives the cells that the user sees, and each writer keeps them."""

import csv
import datetime as dt
import io
import json
import re
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgcnn.data.texts import open_texts
from mgcnn.errors import InputError
from mgcnn.files.output import FORMATS, Results, write_file
from mgcnn.files.tables.objects import read_objects
from support.tables import json_lines, parquet, write

AWKWARD = [*"a ,;|\t\"'\\\r\n\0\x1b", "007", "1.10", "NA", "#N/A", "_x000D_", "_x0041_", "-5%", "--"]
cell = st.lists(
    st.sampled_from([*AWKWARD, "=1+1", "@a"]) | st.characters(codec="utf-8", exclude_characters="\ufeff"),
    max_size=6,
).map("".join)
tables = st.lists(st.tuples(cell, cell), min_size=1, max_size=5).map(
    lambda rows: [[str(number), *row] for number, row in enumerate(rows)]
)
HEADER = ["id", "text", "note"]


def cells_of(path):
    with open_texts(path, ["text"]) as table:
        return [table.header, *(cells for _, cells in table.rows)]


@pytest.mark.parametrize("form", FORMATS)
@settings(max_examples=60)
@given(rows=tables)
def test_any_table_survives_being_written_and_read(form, tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / f"cells.{form}"
    write_file(Results(HEADER, rows), path)
    header, *found = cells_of(path)
    if form in ("csv", "tsv"):  # these gain a ' before a formula, which needs one of these signs
        for row, other in zip(rows, found, strict=True):
            for place, text in enumerate(row):
                if re.search("[-+=@＋－＝＠]", text) and other[place].replace("'", "") == text.replace(
                    "'", ""
                ):
                    other[place] = text
    assert [header, *found] == [HEADER, *rows]


@pytest.mark.parametrize("form", ["parquet", "json lines", "json array"])
@settings(max_examples=40)
@given(rows=tables)
def test_any_table_from_another_writer_is_read_as_it_is(form, tmp_path_factory, rows):
    array = pd.DataFrame(rows, columns=HEADER).to_json(orient="records")
    content = {"parquet": parquet(rows, HEADER), "json lines": json_lines(rows, HEADER), "json array": array}
    assert cells_of(write(tmp_path_factory.getbasetemp(), content[form])) == [HEADER, *rows]


DAY = dt.datetime(2024, 1, 5)
SHOWN = [
    (501, "00000", "00501"),
    (0.15, "0%", "15%"),
    (0.1234, "0.0%", "12.3%"),
    (1e16, "General", "10000000000000000"),
    (0.1 + 0.2, "General", "0.3"),
    (-3, "General", "-3"),
    (1.1, "0.00", "1.10"),
    (2.5, "0", "3"),
    (0.5, "#.##", ".5"),
    (-1234.5, "#,##0.00", "-1,234.50"),
    (-5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($5.00)"),
    (0, '0.0;-0.0;"-"', "-"),
    (5, "#,##0.00\\ [$€-407]", "5.00 €"),
    (1500000, '0.0,,"M"', "1.5M"),
    (2125551234, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(212) 555-1234"),
    (5551234, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "555-1234"),
    (1234567, "000-00-0000", "001-23-4567"),
    (7, '"INV-"0000', "INV-0007"),
    (12345, "0.00E+00", "1.23E+04"),
    (1.5, "# ?/?", "1 1/2"),
    (0.25, "# ?/8", "2/8"),
    (1.5, '# ?/?" in"', "1 1/2 in"),
    (2.5, '# ?/8" in"', "2 4/8 in"),
    (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
    (1234.5, openpyxl.styles.numbers.BUILTIN_FORMATS[44], "$1,234.50"),
    ("abc", '"ID-"@', "ID-abc"),
    (DAY, '[$-411]ggge"年"m"月"d"日"', "2024-01-05"),
    (-dt.timedelta(hours=2, minutes=30), "[h]:mm", "-2:30"),
    (7, ";;;", "7"),
    (True, "General", "TRUE"),
    (DAY, "mm-dd-yy", "2024-01-05"),
    (DAY, "dd/mm/yyyy", "05/01/2024"),
    (DAY, "[$-409]mmm\\ d\\,\\ yyyy;@", "Jan 5, 2024"),
    (DAY, "dddd, mmmm dd", "Friday, January 05"),
    (DAY.replace(hour=3, minute=4), "YYYY-MM-DD HH:MM:SS", "2024-01-05 03:04:00"),
    (dt.time(13, 5), "h:mm AM/PM", "1:05 PM"),
    (dt.time(0, 1, 2, 300_000), "mm:ss.0", "01:02.3"),
    (dt.timedelta(hours=30, minutes=2), "[h]:mm:ss", "30:02:00"),
]


def test_a_workbooks_cells_are_read_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text", "value"])
    for row, (value, code, _) in enumerate(SHOWN, 2):
        book.active.append([code, value])
        book.active.cell(row, 2).number_format = code
    book.save(tmp_path / "shown.xlsx")
    assert cells_of(tmp_path / "shown.xlsx")[1:] == [[code, shown] for _, code, shown in SHOWN]


def test_typed_columns_are_read_as_they_are_shown(tmp_path):
    last = pa.array([dt.datetime(9999, 12, 31, 23, tzinfo=dt.UTC)], pa.timestamp("us", "Asia/Tokyo"))
    shown = {
        "text": (pa.array(["a"]), "a"),
        "narrow": (pa.array([0.1], pa.float32()), "0.1"),
        "vector": (pa.array([[0.1]], pa.list_(pa.float32())), "[0.1]"),
        "id": (pa.array([1.25e16]), "12500000000000000"),
        "zero": (pa.array([0], pa.decimal128(20, 8)), "0.00000000"),
        "day": (pa.array([DAY]), "2024-01-05"),
        "time": (pa.array([DAY.replace(hour=3)]), "2024-01-05 03:00:00"),
        "last": (last, "10000-01-01 08:00:00+0900"),
        "inside": (pa.StructArray.from_arrays([last], ["é"]), '{"é": "10000-01-01 08:00:00.000000+0900"}'),
        "picture": (pa.array([b"\xff" * 300_000]), "\\xff" * 300_000),
    }
    pq.write_table(pa.table({name: column for name, (column, _) in shown.items()}), tmp_path / "typed")
    assert cells_of(tmp_path / "typed") == [list(shown), [text for _, text in shown.values()]]


def test_a_frames_cells_are_read_as_they_are_shown():
    frame = pd.DataFrame({"narrow": np.float32([0.1, np.nan]), "day": [DAY, None], "count": [1, 2]})
    rows = [cells for _, cells in read_objects(frame, "frame").records]
    assert rows == [["0.1", "2024-01-05", "1"], ["", "", "2"]]


def test_json_keeps_its_numbers_as_they_are_spelled(tmp_path):
    path = write(tmp_path, '{"text": 1.10, "id": 12345678901234567890.0, "more": {"é": [1e3, "1", true]}}')
    assert cells_of(path)[1] == ["1.10", "12345678901234567890.0", '{"é": [1e3, "1", true]}']


def test_a_late_key_is_a_column_of_a_file_and_stops_a_pipe(tmp_path, monkeypatch):
    content = '{"text": "a"}\n' * 1100 + '{"text": "b", "note": "late"}\n'
    rows = cells_of(write(tmp_path, content))
    assert (rows[0], rows[-1]) == (["text", "note"], ["b", "late"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    with pytest.raises(InputError, match="line 1101: the key 'note'"):
        cells_of("-")


def test_a_workbook_holds_text_and_typed_results(tmp_path):
    rows = [["=1+1", "#N/A", "007", 0.5, True], ["a\r\nb", " b\r", "c", None, False]]
    write_file(Results(["=a", "b", "c", "score", "keep"], rows), tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [[cell.value for cell in row] for row in sheet][1:] == rows
    assert [cell.data_type for cell in (sheet["A1"], *sheet[2])] == list("ssssnb")


def test_repeated_names_and_blank_results_keep_their_columns(tmp_path):
    for form in ("parquet", "jsonl", "csv"):
        write_file(Results(["a", "a", "rank"], [["1", "2", None]], {"rank": int}), tmp_path / f"out.{form}")
    row = {"a": "1", "a_2": "2", "rank": None}
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [row]
    assert json.loads((tmp_path / "out.jsonl").read_text()) == row
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == [
        ["a", "a", "rank"],
        ["1", "2", ""],
    ]


@pytest.mark.parametrize("form", FORMATS)
def test_a_failure_leaves_the_earlier_file_and_nothing_else(form, tmp_path):
    def rows():
        yield ["a"]
        raise InputError("a late mistake")

    path = write(tmp_path, "earlier", f"out.{form}")
    with pytest.raises(InputError, match="a late mistake"):
        write_file(Results(["text"], rows()), path)
    assert [(other, other.read_text()) for other in tmp_path.iterdir()] == [(path, "earlier")]


def test_a_text_that_a_sheet_would_cut_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"row 2: .*32,767 characters.*Parquet"):
        write_file(Results(["text"], [["a" * 32_768]]), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())
