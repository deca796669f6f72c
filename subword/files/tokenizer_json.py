"""tokenizer.json in both directions, and its `Parts`, which every format's reader gives."""

import contextlib
from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from subword.algorithms import model_class_for_file
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import Model
from subword.encoding.roles import ROLES, roles_from_spellings
from subword.errors import InputError, collecting_warnings, warn
from subword.files import shapes
from subword.files.folder import PYTHON_VERSION
from subword.files.version_2 import as_version_1
from subword.pipeline.added import AddedEntry
from subword.pipeline.normalizers import Replace
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.serialization import (
    pre_tokenizer_from_json,
    pre_tokenizer_to_json,
    without_stretches,
)
from subword.pipeline.spelling import Spelling
from subword.pipeline.splitters import Split


@dataclass
class Parts:
    """A tokenizer that is being loaded. The fields are plain values, as in `Blueprint`."""

    pre_tokenizer: PreTokenizer
    model: Model
    decoder_json: dict[str, Any] | None
    roles: dict[str, str]  # from a reader, they are what the file implies
    added: dict[str, AddedEntry] = field(default_factory=dict)  # by content
    post_processor: dict[str, Any] | None = None
    stretch_length: int | None = None
    named_tokens: dict[str, str] | None = None
    extra_tokens: tuple[str, ...] | None = None
    # What the file says in the words of a config. It ranks between the config and the class.
    settings: dict[str, Any] = field(default_factory=dict)
    is_whole: bool = False  # the file has its own pipeline and template, so no class supplies them

    @property
    def spelling(self) -> Spelling:
        return self.pre_tokenizer.spelling

    def add(self, tokens: Iterable[AddedEntry]) -> None:
        """A known token keeps its place, and so its id, and takes the new flags."""
        self.added.update((token.content, token) for token in tokens)

    def ids(self) -> Mapping[str, int]:
        """Of every token. As in Hugging Face, an added one that the model lacks takes the next."""
        own = self.model.vocabulary
        beyond = [content for content in self.added if content not in own.ids]
        if beyond and len(own) > len(own.ids):  # tokenizers would give them ids that are taken
            raise InputError(
                "added tokens beyond a vocabulary with gaps in its ids are not implemented"
            )
        return ChainMap(own.ids, {content: id_ for id_, content in enumerate(beyond, len(own))})

    def build(self, **settings: Any) -> Blueprint:
        """The blueprint, with those further fields that change no id."""
        ids = self.ids()
        blueprint = Blueprint(
            pre_tokenizer=self.pre_tokenizer,
            model=self.model,
            added={token: ids[content] for content, token in self.added.items()},
            post_processor=self.post_processor,
            decoder_json=self.decoder_json,
            roles=self.roles,
            named_tokens=self.named_tokens,
            extra_tokens=self.extra_tokens,
            stretch_length=self.stretch_length,
            **settings,
        )
        blueprint.template  # noqa: B018  (a fault in it is an error now, not at first use)
        return blueprint


def tokenizer_json(blueprint: Blueprint) -> dict[str, Any]:
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [{"id": id_, **asdict(token)} for token, id_ in blueprint.added_by_id],
        **pre_tokenizer_to_json(blueprint.splitting),
        "post_processor": blueprint.post_processor,
        "decoder": blueprint.decoder_json,
        "model": blueprint.model.to_json(),
    }


def is_tokenizer_json(file: Mapping[str, Any]) -> bool:
    """A vocab.json may have the key too, as a token, but its value is an id."""
    return isinstance(file.get("model"), dict)


def read_tokenizer_json(file: dict[str, Any], shadowed: dict[int, str]) -> Blueprint:
    """The inverse of `tokenizer_json`. It gives no warning: those were given when it was made."""
    with collecting_warnings():
        return _read_version_1(file, shadowed, is_python=False).build()


