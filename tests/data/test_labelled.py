import numpy as np
import pandas as pd
import pytest

from mgcnn.data.pairs import Columns, read_pairs
from mgcnn.errors import InputError
from support.tables import HEADER, ROWS, delimited, json_lines, write

TRIPLETS = [
    ["Where is my card?", "It is in the post.", "Fees are low."],
    ["Is it free?", "Yes, it is.", "We shut at five."],
]
MATCHES = [[f"Is {index} free?", f"It costs {index}."] for index in range(6)]
TYPED = [(a, b, int(label)) for a, b, label in ROWS]


@pytest.mark.parametrize(
    "source",
    [
        delimited([["anchor", "positive", "negative"], *TRIPLETS], delimiter="\t"),
        delimited([["Negative", "Query", "Positive", "score"], *([n, a, p, 0.3] for a, p, n in TRIPLETS)]),
        json_lines(TRIPLETS, ["question", "answer", "hard_negative"]),
        TRIPLETS,
    ],
)
def test_a_triplet_is_a_group_of_two(source, tmp_path):
    pairs = read_pairs(write(tmp_path, source) if isinstance(source, str) else source, kind="ranking")
    assert pairs.text_a == [row[0] for row in TRIPLETS for _ in range(2)]
    assert pairs.text_b == [text for row in TRIPLETS for text in row[1:]]
    assert (pairs.labels, pairs.group_ids().tolist()) == (["1", "0", "1", "0"], [0, 0, 1, 1])


def test_a_row_may_have_several_negatives(tmp_path):
    pairs = read_pairs(write(tmp_path, "anchor,positive,negative_1,negative_2\na,b,c,d\ne,f,g,\n"))
    assert (pairs.text_b, pairs.labels) == (list("bcdfg"), list("10010"))


@pytest.mark.parametrize(
    "rows",
    [
        MATCHES,
        [["question", "answer"], *MATCHES],
        [["", "anchor", "positive", "doc_id"], *([index, *row, 7] for index, row in enumerate(MATCHES))],
    ],
)
def test_pairs_without_labels_match_only_where_that_is_allowed(rows, tmp_path):
    path = write(tmp_path, delimited(rows))
    assert read_pairs(path, kind="ranking", positives=True).labels == ["1"] * 6
    for options in ({"kind": "ranking"}, {"kind": "similarity", "positives": True}):
        with pytest.raises(InputError, match="found no label column"):
            read_pairs(path, **options)


@pytest.mark.parametrize(
    "labels", ["010101", "111111", ["not the same", "the same"] * 3, np.linspace(0, 1, 6)]
)
def test_labels_under_an_unknown_name_are_not_taken_for_matches(labels, tmp_path):
    rows = [[*row, label] for row, label in zip(MATCHES, labels, strict=True)]
    path = write(tmp_path, delimited([["text_a", "text_b", "verdict"], *rows]))
    with pytest.raises(InputError, match=r"If 'verdict' holds the labels, set --data.label 3"):
        read_pairs(path, kind="binary", positives=True)
    assert read_pairs(path, Columns(label="none"), "binary", positives=True).labels == ["1"] * 6


@pytest.mark.parametrize(
    "data",
    [
        TYPED,
        np.array(TYPED),
        [dict(zip(HEADER, row, strict=True)) for row in TYPED],
        pd.DataFrame(TYPED),
        pd.DataFrame(TYPED, columns=["question1", "question2", "is_duplicate"]).iloc[:, ::-1],
        pd.DataFrame([*TYPED, (None, "b", 1), ("a", "b", None)], columns=HEADER).convert_dtypes(),
    ],
)
def test_data_in_memory_is_read_like_a_file(data, tmp_path):
    assert read_pairs(data).fingerprint() == read_pairs(write(tmp_path, delimited())).fingerprint()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "train: there are no rows"),
        (["ab", "cd"], "train, row 1: expected a tuple"),
        ([("a", "b", 1), ("a", "b")], "train, row 2: 2 values"),
        ([(["a"], "b", 1)], "a text, .* is a list"),
        ({"train": TYPED}, "a dict is not a table"),
        (pd.DataFrame({"x": ["a"], "y": ["b"]}), "train: found no column for text_a .* 'x', 'y'"),
    ],
)
def test_broken_data_in_memory_is_explained(data, message):
    with pytest.raises(InputError, match=message):
        read_pairs(data, name="train")
