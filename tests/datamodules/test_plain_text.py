import pytest

from mgcnn.datamodules import PlainText
from mgcnn.datamodules.plain_text import corpus as plain_text_corpus
from mgcnn.errors import InputError
from mgcnn.vocabulary.tokenizer import Tokenizer
from support.prose import documents, prose_tokenizer, token_rows, write_documents

DOCUMENTS = documents()
SENTENCES = [sentence for document in DOCUMENTS for sentence in document]


@pytest.fixture(autouse=True)
def several_shards(tmp_path, monkeypatch):
    monkeypatch.setenv("MGCNN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(plain_text_corpus, "_SHARD_SENTENCES", 128)
    monkeypatch.setattr(plain_text_corpus, "_BATCH_SENTENCES", 50)


@pytest.fixture
def text(tmp_path):
    return write_documents(tmp_path / "text", DOCUMENTS)


def ready(*args, **settings):
    data = PlainText(*args, **settings)
    data.setup()
    data.tokenizer = prose_tokenizer()
    return data


def held_out(data):
    return set(SENTENCES) - set(data.training_texts())


def test_batches_hold_every_sentence_once_with_its_own_tokens(text):
    data = ready(text, batch_size=16)
    texts = list(data.training_texts())
    expected = [tuple(data.tokenizer.encode([text]).ids.tolist()) for text in texts]
    found = [
        pair
        for batch in data.train_dataloader()
        for pair in zip(batch.rows.tolist(), token_rows(batch.texts), strict=True)
    ]
    assert sorted(found) == list(enumerate(expected))
    validation = [row for batch in data.val_dataloader() for row in token_rows(batch.texts)]
    assert sorted(validation) == sorted(tuple(data.tokenizer.encode([text]).ids) for text in held_out(data))


def test_whole_documents_are_held_out_by_seed(text):
    held = held_out(ready(text))
    assert len(held) == 15
    assert all(held.issuperset(document) or held.isdisjoint(document) for document in DOCUMENTS)
    assert held_out(ready(text, split_seed=1)) != held


def test_the_held_out_part_is_capped_and_keeps_copies_together(text, monkeypatch):
    monkeypatch.setattr(plain_text_corpus, "_MAX_VAL_SENTENCES", 15)
    data = ready([text, text])
    assert (data.summary()["train_texts"], data.summary()["val_texts"]) == (588, 12)
    assert len(held_out(data)) == 6


def test_given_validation_text_nothing_is_held_out(text, tmp_path):
    data = ready(text, write_documents(tmp_path / "val", documents(2, seed=1)))
    assert list(data.training_texts()) == SENTENCES
    assert data.summary()["val_texts"] == 6


def test_text_without_stops_is_divided_and_not_lost(text, tmp_path):
    words = [f"w{number}" for number in range(250)]
    pieces = list(ready(write_documents(tmp_path / "run", [words]), text).training_texts())
    assert [len(piece.split()) for piece in pieces] == [100, 100, 50]
    assert " ".join(pieces).split() == words


def test_reading_and_tokenising_happen_once(text, monkeypatch):
    first = ready(text)
    first.ensure_tokens()
    monkeypatch.delattr(plain_text_corpus, "read_documents")
    monkeypatch.setattr(Tokenizer, "encode", lambda *_: pytest.fail("tokenised again"))
    again = ready(text)
    assert again.fingerprint == first.fingerprint
    assert token_rows(next(iter(again.val_dataloader())).texts) == token_rows(
        next(iter(first.val_dataloader())).texts
    )


def test_another_token_limit_gets_its_own_tokens_and_counts_the_cut(text):
    data = ready(text)
    assert data.tokenise(data.tokenizer) == 0
    data.tokenizer = Tokenizer(data.tokenizer.proto, max_tokens=4)
    assert data.tokenise(data.tokenizer) == len(SENTENCES)
    assert {batch.texts.ids.shape[1] for batch in data.train_dataloader()} == {4}


@pytest.mark.parametrize(("count", "message"), [(0, "holds no text"), (1, r"data\.val")])
def test_too_little_text_is_explained(tmp_path, count, message):
    with pytest.raises(InputError, match=message):
        ready(write_documents(tmp_path / "text", DOCUMENTS[:count]))


def test_no_source_is_explained():
    with pytest.raises(InputError, match=r"data\.train"):
        ready()


def test_each_encoding_gets_its_own_sentences(tmp_path):
    path = tmp_path / "text.txt"
    path.write_text("Привет мир.", "koi8-r")
    for encoding in ("koi8-r", "cp1251"):
        assert list(ready(path, path, encoding=encoding).training_texts()) == [path.read_text(encoding)]
