import csv
import gzip
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from mgcnn.data.texts import open_texts
from mgcnn.errors import InputError
from support.tables import delimited, json_lines, parquet, unquoted, write, xlsx

TEXTS = ["Hello, where is my card?", 'It says "declined", twice.', "I paid 1,200 euros; why?", "Café fees"]
NUMBERED = [[str(index + 7), text] for index, text in enumerate(TEXTS)]
FORMS = {
    "lines": lambda: "\n".join(TEXTS),
    "lines with gaps": lambda: gzip.compress(("\r\n\r\n".join(TEXTS) + "\r\n").encode("cp1252")),
    "lines under a header": lambda: "\n".join(["Text", *TEXTS]),
    "one quoted column": lambda: delimited([["question"], *([text] for text in TEXTS)]),
    "csv": lambda: delimited([["id", "text"], *NUMBERED]),
    "title and semicolons": lambda: (
        "Our tickets\n\n" + delimited([["Nr", "Message"], *NUMBERED], delimiter=";")
    ),
    "unknown names": lambda: delimited([["nummer", "frage"], *NUMBERED]),
    "pandas index": lambda: delimited([["", "frage"], *NUMBERED]),
    "no header": lambda: delimited(NUMBERED),
    "no header, tsv": lambda: unquoted(NUMBERED),
    "a class beside it": lambda: unquoted([["intent", "utterance"], *(["card", text] for text in TEXTS)]),
    "json lines": lambda: json_lines(NUMBERED, ["id", "frage"]),
    "parquet": lambda: parquet([[text] for text in TEXTS], ["frage"]),
    "xlsx": lambda: xlsx(Sheet=[["id", "title"], *NUMBERED]),
    "xlsx, one column": lambda: xlsx(Sheet=[[text] for text in TEXTS]),
    "xlsx, one named column": lambda: xlsx(Sheet=[["text"], *([text] for text in TEXTS)]),
}


def read(tmp_path, content, *columns, name="list.dat"):
    with open_texts(write(tmp_path, content, name), columns) as texts:
        return [texts.text(cells) for _, cells in texts.rows]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_texts(form, tmp_path):
    assert read(tmp_path, FORMS[form]()) == TEXTS


@pytest.mark.parametrize(
    "lines",
    [
        [],
        ["Hello, world"],
        ["Paris, France", "Rome, Italy", "Oslo, Norway"],
        ["It costs 1,200 euros", "About 3,500 came"],
        ["2,5 mg", "1,5 mg"],
        ['"Open', "--", 'shut"', "7"],
        ["Where is it?", "Name, address", "Is it far?", "title", "Who knows?"],
        ["Question?", "Answer."],
        ["\tindented", "\ttoo"],
    ],
)
def test_a_plain_line_is_all_text(lines, tmp_path):
    assert read(tmp_path, "\n".join(lines)) == [line.strip() for line in lines]


def test_columns_are_joined_and_the_rest_is_kept(tmp_path):
    path = write(tmp_path, 'sku,name,description\nA1,Kettle,"Boils,\nfast"\n\nA2,Pan,\nA3,,\n')
    with open_texts(path, ["Name", 3]) as texts:
        rows = list(texts.rows)
    assert texts.header == ["sku", "name", "description"]
    assert [(line, cells[0], texts.text(cells)) for line, cells in rows] == [
        (2, "A1", "Kettle Boils,\nfast"),
        (5, "A2", "Pan"),
        (6, "A3", ""),
    ]


def test_a_lone_column_of_any_name_can_be_chosen(tmp_path):
    assert read(tmp_path, delimited([["frage"], *([text] for text in TEXTS)]), "frage") == TEXTS


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        (
            "question,answer\nWhy is it?,It just is.\n",
            [],
            "line 1: can't tell .* 'question', 'answer'.* --text NAME",
        ),
        ("A cat sat.,A cat sits.\nIt rains.,It pours.\n", [], "can't tell .* put the header text"),
        ("id,text\n1,a\n", ["body"], "no column 'body'.* 'id', 'text'. Set --text"),
        ("id,text\n1,a\n", [3], "no column 3"),
        ("id,text\n1,a\n2,b, c\n", [], "line 3: too many fields"),
        (json_lines([[["a"]]], ["text"]), [], "line 1: a text, .* is a list"),
    ],
)
def test_what_is_unclear_is_explained(content, columns, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, *columns)


