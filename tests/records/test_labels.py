import random
from itertools import combinations

import pandas as pd
import pytest

import mgcnn
from mgcnn.files.output import write_file
from support.firms import firms, retyped, with_duplicates

ROWS, GROUPS = with_duplicates(60, 20)


@pytest.fixture(scope="module")
def groups():
    return mgcnn.dedupe([*ROWS, ROWS[0], ROWS[0]])


@pytest.fixture(scope="module")
def links():
    return mgcnn.link(ROWS[:60], [*ROWS[60:], ROWS[60]])


@pytest.mark.parametrize("seed", range(8))
def test_a_labelled_pair_ends_as_it_was_labelled(groups, links, seed):
    rng, some = random.Random(seed), [0, 1, 2, 30, 60, 61, 80, 81]
    things = {row: rng.randrange(3) for row in some}
    labels = {(a, b): things[a] == things[b] for a, b in rng.sample(list(combinations(some, 2)), 10)}
    group = groups.with_labels(labels).at(rng.choice([0.1, 0.5, 1])).to_frame()["group"]
    assert {(a, b): group[a] == group[b] for a, b in labels} == labels
    labels = {(a, b): rng.random() < 0.4 for a in (0, 1, 30) for b in (0, 1, 20) if rng.random() < 0.6}
    found = {link[:2] for link in links.with_labels(labels).at(rng.choice([0.1, 1])).pairs}
    assert {pair: pair in found for pair in labels} == labels


def test_labels_teach_what_tells_rows_apart():
    """Branches of one firm share all but their street and phone, and no table could show that they differ."""
    first, others = firms(40), firms(40, seed=1)
    rows = first + [row | {"phone": other["phone"]} for row, other in zip(first, others, strict=True)][:20]
    rows += [row | {"name": other["name"]} for row, other in zip(first, retyped(first), strict=True)][20:]
    found = mgcnn.dedupe(rows)
    assert len(found.indices) == 40
    taught = found.with_labels([(row, 40 + row, row >= 20) for row in (*range(8), *range(20, 28))])
    assert taught.indices == [[row, 40 + row] for row in range(20, 40)]


def test_no_question_is_answered_or_follows_from_the_answers(groups, links):
    labels = {(0, 60): True, (1, 61): True, (0, 1): False, (2, 62): None}
    asked = groups.with_labels(labels).questions(100)
    things = [{0, 60, 80, 81, 1, 61}, {2, 62}]
    assert len(set(asked)) == len(asked) > 10 and not any(
        set(pair) <= rows for pair in asked for rows in things
    )
    asked = links.with_labels({(0, 0): True, (1, 1): False, (2, 2): None}).questions(100)
    assert (3, 3) in asked and not {(1, 1), (2, 2)} & set(asked) and not {0, 20} & {b for _, b in asked}


@pytest.mark.parametrize("name", ["labels.csv", "labels.xlsx"])
def test_labels_find_their_rows_after_the_table_is_sorted_and_added_to(groups, tmp_path, name):
    write_file(groups.label_table([((1, 61), "0"), ((30, 31), "Yes"), ((4, 5), "")]), tmp_path / name)
    found = mgcnn.dedupe([*firms(3, seed=5), *ROWS[::-1]], tmp_path / name)
    assert found.labels == {(21, 81): False, (51, 52): True}
    with pytest.raises(mgcnn.InputError, match=r"line 2: no row has this text"):
        mgcnn.dedupe(firms(70, seed=9), tmp_path / name)


def test_labels_come_in_any_form(groups, tmp_path):
    (tmp_path / "labels.csv").write_text("My answers\n\nLabel;Left;Right\nsame;1;2\n\nNO;4;3.0\nunsure;5;6\n")
    frame = pd.DataFrame({"left": [1, 4, 5, 7], "right": [2, 3, 6, 8], "label": [1, 0, "unsure", None]})
    for labels in (tmp_path / "labels.csv", frame, [(1, 2, True), (4, 3, 0), (5, 6, "?")]):
        assert groups.with_labels(labels).labels == {(1, 2): True, (3, 4): False, (5, 6): None}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("left,right,label/1,2,perhaps", "line 2: 'perhaps' is no label"),
        ("left,right,label/1,2,1/1,82,1", "line 3: the table has no row '82'"),
        ("left,right,label/1,2,1/2,1,0", "line 3: the same pair has the other label at .*line 2"),
        ("left,right,label/1,2,1/2,3,1/1,3,0", "rows 1 and 3 are different, but 1 = 2, 2 = 3"),
        ("a,b,label/1,2,1", "no column 'left', 'right'"),
    ],
)
def test_mistakes_are_named(groups, tmp_path, lines, message):
    (tmp_path / "labels.csv").write_text(lines.replace("/", "\n"))
    with pytest.raises(mgcnn.InputError, match=message):
        groups.with_labels(tmp_path / "labels.csv")


def test_labels_in_utf8_find_the_rows_of_a_table_in_another_encoding(tmp_path):
    (table := tmp_path / "cafés.csv").write_text("name,town\nCafé Noël,Orléans\nCafé Noël,Nîmes\n", "cp1252")
    write_file(mgcnn.dedupe(table, encoding="cp1252").label_table([((0, 1), "0")]), tmp_path / "labels.csv")
    assert mgcnn.dedupe(table, tmp_path / "labels.csv", encoding="cp1252").labels == {(0, 1): False}


def test_labels_outlast_an_added_row_that_changes_which_columns_are_compared(tmp_path):
    rows = [{"id": str(number), **row} for number, row in enumerate(firms(20))]
    before, after = mgcnn.dedupe(rows), mgcnn.dedupe([rows[19], *rows])
    assert {"id", "phone"} <= {*after.left.columns} - {*before.left.columns}
    for old, new, pair, moved in (before, after, (3, 7), (4, 8)), (after, before, (4, 8), (3, 7)):
        write_file(old.label_table([(pair, "1")]), tmp_path / "labels.csv")
        assert new.with_labels(tmp_path / "labels.csv").labels == {moved: True}
    rows[7] = rows[7] | {"phone": "1234567890"}
    with pytest.raises(mgcnn.InputError, match="no row has this text"):
        mgcnn.dedupe(rows, tmp_path / "labels.csv")
