import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgcnn.files.writing import DelimitedWriter


def written(cells, delimiter=","):
    output = io.StringIO()
    DelimitedWriter(output, delimiter).write(cells)
    return output.getvalue()


@pytest.mark.parametrize("delimiter", ",\t")
@given(st.lists(st.lists(st.sampled_from([*'a ,;|\t\n"', "=1", "@a", "-a"])).map("".join), max_size=3))
def test_no_delimiter_finds_a_formula(delimiter, cells):
    for guess in ",;|\t":
        rows = csv.reader(io.StringIO(written(["id", *cells], delimiter)), delimiter=guess)
        assert not [cell for row in rows for cell in row if cell.lstrip().startswith(("=", "@", "-"))]


def test_only_what_could_run_is_marked():
    assert written(["a;=1+1;", "-3.5", "well; so-so", "-"]) == "a;'=1+1;,-3.5,well; so-so,-\n"
