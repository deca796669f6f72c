"""Finding the files that a path, folder, glob or URL names."""

import errno
import functools
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import Any

from subword.errors import FileError, InputError, MissingFileError, SubwordError, warn
from subword.reading.sources import Source, has_protocol, whole_copy
from subword.reading.web import is_pattern, is_url, locate, matching_links, without_secrets

STDIN = "-"
# What Spark, Hadoop, Delta Lake and Dask write beside the parts of a table. None of it is corpus.
_MARKER = re.compile(
    r"_SUCCESS|_(committed|started)_\w+|_(common_|spark_)?metadata|\..*\.crc"
    r"|_temporary|_delta_log|_change_data"
)
_CACHES = ("simplecache", "filecache")
_ARCHIVES = ("zip", "tar", "libarchive")


def find_sources(location: str | os.PathLike[str]) -> list[Source]:
    """The files at `location`, each once. A name that exists is never a glob."""
    name = os.fspath(location)
    if name == STDIN:
        return [Source("standard input", None, "", None)]
    shown = without_secrets(name)[:200]
    try:
        if "://" in name:
            _prepare_caches(name)
            filesystem, path = locate(name)
            filesystem.invalidate_cache()  # or an earlier listing would hide later uploads
        else:
            filesystem = _Disk()
            path = Path(os.path.expanduser(name)).absolute().as_posix()  # noqa: PTH111
        found = _FolderWalker(filesystem).find(path, name) if name else []
    except (SubwordError, Warning):
        raise
    except Exception as error:
        if getattr(error, "errno", None) != errno.ENAMETOOLONG:  # as a text may be
            # For HTTP, its cause has the status. For a missing package, it has the advice itself.
            reason = error if isinstance(error, ImportError) else error.__cause__ or error
            cause = without_secrets(str(reason)).rstrip(".")
            # A traceback would show the library's error, with the whole address.
            raise FileError(f"Cannot read {shown}: {cause}.") from None
        found = []
    if not found:
        hint = ""
        if name.count(" ") > 1:
            hint = " If this is a text, save it in a file; or in Python, use Corpus.from_texts."
        raise MissingFileError(f"No file found at {shown}. Check the path.{hint}")
    return found


def _prepare_caches(name: str) -> None:
    """In a chain such as `zip://*::simplecache::https://...`, fetch the archive before it opens."""
    links = name.split("::")
    protocols = [link.partition("://")[0] for link in links[:-1]]
    for place, protocol in reversed(list(enumerate(protocols))):
        if protocol in ("blockcache", "cached"):
            raise InputError(
                f"{protocol}:: would keep zeros for a block whose download is cut. "
                "Write filecache:: instead."
            )
        if protocol in _CACHES and place and protocols[place - 1] in _ARCHIVES:
            whole_copy(*locate("::".join(links[place:])))


def _is_glob(path: str) -> bool:
    return bool(set(path) & set("*?["))


class _Disk:
    """What a walk asks of fsspec's local file system, without the time that importing it takes."""

    protocol = "file"
    info = staticmethod(os.stat)
    exists = staticmethod(os.path.exists)
    isdir = staticmethod(os.path.isdir)
    size = staticmethod(os.path.getsize)

    def ls(self, folder: str, detail: bool) -> list[str]:
        start = f"{folder.rstrip('/')}/"  # on Windows, `C:` alone is not the drive's root
        return [start + name for name in os.listdir(start)]  # noqa: PTH208

    def __reduce__(self) -> Any:
        """A pickle holds fsspec's, so that it names no class of ours."""
        import fsspec

        return fsspec.filesystem("file").__reduce__()


