"""Putting a set of finished files in place, so that a killed writer leaves the old set or the new.

No system renames several files in one step, so there are two ways around that.

*A journal.* The hidden folder that holds the new files is renamed, which is the commit. They are
then moved into place one by one, and whoever comes next can `finish` those moves.

*A switch.* Other programs finish nothing, and load what they find. So each name of an export is
first made a link that still leads to its old file. Then one rename turns all the links, and last
the files themselves take their places:

    tokens.bin -> .subword-switch/current/tokens.bin.last
    tokens.idx -> .subword-switch/current/tokens.idx.last        current -> old, and then new

Where there are no links, an export goes through the journal. Its old files then all go before any
new one comes, so that its reader fails until the last has come.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from subword.errors import FileError

_COMMITTED = ".subword-committed"
_SWITCH = ".subword-switch"
# The suffixes by which a file of the journal is more than a plain move:
_BLANK = ".blank"  # an empty file, which takes the name first
_STALE = ".stale"  # an empty file that stands for a deletion
LAST = ".last"  # a file that comes after the others, and that no reader finds until then


def replace_files(partial: Path, stale: set[Path]) -> None:
    """Move the files of `partial` into the folder above it, and remove the `stale` ones there."""
    folder = partial.parent
    for file in stale:
        (partial / (file.name + _STALE)).touch()
    sync_folder(partial)
    if is_unfinished(folder):  # only where the file system has no locks
        raise FileError(f"Cannot write {folder}: another process is writing there.")
    partial.rename(folder / _COMMITTED)
    sync_folder(folder)
    finish_moves(folder)


def replace_export(partial: Path, files: set[Path], series: str | None) -> None:
    """As `replace_files`, for other programs. `files` are all that are replaced or removed.

    `series` is a glob for files whose reader fails at an empty one, but not at a gap.
    """
    if _link_to_old_files(partial.parent, files):
        _switch_to(partial)
        return
    in_series = {file for file in files if series and file.match(series)}
    for file in in_series:
        (partial / (file.name + _BLANK)).touch()
    written = {file.name for file in partial.iterdir()}
    replace_files(partial, {f for f in files if f not in in_series or f.name not in written})


def is_unfinished(folder: Path) -> bool:
    """Whether a writer is putting files in place there, or died while it did."""
    return (folder / _COMMITTED).is_dir() or (folder / _SWITCH).is_dir()


def finish(folder: Path) -> None:
    """Do what a writer that died has left undone."""
    finish_moves(folder)
    _end_switch(folder)


def finish_moves(folder: Path) -> None:
    """All that a reader needs. A switch reads whole, and without locks its writer may be alive."""
    committed = folder / _COMMITTED
    if not committed.is_dir():
        return
    for _, name, file in sorted(map(_move_of, committed.glob("*"))):
        target = folder / name
        with suppress(FileNotFoundError):  # without locks, another process may be doing the same
            if file.suffix != _STALE:
                file.replace(target)
            elif file.exists():
                target.unlink(missing_ok=True)
                file.unlink()
    with suppress(OSError):
        committed.rmdir()
    sync_folder(folder)


def _move_of(file: Path) -> tuple[int, str, Path]:
    """A committed file's turn, the name that it is for, and itself.

    In one turn they go by that name, so `tokens.ds` is gone before `tokens.ds.index` is.
    """
    turn = {_BLANK: -2, _STALE: -1, LAST: 1}.get(file.suffix, 0)
    return turn, file.stem if turn else file.name, file


def _behind_switch(name: str) -> Path:
    return Path(_SWITCH, "current", name + LAST)


def _link_to_old_files(folder: Path, files: set[Path]) -> bool:
    """Make each of `files` a link to itself as it is, or to nothing. False if that cannot be."""
    switch = folder / _SWITCH
    switch.mkdir()
    try:
        (switch / "old").mkdir()
        (switch / "current").symlink_to("old")
        for file in filter(Path.exists, files):
            (switch / "old" / (file.name + LAST)).hardlink_to(file.resolve())
        sync_folder(switch / "old")
        for file in files:
            _link(file, _behind_switch(file.name), switch)
    except BaseException as error:
        _end_switch(folder)
        if isinstance(error, OSError):
            return False
        raise
    return True


def _switch_to(partial: Path) -> None:
    folder = partial.parent
    switch = folder / _SWITCH
    try:
        for file in list(partial.iterdir()):
            file.rename(partial / (file.name.removesuffix(LAST) + LAST))
        partial.rename(switch / "new")
        for each in (switch / "new", switch, folder):
            sync_folder(each)
        _link(switch / "current", Path("new"), switch)
        sync_folder(switch)
    finally:
        _end_switch(folder)


def _link(path: Path, target: Path, scratch: Path) -> None:
    """Put a link at `path`, in one step."""
    (scratch / "link").symlink_to(target)
    (scratch / "link").replace(path)


def _end_switch(folder: Path) -> None:
    """Replace each link by the file that it leads to, be that the old or the new."""
    if not (folder / _SWITCH).is_dir():
        return
    links = [file for file in folder.iterdir() if file.is_symlink()]
    for link in sorted(links, key=Path.exists):
        if link.readlink() != _behind_switch(link.name):
            continue
        if link.exists():
            link.resolve().replace(link)
        else:
            link.unlink()
    sync_folder(folder)
    shutil.rmtree(folder / _SWITCH)


def sync_folder(folder: Path) -> None:
    """Make the folder's list of names last through a power cut, where the system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
