import json
import random
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import mgcnn
from mgcnn.records import candidates
from support.firms import firms, retyped

ALL = firms(200)
LEFT, RIGHT = ALL[:150], retyped(ALL[100:])  # half of the right rows have a partner
TRUTH = [(100 + row, row) for row in range(50)]


def rows(links):
    return [link[:2] for link in links.pairs]


@pytest.fixture(scope="module")
def links():
    return mgcnn.link(LEFT, RIGHT)


@pytest.fixture(scope="module")
def saved(links, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "linker"
    links.save(folder)
    return folder


def test_each_row_gets_its_partner_or_none(links):
    assert rows(links) == TRUTH and min(link.probability for link in links.pairs) > 0.8
    assert "similar name, street" in links.reasons[0] and links.reasons[50].startswith("no partner")


def test_unrelated_tables_have_no_links():
    assert mgcnn.link(ALL[:100], retyped(ALL[100:])).pairs == []


@pytest.mark.parametrize("most_exact", [6000, 50])
def test_the_order_of_the_rows_changes_nothing(most_exact, monkeypatch):
    monkeypatch.setattr(candidates, "_MOST_EXACT", most_exact)
    plain, turned = mgcnn.link(LEFT, RIGHT), mgcnn.link(LEFT[::-1], RIGHT[::-1])
    assert [(149 - a, 99 - b, p) for a, b, p in turned.pairs[::-1]] == plain.pairs and rows(plain) == TRUTH


def test_columns_are_matched_by_their_content_and_ids_are_left_out(caplog):
    names = {"phone": "tel", "street": "address", "name": "firm", "town": "city"}
    left = [{"id": number, **row} for number, row in enumerate(LEFT)]
    right = [
        {"id": number} | {new: row[old] for old, new in names.items()} for number, row in enumerate(RIGHT)
    ]
    with caplog.at_level("INFO", "mgcnn"):
        assert rows(mgcnn.link(left, right)) == TRUTH
    assert all(f"{old} = {new}" in caplog.text for old, new in names.items()) and "row ids: id" in caplog.text


def test_a_list_is_linked_to_a_table():
    assert rows(mgcnn.link(LEFT, [f"{row['name']}, {row['street']}" for row in RIGHT], vectors=None)) == TRUTH


def test_rows_may_share_a_partner_unless_told_not_to():
    right = [*RIGHT, LEFT[100], LEFT[100]]
    assert {(100, 100), (100, 101)} <= set(rows(mgcnn.link(LEFT, right)))
    assert rows(mgcnn.link(LEFT, right, one_to_one=True)) == [*TRUTH[1:], (100, 100)]
    assert rows(mgcnn.link([*LEFT, LEFT[100]], right, one_to_one=True))[-2:] == [(100, 100), (150, 101)]


def test_the_frame_has_every_right_row_and_its_partners_cells():
    left = pd.DataFrame(LEFT).assign(serial=range(10**17, 10**17 + 150))
    right = pd.DataFrame(RIGHT, index=random.Random(0).sample(range(100), 100))
    frame = mgcnn.link(left, right).to_frame()
    pd.testing.assert_frame_equal(frame[right.columns], right)
    assert frame["left"][:50].tolist() == list(range(100, 150)) and frame["left"][50:].isna().all()
    assert frame["left_serial"].iloc[1] == 10**17 + 101 and frame["left_name"].iloc[0] == LEFT[100]["name"]


@pytest.mark.parametrize(("left", "right"), [([], []), ([], RIGHT), (LEFT, []), ([""], [""]), (LEFT, [""])])
def test_an_empty_table_has_no_links(left, right):
    found = mgcnn.link(left, right, vectors=None)
    assert found.pairs == found.questions(1) == [] and len(found.to_frame()) == len(right)


def test_a_saved_linker_gives_the_same_links_in_any_batches(links, saved, monkeypatch):
    monkeypatch.setattr("mgcnn.records.link_model.least", lambda *_, **__: pytest.fail("it fitted again"))
    assert mgcnn.link(saved, RIGHT).pairs == links.pairs
    assert mgcnn.link(saved, RIGHT[7:8]).pairs == [links.pairs[7]._replace(right=0)]
    assert rows(mgcnn.link(saved, retyped(LEFT[:20], seed=1))) == [(row, row) for row in range(20)]
    with pytest.raises(mgcnn.InputError, match="no column 'street'"):
        mgcnn.link(saved, [{"name": "x", "town": "y"}])


def test_a_linker_of_format_1_gives_its_recorded_links(tmp_path):
    fixtures = Path(__file__).parents[1] / "fixtures" / "linkers"
    with tarfile.open(fixtures / "linkers.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((fixtures / "expected.json").read_bytes())
    found = mgcnn.link(tmp_path / "format-1", expected["rows"])
    assert found.pairs == [pytest.approx(tuple(link), abs=2e-4) for link in expected["pairs"]]


def test_a_saved_linker_keeps_what_labels_taught(links, tmp_path):
    taught = links.with_labels([(a, b, 0) for a, b in TRUTH[:10]]).at(0.2)
    taught.save(tmp_path / "linker")
    found = mgcnn.link(tmp_path / "linker", RIGHT[10:])
    assert [link.probability for link in found.pairs] == [link.probability for link in taught.pairs]
    assert found.threshold == 0.2 and taught.explain(*TRUTH[10]).probability < links.pairs[10].probability


def test_a_saved_linker_is_an_mlflow_model_without_a_pickle(links, saved):
    import mlflow

    frame = pd.DataFrame(RIGHT)
    found = mlflow.pyfunc.load_model(str(saved)).predict(
        frame.assign(postcode=pd.to_numeric(frame["postcode"]))
    )
    assert found["left"].tolist() == [*range(100, 150), *[-1] * 50]
    assert found["probability"][:50].tolist() == [link.probability for link in links.pairs]
    assert not [path for path in saved.rglob("*") if path.suffix in (".pkl", ".pickle")]


def test_saving_spares_other_folders_and_damage_is_named(links, saved, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(mgcnn.InputError, match="not be replaced"):
        links.save(tmp_path)
    copy = shutil.copytree(saved, tmp_path / "copy")
    (copy / "arrays.npz").write_bytes(b"cut")
    with pytest.raises(mgcnn.InputError, match="damaged"):
        mgcnn.link(copy, RIGHT)
    links.save(copy)
    assert mgcnn.link(copy, RIGHT).pairs == links.pairs
