"""SentencePiece's `.model` file in both directions. It is read as the steps of a tokenizer.json.

SentencePiece applies its charsmap, trims and collapses spaces, puts one more before the text, and
writes each as `▁`. Its model then takes the whole text. Where no piece reaches across a `▁`, we
split there, which gives the same ids, and gives words to cache and to mask.

Those steps and SentencePiece differ on a few texts. So a file that we write also holds its
tokenizer.json and config, in a field that other readers pass over, and loads here as it was.
"""

import base64
import enum
import functools
import hashlib
import json
import math
import re
import unicodedata
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from subword.algorithms import model_class_for_file
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import BYTE_TOKENS, Model
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, check_switch, import_extra, warn
from subword.files.config import Config, config_json
from subword.files.folder import SENTENCEPIECE_FILE, read_bytes
from subword.files.ranks import merges_of
from subword.files.tokenizer_json import Parts, read_whole, tokenizer_json
from subword.output import check_format
from subword.pipeline.added import AddedEntry
from subword.pipeline.finder import normalized_texts
from subword.pipeline.normalizers import Precompiled, Prepend, Replace
from subword.pipeline.patterns import Pattern
from subword.pipeline.pretokenizer import Pipeline
from subword.pipeline.splitters import CharDelimiterSplit, Metaspace, Split
from subword.pipeline.step import Normalizer, Splitter

FORMAT, VERSION = "subword-sentencepiece", 1  # of our own field
MARK = "▁"
_MARK_SPACES = Replace(Pattern(" ", "String"), MARK)
_COLLAPSE = Replace(Pattern(" {2,}"), " ")
_TRIM_START = Replace(Pattern(r"\A "), "")
_TRIM_AT_MARK = Replace(Pattern(f"{MARK} ?"), "")
_TRIM_END = Replace(Pattern(r" \z"), "")
_PREFIXES = (Prepend(" "), Prepend(MARK))
SPACE_STEPS = (_MARK_SPACES, _COLLAPSE, _TRIM_START, _TRIM_AT_MARK, _TRIM_END, *_PREFIXES)
_VOICED_KANA = [f"{kana}ﾞ" for kana in "ｳｶｷｸｹｺｻｼｽｾｿﾀﾁﾂﾃﾄﾊﾋﾌﾍﾎﾜｦ"] + [f"{kana}ﾟ" for kana in "ﾊﾋﾌﾍﾎ"]
_FAIRSEQ_FIRST = ["<s>", "<pad>", "</s>", "<unk>"]
_BONUS = 0.1  # what a user-defined piece scores for each byte after its first
LONGEST_PIECE = 512  # characters. SentencePiece trains none longer
_MODEL_TYPES = {1: "Unigram", 2: "BPE", 3: "word", 4: "char"}
# The fields that we read or write, by message: the number, the type and the default of each.
_MESSAGES: dict[str, dict[str, tuple[int, str, str]]] = {
    "Piece": {"text": (1, "bytes", ""), "score": (2, "float", ""), "kind": (3, "int32", "1")},
    "Trainer": {
        "model_type": (3, "int32", "1"),
        "vocab_size": (4, "int32", "8000"),
        "treat_whitespace_as_suffix": (24, "bool", ""),
        "byte_fallback": (35, "bool", ""),
        "unk_id": (40, "int32", ""),
        "bos_id": (41, "int32", "1"),
        "eos_id": (42, "int32", "2"),
        "pad_id": (43, "int32", "-1"),
        "unk_token": (45, "bytes", "<unk>"),
        "bos_token": (46, "bytes", "<s>"),
        "eos_token": (47, "bytes", "</s>"),
        "pad_token": (48, "bytes", "<pad>"),
    },
    "Normalizer": {
        "name": (1, "bytes", ""),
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
        "exported": (7829, "bytes", ""),  # ours. From 200 on, the numbers are left to others
    },
}


class PieceKind(enum.IntEnum):
    """What a piece is for."""

    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class Normalization(NamedTuple):
    charsmap: bytes
    add_dummy_prefix: bool
    remove_extra_whitespaces: bool


@dataclass(frozen=True)
class ModelFile:
    """A checked `.model` file. The three lists are by id."""

    tokens: list[str]
    scores: list[float]
    kinds: list[int]
    model_type: str  # "Unigram" or "BPE"
    byte_fallback: bool
    roles: dict[str, str]
    normalizer: Normalization

    def of_kind(self, *kinds: PieceKind) -> list[str]:
        """The pieces of some kinds, in the order of their ids."""
        return [token for token, kind in zip(self.tokens, self.kinds, strict=True) if kind in kinds]


