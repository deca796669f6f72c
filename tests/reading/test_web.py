"""Downloads, from a server of the test's own on loopback."""

import gzip
import http.server
import io
import pickle
import socket
import tarfile
import threading
import traceback
import zipfile
import zlib
from types import SimpleNamespace

import fsspec
import pytest

from subword import Corpus, SubwordError, SubwordWarning
from subword.output import PARTIAL
from subword.reading import retries, web
from tests.reading.files import parquet

TEXT, ROWS = b"one\ntwo\nthree\n", ["one", "two", "three"]
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture(autouse=True)
def no_proxy_and_no_pauses(monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(retries, "_FIRST_PAUSE", 0)


@pytest.fixture(scope="module")
def serve():
    """`serve(path, body)` gives its URL. The path must be asked for exactly, or it is a 404.

    Each of `mishaps` befalls one GET: a status, one with its Retry-After, "cut" or "reset".
    """
    answers = {}
    coming = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.do_GET()

        def do_GET(self):
            body, headers, head = answers.get(self.path, (b"", {}, {}))
            status = 302 if "Location" in headers else 200 if self.path in answers else 404
            mishap = next(coming.get(self.path, iter([])), None) if self.command == "GET" else None
            if mishap == "reset":
                return
            if isinstance(mishap, int):
                mishap = mishap, 0
            if isinstance(mishap, tuple):
                status, body, headers = mishap[0], b"", {"Retry-After": mishap[1]}
            elif self.headers["If-Match"] not in (None, headers.get("ETag")):
                status, body, headers = 412, b"", {}
            elif "Accept-Ranges" in headers and (wanted := self.headers["Range"]):
                start, last = map(int, wanted.removeprefix("bytes=").split("-"))
                status, body = 206, body[start : last + 1]
                headers = {"Content-Length": len(body)}
            self.send_response(status)
            for name, value in (headers | head if self.command == "HEAD" else headers).items():
                self.send_header(name, value)
            self.end_headers()
            if mishap == "cut":
                body = body[: len(body) // 2]
            self.wfile.write(body * (self.command == "GET"))

        def log_message(self, *_):
            pass

    def add(path, body, headers=None, head=None, mishaps=()):
        coming[path] = iter(mishaps)
        answers[path] = body, sized(body) if headers is None else headers, head or {}
        return f"http://127.0.0.1:{server.server_port}{path}"

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield add
        server.shutdown()


def sized(body):
    return {"Content-Length": len(body)}


@pytest.mark.parametrize(
    ("name", "body", "headers"),
    [
        ("a.txt", TEXT, None),
        ("a.txt", TEXT, {}),
        ("a.txt", gzip.compress(TEXT), GZIP),
        ("a.txt", zlib.compress(TEXT), {"Content-Encoding": "deflate"}),
        ("a.txt.gz?download=1", gzip.compress(TEXT), None),
        ("a.txt.gz", gzip.compress(TEXT), GZIP),
        ("a.txt.gz", gzip.compress(gzip.compress(TEXT)), GZIP),
        ("a.json", b'["one", "two", "three"]', None),
        ("a.parquet", parquet(text=ROWS), None),
        ("a.parquet", parquet(text=ROWS), {}),
        ("a.parquet", gzip.compress(parquet(text=ROWS)), GZIP),
        ("a.parquet", data := parquet(text=ROWS), sized(data) | {"Accept-Ranges": "bytes"}),
        ("a%2Fb.txt?sig=x%2Fy%7E&also=*", TEXT, None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_whole_download(serve, name, body, headers):
    url = serve(f"/{name}", body, headers)
    assert list(Corpus(url)) == list(pickle.loads(pickle.dumps(Corpus(f"{url}#top")))) == ROWS


def test_a_url_is_sent_as_it_is_signed_but_may_be_typed_plainly(serve):
    serve("/signed.txt?sig=x%2Fy", TEXT)
    assert list(Corpus(serve("/link.txt", b"", {"Location": "/signed.txt?sig=x%2Fy"}))) == ROWS
    url = serve("/100%25%20%C3%A9.txt", TEXT)
    assert list(Corpus(url.replace("%25%20%C3%A9", "% é"))) == ROWS
    with pytest.raises(SubwordError, match="404"):
        Corpus(f"{url}.missing")


@pytest.mark.parametrize("cache", ["", "filecache::", "simplecache::"])
def test_a_download_that_ends_before_its_size(serve, cache):
    assert list(Corpus(cache + serve("/whole.txt?sig=x%2Fy", TEXT))) == ROWS
    with pytest.raises(SubwordError, match=r"cut\.txt.*6 of 14 bytes"):
        list(Corpus(cache + serve("/cut.txt", TEXT[:6], {}, head=sized(TEXT))))
    with pytest.raises(SubwordError, match=r"Cannot read .*short\.txt"):
        list(Corpus(cache + serve("/short.txt", TEXT[:6], sized(TEXT))))


def archived(kind):
    """Two files. The first half of this tar archive would pass for a whole one, of one file."""
    members = {"1.txt": TEXT * 700, "2.txt": TEXT}
    out = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(out, "w") as archive:
            for name, data in members.items():
                archive.writestr(name, data)
        return out.getvalue()
    members["1.txt"] += b"x" * 439 + b"\n"
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue().ljust(2 * (512 + 10_240), b"\0")


@pytest.mark.parametrize("has_length", [True, False])
@pytest.mark.parametrize("cache", ["filecache", "simplecache"])
@pytest.mark.parametrize("kind", ["txt", "zip", "tar"])
def test_a_cut_download_is_not_kept(serve, monkeypatch, tmp_path, kind, cache, has_length):
    monkeypatch.setitem(fsspec.config.conf, cache, {"cache_storage": str(tmp_path)})
    data = body = TEXT * 701 if kind == "txt" else archived(kind)
    headers = sized(data)
    if not has_length:
        body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(data), data)
        headers = {"Transfer-Encoding": "chunked"}
    url = serve(f"/kept.{kind}", body, headers, mishaps=["cut"] * 99)
    name = f"{cache}::{url}" if kind == "txt" else f"{kind}://*.txt::{cache}::{url}"

    def assert_whole():
        assert [row for row in Corpus(name) if row in ROWS] == ROWS * 701

    with pytest.raises(SubwordError, match=r"Cannot read .*kept"):
        list(Corpus(name))
    assert not list(tmp_path.iterdir())
    serve(f"/kept.{kind}", body, headers)
    assert_whole()
    (copy,) = (path for path in tmp_path.iterdir() if path.read_bytes() == data)
    copy.write_bytes(data[: len(data) // 2])  # as fsspec leaves it when its process is killed
    assert_whole()
    serve(f"/kept.{kind}", body.upper(), headers)  # a whole copy is not fetched again
    assert_whole()


@pytest.mark.parametrize("cache", ["filecache", "simplecache"])
def test_an_archive_is_downloaded_once(serve, cache):
    url = serve("/once.zip", archived("zip"), mishaps=[None, *[403] * 9])
    assert list(Corpus(f"zip://2.txt::{cache}::{url}")) == ROWS


def test_a_download_is_not_in_the_cache_until_it_is_whole(serve, monkeypatch, tmp_path):
    def look_and_go_on():
        yield "cut"
        seen.extend(path.name for path in tmp_path.iterdir())

    seen = []
    monkeypatch.setitem(fsspec.config.conf, "simplecache", {"cache_storage": str(tmp_path)})
    url = serve("/on.txt", TEXT, sized(TEXT) | {"Accept-Ranges": "bytes"}, mishaps=look_and_go_on())
    assert list(Corpus(f"simplecache::{url}")) == ROWS
    assert [name.startswith(PARTIAL) for name in seen] == [True]


def test_a_cache_of_blocks_is_refused(serve):
    name = f"blockcache::{serve('/blocks.txt', TEXT)}"
    with pytest.raises(SubwordError, match="Write filecache::"):
        Corpus(name)
    assert list(Corpus(name.replace("blockcache::", "filecache::"))) == ROWS


@pytest.mark.parametrize("mishaps", [[429], [503, "reset", 502], ["cut"], ["cut", "cut", 429]])
@pytest.mark.parametrize("name", ["again.txt", "again.parquet"])
def test_a_mishap_is_tried_again(serve, name, mishaps):
    body = TEXT * 50_000 if name.endswith("txt") else parquet(text=ROWS * 50_000)
    url = serve(f"/{name}", body, sized(body) | {"Accept-Ranges": "bytes"}, mishaps=mishaps)
    pickled = pickle.dumps(Corpus(url))
    assert b"subword.reading" not in pickled
    assert list(pickle.loads(pickled)) == ROWS * 50_000


def test_trying_again_has_an_end(serve):
    with pytest.raises(SubwordError, match=r"busy\.txt.*429"):
        list(Corpus(serve("/busy.txt", TEXT, mishaps=[429] * 5)))


def test_retry_after_is_waited_for(serve, monkeypatch):
    async def note(seconds):
        pauses.append(seconds)

    pauses = []
    monkeypatch.setattr("aiohttp_retry.client.asyncio", SimpleNamespace(sleep=note))
    monkeypatch.setattr(retries, "time", SimpleNamespace(time=lambda: 10))
    monkeypatch.setattr(retries, "_FIRST_PAUSE", 0.5)
    fsspec.get_filesystem_class("http").clear_instance_cache()
    mishaps = [(429, "soon"), (429, 7), (503, "Thu, 01 Jan 1970 00:01:00 GMT"), 429]
    assert list(Corpus(serve("/wait.txt", TEXT, mishaps=mishaps))) == ROWS
    with pytest.raises(SubwordError, match="429"):
        list(Corpus(serve("/wait.txt", TEXT, mishaps=[(429, 121)])))
    with socket.socket() as deaf, pytest.raises(SubwordError, match="Cannot connect"):
        deaf.bind(("127.0.0.1", 0))
        Corpus(f"http://127.0.0.1:{deaf.getsockname()[1]}/a.txt")
    assert pauses == [0.5, 7, 50, 4]
    fsspec.get_filesystem_class("http").clear_instance_cache()


def test_a_download_does_not_go_on_in_a_newer_file(serve):
    headers = sized(TEXT) | {"Accept-Ranges": "bytes"}

    def cut_and_replace():
        serve("/new.txt", TEXT.upper(), headers | {"ETag": '"2"'})
        yield "cut"

    with pytest.raises(SubwordError, match=r"new\.txt.*412"):
        list(Corpus(serve("/new.txt", TEXT, headers | {"ETag": '"1"'}, mishaps=cut_and_replace())))


def test_a_proxy_is_obeyed(serve, monkeypatch):
    url = serve("/proxied.txt", b"direct")
    serve(url, TEXT)  # a proxy is asked for the whole address
    monkeypatch.setenv("HTTP_PROXY", url.removesuffix("/proxied.txt"))
    assert list(Corpus(url)) == ROWS
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert list(Corpus(url)) == ["direct"]


@pytest.mark.parametrize("cache", ["", "simplecache::"])
def test_no_message_shows_a_secret(serve, cache):
    urls = [
        serve("/bad.jsonl?sig=hunter2", b"{"),
        serve("/refused.txt?sig=hunter2", TEXT, mishaps=[403] * 9),
        serve("/gone.txt?sig=hunter2", TEXT, mishaps=[404] * 9),
        serve("/there.txt", TEXT) + ".not?sig=hunter2",
        serve("/there.txt", TEXT) + "/*.txt",
    ]
    urls = [url.replace("//", "//me:hunter2@") for url in urls]
    for url in urls:
        with pytest.raises(SubwordError, match=r"http://127\.0\.0\.1") as caught:
            list(Corpus(cache + url))
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("ftp://me:p@ss@host/a@b.txt", "ftp://host/a@b.txt"),
        ("https://me:a/b@host/a b.txt?sig=a/b", "https://host/a b.txt"),
        ("403, url='http://host:80/a@b?sig=x' came", "403, url='http://host:80/a@b' came"),
        ("s3://bucket/a?.txt", "s3://bucket/a?.txt"),
    ],
)
def test_what_is_left_out_of_an_address(text, shown):
    assert web.without_secrets(text) == shown


@pytest.mark.parametrize("mishap", [404, 403, "reset"])
@pytest.mark.parametrize("pattern", ["[ab]/*.txt", "*/*.txt", "**/*.txt", "**"])
def test_a_listing_that_fails(serve, mishap, pattern):
    def page(path, *links, **options):
        body = "".join(f'<a href="{link}">' for link in ("../", "./", "?C=N", *links))
        return serve(path, body.encode(), **options)

    url = page("/tree/", "a/", "b/")
    for folder in "ab":
        page(f"/tree/{folder}/", "1.txt")
        serve(f"/tree/{folder}/1.txt", folder.encode())
    assert list(Corpus(url + pattern)) == ["a", "b"]
    page("/tree/b/", "1.txt", mishaps=[mishap] * 99)
    with pytest.raises(SubwordError, match=r"listing of .*/tree/b/ failed"):
        Corpus(url + pattern)
    assert list(Corpus(f"{url}a*/*.txt")) == ["a"]


def test_a_packed_download_that_ends_early(serve):
    packed = gzip.compress(b"".join(b"line %d\n" % number for number in range(10_000)))
    with pytest.raises(SubwordError, match=r"packed\.txt.*ended early"):
        list(Corpus(serve("/packed.txt", packed[:10_000], GZIP)))


def test_a_folder_on_the_web(serve):
    page = b'<!DOCTYPE HTML>\n<html><a href="a%20b.txt">a b.txt</a></html>'
    url = serve("/data/", page, sized(page) | {"Content-Type": "text/html"})
    serve("/data/a%20b.txt", TEXT)
    with pytest.warns(SubwordWarning, match=r"web page.*/data/\*\.txt"):
        list(Corpus(url))
    assert list(Corpus(f"{url}*.txt")) == ROWS


@pytest.mark.parametrize("gives_ranges", [True, False])
def test_parts_for_a_cluster(serve, monkeypatch, gives_ranges):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 100)
    headers = sized(TEXT * 50) | ({"Accept-Ranges": "bytes"} if gives_ranges else {})
    parts = Corpus(serve("/long.txt", TEXT * 50, headers)).parts()
    assert (len(parts) > 1) == gives_ranges
    assert [row for part in parts for row in part] == ROWS * 50
