"""Loading by name, from a stand-in for the Hub on this machine."""

import copy
import hashlib
import json
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import huggingface_hub
import pytest
from huggingface_hub import constants, hf_api, hf_hub_download, snapshot_download

from subword import SubwordError, SubwordWarning, Tokenizer, load
from tests.kinds import trained
from tests.samples import contents, quietly

NAME, COMMIT, CONFIG = "someone/model", "c" * 40, "tokenizer_config.json"
VOCAB = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nHello\n"
CASED = b'{"tokenizer_class": "BertTokenizer", "do_lower_case": false}'


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server.hub, unquote(urlsplit(self.path).path)
        if hub.silence:
            hub.outwaited |= not hub.silence.wait(20)
            return
        status, body, headers = 200, b"", {"X-Repo-Commit": COMMIT}
        if path in (f"/api/models/{NAME}", f"/api/models/{NAME}/revision/main"):
            name, body = "commit", json.dumps({"id": NAME, "sha": COMMIT}).encode()
        elif path == f"/api/models/{NAME}/tree/{COMMIT}":
            entries = [
                {"type": "file", "path": each, "size": len(data), "oid": "0"}
                for each, data in hub.files.items()
            ]
            name, body = "listing", json.dumps(entries).encode()
        elif path.startswith(f"/api/models/{NAME}/revision/"):
            name, status, headers = path, 404, {"X-Error-Code": "RevisionNotFound"}
        elif not path.startswith(f"/{NAME}/resolve/"):
            name, status, headers = path, 404, {"X-Error-Code": "RepoNotFound"}
        elif (name := path.split("/", 5)[5]) in hub.files:
            body = hub.files[name]
            headers["ETag"] = hashlib.sha1(body).hexdigest()
        else:
            status, headers = 404, {"X-Error-Code": "EntryNotFound"}
        if not hub.names_errors:
            headers.pop("X-Error-Code", None)
        if name in hub.failing:
            status, headers = hub.failing[name], {}
        if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            status, headers = 401, {"X-Error-Code": "GatedRepo"}
        hub.asked.append((self.command, name))
        hub.paths.append(path)
        self.send_response(status)
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def mock(tmp_path, monkeypatch):
    """A Hub with one model, and an empty cache."""
    tokenizer = copy.copy(trained("wordpiece"))
    tokenizer.model_max_length = 512
    tokenizer.save_pretrained(tmp_path / "model")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def stop():
        if hub.silence:
            hub.silence.set()
        server.shutdown()
        server.server_close()

    hub = server.hub = SimpleNamespace(names_errors=True, token=None, failing={}, asked=[])
    hub.files, hub.stop, hub.paths = contents(tmp_path / "model"), stop, []
    hub.silence, hub.outwaited = None, False
    url = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(hf_api.api, "endpoint", url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(time, "sleep", lambda _: None)  # between the client's retries
    look_up, elsewhere = socket.getaddrinfo, []

    def only_here(*address, **options):
        if address[:2] != server.server_address:
            elsewhere.append(address)
            raise OSError("not the stand-in")
        return look_up(*address, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_here)
    yield hub
    stop()
    assert not elsewhere


def length(tokenizer):
    with quietly():  # of truncation without a limit
        return len(tokenizer.encode("a " * 600, truncation=True))


@pytest.mark.parametrize("status", [403, 404, 429, 500, 503])
@pytest.mark.parametrize("file", [CONFIG, "special_tokens_map.json", "chat_template.jinja"])
def test_a_failure_is_not_a_missing_file(mock, file, status):
    hf_hub_download(NAME, "tokenizer.json")
    mock.files = {"special_tokens_map.json": b"{}", "chat_template.jinja": b"a"} | mock.files
    mock.failing[file] = status
    with pytest.raises(OSError, match=f"{NAME} could not be fetched.*{status}.*{file}") as caught:
        load(NAME)
    assert isinstance(caught.value, SubwordError)
    assert not isinstance(caught.value, FileNotFoundError)
    mock.failing.clear()
    assert length(load(NAME)) == 512


def test_a_failure_does_not_fall_back_on_the_plain_file(mock):
    mock.failing["tokenizer.json"] = 503
    with pytest.raises(SubwordError, match=r"could not be fetched.*tokenizer\.json"):
        load(NAME)


def cut_off(how, mock, monkeypatch):
    """Put the Hub out of reach, and return the options to load with."""
    if how == "variable":
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    elif how == "no connection":
        mock.stop()
    elif how == "503":
        mock.failing = dict.fromkeys([*mock.files, "commit", "listing"], 503)
    return {"local_files_only": how == "option"}


@pytest.mark.parametrize("how", ["variable", "option"])
def test_the_cache_serves_as_a_failure_advises(mock, monkeypatch, how):
    hf_hub_download(NAME, "tokenizer.json")
    mock.failing[CONFIG] = 500
    with pytest.raises(OSError, match=r"HF_HUB_OFFLINE=1.*local_files_only=True"):
        load(NAME)
    with pytest.warns(SubwordWarning, match="is loaded from the cache"):
        assert load(NAME, **cut_off(how, mock, monkeypatch)).vocab == trained("wordpiece").vocab


@pytest.mark.parametrize("how", ["variable", "option", "no connection", "503"])
def test_a_config_that_is_not_cached_is_reported(mock, monkeypatch, how):
    hf_hub_download(NAME, "tokenizer.json")
    with pytest.warns(SubwordWarning, match=f"cache, which lacks {CONFIG}"):
        assert length(load(NAME, **cut_off(how, mock, monkeypatch))) == 602


@pytest.mark.parametrize("how", ["variable", "option", "no connection", "503"])
def test_a_file_that_is_listed_but_not_cached_is_reported(mock, monkeypatch, how):
    snapshot_download(NAME, allow_patterns=["tokenizer.json", "subword.json"])
    options = cut_off(how, mock, monkeypatch)
    if how == "503":
        with pytest.raises(SubwordError, match="HTTP status 503"):
            load(NAME, **options)
    else:
        with pytest.warns(SubwordWarning, match=CONFIG):
            assert length(load(NAME, **options)) == 602


@pytest.mark.parametrize("how", ["variable", "option", "no connection", "503"])
@pytest.mark.parametrize("has_config", [True, False])
def test_what_was_loaded_once_loads_without_the_hub(mock, monkeypatch, how, has_config):
    if not has_config:
        del mock.files[CONFIG]
    expected = length(load(NAME))
    assert expected == (512 if has_config else 602)
    assert length(load(NAME, **cut_off(how, mock, monkeypatch))) == expected


@pytest.mark.parametrize("main", ["tokenizer.json", "vocab.txt"])
def test_a_hub_that_never_answers_is_given_up(mock, monkeypatch, main):
    config = CASED if main == "vocab.txt" else b"{}"
    mock.files = {main: mock.files[main], CONFIG: config, "chat_template.jinja": b"chat"}
    with quietly():
        load(NAME)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.3)
        mock.silence = threading.Event()
        for revision in (None, COMMIT):
            assert load(NAME, revision=revision).chat_template == "chat"
    with pytest.raises(SubwordError, match=r"could not be fetched.*timed out"):
        load(NAME, force_download=True)
    with pytest.raises(FileNotFoundError, match="not in the cache"):
        load("someone/other")
    assert not mock.outwaited


