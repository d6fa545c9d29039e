"""A stored file's bytes come back as a download, and the viewer gets its pages."""

from email.message import EmailMessage
from io import BytesIO
from urllib.parse import unquote

import httpx
import pytest
from PIL import Image

from studio.store.database import Database
from studio.store.files import StoredFiles
from studio.web.files.labels import download_address, preview_address
from studio.web.files.previews import MOST_PREVIEWED
from tests.documents import pdf


@pytest.fixture
def save(server):
    return StoredFiles(Database(None, server.folder)).save


@pytest.mark.parametrize("data", [b"", b"<script>alert(1)</script>", bytes(range(256)) * 10_000], ids=len)
def test_the_bytes_come_back_as_a_download_that_cannot_run(api, server, save, data):
    address = server.url + download_address(save(data, "page.html"))

    response = api.get(address)

    headers = response.headers
    assert (response.content, headers["content-length"]) == (data, str(len(data)))
    assert (headers["content-type"], headers["x-content-type-options"]) == (
        "application/octet-stream",
        "nosniff",
    )
    assert "sandbox; default-src 'none'" in headers.get_list("content-security-policy")
    assert "immutable" in headers["cache-control"] and "private" in headers["cache-control"]
    assert api.get(address, headers={"If-None-Match": headers["etag"]}).status_code == 304
    assert httpx.get(address, trust_env=False).status_code == 401


@pytest.mark.parametrize(
    ("name", "exact", "plain"),
    [
        ("a b.pdf", "a b.pdf", "a b.pdf"),
        ("請求書 é🙂.pdf", "請求書 é🙂.pdf", "___ __.pdf"),
        ('50%; "x".txt', '50%; "x".txt', "50__ _x_.txt"),
        ("a\r\nSet-Cookie: b", "a__Set-Cookie: b", "a__Set-Cookie: b"),
        ("../../up.txt", "up.txt", "up.txt"),
    ],
)
def test_any_name_can_be_asked_for(api, save, name, exact, plain):
    response = api.get(f"/files/{save(b'x', 'x')['sha256']}", params={"name": name})

    first, _, second = response.headers["content-disposition"].partition("; filename*=UTF-8''")
    (message := EmailMessage())["Content-Disposition"] = first
    assert (message.is_attachment(), message.get_filename(), unquote(second)) == (True, plain, exact)


def test_an_unknown_file_is_refused(api):
    missing, malformed = api.get(f"/files/{'0' * 64}"), api.get("/files/invoice.pdf")

    assert (missing.status_code, malformed.status_code) == (404, 422)
    assert "No file" in missing.json()["detail"] and "cache-control" not in missing.headers


def test_a_preview_gives_pages_or_text_or_says_why_not(api, server, save):
    def preview(file, more=""):
        return api.get(server.url + preview_address(file) + more)

    two = save(pdf("One", "Two"), "two.pdf")
    assert preview(two).json() == {"count": 2}
    assert preview(save(pdf("One"), "download")).json() == {"count": 1}
    first, second = (preview(two, f"&page={page}&width=300") for page in (1, 2))
    picture = Image.open(BytesIO(second.content))
    assert (picture.width, picture.get_format_mimetype()) == (300, second.headers["content-type"])
    assert first.content != second.content
    assert "two.pdf" in preview(two, "&page=3").json()["problem"]

    long = preview(save(b"word " * MOST_PREVIEWED, "long.txt")).json()
    assert len(long["texts"][0]) == MOST_PREVIEWED and "Only the first" in long["note"]
    assert preview(save(b"Short", "short.txt")).json() == {"count": 1, "texts": ["Short"], "note": ""}

    missing = preview(two | {"sha256": "0" * 64})
    assert (missing.json()["missing"], missing.headers["cache-control"]) == (True, "no-store")
