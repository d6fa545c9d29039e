"""Bytes become the right text, or the user is told what was assumed."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio import InputError
from studio.text.decoding import Decoded, decode, decode_data

LEGACY = {
    "cp1250": "Příliš žluťoučký kůň",
    "cp1254": "İstanbul'da ışık",
    "cp1251": "Привет",
    "mac-roman": "Café Müller",
    "iso2022_jp": "こんにちは",
}


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff")))
def test_utf8_is_never_misread(text):
    text = f"BMI,<meta charset=big5>\n{text}"

    assert decode_data(text.encode(), "f") == Decoded(text, None)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_file_is_saved_as_it_came(codec, mark):
    content = f"{mark}name: Café\r\n".encode(codec)

    text, encoding = decode(content)

    assert (text, encoding.encode(text)) == ("name: Café\n", content)


@pytest.mark.parametrize("text", ["crème", "£", "£5\n£10", "GRÖßE", "ÄÖÜ", "Ñandú", "••", "a—b"])
def test_a_short_western_file_is_read_rightly(text):
    assert decode_data(text.encode("cp1252"), "f").text == text


@pytest.mark.parametrize(
    ("codec", "shown", "value"),
    [
        ("cp1252", "Windows-1252", "Café crème"),
        ("shift_jis", "CP932", "こんにちは"),
        ("gb18030", "GB18030", "中华人民共和国"),
        ("big5", "BIG5HKSCS", "今天天氣很好"),
        ("cp949", "CP949", "안녕하세요"),
    ],
)
def test_a_guess_is_reported_with_a_value_and_the_flag(codec, shown, value):
    text = f"id,item\n1,{value}\n"

    decoded = decode_data(text.encode(codec), "rows.csv")

    assert decoded.text == text
    assert f'read as {shown}, which gives "{value}" on line 2' in decoded.note
    assert "--encoding" in decoded.note


@pytest.mark.parametrize(("encoding", "text"), LEGACY.items())
def test_a_named_encoding_is_used(encoding, text):
    assert decode_data(text.encode(encoding), "f", encoding) == Decoded(text, None)


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_a_unicode_file_stays_unicode_whatever_is_named(codec):
    decoded = decode_data("Plzeň".encode(codec), "f", "cp1250")

    assert decoded.text == "Plzeň"
    assert "--encoding was not used" in decoded.note


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        (b"a", "klingon", '--encoding "klingon" is not a known encoding. Give a name such as'),
        (b"a", "base64", "not a known encoding"),
        (b"a", "", "not a known encoding"),
        (b"a\n\x81", "windows-1250", "f:2: The file is not valid CP1250 text.*give --encoding another name"),
        (b"a\n\xe9", "utf-8", "f:2: The file is not valid UTF-8"),
        (b"\xef\xbb\xbfa\n\xe9", "cp1250", "f:2: The file is not valid UTF-8"),
        ("a\nb".encode("utf-16")[:-1], None, "f:2: The file is not valid UTF-16"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", None, "f:1: The file is not valid UTF-8"),
        ("名前,tag\n東京,a\n".encode("utf-16-le"), None, "f:2: .*as in --encoding"),
        ("José\nMüller".encode()[:-5], None, "f:2: The file is not valid UTF-8"),
        (b"a,b\n", "punycode", "give --encoding another name"),
        (b"a\n\x81\xff", None, "f:2: .*as in --encoding"),
    ],
)
def test_what_cannot_be_read_is_explained(content, encoding, message):
    with pytest.raises(InputError, match=message):
        decode_data(content, "f", encoding)


def test_a_named_encoding_holds_for_bytes_that_would_pass_for_ascii():
    assert decode_data("Привет".encode("utf-16-le"), "f", "utf-16-le").text == "Привет"


def test_reading_unicode_does_not_load_the_detector():
    code = "import sys, studio.text.decoding as d; d.decode_data(b'a', 'f'); exit('chardet' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
