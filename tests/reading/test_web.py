"""Downloads, from a server of the test's own on loopback."""

import gzip
import http.server
import pickle
import threading
import traceback
import zlib
from pathlib import Path

import pytest

from subword import Corpus, SubwordError, SubwordWarning
from subword.reading import web
from tests.reading.files import parquet

TEXT, ROWS = b"one\ntwo\nthree\n", ["one", "two", "three"]
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture(autouse=True)
def no_proxy_and_no_pauses(monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(web, "_PAUSES", (0, 0, 0, 0))


@pytest.fixture(scope="module")
def serve():
    """`serve(path, body)` gives its URL. The path must be asked for exactly, or it is a 404.

    Each of `mishaps` befalls one GET: a status, "cut" or "reset".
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
                status, body, headers = mishap, b"", {"Retry-After": 0}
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


@pytest.mark.parametrize("cache", ["filecache::", "simplecache::"])
def test_a_cut_download_is_not_kept(serve, cache):
    def cut_until_mended():
        while not is_mended:
            yield "cut"

    is_mended = False
    corpus = Corpus(cache + serve("/kept.txt", TEXT, mishaps=cut_until_mended()))
    (source,) = corpus.sources
    copy = Path(source.filesystem.storage[-1], source.filesystem.hash_name(source.path))
    with pytest.raises(SubwordError, match=r"kept\.txt"):
        list(corpus)
    assert not copy.exists()
    is_mended = True
    assert list(corpus) == ROWS
    assert copy.read_bytes() == TEXT
    copy.write_bytes(TEXT[:4])  # as a killed process leaves it
    assert list(corpus) == ROWS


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


def test_retry_after_is_seconds_or_a_date(monkeypatch):
    monkeypatch.setattr(web.time, "time", lambda: 10)
    values = ["7", "Thu, 01 Jan 1970 00:01:00 GMT", "soon", ""]
    assert [web._seconds_until(value) for value in values] == [7, 50, 0, 0]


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
