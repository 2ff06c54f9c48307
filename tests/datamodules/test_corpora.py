import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from mgcnn.datamodules import MSRP, SICK, STSB
from mgcnn.datamodules.corpora import sources
from mgcnn.errors import InputError
from mgcnn.vocabulary.building import build_vocabulary
from support.data import varied_rows


def sizes(data):
    data.setup()
    return {name: len(pairs) for name, pairs in data.splits.items()}


def write_tsv(path, header, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in [header, *rows]), "utf-8-sig")


@pytest.fixture
def msrp(tmp_path):
    header = ["Quality", "#1 ID", "#2 ID", "#1 String", "#2 String"]
    for name, count in [("train", 40), ("test", 10)]:
        rows = [(i % 2, i, 100 + i, f'"An open quote in {name} {i}', f"Its twin {i}") for i in range(count)]
        write_tsv(tmp_path / f"msr_paraphrase_{name}.txt", header, rows)
    return tmp_path


@pytest.fixture
def glue(tmp_path):
    """A folder laid out as GLUE's repository is."""
    folder, configs = tmp_path / "glue", []
    for config, labels, test_labels in [("mrpc", [0, 1], [0, 1]), ("stsb", [0.0, 2.5, 5.0], [-1.0])]:
        (folder / config).mkdir(parents=True)
        counts = {"train": 12, "validation": 6, "test": 4}
        for split, count in counts.items():
            rows = varied_rows(count, test_labels if split == "test" else labels, split)
            table = [
                {"sentence1": a, "sentence2": b, "label": y, "idx": i} for i, (a, b, y) in enumerate(rows)
            ]
            pq.write_table(pa.Table.from_pylist(table), folder / config / f"{split}-00000-of-00001.parquet")
        files = [{"split": split, "path": f"{config}/{split}-*"} for split in counts]
        configs.append({"config_name": config, "data_files": files})
    (folder / "README.md").write_text(f"---\n{yaml.safe_dump({'configs': configs})}---\n")
    return folder


def test_msrp_validates_on_the_listed_pairs(msrp):
    (msrp / "dev_ids.tsv").write_text("3\t103\r\n8\t108\r\n\r\n")
    data = MSRP(str(msrp))
    assert sizes(data) == {"train": 38, "val": 2, "test": 10}
    assert data.splits["val"].text_b == ["Its twin 3", "Its twin 8"]


def test_msrp_without_the_list_holds_pairs_out_and_says_so(msrp, caplog):
    assert sizes(MSRP(str(msrp))) == {"train": 36, "val": 4, "test": 10}
    assert "dev_ids.tsv is absent" in caplog.text


@pytest.mark.parametrize(("listing", "message"), [("3\t103\n4\t999\n", "line 2"), ("", "must name some")])
def test_a_wrong_list_of_msrp_pairs_is_refused(msrp, listing, message):
    (msrp / "dev_ids.tsv").write_text(listing)
    with pytest.raises(InputError, match=message):
        MSRP(str(msrp)).setup()


@pytest.mark.parametrize(
    ("corpus", "config", "expected"),
    [(MSRP, "mrpc", {"train": 12, "val": 6, "test": 4}), (STSB, "stsb", {"train": 12, "val": 6})],
)
def test_glue_reads_the_same_through_datasets_as_from_a_folder(
    corpus, config, expected, glue, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(sources, "GLUE", str(glue))
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    copies = [corpus(), corpus(str(glue)), corpus(str(glue / config))]
    assert [sizes(data) for data in copies] == [expected] * 3
    assert copies[0].summary() == copies[1].summary() == copies[2].summary()
    assert ("withholds" in caplog.text) == ("test" not in expected)


@pytest.mark.parametrize("corpus", [MSRP, STSB])
def test_a_failed_download_names_the_way_around(corpus, monkeypatch):
    def unreachable(*args, **kwargs):
        raise ConnectionError("no route " * 500)

    monkeypatch.setattr(datasets, "load_dataset", unreachable)
    with pytest.raises(InputError, match=r"`data\.root`") as caught:
        corpus().setup()
    assert len(str(caught.value)) < 500


@pytest.mark.parametrize("corpus", [MSRP, SICK, STSB])
def test_a_wrong_folder_says_what_is_missing(corpus, tmp_path):
    with pytest.raises(InputError, match=r"lacks \S*train.*`data\.root`"):
        corpus(str(tmp_path)).setup()
    with pytest.raises(InputError, match="doesn't exist"):
        corpus(str(tmp_path / "absent")).setup()


def test_sick_needs_a_folder_and_reads_its_entailment_column(tmp_path):
    with pytest.raises(InputError, match=r"`data\.root`"):
        SICK().setup()
    header = ["pair_ID", "sentence_A", "sentence_B", "relatedness_score", "entailment_judgment"]
    classes = ("CONTRADICTION", "ENTAILMENT", "NEUTRAL")
    for name, count in [("train", 9), ("trial", 3), ("test_annotated", 6)]:
        rows = [(i, a, b, 4.5, label) for i, (a, b, label) in enumerate(varied_rows(count, classes, name))]
        write_tsv(tmp_path / f"SICK_{name}.txt", header, rows)
    data = SICK(str(tmp_path))
    assert sizes(data) == {"train": 9, "val": 3, "test": 6}
    assert data.task.classes == classes


def test_stsb_keeps_the_first_row_of_its_headerless_files(tmp_path):
    for name in ("train", "dev", "test"):
        (tmp_path / f"stsb-en-{name}.csv").write_text(
            f'A {name} ran.,"It ran, fast.",5.0\nRain.,A {name}.,0.0\n'
        )
    assert sizes(STSB(str(tmp_path))) == {"train": 2, "val": 2, "test": 2}


@pytest.mark.parametrize(
    ("corpus", "folder", "expected"),
    [
        (MSRP, "msrp", [3668, 408, 1725]),
        (SICK, "sick", [4500, 500, 4927]),
        (STSB, "stsb", [5749, 1500, 1379]),
    ],
)
def test_the_real_corpora_have_their_published_sizes(corpora, corpus, folder, expected):
    assert list(sizes(corpus(str(corpora / folder))).values()) == expected


def test_little_of_an_msrp_epoch_is_padding(corpora):
    data = MSRP(str(corpora / "msrp"))
    data.setup()
    data.tokenizer = build_vocabulary(
        data.training_texts, data.fingerprint, size=8000, max_tokens=512, vectors=None, dim=50
    ).tokenizer
    sides = [side for batch in data.train_dataloader() for side in (batch.a, batch.b)]
    assert 1 - sum(side.lengths.sum() for side in sides) / sum(side.ids.numel() for side in sides) < 0.08
