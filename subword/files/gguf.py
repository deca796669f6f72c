"""Writing the tokenizer's part of a GGUF file, for llama.cpp.

llama.cpp has four kinds that concern us, named after a model of each: "gpt2" is byte-level BPE,
"llama" and "t5" are SentencePiece's BPE and Unigram, and "bert" is WordPiece. Their rules are in
its code, so the file can only choose among them.
"""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.errors import InputError, import_extra, warn
from subword.files.exportable import (
    TRAIN_BYTE_LEVEL,
    ByteBPE,
    isolating,
    warn_if_the_mask_takes_a_space,
)
from subword.files.folder import GGUF_FILE, read_bytes
from subword.files.pieces import as_model_file, kinds_of_added
from subword.files.ranks import Reach
from subword.files.sentencepiece import MARK, PieceKind
from subword.pipeline.normalizers import BertNormalizer
from subword.pipeline.splitters import BertPreTokenizer, Digits
from subword.pipeline.splitters.named import NAMED
from subword.pipeline.step import Splitter

_NAME = "A tokenizer exported by subword"  # by which we know the file as ours
_BERTS_STEPS = (BertNormalizer(True, True, True, True), BertPreTokenizer())
# llama.cpp's names for the splitters that it follows exactly. It only comes near o200k's.
_PRE_NAMES: dict[tuple[Splitter, ...], str] = {
    (isolating(NAMED["qwen35"].source),): "qwen35",
    (isolating(NAMED["qwen2"].source),): "qwen2",
    (isolating(NAMED["llama3"].source),): "smaug-bpe",
    (isolating(NAMED["gpt2"].source),): "gpt-2",
    (Digits(individual_digits=True), isolating(NAMED["gpt2"].source)): "smollm",
}
_WITH_IGNORE_MERGES = {"smaug-bpe": "llama-bpe"}
# Hangul's letters, and the scripts from Devanagari to Myanmar and Khmer, whose vowels are marks.
_MISREAD_SCRIPTS = re.compile("[\u0900-\u109f\u1100-\u11ff\u1780-\u17ff]")
_MOST_MISREAD = 0.25  # of the entries. With more, the vocabulary is one for those scripts


def write_gguf(blueprint: Blueprint, folder: Path) -> None:
    """A file with no tensors. It must name an architecture, though nothing reads that."""
    writer = import_extra("gguf", "gguf").GGUFWriter(folder / GGUF_FILE, "llama")
    writer.add_name(_NAME)
    if blueprint.spelling.in_bytes:
        _add_byte_level(writer, blueprint)
    elif blueprint.spelling.space:
        _add_pieces(writer, blueprint)
    else:
        _add_wordpiece(writer, blueprint)
    _add_special_ids(writer, blueprint)
    if blueprint.spelling.space:
        warn_if_the_mask_takes_a_space(blueprint)
    if isinstance(blueprint.chat_template, str):
        writer.add_chat_template(blueprint.chat_template)
    elif blueprint.chat_template:
        templates = blueprint.chat_template.items()
        writer.add_chat_template([{"name": name, "template": text} for name, text in templates])
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def is_exported(file: Path) -> bool:
    return _NAME.encode() in read_bytes(file, 200)


def _add_byte_level(writer: Any, blueprint: Blueprint) -> None:
    bpe = ByteBPE.of(blueprint)
    if bpe.splitters not in _PRE_NAMES:
        raise InputError(
            "llama.cpp takes no regex, and none of the patterns that it has a name for splits as "
            "this one does. Train without superwords and digits, with the pattern qwen35 (the "
            "default), qwen2, llama3 or gpt2"
        )
    if not bpe.reach.made:
        raise InputError("llama.cpp needs at least one merge. Train with a larger vocab_size")
    name = _PRE_NAMES[bpe.splitters]
    if bpe.ignore_merges and name in _WITH_IGNORE_MERGES:
        name = _WITH_IGNORE_MERGES[name]
    elif bpe.ignore_merges:
        added = {token.content for token in blueprint.added}
        if words := [token for token in bpe.reach.stuck if token not in added]:
            raise InputError(
                f"{words[0]!r} is a token only as a whole word, and llama.cpp looks for those only "
                f"under the pattern llama3. {TRAIN_BYTE_LEVEL}"
            )
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(name)
    _add_tokens(writer, blueprint.vocabulary.tokens, _kinds(blueprint))
    writer.add_token_merges([f"{left} {right}" for left, right in bpe.reach.made.values()])


def _kinds(blueprint: Blueprint) -> list[int]:
    """GGUF numbers the kinds of token as SentencePiece does."""
    added = kinds_of_added(blueprint)
    return [added.get(token, PieceKind.NORMAL) for token in blueprint.vocabulary.tokens]


def _add_tokens(writer: Any, tokens: list[str], kinds: list[int]) -> None:
    writer.add_token_list(tokens)
    writer.add_token_types(list(map(int, kinds)))


