import bz2
import gzip
import json
import lzma
from collections import Counter

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from safetensors.torch import save_file as save_torch_file
from tokenizers import Tokenizer, models, pre_tokenizers

from mgcnn.errors import InputError
from mgcnn.vocabulary.pieces import split_words
from mgcnn.vocabulary.vectors.sources import read_vectors, vectors_fingerprint
from mgcnn.vocabulary.vectors.starting import StartingVectors

WORDS = ["the", "1987", "Paris", "naïve", ","]
TABLE = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)
NUMBERS = [" ".join(map(str, row)) for row in TABLE]
GLOVE = "".join(f"{word} {numbers}\n" for word, numbers in zip(WORDS, NUMBERS, strict=True)).encode()


def binary(end):
    rows = (word.encode() + b" " + row.tobytes() + end for word, row in zip(WORDS, TABLE, strict=True))
    return b"5 3\n" + b"".join(rows)


FORMATS = {
    "glove": GLOVE,
    "tabs": GLOVE.replace(b" ", b"\t"),
    "windows": b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n"),
    "word2vec": b"5 3\n" + GLOVE,
    "fasttext": b"5 3\n" + GLOVE.replace(b"\n", b" \n"),
    "binary": binary(b"\n"),
    "binary without line feeds": binary(b""),
}


def read(tmp_path, content, first=100, **options):
    (tmp_path / "vectors").write_bytes(content)
    return read_vectors(str(tmp_path / "vectors"), first=first, **options)


def assert_whole(vectors):
    assert vectors.tokens == ["▁" + word for word in WORDS]
    np.testing.assert_array_equal(vectors.vectors, TABLE, strict=True)
    assert not vectors.subwords


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_vectors(tmp_path, name, pack):
    assert_whole(read(tmp_path, pack(FORMATS[name])))


@pytest.mark.parametrize("name", ["glove", "binary"])
def test_only_the_first_and_the_wanted_rows_are_kept(tmp_path, name):
    vectors = read(tmp_path, FORMATS[name], first=1, wanted={"paris"})
    assert vectors.tokens == ["▁the", "▁Paris"]
    np.testing.assert_array_equal(vectors.vectors, TABLE[[0, 2]])


@pytest.mark.parametrize("word", ["café", "한국", "ÉCOLE", "ﬁn"])
def test_a_late_row_is_found_however_unicode_spells_it(tmp_path, word):
    content = f"the 1 2\nof 2 3\n{word} 3 4\n".encode()
    assert read(tmp_path, content, first=1, wanted=set(split_words(word))).tokens == ["▁the", "▁" + word]


def test_a_list_in_alphabetical_order_is_kept_whole(tmp_path):
    words = ["UNKNOWN", *(f"a{index:03}" for index in range(100)), "water"]
    assert (
        read(tmp_path, "".join(f"{word} 1 2\n" for word in words).encode(), first=50).tokens[-1] == "▁water"
    )


def test_odd_words(tmp_path):
    vectors = read(tmp_path, b"</s> 0 0\n. . . 1 2\nroute 66 3 4\n\xff\xfe 5 6\na 7 8\na 9 9\n")
    assert vectors.tokens == ["▁.▁.▁.", "▁route▁66", "▁a"]
    assert vectors.vectors.tolist() == [[1, 2], [3, 4], [7, 8]]


@pytest.mark.parametrize("given", ["", "words", "numbers"])
@pytest.mark.parametrize(
    ("words", "numbers"),
    [("words.lst", "embeddings.txt"), ("hash/words.lst.gz", "embeddings/embeddings.txt.gz")],
)
def test_senna(tmp_path, words, numbers, given):
    for name, lines in ((words, ["PADDING", *WORDS]), (numbers, ["0 0 0", *NUMBERS])):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        content = "\n".join(lines).encode()
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    path = tmp_path / {"": "", "words": words, "numbers": numbers}[given]
    assert_whole(read_vectors(str(path), first=100))


def test_senna_needs_both_files_in_step(tmp_path):
    (tmp_path / "embeddings.txt").write_text("\n".join(NUMBERS))
    with pytest.raises(InputError, match=r"Put SENNA's words\.lst beside it"):
        read_vectors(str(tmp_path / "embeddings.txt"), first=100)
    (tmp_path / "words.lst").write_text("the\n")
    with pytest.raises(InputError, match="differ in length"):
        read_vectors(str(tmp_path), first=100)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1"),
        (b"just some prose\n", "line 1"),
        (b"a 1 2\nb 1\n", "line 2"),
        (b"a 1 2\nb 0.5 1 2\n", "line 2"),
        (b"a 1 2\nb 1 x\n", "line 2"),
        (b"2 2\na 1 2\nb 1 nan\n", "line 3"),
        (b"2 3\na 0.125 0.25\n", "line 2"),
        (b"a 1 2\n" + b"x" * 2**21, "longer than 1 MB"),
        (binary(b"")[:-2], "breaks off at word 5 of 5"),
        (gzip.compress(GLOVE)[:-20], "can't be read"),
        (b"PK\x03\x04...", "zip"),
        (b"\xba\x16\x4f\x2f...", r"\.vec"),
    ],
    ids=range(12),
)
def test_a_broken_file_is_explained(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_missing_file_is_not_taken_for_a_model():
    with pytest.raises(InputError, match="no such file"):
        read_vectors("vectors/glove.txt", first=1)


def test_the_fingerprint_follows_the_file(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_bytes(GLOVE)
    before = vectors_fingerprint(str(path))
    assert vectors_fingerprint(str(path)) == before
    path.write_bytes(GLOVE * 2)
    assert vectors_fingerprint(str(path)) != before


def test_a_folders_fingerprint_follows_its_content_alone(tmp_path):
    write_model(tmp_path / "first")
    before = vectors_fingerprint(str(tmp_path / "first"))
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    assert vectors_fingerprint(str(moved)) == before
    write_model(moved, **{"position_embeddings.weight": TABLE})
    assert vectors_fingerprint(str(moved)) != before


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("glove.6B.50d.top10k.txt.gz", (10_000, 50)),
        ("test_glove.txt", (76, 50)),
        ("word2vec_pre_kv_c", (1750, 10)),
        ("euclidean_vectors.bin", (2747, 10)),
        ("lee_fasttext.vec", (1761, 10)),  # the header's count, less </s>
        ("crime-and-punishment.vec", (290, 5)),
    ],
)
def test_real_samples(corpora, name, shape):
    vectors = read_vectors(str(corpora / "vectors" / name), first=10_000)
    assert vectors.vectors.shape == shape
    assert "▁the" in vectors.tokens


