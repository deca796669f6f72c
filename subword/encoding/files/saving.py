"""Writing a tokenizer as Hugging Face's files, with a file of our own for what they cannot hold."""

import hashlib
import json
from pathlib import Path
from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.encoding.files.tokenizer_json import tokenizer_json
from subword.encoding.roles import ROLES
from subword.errors import warn
from subword.output import PathLike, new_files, write_json

FORMAT, VERSION = "subword-tokenizer", 1
NEW_TOKENS_FILE = "subword_new_tokens.json"
# Files that describe a tokenizer. One left from an earlier save would contradict the new ones.
TOKENIZER_FILES = (
    "tokenizer.json",
    "tokenizer_config.json",
    "subword.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "special_tokens_map.json",
    "added_tokens.json",
    NEW_TOKENS_FILE,
)


def _config_json(blueprint: Blueprint) -> dict[str, Any]:
    specials = [token.content for token in blueprint.added if token.special]
    config: dict[str, Any] = {
        # Any other class would rebuild the pipeline its own way, and ignore tokenizer.json's.
        "tokenizer_class": "PreTrainedTokenizerFast",
        **{role: blueprint.roles.get(role) for role in ROLES},
        "model_input_names": blueprint.model_input_names,
        "model_max_length": blueprint.model_max_length,
        "padding_side": blueprint.padding_side,
        "truncation_side": blueprint.truncation_side,
        "clean_up_tokenization_spaces": blueprint.clean_up_tokenization_spaces,
        "split_special_tokens": blueprint.split_special_tokens,
    }
    if others := [token for token in specials if token not in blueprint.roles.values()]:
        config["additional_special_tokens"] = others
    return config | blueprint.pre_tokenizer.settings


def fingerprint(blueprint: Blueprint) -> str:
    """The same for tokenizers that give the same ids. Datasets store it, so it must not change."""
    file, vocabulary = tokenizer_json(blueprint), blueprint.model.vocabulary
    file["model"] = file["model"] | {"vocab": sorted(vocabulary.ids.items())}
    parts = [file[key] for key in ("added_tokens", "normalizer", "pre_tokenizer", "model")]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def save(blueprint: Blueprint, folder: PathLike, new_tokens: Any = None) -> tuple[str, ...]:
    blueprint.pre_tokenizer.warn_unless_portable()
    for role, token in blueprint.roles.items():
        if blueprint.role_id(role) not in blueprint.special_ids:
            warn(
                f"{role} is the ordinary token {token!r}. Once loaded, here or in transformers, it "
                "is special, and is cut out of any text that holds it."
            )
    own = {"format": FORMAT, "version": VERSION, "shadowed": blueprint.model.vocabulary.shadowed()}
    tokenizer = json.dumps(tokenizer_json(blueprint), ensure_ascii=False)
    with new_files(folder, TOKENIZER_FILES) as partial:
        write_json(partial / "tokenizer_config.json", _config_json(blueprint))
        write_json(partial / "subword.json", own)
        if new_tokens is not None:
            write_json(partial / NEW_TOKENS_FILE, new_tokens)
        for name, text in {"tokenizer.json": tokenizer, **blueprint.model.plain_files()}.items():
            (partial / name).write_bytes(text.encode())
        return tuple(str(Path(folder, file.name)) for file in sorted(partial.iterdir()))