def test_a_busy_hub_is_asked_once_for_what_is_cached(mock):
    mock.files["chat_template.jinja"] = b"chat"
    busy = dict.fromkeys([*mock.files, "commit", "listing"], 429)
    mock.failing = busy
    with pytest.raises(SubwordError, match="429"):
        load(NAME)
    mock.failing = {}
    load(NAME)
    mock.failing, mock.asked = busy, []
    assert load(NAME).chat_template == "chat"
    assert mock.asked == [("GET", "commit")]


def test_a_new_commit_is_remembered(mock, monkeypatch):
    load(NAME)
    monkeypatch.setitem(globals(), "COMMIT", "d" * 40)
    mock.files[CONFIG] = b'{"model_max_length": 7}'
    assert length(load(NAME)) == 7
    assert length(load(NAME, local_files_only=True)) == 7


def test_a_library_that_keeps_no_listings_warns_only_without_the_hub(mock, monkeypatch):
    names = ("snapshot_download", "repo_info")
    older = SimpleNamespace(**{name: getattr(huggingface_hub, name) for name in names})
    monkeypatch.setitem(sys.modules, "huggingface_hub", older)
    del mock.files[CONFIG]
    assert length(load(NAME)) == 602
    with pytest.warns(SubwordWarning, match=f"cache, which lacks {CONFIG}"):
        load(NAME, local_files_only=True)


