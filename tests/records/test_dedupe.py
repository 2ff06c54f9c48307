import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mgcnn
from mgcnn.records import candidates
from mgcnn.records.linkage import ALWAYS, NEVER, average_linkage
from support.firms import firms, retyped, with_duplicates

ROWS, GROUPS = with_duplicates(150, 40)


@pytest.fixture(scope="module")
def groups():
    return mgcnn.dedupe(ROWS)


def test_duplicates_are_found_with_a_probability_and_a_reason(groups):
    assert groups.indices == GROUPS
    assert all(0.5 <= group.probability < 1 for group in groups)
    assert (
        groups.reasons[150].startswith("like row 0: same ") and "similar name, street" in groups.reasons[150]
    )
    assert groups.reasons[149] == "no duplicate"


def test_firms_that_only_share_a_town_are_no_duplicates():
    assert mgcnn.dedupe(firms(400)).indices == []


@pytest.mark.parametrize("most_exact", [6000, 50])
def test_the_order_of_the_rows_changes_nothing(most_exact, monkeypatch):
    monkeypatch.setattr(candidates, "_MOST_EXACT", most_exact)
    order = random.Random(0).sample(range(len(ROWS)), len(ROWS))
    plain, shuffled = mgcnn.dedupe(ROWS), mgcnn.dedupe([ROWS[row] for row in order])
    assert plain.indices == GROUPS
    assert sorted((sorted(order[row] for row in g.indices), g.probability) for g in shuffled) == [
        (group.indices, group.probability) for group in plain
    ]


def test_a_value_that_most_rows_share_adds_no_candidates(monkeypatch):
    monkeypatch.setattr(candidates, "_MOST_EXACT", 50)
    found = mgcnn.dedupe([row | {"town": "Leeds", "postcode": "11111", "region": "N"} for row in ROWS])
    assert found.indices == GROUPS and len(found._scoring.a) <= 20 * len(ROWS)


@pytest.mark.parametrize(
    "make_id", [str, "R-{:04}".format, lambda row: f"{random.Random(row).getrandbits(128):032x}"]
)
def test_a_row_id_changes_nothing(make_id, groups):
    found = mgcnn.dedupe([{"ref": make_id(number), **row} for number, row in enumerate(ROWS)])
    assert list(found) == list(groups)


@pytest.mark.parametrize("blank", ["", " ", None, "N/A", "-"])
def test_blanks_are_no_agreement(blank):
    empty = dict.fromkeys(ROWS[0], blank)
    rows = [*firms(30), empty, empty, empty | {"region": "N"}, empty | {"region": "N"}]
    assert mgcnn.dedupe(rows).indices == []


def test_a_rare_agreement_counts_for_more():
    rows = [*ROWS[:60], *(row | {"town": "Common"} for row in ROWS[60:150])]
    rows[0], rows[1] = rows[0] | {"town": "Rare"}, rows[1] | {"town": "Rare"}
    found = mgcnn.dedupe(rows)
    rare, common = ({f.field: f.weight for f in found.explain(*pair).fields} for pair in ((0, 1), (60, 61)))
    assert rare["town"] > common["town"] + 2 and rare["name"] < 0


def test_another_dose_is_another_product():
    doses = ["1.5 mg", "15 mg", "150 mg", "1.5mg"]
    rows = [{"product": f"Ibuprofen {dose}", "maker": "Acme", "form": "tablet"} for dose in doses]
    rows.append({"product": "Cough syrup 100 ml", "maker": "Bolt", "form": "liquid"})
    assert all(not {1, 2} & set(group) for group in mgcnn.dedupe(rows).indices)


def test_the_spelling_of_dates_amounts_and_phones_is_no_difference():
    rows = [
        {"day": "2020-03-14", "sum": "1299.5", "phone": "0113 496 0101"},
        {"day": "14/03/2020", "sum": "$1,299.50", "phone": "(0113) 496-0101"},
        {"day": "March 14, 2020", "sum": "1.299,50 €", "phone": "01134960101"},
        {"day": "2021-05-01", "sum": "12995", "phone": "0117 496 0222"},
    ]
    assert [(group.indices, group.probability) for group in mgcnn.dedupe(rows)] == [([0, 1, 2], 1)]


@pytest.mark.parametrize("others", [["2021-05-01", "2 May 2021"], ["44317", "44318", "44319.5"]])
def test_a_spreadsheets_count_of_days_is_a_date_among_dates(others):
    rows = [{"day": day, "name": "Ann Lee"} for day in ("March 14, 2020", "43904")]
    rows += [{"day": day, "name": firm["name"]} for day, firm in zip(others, ROWS, strict=False)]
    assert [(group.indices, group.probability) for group in mgcnn.dedupe(rows)] == [([0, 1], 1)]


