"""An ordinary file gives the same pairs as a clean one."""

import bz2
import csv
import gzip
import io
import json
import lzma
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgcnn.data.pair_table import open_pairs
from mgcnn.data.pairs import Columns, read_pairs
from support.tables import HEADER, ROWS, delimited, json_lines, logged, parquet, unquoted, write, xlsx

CLEAN = delimited()
TYPED = [[a, b, int(label)] for a, b, label in ROWS]
FORMS = {
    "comma": lambda: CLEAN,
    "semicolon": lambda: delimited(delimiter=";"),
    "pipe": lambda: delimited(delimiter="|"),
    "quoted tsv": lambda: delimited(delimiter="\t"),
    "unquoted tsv": unquoted,
    "all quoted": lambda: delimited(quoting=csv.QUOTE_ALL),
    "all quoted tsv": lambda: delimited(delimiter="\t", quoting=csv.QUOTE_ALL),
    "spaces after commas": lambda: unquoted(
        [HEADER, *([delimited([[cell]]).strip() for cell in row] for row in ROWS)], ", "
    ),
    "a space ends each line": lambda: delimited(quoting=csv.QUOTE_ALL, lineterminator=" \n"),
    "odd names beside usual ones": lambda: delimited(
        [
            ["No.", "sentence1", "sentence2", "label", "Notes from the reviewer"],
            *(["x", *row, "It is fine."] for row in ROWS),
        ]
    ),
    "bom": lambda: CLEAN.encode("utf-8-sig"),
    "utf-16": lambda: unquoted().encode("utf-16"),
    "utf-16-be": lambda: ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 unmarked": lambda: CLEAN.encode("utf-16-le"),
    "utf-32": lambda: CLEAN.encode("utf-32"),
    "windows-1252": lambda: CLEAN.encode("cp1252"),
    "crlf": lambda: delimited(lineterminator="\r\n"),
    "cr": lambda: delimited(lineterminator="\r"),
    "doubled cr": lambda: delimited(lineterminator="\r\r\n"),
    "no last line end": lambda: CLEAN.rstrip(),
    "empty rows": lambda: "\n,,\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": lambda: "Pairs, checked; March\n\n" + CLEAN,
    "padded title": lambda: '"Our pairs";;\nExported;Monday;\n;;\n' + delimited(delimiter=";"),
    "sep line": lambda: "sep=;\r\n" + delimited(delimiter=";"),
    "header case": lambda: delimited([[" Text A", "TEXT-B ", "Label"], *ROWS]),
    "glue names": lambda: unquoted([["question1", "question2", "is_duplicate"], *ROWS]),
    "nli names": lambda: json_lines(header=["premise", "hypothesis", "gold_label"]),
    "extra columns": lambda: delimited(
        [["", "label", "note", "text_b", "text_a"], *([7, label, "x, y", b, a] for a, b, label in ROWS)]
    ),
    "delimiter ends each line": lambda: CLEAN.replace("\n", ",\n"),
    "delimiter ends each row": lambda: delimited([HEADER, *([*row, ""] for row in ROWS)]),
    "a note in an unnamed column": lambda: CLEAN.replace("\n", ",\n").rstrip() + "check this",
    "no header, delimiter ends each line": lambda: delimited(ROWS).replace("\n", ",\n"),
    "joined files": lambda: delimited([HEADER, *ROWS[:2]]) + "\ufeff" + delimited([HEADER, *ROWS[2:]]),
    "no header": lambda: delimited(ROWS),
    "no header, tsv": lambda: unquoted(ROWS),
    "no header, label first": lambda: delimited([row[2:] + row[:2] for row in ROWS], delimiter=";"),
    "gzip": lambda: gzip.compress(CLEAN.encode("utf-16")),
    "bz2": lambda: bz2.compress(CLEAN.encode("cp1252")),
    "xz": lambda: lzma.compress(CLEAN.encode()),
    "joined sheets": lambda: xlsx(Pairs=[HEADER, *TYPED[:2], HEADER, *TYPED[2:]]),
    "an unsaved formula in another column": lambda: xlsx(
        Pairs=[[*HEADER, "n"], *([*row, "=1"] for row in TYPED)]
    ),
    "json lines": lambda: "\ufeff" + json_lines(TYPED).replace("\n", "\r\n\n"),
    "json array": lambda: json.dumps([dict(zip(HEADER, row, strict=True)) for row in TYPED]),
    "indented json array": lambda: json.dumps(
        [dict(zip(HEADER, row, strict=True)) for row in TYPED], indent=2
    ),
    "hits of search": lambda: delimited([["query_title", "entry_title", "label"], *ROWS]),
    "hits of search, whole": lambda: delimited(
        [
            [
                "query_index",
                "query_frage",
                "rank",
                "score",
                "entry_index",
                "entry_id",
                "entry_frage",
                "label",
            ],
            *([7, a, 1, 0.5, 8, "A9", b, label] for a, b, label in ROWS),
        ]
    ),
    "json keys vary": lambda: json_lines(ROWS[:2]) + json_lines(ROWS[2:], ["Text_A", "Text_B", "Label"]),
    "parquet": lambda: parquet(TYPED),
    "gzipped parquet": lambda: gzip.compress(parquet()),
    "xlsx": lambda: xlsx(Pairs=[HEADER, *TYPED]),
    "xlsx, later sheet": lambda: xlsx(
        Notes=[["Read me", "first"]], Pairs=[["Title"], [], *([None, *row] for row in [HEADER, *TYPED])]
    ),
    "xlsx, no header": lambda: xlsx(Pairs=TYPED),
}


