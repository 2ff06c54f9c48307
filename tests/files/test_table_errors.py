"""What is ambiguous, broken or past a limit gets a message with the file, the line and the cure."""

import bz2
import gzip
import lzma
import tracemalloc

import pytest

from mgcnn.data.pair_table import open_pairs
from mgcnn.data.pairs import Columns, read_pairs
from mgcnn.errors import InputError
from support.tables import HEADER, ROWS, delimited, json_lines, logged, parquet, strict, write, xlsx

TOP = "text_a,text_b,label\na,b,1\n"
BROKEN = {
    "too many fields": (TOP + "c,d,e,0\n", r"line 3: too many fields: 4, where the table has 3.* quotes"),
    "too many, last blank": (TOP + "c,d,0\nc,d,e,\nc,d,0\n", "line 4: too many fields"),
    "too many in tsv": ('text_a\ttext_b\tlabel\n"a\tb\tc\t1\n', "line 2: too many fields"),
    "bare decimal comma": ("text_a,text_b,score\na,b,3,5\nc,d,4,5\n", "line 2: too many fields"),
    "too few fields": (TOP + "c\n", r"line 3: too few fields: 1, .* line break"),
    "unclosed quote": (TOP + 'c,"d and\n', "line 3: a quote opens a cell, but none closes it"),
    "empty": ("\n\n", "the file is empty"),
    "header only": ("text_a,text_b,label\n", "no row has two texts and a label"),
    "one column": ("one text\nanother\n", "line 1: found one column"),
    "unknown names": (
        "links,rechts,wert\na,b,1\n",
        r"line 1: .*'links', 'rechts', 'wert'.*--data.text_a NAME",
    ),
    "no label": ("text_a,text_b\na,b\n", r"line 1: found no label column.*--data.label NAME"),
    "two labels": ("text_a,text_b,class,score\na,b,x,1\n", r"'class' \(column 3\) or 'score'.*--data.label"),
    "repeated name": ("text_a,text_b,text_b,label\na,b,c,1\n", "text_b could be"),
    "no header, three texts": ("a b c,d e f,g h i,1\n", r"line 1: can't tell .*--data.text_a"),
    "no header, two numbers": ("1,a b,c d,0\n2,e f,g h,1\n", r"no header.*--data.label"),
    "bad json": (json_lines(ROWS[:2]) + '{"text_a": "a",\n', "line 3: this is not JSON"),
    "json array of texts": ('["a", "b"]', "item 1: this is not a JSON object"),
    "cut json array": ('[\n  {\n "text_a": "a"},\n', "line 4: this is not JSON"),
    "a header below data": (delimited([*ROWS[:2], HEADER, *ROWS[2:]]), "line 3: .* could be a header"),
    "names or a pair": ("cat,dog\ncar,auto\n", "line 1: 'cat', 'dog' could be a header or data"),
    "joined with other names": (TOP + "sentence1,Sentence 2,class\n", "line 3: a second header"),
    "a stray quote among real ones": (TOP + '"Hi" he said,b,1\n"c, d",e,0\n', "line 3: a quote opens"),
    "late cell in a sheet": (
        lambda: xlsx(Pairs=[HEADER, *[["a", "b", 1]] * 1100, ["a", "b", 1, "note"]]),
        "line 1102: too many fields: 4.* Name the extra column",
    ),
    "strict workbook": (lambda: strict(xlsx(Pairs=[HEADER, *ROWS])), "Strict Open XML.*Excel Workbook"),
    "json comment": ("// pairs\n" + json_lines(), "line 1: this is not JSON"),
    "list as text": (json_lines([[["a"], "b", 1]]), "line 1: a text, .* is a list"),
    "deep json": ('{"text_a": ' + "[" * 200_000 + "\n", "line 1: the JSON is nested too deep"),
    "long line": (TOP + "é" * 600_000 + ",b,1\n", "line 3: .* limit of 1 MB"),
    "joined in another order": (TOP + "sentence2,sentence1,label\n", "line 3: a second header"),
    "joined with the label first": (TOP + "label,text_a,text_b\n", "line 3: a second header"),
    "thousands comma": (
        "text_a;text_b;score\na;b;900\nc;d;1,250\ne;f;700.5\n",
        "line 3: .*'1,250'.*thousands",
    ),
    "thousands point": ("text_a;text_b;score\na;b;1.250\ne;f;700,5\n", "line 2: .*'1.250'.*thousands"),
    "formula as text": (lambda: xlsx(Pairs=[HEADER, ["a", "=A2", 1]]), "line 2: a text, '=A2', is a formula"),
    "formula as label": (
        lambda: xlsx(Pairs=[HEADER, ROWS[0], ["a", "b", "=C2"]]),
        "line 3: the label, '=C2'.* save",
    ),
    "joined encodings": ((TOP + "é,è,1\n").encode() + "ü,u,1\n".encode("cp1252"), "line 4: .* as UTF-8"),
    "cut bz2": (bz2.compress(TOP.encode())[:-9], "damaged or cut short"),
    "cut xz": (lzma.compress(TOP.encode())[:-9], "damaged or cut short"),
    "damaged utf-8": ((TOP + "éé").encode() + b"\xc3,b,1\n", "line 3: .* Save the file as UTF-8"),
    "cut utf-16": (TOP.encode("utf-16")[:-1], "text is damaged"),
    "cut gzip": (gzip.compress(TOP.encode() * 900)[:-9], "damaged or cut short"),
    "cut parquet": (lambda: parquet()[:-20], "Parquet file is damaged"),
    "cut xlsx": (lambda: xlsx(Pairs=[HEADER])[:-40], "damaged workbook"),
    "xls": (b"\xd0\xcf\x11\xe0" + bytes(600), "as CSV or xlsx"),
    "binary": (bytes(range(256)) * 4, "not text"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_message_names_the_place_and_the_cure(case, tmp_path):
    content, message = BROKEN[case]
    path = write(tmp_path, content() if callable(content) else content)
    with pytest.raises(InputError, match=message) as raised:
        read_pairs(path)
    assert str(raised.value).startswith(str(path))
    assert len(str(raised.value)) < len(str(path)) + 300


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (Columns(label="gold"), "no column 'gold'. The columns are 'text_a', 'text_b', 'label'"),
        (Columns(text_a=4), "no column 4. Set --data.text_a from 1 to 3"),
        (Columns(text_b="text_a"), "both texts are the same column"),
        (Columns(label=2), "also one of the texts"),
    ],
)
def test_wrong_column_settings(columns, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_pairs(write(tmp_path, TOP), columns)


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_pairs(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="this is a folder"):
        read_pairs(tmp_path)


def test_skipped_rows_are_counted_aloud(tmp_path):
    with logged() as log:
        pairs = read_pairs(write(tmp_path, TOP + "c,d,0\ne,f,NA\ne,f,-\ne,f,\ne,f\n ,g,1\n"))
    assert pairs.lines == [2, 3]
    assert "line 4: skipped 4 unlabelled rows" in log.getvalue()
    assert "line 7: 1 row had too few fields" in log.getvalue()
    assert "line 8: skipped 1 row with an empty text" in log.getvalue()


@pytest.mark.parametrize("second", [[HEADER, *ROWS[2:]], ROWS[2:]], ids=["named", "continued"])
def test_of_several_sheets_of_data_one_must_be_named(second, tmp_path):
    path = write(tmp_path, xlsx(Train=[HEADER, *ROWS[:2]], **{"More rows": second}), "book.xlsx")
    with pytest.raises(InputError, match=r"sheets 'Train', 'More rows'.*book.xlsx:Train"):
        read_pairs(path)
    assert read_pairs(f"{path}:Train").text_a == [row[0] for row in ROWS[:2]]
    with pytest.raises(InputError, match=r"no such sheet\. The sheets are .*'Train', 'More rows'"):
        read_pairs(f"{path}:Test")


def test_a_text_just_under_the_limit_is_read(tmp_path):
    text = "word, " * 170_000 + "end"
    assert read_pairs(write(tmp_path, delimited([HEADER, [text, "b", 1]]))).text_a == [text]


def peak_megabytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("rest", [b"x" * 10_000, b"x" * 9999 + b"\n"], ids=["one line", "one quoted field"])
def test_an_endless_row_is_refused_in_bounded_memory(rest, tmp_path):
    path = write(tmp_path, gzip.compress(TOP.encode() + b'"a","' + rest * 4000, compresslevel=1))

    def refuse():
        with pytest.raises(InputError, match=r"line 3: .*1 MB"):
            read_pairs(path)

    assert peak_megabytes(refuse) < 15


def test_rows_are_streamed(tmp_path):
    path = write(tmp_path, delimited([HEADER, *[["a" * 5000, "b", 1]] * 4000]))

    def count():
        with open_pairs(path, Columns()) as table:
            assert sum(1 for _ in table.rows) == 4000

    assert peak_megabytes(count) < 12
