"""Which files of a folder belong to a tokenizer, and so may be replaced by a save.

Names such as vocab.txt are common enough for a user's own files to have them, so those are judged
by what they hold.
"""

import hashlib
import re
from pathlib import Path
from typing import Any

from subword.errors import InputError
from subword.files.locating import read_bytes, read_json
from subword.files.plain_files import lines_of, spelt_roles
from subword.files.settings import TEMPLATE_FILE, TEMPLATE_FOLDER
from subword.output import OutputKind, names_format

FORMAT, VERSION = "subword-tokenizer", 1
NEW_TOKENS_FILE = "subword_new_tokens.json"
TEMPLATES_KEY = "chat_templates"  # in subword.json: the digest of each one that the save wrote
_FIRST_ID = re.compile(rb'\{".+?": \d+, "')
_TELLING_NAMES = ("tokenizer_config.json", "special_tokens_map.json", NEW_TOKENS_FILE)


def _is_whole_file(file: Path) -> bool:
    """A tokenizer.json, even one that was cut short."""
    data = read_bytes(file)
    return b'"added_tokens"' in data or (b'"model"' in data and b'"vocab"' in data)


def _is_id_map(file: Path) -> bool:
    """Tokens with ids. In a folder that we saved, even if the file was cut short."""
    if names_format(file.with_name("subword.json"), FORMAT) and _FIRST_ID.match(read_bytes(file)):
        return True
    return all(type(id_) is int for id_ in read_json(file).values())


def _is_merge_list(file: Path) -> bool:
    lines = lines_of(file)
    return lines[0].startswith("#version") or all(line.count(" ") == 1 for line in lines if line)


def _is_token_list(file: Path) -> bool:
    """It has an unknown token, or it repeats the tokenizer.json beside it."""
    tokens = lines_of(file)
    if "unk_token" in spelt_roles(tokens):
        return True
    whole: Any = read_json(file.with_name("tokenizer.json"))
    return {token.rstrip() for token in whole["model"]["vocab"]} >= set(tokens) - {""}


def _belongs(file: Path) -> bool:
    def has(*names: str) -> bool:
        return any(_is_part(file.with_name(name)) for name in names)

    match file.name:
        case "subword.json":
            return names_format(file, FORMAT)
        case "tokenizer.json":
            return has("subword.json") or _is_whole_file(file)
        case "vocab.txt":
            return _is_token_list(file)
        case "merges.txt":
            return _is_merge_list(file) and _is_id_map(file.with_name("vocab.json"))
        case "vocab.json":
            return _is_id_map(file) and has("merges.txt", "tokenizer_config.json", "tokenizer.json")
    described = ("tokenizer_config.json", "tokenizer.json", "vocab.txt", "vocab.json")
    if file.name == "added_tokens.json":
        return _is_id_map(file) and has(*described)
    return file.name in _TELLING_NAMES or has(*described)  # the last is a chat template


def _is_part(file: Path) -> bool:
    try:
        return file.is_file() and _belongs(file)
    except (InputError, OSError, AttributeError, LookupError, TypeError):
        return False  # it, or the file that would vouch for it, is absent or is something else


def template_digest(data: bytes) -> str:
    """Line ends do not count: loading ignores them, and git may change them."""
    return hashlib.sha256(re.sub(rb"\r\n?", b"\n", data)).hexdigest()


def templates_in(folder: Path) -> dict[str, str]:
    """The digest of each chat template in a folder, by its path from there."""
    files = [folder / TEMPLATE_FILE, *sorted(folder.glob(f"{TEMPLATE_FOLDER}/*.jinja"))]
    return {
        file.relative_to(folder).as_posix(): template_digest(read_bytes(file))
        for file in files
        if file.is_file()
    }


def own_templates(folder: Path) -> set[str]:
    """The paths of the chat templates that a save wrote, and that nobody has edited since."""
    try:
        listed = dict(read_json(folder / "subword.json")[TEMPLATES_KEY])
    except (InputError, OSError, LookupError, TypeError, ValueError):
        return set()
    return {path for path, digest in templates_in(folder).items() if listed.get(path) == digest}


# One of these left from an earlier save would contradict the new files.
_REPLACED = (
    *_TELLING_NAMES,
    *("tokenizer.json", "subword.json", "added_tokens.json"),
    *("vocab.txt", "vocab.json", "merges.txt"),
)
TOKENIZER = OutputKind("a tokenizer", _is_part, _REPLACED)
CHAT_TEMPLATES = OutputKind("a tokenizer", lambda file: file.suffix == ".jinja")
