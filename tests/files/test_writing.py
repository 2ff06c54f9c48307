import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgcnn.files.output import Results, write_text
from mgcnn.files.writing import DelimitedWriter
from support.tables import logged

FORMULAS = [
    "=1+1",
    "@SUM(A1)",
    "-2+3+cmd|' /C calc'!A0",
    '+HYPERLINK ("x")',
    "- sum(A1)",
    "＝A1",
    "==1+1",
    "+$A$1&$B$1",
    "-(A1)",
    "+1-A1",
]


def written(cells, delimiter=",", output=None):
    output = output or io.StringIO()
    DelimitedWriter(output, delimiter).write(cells)
    return output.getvalue()


def read_back(cell):
    return next(csv.reader(io.StringIO(written([cell]), newline="")))[0]


@pytest.mark.parametrize("delimiter", ",\t")
@given(st.lists(st.lists(st.sampled_from([*'a ,;|\t\n"', "=1", "@a(1)", "-a(1)"])).map("".join), max_size=3))
def test_no_delimiter_finds_a_formula(delimiter, cells):
    for guess in ",;|\t":
        rows = csv.reader(io.StringIO(written(["id", *cells], delimiter)), delimiter=guess)
        assert not [cell for row in rows for cell in row if cell.lstrip().startswith(("=", "@", "-"))]


@pytest.mark.parametrize(
    "cell",
    [
        *("+44 20 7946 0958", "+1 (555) 123-4567", "+1-555-123-4567 ext. 12", "-5%", "-$5.00", "-1.234,50 €"),
        *(
            "-EUR 5",
            "-1e-3",
            "-18 °C",
            "48.85; -2.35",
            "- milk\n- eggs (large)\n- B12",
            "a\rb\r\nc",
            "-",
            "--",
        ),
        *(
            "- item(s) missing",
            "- Red | Blue",
            "-USD5.00",
            "-kr 5",
            "a; =====",
            "thanks; @anna",
            "a | -b",
            "x; => y",
            "red \x1b[31mtext",
        ),
    ],
)
def test_what_is_no_formula_goes_out_as_it_came(cell):
    assert read_back(cell) == cell


@pytest.mark.parametrize(
    "cell", [*FORMULAS, " =A1", "\t=A1", "\r=A1", "-A1", "+1+1", "-2*3", '-"a,b"&A1', "-1\n+f(2)"]
)
def test_a_formula_is_guarded(cell):
    assert read_back(cell).startswith("'") and read_back(cell).replace("'", "") == cell.replace("'", "")


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_after_another_delimiter_is_guarded(formula):
    assert read_back(f"a;{formula}") == f"a;'{formula}"


def test_guarded_cells_are_counted():
    with logged() as log:
        write_text(Results(["a", "b"], [["=A1", "-1"], ["x", "x;=A1;=A2"]]), io.StringIO(), "csv")
    assert "in 2 cells" in log.getvalue()


def test_a_terminal_is_sent_no_control_characters():
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    assert written(["\x1b[31m\u202e"], output=Terminal()) == "\\u001b[31m\\u202e\n"