def rows_of(pairs):
    return [list(row) for row in zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True)]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_rows(form, tmp_path):
    assert rows_of(read_pairs(write(tmp_path, FORMS[form](), "my pairs [1]*.json.gz"))) == ROWS


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.mark.parametrize("form", ["comma", "gzip", "json lines", "parquet", "xlsx"])
def test_standard_input(form, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Pipe(write(tmp_path, FORMS[form]()).read_bytes())))
    assert rows_of(read_pairs("-")) == ROWS


cells = st.text(
    st.sampled_from("ab ,;\t|\"'\\\r\n") | st.characters(codec="utf-8", exclude_characters="\ufeff")
)


@settings(max_examples=200)
@given(
    rows=st.lists(st.tuples(cells, cells, cells), max_size=6),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_the_csv_module_writes_reads_back(tmp_path_factory, rows, delimiter, quoting, encoding):
    rows = [[*row[:2], str(index), row[2]] for index, row in enumerate(rows)]
    text = delimited([[*HEADER, "note"], *rows], delimiter=delimiter, quoting=quoting, lineterminator="\r\n")
    with open_pairs(write(tmp_path_factory.getbasetemp(), text.encode(encoding)), Columns()) as table:
        assert [cells for _, cells in table.rows] == rows


@given(
    st.lists(st.lists(st.sampled_from(['"a', 'b"', '"c"', '"d," e', 'f "g" h', "i"]), min_size=2, max_size=2))
)
def test_unquoted_tsv_keeps_every_quote(tmp_path_factory, texts):
    rows = [[*row, "1"] for row in [["x", "y"], *texts]]
    assert rows_of(read_pairs(write(tmp_path_factory.getbasetemp(), unquoted([HEADER, *rows])))) == rows


@pytest.mark.parametrize("delimiter", ",\t")
def test_oddities_far_down_the_file(delimiter, tmp_path):
    rows = [["plain", "text", "0"]] * 3000 + [["two\nlines", 'a "café"', "1"], *ROWS]
    path = write(tmp_path, delimited([HEADER, *rows], delimiter=delimiter).encode("cp1252"))
    pairs = read_pairs(path)
    assert rows_of(pairs) == rows
    assert pairs.lines[2999:3002] == [3001, 3002, 3004]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "A crème brûlée costs £5."),
        ("cp1252", "It’s the last one."),
        ("cp1252", "We met at the café"),
        ("cp1250", "Mężczyzna gra na gitarze."),
        ("cp1250", "Vlak přijel o hodinu později, protože napadl sníh a řidič nemohl odjet."),
        ("cp1251", "Поезд опоздал на час."),
        ("cp932", "電車が一時間遅れました。"),
        ("gbk", "一个男人正在弹吉他。"),
        ("big5", "女孩在花園裡吃蘋果。"),
        ("utf-8", "naïve"),
    ],
)
@pytest.mark.parametrize("before", [1, 300])
def test_the_only_accents_may_be_in_the_last_row(encoding, text, before, tmp_path):
    rows = [["label", "text_a", "text_b"], *[["0", "plain " * 300, "text"]] * before, ["1", "A text.", text]]
    assert read_pairs(write(tmp_path, delimited(rows).rstrip().encode(encoding))).text_b[-1] == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_characters_and_line_ends_cross_blocks(encoding, tmp_path, monkeypatch):
    monkeypatch.setattr("mgcnn.files.lines._BLOCK", 101)
    rows = [["一个男人正在弹吉他。", "女孩在花园里吃苹果😊" + "!" * index, "1"] for index in range(99)]
    pairs = read_pairs(write(tmp_path, delimited([HEADER, *rows], lineterminator="\r\n").encode(encoding)))
    assert (rows_of(pairs), pairs.lines[-1]) == (rows, 100)