def read_sentencepiece(path: Path, config: Config) -> Parts:
    """A Unigram or BPE model. Its control pieces become special tokens."""
    message = _parse(path)
    if exported := _exported(message):
        parts = read_whole(exported["tokenizer"], manifest={})
        parts.settings |= exported["config"]
        return parts
    file = _read_model_file(message, path)
    mapping = _mapping(file)
    user_defined = _user_defined(file, mapping)
    split_off = _split_off(file, user_defined)
    added = [token for token in user_defined if not (split_off and token.normalized)]
    model = _model(file, bool(split_off), config)
    pipeline = _pipeline(file, mapping, bool(added), config)
    pipeline = Pipeline(pipeline.normalizers, (*pipeline.splitters, *split_off))
    parts = Parts(pipeline, model, pipeline.decoder_json("", file.byte_fallback), file.roles)
    parts.add(map(AddedEntry, file.of_kind(PieceKind.UNKNOWN, PieceKind.CONTROL)))
    parts.add(added)
    return parts


def _model(file: ModelFile, takes_whole_words: bool, config: Config) -> Model:
    scores = dict(zip(file.tokens, file.scores, strict=True))
    tokens = _in_order_of_class(file.tokens, config)
    vocabulary = Vocabulary(tokens)
    unknown = file.roles["unk_token"]
    model_class = model_class_for_file(file.model_type)
    if file.model_type == "BPE":
        merges = merges_of({token: scores[token] for token in file.of_kind(PieceKind.NORMAL)})
        options = {"prefix": "", "fuse_unk": True, "byte_fallback": file.byte_fallback}
        return model_class(vocabulary, merges, unknown, ignore_merges=takes_whole_words, **options)
    scores |= {t: user_defined_score(t) for t in file.of_kind(PieceKind.USER_DEFINED)}
    return model_class(
        vocabulary, [scores.get(t, 0.0) for t in tokens], unknown, file.byte_fallback
    )


def user_defined_score(piece: str) -> float:
    """What Unigram takes in place of the file's."""
    return _BONUS * (len(piece.encode()) - 1)


def _in_order_of_class(tokens: list[str], config: Config) -> list[str]:
    """XLM-R's and T5's models were trained on other ids than those of their files."""
    if config.family.fairseq_ids:
        if tokens[:3] != ["<unk>", "<s>", "</s>"] or "<pad>" in tokens:
            raise InputError("XLM-R's class needs pieces that start <unk> <s> </s>, without <pad>")
        return list(dict.fromkeys([*_FAIRSEQ_FIRST, *tokens, "<mask>"]))
    return list(dict.fromkeys([*tokens, *reversed(config.sentinels)]))


def _mapping(file: ModelFile) -> list[Normalizer]:
    """The charsmap, after steps for the pairs that `Precompiled` would look up wrongly."""
    if not file.normalizer.charsmap:
        return []
    charsmap = Precompiled(base64.b64encode(file.normalizer.charsmap).decode())
    steps: list[Normalizer] = []
    line_end, kana, accented = normalized_texts([charsmap], ["\r", "ｶﾞ", "e\u0301"])
    if line_end != "\r" and not file.normalizer.remove_extra_whitespaces:
        steps.append(Replace(Pattern("\r", "String"), line_end))  # or it swallows a \n after it
    if kana == "カ\u3099" and accented == "é":  # the rules are NFKC's
        known = set("".join(file.tokens))
        for pair in _VOICED_KANA:
            whole = unicodedata.normalize("NFKC", pair)
            is_unknown_anyway = known.isdisjoint(whole + unicodedata.normalize("NFD", whole))
            if file.byte_fallback or not is_unknown_anyway:
                steps.append(Replace(Pattern(pair, "String"), whole))
    return [*steps, charsmap]


def mends_charsmap(step: Normalizer) -> bool:
    """Whether it is one of those that `_mapping` puts before the charsmap."""
    return isinstance(step, Replace) and step.pattern.source in ("\r", *_VOICED_KANA)