@pytest.mark.parametrize("header", ["id,question,answer\n", ""])
def test_pairs_are_taken_where_they_are_allowed(header, tmp_path):
    path = write(tmp_path, header + "1,Why is it?,It just is.\n2,Who is it?,It is me.\n")
    with open_texts(path, pairs=True) as texts:
        assert texts.columns == [1, 2]


def test_lines_are_streamed(tmp_path):
    path = write(tmp_path, ("word " * 1000 + ", and more\n") * 4000)
    tracemalloc.start()
    with open_texts(path) as texts:
        count = sum(1 for _ in texts.rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 4000
    assert peak < path.stat().st_size * 0.7


@pytest.mark.parametrize("name", ["list.txt", "list.csv"])
def test_rows_above_a_word_that_could_name_a_column_are_kept(name, tmp_path):
    products = ["Red cotton shirt large", "", "Comment", "Red cotton shirt large", "Blue denim jeans for men"]
    rows = [[f"A{number}", product] for number, product in enumerate(products, 1)]
    assert read(tmp_path, delimited([["sku", "product"], *rows]), name=name) == products
    assert read(tmp_path, delimited(rows), name=name) == products
    tags = ["Tag", "Billing", "Refund", "Refund", "Question", "Delivery"]
    assert read(tmp_path, "\n".join(tags), name=name) == tags
    assert read(tmp_path, xlsx(Sheet=[[tag] for tag in tags])) == tags


words = st.sampled_from(
    ["", "Question", "name", "text", "id", "Billing", "A1", "7", "--", "Where is it now?"]
)


@settings(max_examples=400)
@given(st.integers(1, 3).flatmap(lambda width: st.lists(st.lists(words, min_size=width, max_size=width))))
def test_below_a_full_first_row_none_is_lost(tmp_path_factory, rows):
    rows = [row for row in rows if any(row)]
    assume(rows and all(rows[0]) and rows[0] not in rows[1:])
    path = write(tmp_path_factory.getbasetemp(), delimited(rows, delimiter="\t"))
    with suppress(InputError), open_texts(path, [len(rows[0])]) as texts:
        assert [cells for _, cells in texts.rows] in (rows, rows[1:])


@pytest.mark.parametrize("word", ["question", "name", "answer", "text"])
def test_a_lone_word_is_a_text(word, tmp_path):
    assert read(tmp_path, word + "\n") == [word]


@pytest.mark.parametrize(
    ("note", "header", "message"),
    [
        ("Exported for the audit", ["id", "text"], "starts a table, but not in the first 30 rows"),
        ("Exported for the audit", ["nummer", "frage"], "starts a table, but not in the first 30 rows"),
        ("Exported, then checked", ["id", "text"], "could be a header"),
    ],
)
def test_a_table_below_the_limit_on_titles_is_refused(note, header, message, tmp_path):
    with pytest.raises(InputError, match=f"line 36: .* {message}"):
        read(tmp_path, f"{note}\n" * 35 + delimited([header, *NUMBERED]))


@pytest.mark.parametrize("name", ["list.txt", "list.csv"])
def test_one_quoted_column_without_a_header_gives_its_cells(name, tmp_path):
    texts = ["Two lines,\nwith a comma", "plain", 'A "word"']
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL):
        assert read(tmp_path, delimited([[text] for text in texts], quoting=quoting), name=name) == texts


@pytest.mark.parametrize(
    "other",
    [
        "Jan 5, 2024",
        "Friday, 5 January 2024 at 10:30 AM",
        "5 de enero de 2024",
        "+44 20 7946 0958",
        "EUR 1 200,00",
    ],
)
def test_dates_and_numbers_are_no_prose(other, tmp_path):
    assert read(tmp_path, delimited([["name", "seen"], ["Acme", other], ["Bolt", other]])) == ["Acme", "Bolt"]


def test_a_csv_file_with_spaces_after_its_commas_is_a_table(tmp_path):
    content = "sku, product\nA1, Red cotton shirt\nA2, Blue denim jeans\n"
    assert read(tmp_path, content, name="list.csv") == ["Red cotton shirt", "Blue denim jeans"]