def numbered(*tokens):
    return {token: row for row, token in enumerate(tokens)}


WORDPIECE_TOKENS = ("[PAD]", "play", ",", "##ing", "##,")
WORDPIECE = Tokenizer(models.WordPiece(numbered(*WORDPIECE_TOKENS)))
WORDPIECE_ROWS = {"▁play": 1, "▁,": 2, ",": 2, "ing": 3}
UNIGRAM = Tokenizer(models.Unigram([(token, 0) for token in ("<unk>", "▁play", "ing", "<0x0A>", "▁")], 0))
BYTE_LEVEL = Tokenizer(models.BPE(numbered("<|end|>", "Ġplay", "ing", "Ã", "ĠcafÃ©"), []))
BYTE_LEVEL.pre_tokenizer = pre_tokenizers.ByteLevel()
BYTE_LEVEL.add_special_tokens(["<|end|>"])


def write_model(folder, tokenizer=WORDPIECE, name="bert.embeddings.word_embeddings.weight", **more):
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file({name: TABLE, "position_embeddings.weight": TABLE * 0, **more}, folder / "model.safetensors")


def assert_rows(source, rows, table=TABLE):
    vectors = read_vectors(str(source), first=1)
    assert vectors.subwords
    assert vectors.tokens == list(rows)
    np.testing.assert_array_equal(vectors.vectors, table[list(rows.values())], strict=True)


@pytest.mark.parametrize(
    ("tokenizer", "name", "subfolder", "rows"),
    [
        (WORDPIECE, "embeddings.word_embeddings.weight", "", WORDPIECE_ROWS),
        (WORDPIECE, "embedding.weight", "0_StaticEmbedding", WORDPIECE_ROWS),
        (UNIGRAM, "shared.weight", "", {"▁play": 1, "ing": 2, "▁": 4}),
        (BYTE_LEVEL, "transformer.wte.weight", "", {"▁play": 1, "ing": 2, "▁café": 4}),
    ],
)
def test_token_tables_are_respelled(tmp_path, tokenizer, name, subfolder, rows):
    write_model(tmp_path / subfolder, tokenizer, name)
    assert_rows(tmp_path, rows)


def test_a_bare_word_start_spells_the_words_that_need_it(tmp_path):
    write_model(tmp_path, UNIGRAM)
    assert StartingVectors(read_vectors(str(tmp_path), first=1), 3).coverage(Counter(["play", "ing"])) == 1


def test_model2vec_shares_and_weights_rows(tmp_path):
    mapping, weights = np.array([0, 4, 4, 1, 0]), np.arange(5, dtype=np.float32)
    write_model(tmp_path, name="embeddings", mapping=mapping, weights=weights)
    assert_rows(tmp_path, WORDPIECE_ROWS, TABLE[mapping] * weights[:, None])


def test_bfloat16_shards_and_a_plain_vocabulary(tmp_path):
    table = torch.from_numpy(TABLE).bfloat16()
    save_torch_file({"a": table * 2, "model.embed_tokens.weight": table}, tmp_path / "one.safetensors")
    shards = {"model.embed_tokens.weight": "one.safetensors", "b": "absent.safetensors"}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    (tmp_path / "vocab.txt").write_text("\n".join(WORDPIECE_TOKENS) + "\n")
    assert_rows(tmp_path, WORDPIECE_ROWS, table.float().numpy())


def test_a_broken_model_folder_is_explained(tmp_path):
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        read_vectors(str(tmp_path), first=1)
    write_model(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(InputError, match="can't read the token table"):
        read_vectors(str(tmp_path), first=1)


def test_a_cached_model_needs_no_network_and_another_fails_briefly(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    cached = tmp_path / "models--owner--cached"
    write_model(cached / "snapshots" / ("a" * 40))
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("a" * 40)

    assert_rows("owner/cached", WORDPIECE_ROWS)
    before = vectors_fingerprint("owner/cached")
    write_model(cached / "snapshots" / ("b" * 40))
    assert vectors_fingerprint("owner/cached") == before
    (cached / "refs" / "main").write_text("b" * 40)
    assert vectors_fingerprint("owner/cached") != before
    with pytest.raises(InputError, match=r"owner/other .* failed .* --vectors"):
        read_vectors("owner/other", first=1)
