"""What several exports ask of a tokenizer. Each error gives the reason, and what to do instead."""

from dataclasses import dataclass
from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.errors import InputError, warn
from subword.files.ranks import Reach
from subword.pipeline.patterns import Pattern
from subword.pipeline.spelling import STAND_INS
from subword.pipeline.splitters import ByteLevel, Split
from subword.pipeline.splitters.byte_level import PREFIX_SPACE
from subword.pipeline.splitters.named import NAMED
from subword.pipeline.step import Splitter

TRAIN_BYTE_LEVEL = "Train BPE with ByteLevelTokenizer() (--algorithm bpe --byte-level)"
UTF8_BYTES = (*range(0xC0), *range(0xC2, 0xF5))  # GPT-NeoX has no tokens for the others


def check_added_tokens(blueprint: Blueprint) -> None:
    """Other readers find an added token just as it is spelt. Only the mask may take a space."""
    mask = blueprint.roles.get("mask_token")
    for token in blueprint.added:
        rules = {
            "single_word": token.single_word,
            "lstrip": token.lstrip and token.content != mask,
            "rstrip": token.rstrip,
        }
        for name, is_set in rules.items():
            if is_set:
                raise InputError(
                    f"the added token {token.content!r} is found by the rule {name}, which the "
                    "format lacks. Train without never_split (--never-split), and add tokens "
                    "without such rules"
                )


def warn_if_the_mask_takes_a_space(blueprint: Blueprint) -> None:
    """For a reader that finds special tokens in text. Only a masked model's input spells it."""
    for token in blueprint.added:
        if token.lstrip:
            warn(
                f"In a text that spells {token.content}, that token takes the whitespace before it "
                "here, and does not in the other library: for the same ids, write none before it. "
                "If the model needs no mask, train with <|endoftext|> as the only special token "
                "(--special-token)."
            )


@dataclass(frozen=True)
class ByteBPE:
    """A tokenizer that only splits text, spells it in bytes, and merges them."""

    splitters: tuple[Splitter, ...]  # before the bytes
    reach: Reach
    ignore_merges: bool

    @classmethod
    def of(cls, blueprint: Blueprint) -> "ByteBPE":
        model = blueprint.model.to_json()
        if not blueprint.spelling.in_bytes or not is_plain_bpe(model):
            raise InputError(f"it is not byte-level BPE. {TRAIN_BYTE_LEVEL}")
        ids = blueprint.model.vocabulary.ids
        splitters = _splitters_before_bytes(blueprint)
        for byte in UTF8_BYTES:
            if STAND_INS[byte] not in ids:
                raise InputError(f"it has no token for the byte {byte:#04x}. {TRAIN_BYTE_LEVEL}")
        return cls(splitters, Reach.of(ids, model["merges"]), model["ignore_merges"])


def is_plain_bpe(model: dict[str, Any]) -> bool:
    """Whether a model of tokenizer.json has merges, and no marks such as `##` on its tokens."""
    is_marked = model.get("continuing_subword_prefix") or model.get("end_of_word_suffix")
    return "merges" in model and not is_marked


def _splitters_before_bytes(blueprint: Blueprint) -> tuple[Splitter, ...]:
    pipeline = blueprint.splitting.pipeline
    if pipeline.normalizers:
        name = pipeline.normalizers[0].file_type()
        raise InputError(
            f"it normalises text ({name}), and the format has no normaliser. "
            f"{TRAIN_BYTE_LEVEL}, without nfc"
        )
    *splitters, last = pipeline.splitters
    if not isinstance(last, ByteLevel):
        raise InputError(f"it splits words again once they are bytes. {TRAIN_BYTE_LEVEL}")
    if last.add_prefix_space or PREFIX_SPACE in splitters:
        raise InputError(
            "it puts a space before the text, which the format cannot. Train without "
            "add_prefix_space (--add-prefix-space)"
        )
    if last.use_regex:
        splitters.append(isolating(NAMED["gpt2"].source))
    return tuple(splitters)


def isolating(source: str) -> Split:
    """The step that makes words of a regex's matches, and of the text between them."""
    return Split(Pattern(source), "Isolated")