def read_whole(file: dict[str, Any], manifest: Mapping[str, Any]) -> Parts:
    """The manifest, if there is one, spells the ids that the file leaves out as repeats."""
    shadowed = {int(id_): token for id_, token in manifest.get("shadowed", {}).items()}
    version = file.get("version") or "1.0"
    if version not in ("1.0", "2.0"):
        raise InputError(f"version {version!r:.40} of tokenizer.json is not implemented")
    shapes.check_shape(file, shapes.TOKENIZER, "tokenizer.json")
    if version == "1.0":
        is_python = manifest.get("version") == PYTHON_VERSION
        parts = _read_version_1(file, shadowed, is_python)
        if not is_python:  # what we saved keeps its ids
            _refuse_other_classes(parts)
        return parts
    parts = _read_version_1(as_version_1(file), shadowed, is_python=False)
    _refuse_other_classes(parts)
    ids = parts.ids()
    for token in file.get("added_tokens") or ():
        if ids[token["content"]] != token["id"]:
            raise InputError(
                f"the added token {token['content']!r} has the id {token['id']!r}, and only its id "
                "in the vocabulary, or else the next free one, is implemented"
            )
    roles = file.get("role_to_token") or {}
    parts.settings |= {role: roles[role] for role in ROLES if role in roles}
    return parts


def _refuse_other_classes(parts: Parts) -> None:
    for step in parts.pre_tokenizer.pipeline.steps:
        if isinstance(step, Split | Replace) and step.pattern.other_class:
            raise InputError(
                f"the class {step.pattern.other_class} in a pattern is not implemented"
            )


def _read_version_1(file: dict[str, Any], shadowed: dict[int, str], is_python: bool) -> Parts:
    model_class = model_class_for_file(_model_type(file["model"]))
    steps, stretch_length = without_stretches(file)
    tokens = map(read_added_token, file.get("added_tokens") or ())
    added = {token.content: token for token in tokens}
    pre_tokenizer = pre_tokenizer_from_json(steps, (), is_python, added.values())
    model = model_class.from_json(file["model"], shadowed)
    if model.drops_unknown and not pre_tokenizer.spelling.in_bytes:
        warn("The tokenizer has no unknown token, so it drops the characters that it lacks.")

    words = [word for word, token in added.items() if token == AddedEntry.never_split(word)]
    if words:
        with contextlib.suppress(InputError):  # they still work as added tokens
            pre_tokenizer = pre_tokenizer_from_json(steps, words, is_python, added.values())
    return Parts(
        pre_tokenizer=pre_tokenizer,
        model=model,
        decoder_json=file.get("decoder"),
        roles=roles_from_spellings(word for word, token in added.items() if token.special),
        added=added,
        post_processor=file.get("post_processor"),
        stretch_length=stretch_length,
        settings=_stored_settings(file),
        is_whole=True,
    )


def read_added_token(entry: Mapping[str, Any]) -> AddedEntry:
    """As in Hugging Face, the id that it states is ignored."""
    content = entry["content"]
    flags = {flag.name: entry[flag.name] for flag in fields(AddedEntry)[1:]}
    if not isinstance(content, str) or not content or set(map(type, flags.values())) != {bool}:
        raise InputError(f"the added token {content!r} is not well formed")
    content.encode()  # refuses lone surrogates
    return AddedEntry(content, **flags)


def _model_type(model: Mapping[str, Any]) -> str:
    """Older files leave it out."""
    if "type" in model:
        return model["type"]
    if "merges" in model:
        return "BPE"
    if isinstance(model["vocab"], list):
        return "Unigram"
    return "WordPiece" if "max_input_chars_per_word" in model else "WordLevel"


def _stored_settings(file: Mapping[str, Any]) -> dict[str, Any]:
    """What its padding and truncation say of how to do them. They are not switched on."""
    settings = {}
    for name in ("padding", "truncation"):
        if file.get(name):
            side = file[name].get("direction", "Right").lower()
            if side not in ("left", "right"):
                raise InputError(f"its {name} has no valid direction")
            settings[f"{name}_side"] = side
    if "pad_token" in (file.get("padding") or {}):
        settings["pad_token"] = file["padding"]["pad_token"]
    return settings
