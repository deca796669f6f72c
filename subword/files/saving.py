"""Writing a tokenizer as Hugging Face's files, with a file of our own for what they cannot hold."""

import glob
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.encoding.roles import ROLES
from subword.errors import InputError, warn
from subword.files.families import GENERIC_CLASS
from subword.files.replaceable import (
    CHAT_TEMPLATES,
    FORMAT,
    NEW_TOKENS_FILE,
    TEMPLATES_KEY,
    TOKENIZER,
    VERSION,
    own_templates,
    template_digest,
    templates_in,
)
from subword.files.settings import TEMPLATE_FILE, TEMPLATE_FOLDER
from subword.files.tokenizer_json import tokenizer_json
from subword.output import OutputKind, PathLike, check_folder, new_files, settle


def check_tokenizer_folder(folder: PathLike, inputs: Iterable[Any] = ()) -> None:
    """Refuse, before any work, a folder in which a save would destroy an input or a user's file."""
    check_folder(folder, TOKENIZER, inputs)


def save(blueprint: Blueprint, folder: PathLike, new_tokens: Any = None) -> tuple[str, ...]:
    """Write a tokenizer's files, and return their paths. `new_tokens` is what `extend` lists."""
    _warn_of_differences(blueprint)
    folder = Path(folder)
    templates = _template_files(blueprint.chat_template)
    settle(folder)
    earlier, ours = templates_in(folder), own_templates(folder)
    own = {"format": FORMAT, "version": VERSION, "shadowed": blueprint.model.vocabulary.shadowed()}
    digests = {name: template_digest(text.encode()) for name, text in templates.items()}
    # A user's template that was loaded from here, and is written back, is still the user's.
    if listed := {n: d for n, d in digests.items() if n in ours or earlier.get(n) != d}:
        own[TEMPLATES_KEY] = listed
    texts = {
        "tokenizer.json": json.dumps(_portable(tokenizer_json(blueprint)), ensure_ascii=False),
        "tokenizer_config.json": _readable(_config_json(blueprint)),
        "subword.json": _readable(own),
        **blueprint.model.plain_files(),
    }
    if new_tokens is not None:
        texts[NEW_TOKENS_FILE] = _readable(new_tokens)
    if TEMPLATE_FILE in templates:
        texts[TEMPLATE_FILE] = templates.pop(TEMPLATE_FILE)

    kind = TOKENIZER
    if TEMPLATE_FILE in ours:
        kind = kind._replace(patterns=(*kind.patterns, TEMPLATE_FILE))
    written = _write(folder, kind, texts)
    written += _write_more_templates(folder / TEMPLATE_FOLDER, templates, ours - {TEMPLATE_FILE})
    _warn_of_other_templates(folder, written)
    return tuple(map(str, written))


def _write_more_templates(folder: Path, texts: Mapping[str, str], stale: set[str]) -> list[Path]:
    """Write the named templates in place of the `stale` ones. Both are given by their paths."""
    if not texts and not stale:
        return []
    kind = CHAT_TEMPLATES._replace(patterns=tuple(glob.escape(Path(path).name) for path in stale))
    written = _write(folder, kind, {Path(path).name: text for path, text in texts.items()})
    with suppress(OSError):
        folder.rmdir()  # if it is empty
    return written


def _write(folder: Path, kind: OutputKind, texts: Mapping[str, str]) -> list[Path]:
    with new_files(folder, kind) as partial:
        for name, text in texts.items():
            (partial / name).write_bytes(text.encode())
    return [folder / name for name in sorted(texts)]


def _readable(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1) + "\n"


def _portable(file: dict[str, Any]) -> dict[str, Any]:
    """Write merges as "a b" where that is safe, since tokenizers before 0.20 reads no pairs."""
    merges = [" ".join(pair) for pair in file["model"].get("merges", ())]
    # tokenizers takes a string that starts with "#version" for the header of a merges.txt.
    if not merges or any(m.count(" ") > 1 or m.startswith("#version") for m in merges):
        return file
    return file | {"model": file["model"] | {"merges": merges}}


def _config_json(blueprint: Blueprint) -> dict[str, Any]:
    named = dict(blueprint.named_tokens or {})
    config: dict[str, Any] = {
        # Any other class would rebuild the pipeline its own way, and ignore tokenizer.json's.
        "tokenizer_class": GENERIC_CLASS,
        **{role: blueprint.roles.get(role) for role in ROLES},
        "model_input_names": blueprint.model_input_names,
        "model_max_length": blueprint.model_max_length,
        "padding_side": blueprint.padding_side,
        "truncation_side": blueprint.truncation_side,
        "clean_up_tokenization_spaces": blueprint.clean_up_tokenization_spaces,
        "split_special_tokens": blueprint.split_special_tokens,
    }
    if others := blueprint.extra_special_tokens:
        config["additional_special_tokens"] = others
    if named:
        config["extra_special_tokens"] = named
    config |= blueprint.pre_tokenizer.settings
    kept = blueprint.other_settings or {}
    return config | {name: value for name, value in kept.items() if name not in config}


def _template_files(template: str | Mapping[str, str] | None) -> dict[str, str]:
    """The texts, by their files' paths in a tokenizer's folder."""
    by_name = {"default": template} if isinstance(template, str) else template or {}
    for name in by_name:
        if not name or name.startswith(".") or not set(name).isdisjoint("/\\:\0"):
            raise InputError(f"The name of the chat template {name!r} cannot be that of a file.")
    return {
        TEMPLATE_FILE if name == "default" else f"{TEMPLATE_FOLDER}/{name}.jinja": text
        for name, text in by_name.items()
    }


def _warn_of_differences(blueprint: Blueprint) -> None:
    """Say how the saved tokenizer will not be this one."""
    blueprint.pre_tokenizer.warn_unless_portable()
    for role, token in blueprint.roles.items():
        if blueprint.role_id(role) not in blueprint.special_ids:
            warn(
                f"{role} is the ordinary token {token!r}. Once loaded, here or in transformers, it "
                "is special, and is cut out of any text that holds it."
            )


def _warn_of_other_templates(folder: Path, written: list[Path]) -> None:
    """People write chat templates by hand, so a save removes only those that a save wrote."""
    there = [folder / name for name in templates_in(folder)]
    if others := [str(path) for path in there if path not in written]:
        warn(
            f"{', '.join(others)} was there before, and will be loaded as a chat template of this "
            "tokenizer. Delete it if it should not be."
        )