def _add_pieces(writer: Any, blueprint: Blueprint) -> None:
    file = as_model_file(blueprint)
    normalizer = file.normalizer
    if file.model_type == "BPE":
        if normalizer.charsmap or normalizer.remove_extra_whitespaces or not file.byte_fallback:
            raise InputError(
                "llama.cpp's BPE of pieces has no normaliser, keeps every space, and needs byte "
                "fallback. Train with MetaspaceTokenizer(None) (--normalization none), and leave "
                "byte_fallback on"
            )
        unused = file.of_kind(PieceKind.UNUSED)
        reach = Reach.of(unused, blueprint.model.to_json()["merges"])
        if token := reach.first_made_by_ranks_alone(unused):
            raise InputError(
                f"no merge leads to its token {token!r}, but llama.cpp would make it. Export to "
                "sentencepiece, or train a new vocabulary"
            )
        writer.add_tokenizer_model("llama")
    else:
        if file.byte_fallback:
            raise InputError(
                "llama.cpp's Unigram has no byte fallback. Train with byte_fallback=False "
                "(--no-byte-fallback), or export to sentencepiece"
            )
        if normalizer.remove_extra_whitespaces and not normalizer.add_dummy_prefix:
            raise InputError(
                f"where llama.cpp removes extra spaces, it always puts a {MARK} before the text. "
                "Export to sentencepiece, or train with MetaspaceTokenizer() (--metaspace)"
            )
        writer.add_tokenizer_model("t5")
        writer.add_remove_extra_whitespaces(normalizer.remove_extra_whitespaces)
        if normalizer.charsmap:
            writer.add_precompiled_charsmap(normalizer.charsmap)
    writer.add_tokenizer_pre("default")
    writer.add_add_space_prefix(normalizer.add_dummy_prefix)
    _add_tokens(writer, file.tokens, file.kinds)
    writer.add_token_scores(file.scores)


def _add_wordpiece(writer: Any, blueprint: Blueprint) -> None:
    """There, a mark is on the tokens that start a word, and not on those that continue one."""
    steps = tuple(step.resolved() for step in blueprint.splitting.pipeline.steps)
    prefix = blueprint.model.prefix
    is_wordpiece = "max_input_chars_per_word" in blueprint.model.to_json()
    if not is_wordpiece or not prefix or steps != _BERTS_STEPS or None in _ends(blueprint):
        raise InputError(
            "for words without their spaces, llama.cpp has only WordPiece with uncased BERT's "
            "rules and template. Train WordPiece with BasicTokenizer.bert() (--bert), or "
            "byte-level BPE (--byte-level)"
        )
    kinds = _kinds(blueprint)
    tokens = []
    for token, kind in zip(blueprint.vocabulary.tokens, kinds, strict=True):
        if kind != PieceKind.NORMAL:
            tokens.append(token)
        elif token.startswith(prefix) and token != prefix:
            tokens.append(token.removeprefix(prefix))
        else:
            tokens.append(MARK + token)
    token, count = Counter(tokens).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"two of its tokens are both {token!r} as llama.cpp spells them. Train without {MARK} "
            "in the corpus, and without adding that token"
        )
    share = sum(bool(_MISREAD_SCRIPTS.search(token)) for token in tokens) / len(tokens)
    if share > _MOST_MISREAD:
        raise InputError(
            f"{share:.0%} of its tokens are in Hangul or a script of South or Southeast Asia, "
            f"for which llama.cpp's WordPiece gives other ids. {TRAIN_BYTE_LEVEL}"
        )
    warn(
        "llama.cpp only comes near BERT's rules. Its ids differ on Hangul, on combining marks such "
        "as those of Hindi and Thai, and on words of over 100 characters. docs/exporting.md has "
        "the cases."
    )
    writer.add_tokenizer_model("bert")
    writer.add_tokenizer_pre("default")
    writer.add_token_type_count(2)
    _add_tokens(writer, tokens, kinds)
    writer.add_sep_token_id(_ends(blueprint)[1])


def _ends(blueprint: Blueprint) -> list[int | None]:
    """The ids that the template puts before a text and after it."""
    if not blueprint.template.frame:
        return [None, None]
    if max(map(len, blueprint.template.frame)) > 1:
        raise InputError(
            "its template puts several tokens at one end of a text, and llama.cpp at most one. "
            "In Python, load it with add_bos_token=True, which replaces the template"
        )
    return [int(ids[0]) if len(ids) else None for ids in blueprint.template.frame]


def _add_special_ids(writer: Any, blueprint: Blueprint) -> None:
    """For an id that the file lacks, llama.cpp takes that of some other model."""
    before, after = _ends(blueprint)
    writer.add_add_bos_token(before is not None)
    writer.add_add_eos_token(after is not None)
    ids = {role.removesuffix("_token"): blueprint.role_id(role) for role in blueprint.roles}
    if blueprint.model.unk_token is not None:
        ids["unk"] = blueprint.vocabulary.ids[blueprint.model.unk_token]
    end = _first_given(after, ids.get("eos"), ids.get("sep"))
    if end is None:
        warn(
            "The tokenizer has no end token, so llama.cpp will end its answers at some ordinary "
            "one. Train with <|endoftext|> among the special tokens (--special-token)."
        )
    start = _first_given(before, ids.get("bos"), ids.get("cls"), end)
    for add, id_ in (
        (writer.add_bos_token_id, start),
        (writer.add_eos_token_id, end),
        (writer.add_unk_token_id, ids.get("unk")),
        (writer.add_pad_token_id, ids.get("pad")),
        (writer.add_mask_token_id, ids.get("mask")),
    ):
        if id_ is not None:
            add(id_)


def _first_given(*ids: int | None) -> int | None:
    return next((id_ for id_ in ids if id_ is not None), None)
