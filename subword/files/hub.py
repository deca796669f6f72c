"""Fetching some files of a model from the Hugging Face Hub, or finding them in its cache."""

import functools
import glob
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from subword.errors import FileError, InputError, MissingFileError, check_switch, import_extra, warn
from subword.output import PathLike


@dataclass(frozen=True)
class HubOptions:
    token: str | bool | None = None
    cache_dir: PathLike | None = None
    subfolder: PathLike = ""
    local_files_only: bool = False
    force_download: bool = False

    def __post_init__(self) -> None:
        check_switch("local_files_only", self.local_files_only)
        check_switch("force_download", self.force_download)
        if self.force_download and self.local_files_only:
            raise InputError("force_download needs the Hub, which local_files_only forbids.")


def ask(name: str, revision: str | None, options: HubOptions) -> tuple[str | None, HubOptions]:
    """The revision's commit, if the Hub tells it, and the options to fetch with.

    `snapshot_download` would wait for ever on a Hub that is silent, so it is kept from asking one.
    Nor does it ask a busy one for what is cached.
    """
    if options.local_files_only:
        return None, options
    hub = import_extra("huggingface_hub", "hub")
    seconds = import_extra("huggingface_hub.constants", "hub").HF_HUB_ETAG_TIMEOUT
    try:
        commit = hub.repo_info(name, revision=revision, token=options.token, timeout=seconds).sha
    except Exception as error:
        is_silent = "Timeout" in type(error).__name__  # each HTTP library has its own classes
        is_busy = getattr(_response(error), "status_code", None) == HTTPStatus.TOO_MANY_REQUESTS
        if not is_silent and not (is_busy and cached_commit(name, revision, options)):
            return None, options  # `fetch` meets it again, and uses the cache or reports it
        if options.force_download:
            raise _failure(name, error) from error
        return None, replace(options, local_files_only=True)
    return commit, options


def cached_commit(name: str, revision: str | None, options: HubOptions) -> str | None:
    """The commit that the cache takes a revision for."""
    try:
        return fetch(
            name, revision, (), replace(options, local_files_only=True, force_download=False)
        ).name
    except FileError:
        return None


def fetch(name: str, revision: str | None, patterns: Iterable[str], options: HubOptions) -> Path:
    """The cache's folder of one commit, named after it, with the subfolder's files that match."""
    hub = import_extra("huggingface_hub", "hub")
    subfolder = PurePosixPath(glob.escape(Path(options.subfolder).as_posix()))
    try:
        snapshot = hub.snapshot_download(
            name,
            revision=revision,
            allow_patterns=[str(subfolder / pattern) for pattern in patterns],
            token=options.token,
            cache_dir=options.cache_dir,
            local_files_only=options.local_files_only,
            force_download=options.force_download,
            tqdm_class=_silent_bar(),
        )
    except Exception as error:  # which ones, depends on its version and its HTTP library
        snapshot = getattr(error, "snapshot_path", None)  # the cache has a part of the files
        if snapshot is None or _response(error) is not None:
            raise _failure(name, error) from error
        warn(f"{name} is loaded from the cache, without the files that it lacks. {error}")
    return Path(snapshot)


def has_listing(name: str, commit: str, options: HubOptions) -> bool:
    """Whether the cache knows a commit's files. If so, `fetch` has reported any that it lacks."""
    hub = import_extra("huggingface_hub", "hub")
    if not hasattr(hub, "get_cached_repo_tree"):  # older versions keep no listings
        return False
    try:
        hub.get_cached_repo_tree(name, revision=commit, cache_dir=options.cache_dir)
    except import_extra("huggingface_hub.errors", "hub").CachedRepoTreeNotFoundError:
        return False
    return True


@functools.cache
def _silent_bar() -> type:
    """The library would draw a bar on each load, even of files that are cached."""
    bar: Any = import_extra("huggingface_hub.utils", "hub").tqdm

    class SilentBar(bar):
        monitor_interval = 0  # so no thread outlives the call

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})

    SilentBar.set_lock(threading.RLock())  # tqdm's own would fix multiprocessing's start method
    return SilentBar


def _failure(name: str, error: Exception) -> FileError:
    errors = import_extra("huggingface_hub.errors", "hub")
    if isinstance(error, errors.RepositoryNotFoundError | errors.RevisionNotFoundError):
        return MissingFileError(
            f"{name} is not a path here, and the Hugging Face Hub does not give it "
            f"({type(error).__name__}). Check the name, the revision and your access token."
        )
    response = _response(error)
    if response is not None:
        path = urlsplit(str(response.url)).path
        cause = f"HTTP status {response.status_code} for {path}"
        if response.status_code == 404 and path.startswith("/api/"):  # a mirror names no error
            return MissingFileError(
                f"{name} is not a path here, and the Hugging Face Hub does not give it ({cause}). "
                "Check the name and the revision."
            )
    elif isinstance(error, errors.LocalEntryNotFoundError):
        return MissingFileError(
            f"{name} is not a path here, is not in the cache, and could not be fetched from the "
            "Hugging Face Hub. Check the name and the connection."
        )
    else:
        cause = str(error).rstrip(".")
    return FileError(
        f"{name} could not be fetched from the Hugging Face Hub ({cause}). Try again, or use "
        "only what is cached, with HF_HUB_OFFLINE=1 or, in Python, local_files_only=True."
    )


def _response(error: BaseException | None) -> Any:
    """The HTTP response behind an error, if a server answered at all."""
    while error is not None:
        response = getattr(error, "response", None)
        if response is not None:
            return response
        error = error.__cause__
    return None
