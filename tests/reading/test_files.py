"""Archives, folders and globs give all of their text, once, or say why not."""

import gzip
import io
import lzma
import os
import subprocess
import sys
import zipfile

import fsspec
import pyarrow.parquet
import pytest

from subword import Corpus, SubwordError, SubwordWarning
from tests.reading.files import COMPRESS, parquet, written, zstd

PACKED = [suffix for suffix in COMPRESS if suffix]


def streams(suffix):
    return [COMPRESS[suffix](text) for text in (b"one\n", b"two\n", b"", b"three\n")]


@pytest.mark.parametrize("suffix", PACKED)
def test_every_stream_is_read(tmp_path, suffix, small_blocks):
    path = written(tmp_path, f"a{suffix}", b"".join(streams(suffix)))
    assert list(Corpus(path)) == ["one", "two", "three"]


@pytest.mark.parametrize("suffix", PACKED)
@pytest.mark.parametrize("damage", ["first byte", "middle byte", "cut"])
def test_a_damaged_later_stream_is_an_error(tmp_path, suffix, damage):
    first, _, _, last = streams(suffix)
    second = bytearray(COMPRESS[suffix](b"two\n"))
    if damage == "cut":
        second, last = second[:-3], b""
    elif damage == "first byte":
        second[0] = ord("X")
    else:
        second[len(second) // 2] ^= 0xFF
    with pytest.raises(SubwordError, match=rf"a\{suffix}.*damaged"):
        list(Corpus(written(tmp_path, f"a{suffix}", first + second + last)))


@pytest.mark.parametrize("zeros", [4, 200_000])
def test_xz_streams_may_be_padded(tmp_path, zeros):
    one, two = (lzma.compress(text) + bytes(zeros) for text in (b"one\n", b"two\n"))
    assert list(Corpus(written(tmp_path, "a.xz", one + two))) == ["one", "two"]


def test_zstd_with_a_long_window(tmp_path):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    data = packer.compress(b"one\ntwo\n") + packer.flush()
    with pytest.raises(zstd.ZstdError, match="memory"):
        zstd.decompress(data)
    assert list(Corpus(written(tmp_path, "a.zst", data))) == ["one", "two"]


@pytest.mark.parametrize("name", ["p.parquet.gz", "p.parquet.gzip"])
@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
def test_parquet_named_for_its_compression(tmp_path, name, wrap):
    assert list(Corpus(written(tmp_path, name, wrap(parquet(text=["a", "b"]))))) == ["a", "b"]


def test_parquet_from_a_pipe(monkeypatch):
    reading, writing = os.pipe()
    os.write(writing, parquet(text=["a", "b"]))
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
        assert list(Corpus("-", format="parquet")) == ["a", "b"]


@pytest.mark.parametrize("pattern", ["", "/*", "/*.txt", "/**", "/**/*.txt"])
@pytest.mark.parametrize("is_local", [True, False])
def test_hidden_files_are_left_out_with_a_warning(tmp_path, pattern, is_local):
    folder = f"{tmp_path}/.cache/d" if is_local else f"memory://{tmp_path}/.cache/d"
    for name in ("a.txt", ".b.txt", ".ipynb_checkpoints/a-checkpoint.txt"):
        with fsspec.open(f"{folder}/{name}", "w") as file:
            file.write(name)
    with pytest.warns(SubwordWarning, match="which is hidden") as caught:
        assert list(Corpus(folder + pattern)) == ["a.txt"]
    assert any(".b.txt" in str(warning.message) for warning in caught)
    assert list(Corpus(f"{folder}/.*.txt")) == [".b.txt"]
    assert list(Corpus(f"{folder}/.ipynb*/*")) == [".ipynb_checkpoints/a-checkpoint.txt"]


@pytest.mark.parametrize("pattern", ["", "/**", "/**/*.txt"])
def test_links_are_followed_and_each_file_is_read_once(tmp_path, pattern):
    written(tmp_path, "g [1]/v1/a.txt", "one")
    written(tmp_path, "elsewhere/c.txt", "linked")
    folder = tmp_path / "g [1]"
    (folder / "wider").symlink_to(tmp_path / "elsewhere")
    (folder / "v1/up").symlink_to(folder)
    assert list(Corpus(f"{folder}{pattern}")) == ["one", "linked"]
    (folder / "latest").symlink_to("v1")
    with pytest.warns(SubwordWarning, match="v1/a.txt is the same file as .*latest/a.txt"):
        assert list(Corpus(f"{folder}{pattern}")) == ["one", "linked"]


def test_patterns_that_would_lose_files(tmp_path):
    written(tmp_path, "a.txt", "one")
    with pytest.raises(SubwordError, match="must stand alone"):
        Corpus(f"{tmp_path}/**.txt")
    (tmp_path / "b.txt").symlink_to("gone.txt")
    for name in (tmp_path, f"{tmp_path}/*.txt"):
        with pytest.raises(SubwordError, match=r"b\.txt"):
            Corpus(name)


@pytest.mark.parametrize("options", [{}, {"format": "parquet"}, {"field": "text"}])
@pytest.mark.parametrize("pattern", ["", "/*"])
def test_a_spark_folder(tmp_path, options, pattern):
    written(tmp_path, "part-00000.snappy.parquet", parquet(text=["one"]))
    written(tmp_path, "_part-00001.parquet", parquet(text=["no marker"]))
    for name in ("_SUCCESS", "_committed_1", "_started_1", "_common_metadata", "._SUCCESS.crc"):
        written(tmp_path, name, '{"committer": "magic"}')
    for name in ("_delta_log/0.json", "_temporary/0/part-00000.parquet"):
        written(tmp_path, name, '{"text": "no corpus"}')
    assert list(Corpus(f"{tmp_path}{pattern}", **options)) == ["no marker", "one"]


class Store(fsspec.AbstractFileSystem):
    """Flat keys, and listings that are kept, as in S3."""

    protocol = "store"

    def __init__(self):
        super().__init__()
        self.keys = {}
        self.listed = None

    def invalidate_cache(self, path=None):
        self.listed = None

    def find(self, path, **_):
        self.listed = self.listed or dict(self.keys)
        return {
            key: {"name": key, "size": len(data), "type": "file"}
            for key, data in self.listed.items()
            if key == path or key.startswith(f"{path}/")
        }

    def ls(self, path, detail=True, **_):
        entries = []
        for key, entry in self.find(path).items():
            name, slash, _ = key.removeprefix(f"{path}/").partition("/")
            folder = {"name": f"{path}/{name}", "size": 0, "type": "directory"}
            entries.append(folder if slash and key != path else entry)
        return entries if detail else [entry["name"] for entry in entries]

    def info(self, path, **_):
        if not (keys := self.find(path)):
            raise FileNotFoundError(path)
        return keys.get(path, {"name": path, "size": 0, "type": "directory"})

    def _open(self, path, **_):
        return io.BytesIO(self.keys[path])


@pytest.mark.parametrize("pattern", ["", "/*", "/**", "/**/*.txt"])
def test_every_key_of_an_object_store_is_read(pattern):
    fsspec.register_implementation("store", Store, clobber=True)
    store = fsspec.filesystem("store")
    store.keys = {"b/c/s": b"", "b/c/s/1.txt": b"one", "b/d//2.txt": b"two", "b/e/": b""}
    store.keys["b/c/s/_temporary/1.txt"] = b"no corpus"
    corpus = Corpus(f"store://b{pattern}")
    assert (list(corpus), len(corpus.sources)) == (["one", "two"], 2)
    store.keys["b/later.txt"] = b"three"
    assert list(Corpus(f"store://b{pattern}")) == ["one", "two", "three"]
    assert list(Corpus("store://b/c/s")) == list(Corpus("store://b/c/*/1.txt")) == ["one"]


@pytest.mark.parametrize("cache", ["", "filecache::", "simplecache::"])
def test_other_file_systems(tmp_path, cache):
    fsspec.filesystem("memory").pipe(f"{tmp_path}/a.csv.gz", gzip.compress(b"text\none\n"))
    for name in ("", "/a.csv.gz", "/*.gz"):
        assert list(Corpus(f"{cache}memory://{tmp_path}{name}")) == ["one"]


@pytest.mark.parametrize("pattern", ["*/a.txt", "*/*.txt", "**/*.txt"])
def test_a_remote_folder_that_cannot_be_listed(tmp_path, monkeypatch, pattern):
    memory = fsspec.filesystem("memory")
    memory.pipe({f"{tmp_path}/{name}/a.txt": name.encode() for name in ("one", "two")})
    url, listing, failure = f"memory://{tmp_path}/{pattern}", type(memory).ls, None

    def ls(self, path, *arguments, **options):
        if failure and path.endswith("/two"):
            raise failure
        return listing(self, path, *arguments, **options)

    monkeypatch.setattr(type(memory), "ls", ls)
    assert list(Corpus(url)) == ["one", "two"]
    failure = PermissionError()
    with pytest.warns(SubwordWarning, match="/two, which you may not read"):
        assert list(Corpus(url)) == ["one"]
    failure = ConnectionResetError("the line dropped")
    with pytest.raises(SubwordError, match="the line dropped"):
        Corpus(url)


def test_a_failure_is_not_taken_for_a_missing_file(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError("the key has expired")

    monkeypatch.setattr(type(fsspec.filesystem("memory")), "info", refuse)
    with pytest.raises(SubwordError, match="the key has expired"):
        Corpus("memory://a.txt")
    for text in ("a text, not a path", "a long text " * 99):
        with pytest.raises(FileNotFoundError, match="from_texts"):
            Corpus(text)


@pytest.mark.parametrize("pattern", ["", "*", "**", "**/*.txt", "d/*.txt", "*/a.tx?"])
def test_files_in_a_zip_archive(tmp_path, pattern):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("d/a.txt", "one")
    assert list(Corpus(f"zip://{pattern}::{tmp_path}/a.zip")) == ["one"]


def test_parquet_checksums_are_checked(tmp_path):
    table, path = pyarrow.table({"text": ["some words"]}), tmp_path / "a.parquet"
    pyarrow.parquet.write_table(table, path, compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(b"words", b"birds"))
    with pytest.raises(SubwordError, match=r"a\.parquet.*checksum"):
        list(Corpus(path))


def test_a_file_that_shrinks_under_its_ranges(tmp_path, monkeypatch):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 10)
    parts = Corpus(written(tmp_path, "a.txt", "line\n" * 9)).parts()
    written(tmp_path, "a.txt", "line\n" * 8)
    with pytest.raises(SubwordError, match=r"a\.txt.*was longer"):
        [list(part) for part in parts]


def test_local_files_are_read_without_importing_fsspec(tmp_path):
    written(tmp_path, "d/a.txt", "one")
    code = (
        "import sys, subword\n"
        "print(*subword.Corpus(['d/a.txt', './d/', 'd/*.txt', '~/d']), 'fsspec' in sys.modules)"
    )
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    environment = os.environ | home | {"PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert printed.split() == [b"one"] * 4 + [b"False"]
