"""Parsing and checking SentencePiece's `.model` file, which is one protobuf message."""

import enum
import functools
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from subword.encoding.engine.model import BYTE_TOKENS
from subword.errors import InputError, import_extra
from subword.files.locating import read_bytes
from subword.files.plain_files import refuse_other_lists

_LONGEST_PIECE = 512  # characters. SentencePiece trains none longer
_MODEL_TYPES = {1: "Unigram", 2: "BPE", 3: "word", 4: "char"}
# The fields that we read, by message: the number, the type and the default of each.
_MESSAGES: dict[str, dict[str, tuple[int, str, str]]] = {
    "Piece": {"text": (1, "bytes", ""), "score": (2, "float", ""), "kind": (3, "int32", "1")},
    "Trainer": {
        "model_type": (3, "int32", "1"),
        "treat_whitespace_as_suffix": (24, "bool", ""),
        "byte_fallback": (35, "bool", ""),
        "bos_token": (46, "bytes", "<s>"),
        "eos_token": (47, "bytes", "</s>"),
        "pad_token": (48, "bytes", "<pad>"),
    },
    "Normalizer": {
        "charsmap": (2, "bytes", ""),
        "add_dummy_prefix": (3, "bool", "true"),
        "remove_extra_whitespaces": (4, "bool", "true"),
        "escape_whitespaces": (5, "bool", "true"),
    },
    "Model": {
        "pieces": (1, "Piece", ""),
        "trainer": (2, "Trainer", ""),
        "normalizer": (3, "Normalizer", ""),
        "denormalizer": (5, "Normalizer", ""),
    },
}


class Kind(enum.IntEnum):
    """What a piece is for."""

    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


@dataclass(frozen=True)
class ModelFile:
    """A checked `.model` file. The three lists are by id."""

    tokens: list[str]
    scores: list[float]
    kinds: list[int]
    model_type: str  # "Unigram" or "BPE"
    byte_fallback: bool
    roles: dict[str, str]
    charsmap: bytes
    add_dummy_prefix: bool
    remove_extra_whitespaces: bool
    has_denormalizer: bool

    def of_kind(self, *kinds: Kind) -> list[str]:
        """The pieces of some kinds, in the order of their ids."""
        return [token for token, kind in zip(self.tokens, self.kinds, strict=True) if kind in kinds]


def _protobuf(module: str) -> Any:
    return import_extra(f"google.protobuf.{module}", "sentencepiece")


@functools.cache
def _message_class() -> Any:
    """Described here, since generated code is tied to one version of the protobuf library."""
    file = _protobuf("descriptor_pb2").FileDescriptorProto(name="model.proto")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, kind, default) in fields.items():
            label = "LABEL_REPEATED" if name == "pieces" else "LABEL_OPTIONAL"
            field = message.field.add(name=name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            if default:
                field.default_value = default
    pool = _protobuf("descriptor_pool").DescriptorPool()
    pool.Add(file)
    return _protobuf("message_factory").GetMessageClass(pool.FindMessageTypeByName("Model"))


def _parse(path: Path) -> Any:
    data = read_bytes(path)
    refuse_other_lists(path.name, data[:1000].decode(errors="replace"))
    problem = InputError(f"{path.name} is damaged or cut short, or is not a SentencePiece model")
    decode_error = _protobuf("message").DecodeError
    try:
        message = _message_class().FromString(data)
    except decode_error as error:
        raise problem from error
    # These follow the pieces. A file cut between two fields is still a message, but lacks them.
    if not message.HasField("trainer") or not message.HasField("normalizer"):
        raise problem
    return message


def read_model_file(path: Path) -> ModelFile:
    """Parse a file. Refuse what SentencePiece would, and what the steps cannot do."""
    message = _parse(path)
    trainer, normalizer, pieces = message.trainer, message.normalizer, list(message.pieces)
    model_type = _MODEL_TYPES.get(trainer.model_type, trainer.model_type)
    tokens, kinds = [piece.text.decode() for piece in pieces], [piece.kind for piece in pieces]
    for name, is_used in {
        f"model_type={model_type}": model_type not in ("Unigram", "BPE"),
        "treat_whitespace_as_suffix": trainer.treat_whitespace_as_suffix,
        "escape_whitespaces=false": not normalizer.escape_whitespaces,
        "a piece that is marked unused": Kind.UNUSED in kinds,
    }.items():
        if is_used:
            raise InputError(f"{name} is not implemented for SentencePiece models")
    if kinds.count(Kind.UNKNOWN) != 1 or not set(kinds) <= set(Kind):
        raise InputError("it needs exactly one unknown piece, and no piece of an unknown type")
    controls = {token for token, kind in zip(tokens, kinds, strict=True) if kind == Kind.CONTROL}
    ends = {r: getattr(trainer, r).decode() for r in ("bos_token", "eos_token", "pad_token")}
    roles = {role: token for role, token in ends.items() if token in controls}
    file = ModelFile(
        tokens=tokens,
        scores=[piece.score for piece in pieces],
        kinds=kinds,
        model_type=model_type,
        byte_fallback=trainer.byte_fallback,
        roles=roles | {"unk_token": tokens[kinds.index(Kind.UNKNOWN)]},
        charsmap=normalizer.charsmap,
        add_dummy_prefix=normalizer.add_dummy_prefix,
        remove_extra_whitespaces=normalizer.remove_extra_whitespaces,
        has_denormalizer=bool(message.denormalizer.charsmap),
    )
    _check_pieces(file)
    return file


def _check_pieces(file: ModelFile) -> None:
    distinct = set(file.tokens)
    if len(distinct) < len(file.tokens):
        raise InputError(f"it lists the piece {Counter(file.tokens).most_common(1)[0][0]!r} twice")
    if "" in distinct or max(map(len, file.tokens)) > _LONGEST_PIECE:
        raise InputError(f"it has a piece that is empty, or of over {_LONGEST_PIECE} characters")
    if not all(map(math.isfinite, file.scores)):
        raise InputError("it has a score that is not a finite number")
    expected = set(BYTE_TOKENS) if file.byte_fallback else set()
    if set(file.of_kind(Kind.BYTE)) != expected:
        raise InputError("it needs a piece for each byte with byte_fallback, and none without")