def _user_defined(file: ModelFile, mapping: list[Normalizer]) -> list[AddedEntry]:
    """Those that the model cannot find by itself, as added tokens.

    They skip the charsmap, so one that it would change is looked for in the raw text. Unigram
    finds the others by their scores, but no merge leads to one. A piece with a real space in it
    matches nothing, since the model sees only `▁`.
    """
    pieces = [piece for piece in file.of_kind(PieceKind.USER_DEFINED) if " " not in piece]
    spaced = [piece.replace(MARK, " ") for piece in pieces]
    mapped = normalized_texts(mapping, spaced) if mapping else spaced
    return [
        AddedEntry(piece, normalized=before == after, special=False)
        for piece, before, after in zip(pieces, spaced, mapped, strict=True)
        if before != after or file.model_type == "BPE"
    ]


def _split_off(file: ModelFile, user_defined: list[AddedEntry]) -> list[Splitter]:
    """A step that makes a word of each user-defined piece, where added tokens will not do.

    An added token is trimmed like any text, and is found before the first `▁` is put. So one that
    holds a `▁` would match in the wrong places.
    """
    pieces = [token.content for token in user_defined if token.normalized]
    changes_ends = file.normalizer.add_dummy_prefix or file.normalizer.remove_extra_whitespaces
    if not changes_ends or MARK not in "".join(pieces):
        return []
    longest_first = sorted(pieces, key=len, reverse=True)
    pattern = Pattern.from_json({"Regex": "|".join(map(re.escape, longest_first))})
    return [Split(pattern, "Isolated", False)]


def _pipeline(
    file: ModelFile, mapping: list[Normalizer], has_added: bool, config: Config
) -> Pipeline:
    prefix = config.get("add_prefix_space", file.normalizer.add_dummy_prefix)
    prefix = check_switch("add_prefix_space", prefix)
    legacy = config.get("legacy", config.family.legacy)
    collapses = file.normalizer.remove_extra_whitespaces
    # No space is put after a user-defined piece, nor, unless `legacy`, after a special token.
    first_only = prefix and (has_added or not legacy)
    splits = not any(MARK in token[1:] for token in file.tokens)
    if collapses and prefix and splits and not first_only:
        return Pipeline((*mapping,), (CharDelimiterSplit(" "), Metaspace()))

    steps = [*mapping]
    if prefix and not first_only:  # before the charsmap, which may leave no text to put it before
        steps.insert(0, Prepend(" " if collapses else MARK))
    if collapses:
        steps.append(_COLLAPSE)
        if not prefix:
            steps += _trimming_of_start(mapping)
        steps.append(_TRIM_END)
    steps.append(_MARK_SPACES)

    splitters = []
    scheme = "first" if first_only else "never"
    if first_only and legacy and not collapses:
        # Metaspace puts no second mark before a text. With a space for its mark, it sees no first.
        splitters.append(Metaspace(" ", "first", False))
        scheme = "never"
    if splits or first_only:
        splitters.append(Metaspace(MARK, scheme, splits))
    return Pipeline((*steps,), (*splitters,))


def _trimming_of_start(mapping: list[Normalizer]) -> list[Normalizer]:
    r"""`\A` allows no cuts, so `▁` stands for the start if the charsmap leaves none in the text."""
    if mapping and normalized_texts(mapping, [MARK]) == [" "]:
        return [Prepend(MARK), _TRIM_AT_MARK]
    return [_TRIM_START]


# The file, which is one protobuf message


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
                field.type = field.TYPE_MESSAGE
                field.type_name = f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            if default:
                field.default_value = default
    pool = _protobuf("descriptor_pool").DescriptorPool()
    pool.Add(file)
    return _protobuf("message_factory").GetMessageClass(pool.FindMessageTypeByName("Model"))


def _parse(path: Path) -> Any:
    problem = InputError(f"{path.name} is damaged or cut short, or is not a SentencePiece model")
    decode_error = _protobuf("message").DecodeError
    try:
        message = _message_class().FromString(read_bytes(path))
    except decode_error as error:
        raise problem from error
    # These follow the pieces. A file cut between two fields is still a message, but lacks them.
    if not message.HasField("trainer") or not message.HasField("normalizer"):
        raise problem
    return message