class _FolderWalker:
    """Walks folders and globs by the same rules: links are followed, hidden names left out."""

    def __init__(self, filesystem: Any) -> None:
        self._filesystem = filesystem
        self._is_local = has_protocol(filesystem, "file")
        self._reported: set[str] = set()
        self._may_list_all = True
        self._real_folder = functools.cache(os.path.realpath)

    def find(self, path: str, name: str) -> list[Source]:
        """Each file once: a pattern may match a folder and its files, and links add names."""
        first: dict[str, Source] = {}
        linked = []
        for source in self._all(path, name):
            same = first.setdefault(self._real(source.path), source)
            if same.path != source.path:
                linked.append((source, same))
        if linked:
            source, same = linked[0]
            message = f"{source.name} is the same file as {same.name}, so it is read once"
            if len(linked) > 1:
                message += f", as are {len(linked) - 1:,} more that have two names"
            warn(f"{message}.")
        return list(first.values())

    def _all(self, path: str, name: str) -> Iterator[Source]:
        if self._is_one(path):
            yield from self._files_and_keys(path, name)
        elif _is_glob(path):
            for match in sorted(set(self._glob(path))):
                if self._is_wanted(match, path):
                    yield from self._files_and_keys(match, match)

    def _is_one(self, path: str) -> bool:
        """Whether the path is that of one file or folder. `exists` takes any failure for a no."""
        if is_url(path):
            return not is_pattern(path)
        if _is_glob(path):
            return self._filesystem.exists(path)
        try:
            return bool(self._filesystem.info(path))
        except (FileNotFoundError, NotADirectoryError):
            return False

    def _files_and_keys(self, path: str, name: str) -> list[Source]:
        """The files that a walk finds, and those that only an object store's own list has."""
        found = {source.path: source for source in self._files(path, name)}
        is_one_file = path in found and found[path].size
        if self._is_local or is_url(path) or is_one_file:
            return list(found.values())
        folders: set[str] = set()
        for key, (below, size) in self._keys(path).items():
            folders.update(key[: slash.start()] for slash in re.finditer("/", key))
            names = [name.rstrip("/"), *below.split("/")]
            is_left_out = any(
                self._leaves_out(names[depth], "/".join(names[: depth + 1]))
                for depth in range(1, len(names))
            )
            if key not in found and not is_left_out:
                found[key] = Source("/".join(names), self._filesystem, key, size or None)
        # An empty key with a folder's name only stands for that folder.
        files = [source for source in found.values() if source.size or source.path not in folders]
        return sorted(files, key=lambda source: source.path.split("/"))

    def _keys(self, folder: str) -> dict[str, tuple[str, int | None]]:
        """Each key below a remote folder, with its path from there and its size.

        A store has no real folders. No walk reaches `d//1.txt`, or `s/1.txt` beside a key `s`.
        """
        start = f"{folder.rstrip('/')}/" if folder else ""
        return {
            key: (key.removeprefix(start), details.get("size"))
            for key, details in self._filesystem.find(folder, detail=True).items()
            if key.startswith(start) and not key.endswith("/") and details.get("type") == "file"
        }

    def _files(self, path: str, name: str, above: tuple[str, ...] = ()) -> Iterator[Source]:
        if is_url(path) or not self._filesystem.isdir(path):
            yield Source(name, self._filesystem, path, self._filesystem.size(path) or None)
            return
        real = self._real(path)
        if real in above:
            return  # a link back up, whose files are read anyway
        for base, child in self._children(path).items():
            child_name = f"{name.rstrip('/')}/{base}"
            if not self._leaves_out(base, child_name):
                yield from self._files(child, child_name, (*above, real))

    def _leaves_out(self, base: str, name: str) -> bool:
        if _MARKER.fullmatch(base):
            return True
        if base.startswith("."):
            self._report(name, "which is hidden. Name it to have it read.")
        return base.startswith(".")

    def _report(self, name: str, why: str) -> None:
        if name not in self._reported:
            self._reported.add(name)
            warn(f"Left out {without_secrets(name)}, {why}")

    def _is_wanted(self, match: str, pattern: str) -> bool:
        """A glob takes a hidden name only if a part of it spells the dot, as in a shell."""
        parts = pattern.split("/")
        names = match.split("/")
        for depth, base in enumerate(names, 1):
            if not base.startswith((".", "_")):
                continue
            is_spelt = base in parts or any(
                part[:1] == base[:1] and fnmatchcase(base, part) for part in parts
            )
            if not is_spelt and self._leaves_out(base, "/".join(names[:depth])):
                return False
        return True

    def _glob(self, pattern: str) -> Iterable[str]:
        """fsspec's own follows no link, and passes in silence over a folder that it cannot list."""
        parts = pattern.split("/")
        if any("**" in part and part != "**" for part in parts):
            raise ValueError("** must stand alone between slashes, as in data/**/*.txt")
        if is_url(pattern):
            return matching_links(self._filesystem, pattern)
        plain = len(list(takewhile(lambda part: not _is_glob(part), parts)))
        root = "/".join(parts[:plain])
        if not root and pattern.startswith("/"):
            root = "/"
        return self._matches(root, [part for part in parts[plain:] if part not in ("", ".")])

    def _matches(self, path: str, parts: list[str], above: tuple[str, ...] = ()) -> Iterator[str]:
        if not parts:
            yield path
        elif path and not self._filesystem.isdir(path):
            if not above:
                yield from self._matching_keys(path, parts)
        elif parts == ["**"]:
            yield path
        elif parts[0] == "..":
            yield from self._matches(f"{path}/..", parts[1:])
        elif parts[0] != "**":
            children = self._searched(path)
            if parts[0] in children:  # a name that exists is never a glob
                names = [parts[0]]
            else:
                names = [name for name in children if fnmatchcase(name, parts[0])]
            for name in names:
                yield from self._matches(children[name], parts[1:])
        elif (real := self._real(path)) not in above:
            yield from self._matches(path, parts[1:])
            for child in self._searched(path).values():
                yield from self._matches(child, parts, (*above, real))
            if not above:
                yield from self._matching_keys(path, parts)

    def _matching_keys(self, folder: str, parts: list[str]) -> Iterator[str]:
        if self._is_local or not self._may_list_all:
            return
        from fsspec.utils import glob_translate

        pattern = re.compile(glob_translate("/".join(parts)))
        for key, (below, size) in self._keys(folder).items():
            if size and pattern.match("/".join(filter(None, below.split("/")))):
                yield key

    def _searched(self, folder: str) -> dict[str, str]:
        """A pattern may well cross a folder such as `lost+found`, so that is only a warning."""
        try:
            return self._children(folder)
        except PermissionError:
            self._may_list_all = False
            self._report(folder, "which you may not read.")
            return {}

    def _children(self, folder: str) -> dict[str, str]:
        """The path of each name in a folder. Object stores list the folder itself too."""
        paths = sorted(path.rstrip("/") for path in self._filesystem.ls(folder, detail=False))
        return {path.rpartition("/")[2]: path for path in paths if path != folder.rstrip("/")}

    def _real(self, path: str) -> str:
        """The path without links. Resolving all of it takes as long as reading a small file."""
        if not self._is_local:
            return path
        folder, _, base = path.rpartition("/")
        if base in ("", "..") or os.path.islink(path):  # noqa: PTH114
            return os.path.realpath(path)
        return os.path.join(self._real_folder(f"{folder}/"), base)  # noqa: PTH118
