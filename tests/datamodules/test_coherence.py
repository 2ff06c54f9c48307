import huggingface_hub
import pytest

from mgcnn.datamodules import Coherence
from mgcnn.errors import InputError
from support.data import ready
from support.prose import documents, prose_tokenizer, token_rows, write_documents

SENTENCES = [sentence.split(", ") for document in documents() for sentence in document]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = Coherence(
        write_documents(tmp_path_factory.mktemp("coherence") / "text", documents()), 16, negatives=3
    )
    ready(data).tokenizer = prose_tokenizer()
    return data


def groups_of(loader):
    """Each first clause's tokens, with its candidates' tokens and targets."""
    groups = {}
    for batch in loader:
        first, second = token_rows(batch.a), token_rows(batch.b)
        assert len(first) == len(batch.groups)  # encoded once for all its candidates
        for group in batch.groups:
            [index] = set(batch.a_index[group].tolist())
            groups[first[index]] = {second[pair]: batch.targets[pair].item() for pair in group}
    return groups


def tokens(data, text):
    return tuple(data.tokenizer.encode([text]).ids.tolist())


@pytest.mark.parametrize(
    ("split", "rows", "size"),
    [("train", slice(240), 4), ("val", slice(240, 270), 5), ("test", slice(270, 300), 5)],
)
def test_each_group_has_its_true_clause_and_others_of_its_split(data, split, rows, size):
    truth = {tokens(data, first): tokens(data, second) for first, second in SENTENCES[rows]}
    groups = groups_of(getattr(data, f"{split}_dataloader")())
    assert groups.keys() == truth.keys()
    for first, candidates in groups.items():
        assert len(candidates) == size
        assert set(candidates) <= set(truth.values())
        assert [second for second, target in candidates.items() if target] == [truth[first]]


def test_negatives_are_fresh_each_epoch_and_the_same_on_resuming(data):
    loader = data.train_dataloader()
    first, second = groups_of(loader), groups_of(loader)
    assert sum(first[clause] != second[clause] for clause in first) > 230
    loader.sampler.seek(1)
    assert groups_of(loader) == second


def test_the_tokenizer_learns_from_the_training_part_only(data):
    assert set(data.training_texts()) == {clause for sentence in SENTENCES[:240] for clause in sentence}


def test_without_a_root_the_archive_is_downloaded(data, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *args, **kwargs: data.root)
    downloaded = Coherence(negatives=3)
    downloaded.setup()
    assert downloaded.summary() == data.summary()


def test_a_failed_download_names_the_setting(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"`data\.root`"):
        Coherence().setup()


def test_a_group_needs_a_negative():
    with pytest.raises(InputError, match=r"`data\.negatives`"):
        Coherence(negatives=0)
