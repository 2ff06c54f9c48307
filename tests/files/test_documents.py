import bz2
import gzip
import json
import lzma
import tarfile
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mgcnn.errors import InputError
from mgcnn.files.documents.sentences import split_sentences
from mgcnn.files.documents.sources import documents_fingerprint, read_documents

DOCUMENTS = ["The café opened on a Monday.\nQ&A came <later>.", "Nobody came."]
PLAIN = "\n\n".join(DOCUMENTS)
SGML = """<!DOCTYPE lewis SYSTEM "lewis.dtd">
<REUTERS NEWID="1">
<TEXT>&#2;<TITLE>A TITLE</TITLE><BODY>The café opened on
a Monday.
    Q&amp;A came &lt;later>.
 Reuter
&#3;</BODY></TEXT>
</REUTERS>
<REUTERS NEWID="2">
<TEXT TYPE="BRIEF"><TITLE>NO BODY</TITLE></TEXT>
</REUTERS>
<REUTERS NEWID="3">
<TEXT><BODY>Nobody came.
 REUTER
&#3;</BODY></TEXT>
</REUTERS>
""".encode("latin-1")
FORMATS = {
    "plain": PLAIN.encode(),
    "bom and crlf": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "windows-1252": PLAIN.encode("cp1252"),
    "utf-32": PLAIN.encode("utf-32"),
    "reuters": SGML,
    "wikiextractor": "".join(
        f'<doc id="1" title="Title">\nTitle\n\n{text}\n\n</doc>\n' for text in ["", *DOCUMENTS]
    ).encode(),
    "json lines": "\n".join(json.dumps({"id": 1, "text": text}) for text in DOCUMENTS).encode(),
}


def read(path):
    return list(read_documents(str(path)))


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_documents(tmp_path, name, pack):
    assert read(write(tmp_path / "text[1]", pack(FORMATS[name]))) == DOCUMENTS


@pytest.mark.parametrize(
    ("encoding", "text"), [("cp1251", "Поезд опоздал на час."), ("cp932", "電車が遅れました。")]
)
def test_documents_have_the_code_pages_of_tables(tmp_path, encoding, text):
    assert read(write(tmp_path / "text", text.encode(encoding))) == [text]


def test_a_folder_is_read_in_order_without_its_clutter(tmp_path):
    for name in ("b.txt", "a/z.txt", "README.md", "LICENSE", ".git/config", "c"):
        write(tmp_path / name, name.encode())
    write(tmp_path / "picture.png", b"\x89PNG\r\n\x1a\n\0\0")
    assert read(tmp_path) == ["a/z.txt", "b.txt", "c"]


def test_reuters_is_the_same_packed_and_unpacked(tmp_path):
    files = [
        write(tmp_path / "unpacked" / "all-places-strings.lc.txt", b"uruguay"),
        write(tmp_path / "unpacked" / "reut2-001.sgm", SGML.replace(b"Nobody", b"Someone")),
        write(tmp_path / "unpacked" / "reut2-000.sgm", SGML),
    ]
    write(tmp_path / "packed" / "README.txt", b"About the corpus.")
    with tarfile.open(tmp_path / "packed" / "reuters21578.tar.gz", "w:gz") as archive:
        for file in files:
            archive.add(file, f"./{file.name}")
    expected = [*DOCUMENTS, DOCUMENTS[0], "Someone came."]
    assert read(tmp_path / "packed") == read(tmp_path / "unpacked") == expected


def test_wrapped_lines_are_joined_and_whole_lines_are_not(tmp_path):
    wrapped = ["The ferry that leaves the island at dawn carries Mr", "Okafor and his goats."]
    whole = ["The ferry leaves the island every day at dawn.", "It carries goats."]
    path = write(tmp_path / "text", "\n".join([*wrapped, "", *whole]).encode())
    assert read(path) == [" ".join(wrapped), "\n".join(whole)]


@pytest.mark.parametrize("line", ["A line of its own.", "no stops here"])
def test_text_without_empty_lines_comes_in_bounded_documents(tmp_path, line):
    documents = read(write(tmp_path / "text", f"{line}\n".encode() * 5000))
    assert max(map(len, documents)) < 12_000
    assert "\n".join(documents).split("\n") == [line] * 5000


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("table.parquet", b"PAR1\x15\4\x15\0\0\0\xff", "is not text"),
        ("text.gz", gzip.compress(PLAIN.encode())[:-12], "can't be read"),
        ("text.tar.gz", b"not an archive", "can't be read"),
        ("text.jsonl", b'{"text": "a"}\n{"body": "b"}', "line 2"),
    ],
    ids=["binary", "cut gzip", "no archive", "no text key"],  # gzip's bytes hold the time
)
def test_a_broken_file_is_explained(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(write(tmp_path / name, content))


def test_a_missing_or_empty_folder_is_explained(tmp_path):
    with pytest.raises(InputError, match="no such file or folder"):
        read(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no files"):
        read(tmp_path)


@pytest.mark.parametrize("split", ["", ":train[:4]"])
def test_a_hugging_face_data_set(tmp_path, monkeypatch, split):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    file = write(tmp_path / "data" / "train.parquet", b"")
    source = f"hf:{file.parent}{split}"
    pq.write_table(pa.table({"text": [None, " ", *DOCUMENTS]}), file)
    assert read(source) == DOCUMENTS
    fingerprint = documents_fingerprint(source)

    pq.write_table(pa.table({"body": DOCUMENTS * 2}), file)
    assert documents_fingerprint(source) != fingerprint
    with pytest.raises(InputError, match="no column of strings named text"):
        read(source)


def test_the_fingerprint_follows_the_hubs_revision_and_keeps_the_last_one_offline(monkeypatch):
    answers = [Mock(sha="aaa"), Mock(sha="aaa"), Mock(sha="bbb"), OSError("no network")]
    monkeypatch.setattr("huggingface_hub.dataset_info", Mock(side_effect=answers))
    first, same, later, offline = (documents_fingerprint("hf:owner/name") for _ in answers)
    assert first == same != later == offline


def test_the_fingerprint_follows_the_text_and_not_its_place(tmp_path):
    one, same, other = (
        documents_fingerprint(str(write(tmp_path / name, text)))
        for name, text in (("a", b"one"), ("b", b"one"), ("c", b"two"))
    )
    assert one == same != other


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rose 1.5 pct.", "Why?", '"Nobody knows!"', "Then it fell."],
        ["Mr. J. Okafor left the U.S. Navy (e.g. by boat) on Feb. 3.", "He came back."],
        ['"Is it far?" she asked.', "It was."],
        ["text may be tokenised .", "it is lower case ."],
        ["下雨了。", "我们回家吧！"],
    ],
)
def test_sentences(sentences):
    assert list(split_sentences("  ".join(sentences))) == sentences


def test_a_line_end_ends_a_sentence():
    assert list(split_sentences("A heading\n\nSome text")) == ["A heading", "Some text"]


def test_real_reuters(corpora):
    documents = read(corpora / "reuters21578")
    assert len(documents) == 19_043
    assert not any("&lt;" in document or "\x03" in document for document in documents)


def test_real_wikipedia(corpora):
    documents = read(min((corpora / "wikipedia").glob("wiki_*")))
    assert len(documents) > 100
    assert not any("<doc" in document or "</doc" in document for document in documents)