def test_a_frame_keeps_its_index_types_and_own_names():
    frame = pd.DataFrame(ROWS, index=range(1000, 1000 + len(ROWS))).assign(group=7)
    found = mgcnn.dedupe(frame).to_frame()
    pd.testing.assert_frame_equal(found[frame.columns], frame)
    assert found["predicted_group"].iloc[150] == 0 and found["keep"].sum() == 150


def test_merged_rows_fill_each_others_blanks():
    rows = [*ROWS[1:150], ROWS[0] | {"phone": ""}, ROWS[0] | {"town": ""}]
    merged = mgcnn.dedupe(rows).merged()
    assert merged[list(ROWS[0])].to_dict("records") == [*ROWS[1:150], ROWS[0]]
    assert merged["rows"].tolist() == [1] * 149 + [2]


def test_another_threshold_needs_no_new_fit(groups):
    middle = sorted(group.probability for group in groups)[20]
    assert groups.at(middle).indices == [group.indices for group in groups if group.probability >= middle]
    assert groups.indices == GROUPS


def test_an_explanation_adds_up_to_the_probability(groups):
    evidence = groups.explain(0, 150)
    assert evidence.probability == next(iter(groups)).probability
    assert ROWS[150]["name"] in str(evidence) and groups.explain(0, 1).probability < 0.01


@settings(max_examples=20, deadline=None)
@given(st.lists(st.tuples(*[st.text(max_size=8) | st.sampled_from(["1", "2.5", "a b"])] * 2), max_size=8))
def test_any_table_keeps_its_cells_and_groups_its_copies(cells):
    rows = [{"a": a, "b": b} for a, b in cells] + [{"a": "one thing", "b": "twice"}] * 2
    found = mgcnn.dedupe(rows, vectors=None)
    assert [row[:2] for row in found.to_table().rows] == [list(row.values()) for row in rows]
    assert any({len(cells), len(cells) + 1} <= set(group) for group in found.indices)


@pytest.mark.parametrize("rows", [[], [""], ["one"], [{"a": "", "b": ""}] * 2, [{"a": "x", "b": "y"}]])
def test_a_table_with_nothing_to_compare_has_no_groups(rows):
    found = mgcnn.dedupe(rows)
    assert found.indices == found.questions(3) == found.best_pairs(3) == []
    assert len(found.to_frame()) == len(found.merged()) == len(rows)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mgcnn.dedupe(7), "Pass a path"),
        (lambda: mgcnn.dedupe(ROWS, threshold=80), "from 0.01 to 1"),
        (lambda: mgcnn.dedupe(ROWS, text="title"), "no column 'title'"),
        (lambda: mgcnn.dedupe({"a": ["x"], "b": []}), "Make them equal"),
        (lambda: mgcnn.dedupe([dict.fromkeys(range(201), "x")]), "at most 200"),
        (lambda: mgcnn.dedupe(retyped(firms(2))).explain(0, 2), "no row 2"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(mgcnn.InputError, match=message):
        call()


def linked(count, edges):
    a, b, probabilities = map(np.array, zip(*edges, strict=True))
    groups = average_linkage(count, a, b, probabilities, 0.5, 20)[0]
    return sorted(np.flatnonzero(groups == group).tolist() for group in set(groups))


def test_groups_do_not_chain():
    assert linked(3, [(0, 1, 0.9999), (1, 2, 0.999)]) == [[0, 1], [2]]
    assert max(map(len, linked(20, [(node, node + 1, 0.99) for node in range(19)]))) == 2
    assert linked(3, [(0, 1, 0.99), (1, 2, 0.9), (0, 2, 0.3)]) == [[0, 1, 2]]


def test_certain_pairs_overrule_the_mean():
    assert linked(3, [(0, 1, ALWAYS), (1, 2, ALWAYS), (0, 2, 0)]) == [[0, 1, 2]]
    assert linked(3, [(0, 1, 0.99), (1, 2, 0.98), (0, 2, NEVER)]) == [[0, 1], [2]]


@pytest.mark.parametrize("size", [2, 3, 10])
def test_one_certain_pair_joins_two_groups_but_for_a_member_that_is_barred(size):
    within = [(start + a, start + b, 0.95) for start in (0, size) for b in range(size) for a in range(b)]
    edges = [*within, (0, size, ALWAYS)]
    assert linked(2 * size, edges) == [list(range(2 * size))]
    assert not any({1, size} <= set(group) for group in linked(2 * size, [*edges, (1, size, NEVER)]))
