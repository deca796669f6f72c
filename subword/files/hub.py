"""Fetching the files of one model from the Hugging Face Hub, or from its cache."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from subword.errors import FileError, InputError, MissingFileError, check_switch, import_extra, warn

# The settings that matter most are in these, so even a load that is offline by choice misses them.
_CONFIGS = ("tokenizer_config.json", "config.json")


@dataclass(frozen=True)
class HubOptions:
    """The keywords of `load` that huggingface_hub takes."""

    token: str | bool | None = None
    cache_dir: Any = None
    local_files_only: bool = False
    force_download: bool = False

    def __post_init__(self) -> None:
        check_switch("local_files_only", self.local_files_only)
        if check_switch("force_download", self.force_download) and self.local_files_only:
            raise InputError("force_download needs the Hub, which local_files_only forbids.")


class HubFolder:
    """A folder of a model on the Hub. A file is there, absent, or not known to be either.

    The first file found fixes the commit. So all files are of one version, and the cache can
    answer for the others without a request.
    """

    def __init__(self, name: str, revision: str | None, subfolder: str, options: HubOptions):
        self._hub = import_extra("huggingface_hub", "hub")
        self._errors = import_extra("huggingface_hub.errors", "hub")
        is_offline = import_extra("huggingface_hub.constants", "hub").HF_HUB_OFFLINE
        self._name, self._revision, self._options = name, revision, options
        self._subfolder = PurePosixPath(subfolder)
        self._snapshot: Path | None = None
        self._chose_offline = options.local_files_only or is_offline
        self._is_offline = self._chose_offline
        self.unknown: list[str] = []  # not in the cache, and the Hub could not be asked

    def find(self, name: str) -> Path | None:
        """The cached copy of a file, or None."""
        in_repository = self._subfolder / name
        trusts_cache = (self._snapshot or self._is_offline) and not self._options.force_download
        known = self._from_cache(str(in_repository)) if trusts_cache else None
        if known is None:
            path = self._download(str(in_repository))
        else:
            path = Path(known) if isinstance(known, str) else None
        if path and not self._snapshot:
            self._snapshot = path.parents[len(in_repository.parts) - 1]
            self._revision = self._snapshot.name
        return path

    def names(self, folder: str) -> list[str]:
        """The files of a folder. Ask only after some file has been found."""
        assert self._snapshot is not None
        inside = str(self._subfolder / folder)
        if not self._is_offline:
            where = {"revision": self._revision, "token": self._options.token}
            try:
                entries = self._hub.HfApi().list_repo_tree(self._name, inside, **where)
                return [PurePosixPath(entry.path).name for entry in entries]
            except Exception as error:
                if _status(error) == 404:
                    return []
                self.unknown.append(inside)
        return [path.name for path in (self._snapshot / inside).glob("*")]

    def warn_of_unknown(self) -> None:
        """Say which files the tokenizer was loaded without, though they may exist."""
        names = [n for n in self.unknown if not self._chose_offline or Path(n).name in _CONFIGS]
        if names:
            warn(
                f"{self._name} was loaded from the cache, which lacks {', '.join(names)}. The Hub "
                "could not be asked for them, so any settings that they hold are not applied."
            )

    def _from_cache(self, name: str) -> Any:
        """A path, a record that there is no such file, or None if the cache knows nothing."""
        return self._hub.try_to_load_from_cache(
            self._name, name, cache_dir=self._options.cache_dir, revision=self._revision
        )

    def _download(self, name: str) -> Path | None:
        options = vars(self._options) | {"local_files_only": self._is_offline}
        try:
            path = self._hub.hf_hub_download(self._name, name, revision=self._revision, **options)
        except Exception as error:  # which ones, depends on its version and its HTTP library
            errors, status = self._errors, _status(error)
            if isinstance(error, errors.RepositoryNotFoundError | errors.RevisionNotFoundError):
                raise MissingFileError(
                    f"{self._name} is not a path here, and the Hugging Face Hub does not give it "
                    f"({type(error).__name__}). Check the name, the revision and your access token."
                ) from error
            if status == 404:  # a mirror's may lack the header that names the Hub's own error
                return None
            is_unknown = self._from_cache(name) is None
            if (status and is_unknown) or not isinstance(error, errors.LocalEntryNotFoundError):
                raise self._failure(name, error) from error
            self._is_offline = True  # each further try would wait through the retries again
            self.unknown += [name] * is_unknown
            return None
        return Path(path)

    def _failure(self, name: str, error: Exception) -> FileError:
        cause = f"HTTP status {_status(error)}" if _status(error) else str(error).rstrip(".")
        return FileError(
            f"{name} of {self._name} could not be fetched from the Hugging Face Hub ({cause}). "
            "Try again, or pass local_files_only=True to use only what is cached."
        )


def _status(error: BaseException | None) -> int | None:
    """The HTTP status behind an error, if a server answered at all."""
    while error is not None:
        if (response := getattr(error, "response", None)) is not None:
            return response.status_code
        error = error.__cause__
    return None