def test_a_cached_vocab_txt_loads_offline(mock, monkeypatch):
    mock.files = {"vocab.txt": VOCAB, CONFIG: CASED}
    for name in mock.files:
        hf_hub_download(NAME, name)
    assert load(NAME, **cut_off("variable", mock, monkeypatch)).encode("Hello") == [2, 5, 3]


@pytest.mark.parametrize("main", ["tokenizer.json", "vocab.txt"])
def test_only_the_tokenizer_is_fetched_and_from_one_commit(mock, main, capfd):
    unused = ["model.safetensors", "weights.model", "onnx/tokenizer.json", "vocab.txt"]
    needed = {main: mock.files[main], CONFIG: CASED if main == "vocab.txt" else b"{}"}
    mock.files = dict.fromkeys(unused, b"unused") | needed
    with quietly():
        assert load(NAME).vocab == trained("wordpiece").vocab
    fetched = {path for path in mock.paths if "/resolve/" in path}
    assert fetched == {f"/{NAME}/resolve/{COMMIT}/{name}" for name in needed}
    assert mock.asked.count(("GET", "commit")) == 2  # with a timeout, then to store the revision
    assert capfd.readouterr().err == ""


def test_what_is_not_there_is_named(mock):
    with pytest.raises(FileNotFoundError, match="RepositoryNotFound"):
        load("someone/other")
    with pytest.raises(FileNotFoundError, match="RevisionNotFound"):
        load(NAME, revision="v9")
    with pytest.raises(FileNotFoundError, match="not in the cache"):
        load(NAME, local_files_only=True)
    mock.names_errors = False  # as a mirror may
    with pytest.raises(FileNotFoundError, match="does not give it"):
        load("someone/other")
    mock.files = {}
    with pytest.raises(FileNotFoundError, match=r"has none of tokenizer\.json"):
        load(NAME)


def test_a_second_load_asks_once_and_a_forced_one_fetches_again(mock):
    load(NAME)
    mock.asked.clear()
    Tokenizer.from_pretrained(NAME, use_fast=False, trust_remote_code=True)
    assert mock.asked == [("GET", "commit")]
    load(NAME, force_download=True)
    assert ("GET", "tokenizer.json") in mock.asked
    with pytest.raises(SubwordError, match="force_download needs the Hub"):
        load(NAME, force_download=True, local_files_only=True)


@pytest.mark.parametrize("keyword", ["token", "use_auth_token"])
def test_a_token_is_sent_and_never_saved(mock, tmp_path, keyword):
    mock.token = "made-up-for-this-test"
    with pytest.raises(SubwordError, match="access token"):
        load(NAME)
    load(NAME, **{keyword: mock.token}).save_pretrained(tmp_path / "out")
    assert contents(tmp_path / "out") == mock.files


def test_subfolder_cache_dir_and_chat_templates(mock, tmp_path):
    templates = {"chat_template.jinja": b"main", "additional_chat_templates/tools.jinja": b"more"}
    mock.files = {f"in/side/{name}": data for name, data in (mock.files | templates).items()}
    options = {"subfolder": "in/side", "cache_dir": tmp_path / "mine"}
    for offline in (False, True):
        tokenizer = load(NAME, local_files_only=offline, **options)
        assert length(tokenizer) == 512
        assert tokenizer.chat_template == {"default": "main", "tools": "more"}
    assert not list(tmp_path.glob("cache/models*"))
    assert length(load(tmp_path, subfolder="model")) == 512
