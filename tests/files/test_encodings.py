"""The right letters or a refusal, and never wrong letters."""

import pytest

from mgcnn.errors import InputError
from mgcnn.files.tables import stream_lines
from support.tables import write

WESTERN = [
    "Café £5",
    "Núñez",
    "Perché non può",
    "città è",
    "à la carte",
    "It’s “ok”",
    "20 °C",
    "Müller",
    "½ cup",
    "25°C ±2 µm",
]
OTHERS = {
    "cp1250": "Łódź|Dvořák|Győr|Kraków, Łukasz Wałęsa|Gdańsk|Poznań|Timişoara",
    "cp1251": "Да|Москва",
    "cp1253": "Αθήνα",
    "cp1254": "kırmızı halı|İstanbul|Erdoğan",
    "cp850": "Café|Núñez",
    "mac-roman": "Café|Müller|It’s ok",
    "cp932": "東京|エステリ",
    "gbk": "上海",
    "big5": "台北市",
}


def read(path, encoding=None):
    return "".join(text for _, text in stream_lines(path, encoding))


@pytest.mark.parametrize("line", WESTERN)
def test_a_western_file_needs_no_flag(line, tmp_path):
    text = f"id,text\n1,Where is my order?\n2,{line}\n"
    assert read(write(tmp_path, text.encode("cp1252"))) == text


@pytest.mark.parametrize(
    ("encoding", "line"),
    [(encoding, line) for encoding, lines in OTHERS.items() for line in lines.split("|")],
)
def test_too_few_letters_to_tell_are_refused_until_the_encoding_is_named(encoding, line, tmp_path):
    text = f"id,text\n1,{line}\n"
    path = write(tmp_path, text.encode(encoding))
    try:
        assert read(path) == text
    except InputError as error:
        assert "line 2" in str(error) and "--encoding" in str(error)
    assert read(path, encoding) == text


@pytest.mark.parametrize(
    ("encoding", "message"), [("klingon", "no encoding"), ("hex", "no encoding"), ("ascii", "line 2")]
)
def test_a_wrong_encoding_is_explained(encoding, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, "a\né\n"), encoding)
