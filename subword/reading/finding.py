"""Finding the files that a path, folder, glob or URL names."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec

from subword.errors import FileError, MissingFileError, SubwordError, warn
from subword.reading import web
from subword.reading.sources import Source, has_protocol

STDIN = "-"
# What Spark, Hadoop and Dask write beside the parts of a table. None of it is text.
_MARKER = re.compile(r"_SUCCESS|_(committed|started)_\w+|_(common_|spark_)?metadata|\..*\.crc")


def find_sources(location: str | os.PathLike[str]) -> list[Source]:
    """The files at `location`, each once. A name that exists is never a glob."""
    name = os.fspath(location)
    if name == STDIN:
        return [Source("standard input", None, "", None)]
    try:
        if "://" in name:
            filesystem, path = web.locate(name)
        else:
            filesystem = fsspec.filesystem("file")
            path = fsspec.core.strip_protocol(f"file://{name}")
        found = _once_each(_Finder(filesystem).find(path, name)) if name else []
    except (SubwordError, Warning):
        raise
    except ImportError as error:
        raise FileError(f"Cannot read {name}: {error}") from error
    except Exception as error:  # for HTTP, its cause has the status
        raise FileError(f"Cannot read {name[:200]}: {error.__cause__ or error}.") from error
    if not found:
        hint = " If this is a text, pass Corpus.from_texts(texts)." * (name.count(" ") > 1)
        raise MissingFileError(f"No file found at {name[:200]}. Check the path.{hint}")
    return found


def _once_each(sources: Iterable[Source]) -> list[Source]:
    """`**` gives a folder and its files too, and a link gives a file a second name."""
    first: dict[str, Source] = {}
    linked = [s for s in sources if first.setdefault(s.identity, s).path != s.path]
    if linked:
        others = f", as are {len(linked) - 1:,} more that have two names" * (len(linked) > 1)
        same = first[linked[0].identity]
        warn(f"{linked[0].name} is the same file as {same.name}, so it is read once{others}.")
    return list(first.values())


def _is_glob(path: str) -> bool:
    return bool(set(path) & set("*?["))


class _Finder:
    """Walks folders and globs by the same rules: links are followed, hidden names left out."""

    def __init__(self, filesystem: Any) -> None:
        self._filesystem, self._is_local = filesystem, has_protocol(filesystem, "file")
        self._reported: set[str] = set()

    def find(self, path: str, name: str) -> Iterator[Source]:
        if not web.is_pattern(path) if web.is_url(path) else self._filesystem.exists(path):
            yield from self._files(path, name)
        elif _is_glob(path):
            for match in sorted(set(self._glob(path))):
                if self._is_wanted(match, path):
                    yield from self._files(match, match)

    def _files(self, path: str, name: str, above: tuple[str, ...] = ()) -> Iterator[Source]:
        if web.is_url(path) or not self._filesystem.isdir(path):
            yield Source(name, self._filesystem, path, self._filesystem.size(path) or None)
            return
        if (real := os.path.realpath(path) if self._is_local else path) in above:
            return  # a link back up, whose files are read anyway
        for child in sorted(self._filesystem.ls(path, detail=False)):
            base = PurePosixPath(child).name
            child_name = f"{name.rstrip('/')}/{base}"
            if child.rstrip("/") != path.rstrip("/") and not self._leaves_out(base, child_name):
                yield from self._files(child, child_name, (*above, real))

    def _leaves_out(self, base: str, name: str) -> bool:
        if _MARKER.fullmatch(base):
            return True
        if base.startswith(".") and name not in self._reported:
            self._reported.add(name)
            warn(f"Left out {name}, which is hidden. Name it to have it read.")
        return base.startswith(".")

    def _is_wanted(self, match: str, pattern: str) -> bool:
        """A glob takes a hidden name only if a part of it spells the dot, as in a shell."""
        parts, names = pattern.split("/"), match.split("/")
        for depth, base in enumerate(names, 1):
            is_spelt = base in parts or any(
                part[:1] == base[:1] and fnmatchcase(base, part) for part in parts
            )
            if not is_spelt and self._leaves_out(base, "/".join(names[:depth])):
                return False
        return True

    def _glob(self, pattern: str) -> Iterable[str]:
        if not self._is_local:
            return self._filesystem.glob(pattern)
        root, *parts = Path(pattern).parts
        if any("**" in part and part != "**" for part in parts):
            raise ValueError("** must stand alone between slashes, as in data/**/*.txt")
        return (match.as_posix() for match in _matches(Path(root), parts))


def _matches(path: Path, parts: list[str], above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """fsspec's glob follows no link, and passes over a folder that it may not read in silence."""
    if not parts or parts == ["**"]:
        yield from [path] if not parts or path.is_dir() else []
    elif os.path.lexists(path / parts[0]):
        yield from _matches(path / parts[0], parts[1:])
    elif parts[0] != "**":
        for child in _children(path) if _is_glob(parts[0]) else ():
            if fnmatchcase(child.name, parts[0]):
                yield from _matches(child, parts[1:])
    elif path.is_dir() and (real := path.resolve()) not in above:
        yield from _matches(path, parts[1:])
        for child in _children(path):
            if child.is_dir():
                yield from _matches(child, parts, (*above, real))


def _children(path: Path) -> list[Path]:
    try:
        return list(path.iterdir()) if path.is_dir() else []
    except PermissionError:
        warn(f"Left out {path}, which you may not read.")
        return []