@pytest.mark.parametrize(
    "content",
    [
        "text_a;text_b\nA cat sat.;A cat sits.\n;\n",
        "text_a,text_b\nA cat sat.,A cat sits.\nText A,Text B\n",
        "| text_a | text_b |\n|---|---|\n| A cat sat. | A cat sits. |\n",
        "text_a | text_b\n:-: | -:\nA cat sat. | A cat sits.\n",
        " text_a | text_b\n--------+-------\n A cat sat. | A cat sits.\n",
    ],
)
def test_rows_that_are_no_pairs_are_skipped(content, tmp_path):
    with open_pairs(write(tmp_path, content), Columns()) as table:
        texts = [(cells[table.text_a].strip(), cells[table.text_b].strip()) for _, cells in table.rows]
    assert texts == [("A cat sat.", "A cat sits.")]


@pytest.mark.parametrize("first", [0, 1])
def test_fields_after_the_given_positions_shift_nothing(first, tmp_path):
    rows = [["news", "2015", label, a, b] for a, b, label in ROWS]
    rows[first] += ["note", "note"]
    rows[2] += ["note", "note"]
    assert rows_of(read_pairs(write(tmp_path, unquoted(rows)), Columns(4, 5, 3))) == ROWS


def test_a_label_by_position_leaves_the_texts_to_be_found(tmp_path):
    path = write(tmp_path, unquoted([[str(index), *row] for index, row in enumerate(ROWS)]))
    assert rows_of(read_pairs(path, Columns(label=4))) == ROWS


def test_other_labels_show_that_a_comma_is_decimal(tmp_path):
    assert read_pairs(write(tmp_path, "text_a;text_b;score\na;b;1,250\nc;d;0,4\n")).labels == ["1,250", "0,4"]


def test_excel_quotes_tsv_fields_for_their_commas(tmp_path):
    path = write(tmp_path, 'text_a\ttext_b\tlabel\n"one, two"\tthree\t1\nfour\tfive\t0\n')
    assert read_pairs(path).text_a == ["one, two", "four"]


def test_a_stray_quote_in_csv_swallows_no_row(tmp_path):
    rows = [['"Open', "b", "1"], ["c", "d", "0"], ['"Hi" he said', "e", "1"]]
    assert rows_of(read_pairs(write(tmp_path, unquoted([HEADER, *rows], ",")))) == rows


def test_class_names_without_a_header(tmp_path):
    rows = [[a, b, name] for (a, b, _), name in zip(ROWS, ["same", "other", "third"] * 2, strict=True)]
    assert rows_of(read_pairs(write(tmp_path, delimited(rows)))) == rows


@pytest.mark.parametrize("columns", [Columns("Links", "rechts", "WERT"), Columns(1, "2", 3)])
def test_columns_by_name_or_position(columns, tmp_path):
    assert (
        rows_of(read_pairs(write(tmp_path, delimited([["links", "rechts", "wert"], *ROWS])), columns)) == ROWS
    )


def test_half_an_emoji_in_json_is_replaced(tmp_path):
    assert read_pairs(write(tmp_path, json_lines([["a \ud83d", "b 😀", 1]]))).text_a == ["a \ufffd"]


@pytest.mark.parametrize(
    ("name", "kind", "count"),
    [
        ("msrp/msr_paraphrase_train.txt", "binary", 4076),
        ("msrp/msr_paraphrase_test.txt", "binary", 1725),
        ("sick/SICK_train.txt", "classes", 4500),
        ("sick/SICK_trial.txt", "similarity", 500),
        ("sick/SICK_test_annotated.txt", "classes", 4927),
        ("paws/dev.tsv", "binary", 8000),
        ("paws/test.tsv", "binary", 8000),
        ("stsb/stsb-en-train.csv", "similarity", 5749),
        ("stsb/stsb-en-dev.csv", "similarity", 1500),
        ("stsb/stsb-en-test.csv", "similarity", 1379),
    ],
)
def test_real_corpora_load_whole_and_without_warnings(corpora, name, kind, count):
    with logged() as log:
        assert len(read_pairs(corpora / name, kind=kind)) == count
    assert "starting here" not in log.getvalue()


def test_msrp_keeps_its_quotes(corpora):
    path = corpora / "msrp/msr_paraphrase_train.txt"
    lines = [line.split("\t") for line in path.read_text(encoding="utf-8").rstrip("\n").split("\n")[1:]]
    assert rows_of(read_pairs(path)) == [[a.strip(), b.strip(), label] for label, _, _, a, b in lines]


@pytest.mark.parametrize("text", ["piñata", "Muñoz y Muñoz", "à la carte", "£5", "don’t"])
def test_a_lone_accent_in_the_last_row_is_windows_1252(text, tmp_path):
    rows = [["A cat sat.", "A cat sits.", "0"]] * 50 + [[text, "Something else", "1"]]
    assert rows_of(read_pairs(write(tmp_path, delimited([HEADER, *rows]).encode("cp1252")))) == rows


def test_words_that_could_name_columns_are_a_pair_if_they_have_a_label(tmp_path):
    rows = [["cat", "dog", "other"], ["question", "answer", "antonym"], ["answer", "question", "antonym"]]
    assert rows_of(read_pairs(write(tmp_path, delimited([HEADER, *rows])))) == rows