def _read_model_file(message: Any, path: Path) -> ModelFile:
    """Refuse what SentencePiece would, and what the steps cannot do."""
    trainer = message.trainer
    normalizer = message.normalizer
    pieces = list(message.pieces)
    model_type = _MODEL_TYPES.get(trainer.model_type, trainer.model_type)
    tokens = [piece.text.decode() for piece in pieces]
    kinds = [piece.kind for piece in pieces]
    not_implemented = {
        f"model_type={model_type}": model_type not in ("Unigram", "BPE"),
        "treat_whitespace_as_suffix": trainer.treat_whitespace_as_suffix,
        "escape_whitespaces=false": not normalizer.escape_whitespaces,
        "a piece that is marked unused": PieceKind.UNUSED in kinds,
    }
    for name, is_used in not_implemented.items():
        if is_used:
            raise InputError(f"{name} is not implemented for SentencePiece models")
    if kinds.count(PieceKind.UNKNOWN) != 1 or not set(kinds) <= set(PieceKind):
        raise InputError("it needs exactly one unknown piece, and no piece of an unknown type")
    controls = {
        token for token, kind in zip(tokens, kinds, strict=True) if kind == PieceKind.CONTROL
    }
    ends = {r: getattr(trainer, r).decode() for r in ("bos_token", "eos_token", "pad_token")}
    roles = {role: token for role, token in ends.items() if token in controls}
    file = ModelFile(
        tokens=tokens,
        scores=[piece.score for piece in pieces],
        kinds=kinds,
        model_type=model_type,
        byte_fallback=trainer.byte_fallback,
        roles=roles | {"unk_token": tokens[kinds.index(PieceKind.UNKNOWN)]},
        normalizer=Normalization(*(getattr(normalizer, name) for name in Normalization._fields)),
    )
    _check_pieces(file)
    if message.denormalizer.charsmap:
        warn(f"{path.name} has denormalization rules, which decoding does not apply.")
    return file


def _check_pieces(file: ModelFile) -> None:
    distinct = set(file.tokens)
    if len(distinct) < len(file.tokens):
        raise InputError(f"it lists the piece {Counter(file.tokens).most_common(1)[0][0]!r} twice")
    if "" in distinct or max(map(len, file.tokens)) > LONGEST_PIECE:
        raise InputError(f"it has a piece that is empty, or of over {LONGEST_PIECE} characters")
    if not all(map(math.isfinite, file.scores)):
        raise InputError("it has a score that is not a finite number")
    expected = set(BYTE_TOKENS) if file.byte_fallback else set()
    if set(file.of_kind(PieceKind.BYTE)) != expected:
        raise InputError("it needs a piece for each byte with byte_fallback, and none without")


# Writing


def write_sentencepiece(file: ModelFile, blueprint: Blueprint, folder: Path) -> None:
    """`file` is `blueprint` in SentencePiece's terms."""
    trainer: dict[str, Any] = {
        "model_type": {name: number for number, name in _MODEL_TYPES.items()}[file.model_type],
        "vocab_size": len(file.tokens),
        "byte_fallback": file.byte_fallback,
    }
    for name in ("unk", "bos", "eos", "pad"):
        token = file.roles.get(f"{name}_token")
        trainer[f"{name}_id"] = -1 if token is None else file.tokens.index(token)
        if token is not None:
            trainer[f"{name}_token"] = token.encode()
    name_of_rules = b"user_defined" if file.normalizer.charsmap else b"identity"
    message = _message_class()(
        pieces=[
            {"text": token.encode(), "score": score, "kind": int(kind)}
            for token, score, kind in zip(file.tokens, file.scores, file.kinds, strict=True)
        ],
        trainer=trainer,
        normalizer={"name": name_of_rules, **file.normalizer._asdict()},
    )
    exported = {
        "format": FORMAT,
        "version": VERSION,
        "sha256": hashlib.sha256(message.SerializeToString()).hexdigest(),
        "tokenizer": tokenizer_json(blueprint),
        "config": config_json(blueprint),
    }
    message.exported = zlib.compress(json.dumps(exported, ensure_ascii=False).encode())
    (folder / SENTENCEPIECE_FILE).write_bytes(message.SerializeToString())


def _exported(message: Any) -> dict[str, Any] | None:
    """Take our own field out. It counts only if nobody has changed the others since."""
    packed = message.exported
    if not packed:
        return None
    message.ClearField("exported")
    try:
        exported = json.loads(zlib.decompress(packed))
    except (zlib.error, ValueError) as error:
        raise InputError(f"the tokenizer.json within it is damaged ({error})") from error
    check_format(exported, FORMAT, VERSION)
    is_unchanged = exported["sha256"] == hashlib.sha256(message.SerializeToString()).hexdigest()
    return exported if is_unchanged else None


def is_exported(file: Path) -> bool:
    return _exported(_parse(file)) is not None
