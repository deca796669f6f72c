"""subword.json, in both directions: what a save wrote, and what the other files cannot hold."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from subword.errors import InputError
from subword.files.config import chat_template_paths
from subword.files.folder import MANIFEST_FILE, TokenizerFolder, read_bytes, read_json
from subword.output import check_format

FORMAT, VERSION = "subword-tokenizer", 1


def manifest_json(
    shadowed: Mapping[int, str], files: Iterable[str], template_digests: Mapping[str, str]
) -> dict[str, Any]:
    manifest = {"format": FORMAT, "version": VERSION, "shadowed": shadowed, "files": sorted(files)}
    if template_digests:
        manifest["chat_templates"] = template_digests
    return manifest


def read_shadowed(folder: TokenizerFolder) -> dict[int, str] | None:
    """The spelling of ids whose token is listed again. None unless we saved the folder."""
    manifest = folder.json(MANIFEST_FILE)
    if not manifest:
        return None
    check_format(manifest, FORMAT, VERSION)
    return {int(id_): token for id_, token in manifest.get("shadowed", {}).items()}


def _listing(folder: Path, key: str, kind: type) -> Any:
    """A part of the manifest. One that is absent or damaged lists nothing."""
    try:
        manifest = read_json(folder / MANIFEST_FILE)
    except (InputError, OSError):
        return kind()
    if manifest.get("format") == FORMAT and isinstance(manifest.get(key), kind):
        return manifest[key]
    return kind()


def is_listed(file: Path) -> bool:
    """Whether the last save to its folder wrote a file of that name."""
    return file.name in _listing(file.parent, "files", list)


def template_digest(data: bytes) -> str:
    """Line ends do not count: loading ignores them, and git may change them."""
    return hashlib.sha256(re.sub(rb"\r\n?", b"\n", data)).hexdigest()


def template_digests(folder: Path) -> dict[str, str]:
    """Of each chat template in a folder, by its path from there."""
    paths = chat_template_paths(folder)
    return {name: template_digest(read_bytes(path)) for name, path in paths.items()}


def own_templates(folder: Path) -> set[str]:
    """The paths of the chat templates that a save wrote, and that nobody has edited since."""
    listed = _listing(folder, "chat_templates", dict)
    return {path for path, digest in template_digests(folder).items() if listed.get(path) == digest}
