"""Downloads, from a server of the test's own on loopback."""

import gzip
import http.server
import pickle
import threading
import zlib

import pytest

from subword import Corpus, SubwordError, SubwordWarning
from tests.reading.files import parquet

TEXT, ROWS = b"one\ntwo\nthree\n", ["one", "two", "three"]
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture(scope="module")
def serve():
    """`serve(path, body)` gives its URL. The path must be asked for exactly, or it is a 404."""
    answers = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.do_GET()

        def do_GET(self):
            body, headers, head = answers.get(self.path, (b"", {}, {}))
            status = 302 if "Location" in headers else 200 if self.path in answers else 404
            if "Accept-Ranges" in headers and (wanted := self.headers["Range"]):
                start, last = map(int, wanted.removeprefix("bytes=").split("-"))
                status, body = 206, body[start : last + 1]
                headers = {"Content-Length": len(body)}
            self.send_response(status)
            for name, value in (headers | head if self.command == "HEAD" else headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        def log_message(self, *_):
            pass

    def add(path, body, headers=None, head=None):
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