PRODUCTS = ["Red cotton shirt large", "Plain gold wedding ring", "Blue denim jeans for men"]


@pytest.mark.parametrize("name", ["list.txt", "list.csv"])
@pytest.mark.parametrize(
    ("top", "others"),
    [
        ("Product,Colour", ["Red", "Gold", "Blue"]),
        ("Artikel,Farbe", ["Red", "Target", "Question"]),
        ("Artikel,Art.-Nr.", ["A1", "A2", "A3"]),
        ("Product,Rate us from 1 to 5", ["1", "5", "NA"]),
        ("Name,Opted in?", ["yes", "no", "no"]),
        ("Customer list,,Jan 2024\n,,\nName,City,Phone", ["Oslo,1", "Rome,2", "Bonn,3"]),
        ("", ["Red", "Gold", "Blue"]),
        ("", ["", "7", "8"]),
    ],
)
def test_odd_names_and_odd_cells_move_no_header(top, others, name, tmp_path):
    content = "\n".join([top, *map(",".join, zip(PRODUCTS, others, strict=True))])
    assert read(tmp_path, content, name=name) == read(tmp_path, content, 1, name=name) == PRODUCTS


@pytest.mark.parametrize(
    "content",
    [
        "Product,2023,2024\nRed cotton shirt,5,6\nBlue denim jeans,7,8",
        "Red cotton shirt large,free\nBlue denim jeans men,5\nGreen wool hat small,6",
        "Red cotton shirt large,\nHat,check\nBlue denim jeans men,ask\nGreen wool hat small,ok",
        "IBM,Armonk\nBank of New York Mellon,New York\nApple,Cupertino",
    ],
)
def test_a_row_that_could_be_a_header_or_data_stops_the_command(content, tmp_path):
    with pytest.raises(InputError, match="could be a header or data"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("list.txt", ["Gold, Sarah", "Smith, John", "Doe, Jane"]),
        ("list.txt", ["name, address"]),
        ("list.csv", ["Shirt, red", "Blue denim jeans, long", "Green wool hat, small"]),
        ("list.csv", ["Home | Acme", "Blue jeans for men | Acme Store"]),
    ],
)
def test_a_list_with_commas_stays_whole(name, lines, tmp_path):
    assert read(tmp_path, "\n".join(lines), name=name) == lines


def test_an_inch_mark_leaves_the_quoting_of_other_cells_alone(tmp_path):
    assert read(tmp_path, 'text\n"a, b"\n5" nail\n', name="list.csv") == ["a, b", '5" nail']


def test_a_spreadsheets_error_is_kept_but_is_no_text(tmp_path):
    with open_texts(
        write(tmp_path, xlsx(Sheet=[["id", "text"], [1, "#N/A"], [2, "#REF!"], [3, "#1"]]))
    ) as texts:
        assert [(cells[1], texts.text(cells)) for _, cells in texts.rows] == [
            ("#N/A", ""),
            ("#REF!", ""),
            ("#1", "#1"),
        ]


def test_a_row_that_holds_a_columns_name_is_not_the_header(tmp_path):
    rows = [[TEXTS[0], "incident"], ["Password reset", "question"], [TEXTS[1], "task"], [TEXTS[2], "task"]]
    assert read(tmp_path, delimited([["subject", "type"], *rows]), 1) == [text for text, _ in rows]


def test_a_note_beside_one_row_loses_none_above_it(tmp_path):
    rows = [[TEXTS[0]], [TEXTS[1], "check this"], [TEXTS[2]], [TEXTS[3]]]
    assert read(tmp_path, xlsx(Sheet=rows), 1) == TEXTS


@pytest.mark.parametrize("last", ["", "A7"])
def test_unfamiliar_names_over_prose_are_a_header(last, tmp_path):
    rows = [["subject", "ticket"], [TEXTS[0], "A5"], [TEXTS[1], last], [TEXTS[3], last]]
    assert read(tmp_path, delimited(rows)) == [row[0] for row in rows[1:]]


@pytest.mark.parametrize("content", ['text\nalpha one\n""\nbeta two\n\n', "\nalpha one\n\nbeta two\n"])
def test_a_blank_line_among_texts_is_no_row(content, tmp_path):
    assert read(tmp_path, content) == ["alpha one", "beta two"]
