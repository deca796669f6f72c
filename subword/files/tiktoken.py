"""tiktoken's rank files in both directions, and the tiktoken.json that we put beside them.

A line has a token's bytes in base64, and its rank, which is also its id. The pattern and the
special tokens are not in the file: tiktoken takes them as arguments.
"""

import base64
import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Any

from subword.algorithms import model_class_for_file
from subword.encoding.blueprint import Blueprint
from subword.encoding.roles import roles_from_spellings
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from subword.files import shapes
from subword.files.config import Config, config_json
from subword.files.exportable import (
    TRAIN_BYTE_LEVEL,
    UTF8_BYTES,
    ByteBPE,
    check_added_tokens,
    isolating,
    warn_if_the_mask_takes_a_space,
)
from subword.files.fancy_regex import first_misread, for_oniguruma
from subword.files.folder import (
    RANKS_FILE,
    TIKTOKEN_FILE,
    TokenizerFolder,
    has_ranks_name,
    read_bytes,
    read_text,
)
from subword.files.ranks import merges_of
from subword.files.tokenizer_json import Parts, read_added_token
from subword.output import check_format, names_format, write_json
from subword.pipeline.added import AddedEntry
from subword.pipeline.presets import PATTERN_NAMES, ByteLevelTokenizer
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.spelling import BYTE_LEVEL_JSON, STAND_INS, token_bytes
from subword.pipeline.splitters import Split
from subword.pipeline.splitters.split import COMPILED

FORMAT, VERSION = "subword-tiktoken", 1
_BASE64 = r"(?:{0}{{4}})*{0}{{2}}(?:==|{0}=|{0}{{2}})".format("[A-Za-z0-9+/]")
_LINE = re.compile(rf"\s*({_BASE64})[ \t]+(\d{{1,10}})\s*")
# Two such lines, and some padding, which a list of words with their counts would not have.
_START = re.compile(rf"(?=.*\w=+[ \t]+\d)(?:{_LINE.pattern}){{2}}", re.DOTALL)
# tiktoken drops the text between matches, so a last branch must take it.
_WITH_GAPS = r"(?:{0})|(?:(?!{0})[\s\S])+"
_HAS_GAPS = re.compile(r"\(\?:(.*)\)\|\(\?:\(\?!\1\)\[\\s\\S\]\)\+", re.DOTALL)


def is_rank_file(path: Path) -> bool:
    """By how it starts, since Llama 3's has the name of a SentencePiece model."""
    start = read_bytes(path, 200).decode("utf-8-sig", errors="replace")
    return has_ranks_name(path) or bool(_START.match(start))


def splitting_by(pattern: Any) -> ByteLevelTokenizer:
    """From a pattern's name, or from a regex as tiktoken reads it."""
    if isinstance(pattern, str):
        wrapped = _HAS_GAPS.fullmatch(pattern)
        pattern = for_oniguruma(wrapped[1] if wrapped else pattern)
    return ByteLevelTokenizer(pattern=pattern)


def read_rank_file(path: Path, config: Config) -> Parts:
    """The ranks, with what tiktoken.json says of them. That file may also be the user's own."""
    beside = TokenizerFolder(path.parent).json(TIKTOKEN_FILE)
    if "format" in beside:
        check_format(beside, FORMAT, VERSION)
    shapes.check_shape(beside, shapes.TIKTOKEN, TIKTOKEN_FILE)
    if not config.pre_tokenizer and "pattern" not in beside:
        raise InputError(
            f"{path.name} is a tiktoken file, which does not say how text is split. Pass pattern= "
            f"to load or, for any command, put a {TIKTOKEN_FILE} beside it that holds "
            f'{{"pattern": "NAME"}}. That is the model\'s regex, or one of '
            f"{', '.join(PATTERN_NAMES)}"
        )
    ranks = _read_ranks(path)
    if beside.get("ranks", len(ranks)) != len(ranks):
        raise InputError(
            f"{path.name} has {len(ranks):,} tokens, and {TIKTOKEN_FILE} says {beside['ranks']:,}: "
            "it is cut short, or the two do not belong together"
        )
    parts = parts_from_ranks(
        config.pre_tokenizer or splitting_by(beside["pattern"]),
        ranks,
        beside.get("special_tokens", {}),
        beside.get("unused_tokens", {}),
        beside.get("ignore_merges", True),
    )
    if "added_tokens" in beside:
        parts.add(map(read_added_token, beside["added_tokens"]))
        parts.post_processor = beside["post_processor"]
        parts.settings = beside["config"]
    return parts


def _read_ranks(path: Path) -> dict[str, int]:
    ranks: dict[str, int] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        match = _LINE.fullmatch(line)
        if not match:
            raise InputError(f"line {number:,} of {path.name} is not a token in base64 and a rank")
        token = from_base64(match[1])
        if token in ranks:
            raise InputError(f"line {number:,} of {path.name} repeats an earlier token")
        ranks[token] = int(match[2])
    return ranks


def from_base64(text: str) -> str:
    """A token as a byte-level vocabulary spells it."""
    return base64.b64decode(text, validate=True).decode("latin-1").translate(STAND_INS)


def parts_from_ranks(
    pre_tokenizer: PreTokenizer,
    ranks: Mapping[str, int],
    specials: Mapping[str, int],
    unused: Mapping[str, int],
    ignore_merges: bool = True,
) -> Parts:
    """tiktoken takes a word that is a token at once, as `ignore_merges` does."""
    if not pre_tokenizer.spelling.in_bytes:
        raise InputError("that pre_tokenizer does not spell words as its vocabulary does")
    if missing := [byte for byte in UTF8_BYTES if STAND_INS[byte] not in ranks]:
        raise InputError(f"it has no token for the byte {missing[0]:#04x}, so it is not whole")
    for token, id_ in specials.items():
        if not token or ranks.get(token, id_) != id_:
            raise InputError(f"its special token {token!r} is empty, or also has another id")
    ids = dict(sorted({**unused, **specials, **ranks}.items(), key=lambda entry: entry[1]))
    model = model_class_for_file("BPE")(
        Vocabulary.from_ids(ids),
        merges_of({token: -rank for token, rank in ranks.items()}),
        unk_token=None,
        prefix="",
        ignore_merges=ignore_merges,
    )
    roles = roles_from_spellings(specials)
    parts = Parts(pre_tokenizer, model, BYTE_LEVEL_JSON, roles, is_whole=True)
    parts.post_processor = BYTE_LEVEL_JSON
    parts.add(map(AddedEntry, specials))
    return parts


# Writing


def write_tiktoken(blueprint: Blueprint, folder: Path) -> None:
    bpe = ByteBPE.of(blueprint)
    pattern = _pattern(bpe)
    check_added_tokens(blueprint)
    specials = {token.content: id_ for token, id_ in blueprint.added_by_id}
    _check_none_starts_another(specials)
    ranks = _ranks(bpe, blueprint.model.vocabulary.ids, specials)
    lines = b"".join(
        b"%s %d\n" % (base64.b64encode(token_bytes(token)), rank) for token, rank in ranks.items()
    )
    (folder / RANKS_FILE).write_bytes(lines)
    beside = {
        "format": FORMAT,
        "version": VERSION,
        "pattern": pattern,
        "special_tokens": specials,
        "sha256": hashlib.sha256(lines).hexdigest(),
        "ranks": len(ranks),
        # The rest is for `load`, which gives the same ids and settings back.
        "unused_tokens": {
            token: id_
            for token, id_ in blueprint.model.vocabulary.ids.items()
            if token not in ranks and token not in specials
        },
        "ignore_merges": bpe.ignore_merges,
        "added_tokens": [asdict(token) for token, _ in blueprint.added_by_id],
        "post_processor": blueprint.post_processor,
        "config": config_json(blueprint),
    }
    write_json(folder / TIKTOKEN_FILE, beside)
    warn_if_the_mask_takes_a_space(blueprint)


def _pattern(bpe: ByteBPE) -> str:
    match bpe.splitters:
        case (Split(pattern) as step,) if step == isolating(pattern.source):
            pass
        case (Split(pattern, "Removed", True),) if pattern in COMPILED:
            pass  # these leave nothing to remove
        case _:
            raise InputError(f"it does not split text by just one regex. {TRAIN_BYTE_LEVEL}")
    if pattern in COMPILED:
        return pattern.source
    advice = "Train with a pattern that has a name, such as the default"
    if element := first_misread(pattern.source):
        raise InputError(f"tiktoken reads the {element} in its pattern otherwise. {advice}")
    if pattern.may_match_nothing:
        raise InputError(f"its pattern can match an empty text, which tiktoken cannot. {advice}")
    return _WITH_GAPS.format(pattern.source)


def _check_none_starts_another(specials: Iterable[str]) -> None:
    for shorter, longer in pairwise(sorted(specials)):
        if longer.startswith(shorter):
            raise InputError(
                f"the added token {longer!r} starts with another, {shorter!r}, and tiktoken may "
                "find either. Spell one of them otherwise, or export to gguf"
            )


def _ranks(bpe: ByteBPE, ids: Mapping[str, int], added: Mapping[str, int]) -> dict[str, int]:
    """Those of the tokens that the model can give."""
    for earlier, later in pairwise(bpe.reach.made):
        if ids[earlier] > ids[later]:
            raise InputError(
                f"tiktoken merges in the order of the ids, but {earlier!r} ({ids[earlier]}) is "
                f"merged before {later!r} ({ids[later]}). Extend without fill_unused "
                "(--fill-unused), or export to gguf, which lists the merges"
            )
    tokens = {*STAND_INS, *bpe.reach.made}
    if bpe.ignore_merges:
        whole_words = [t for t in bpe.reach.stuck if t not in added and set(t) <= set(STAND_INS)]
        if token := bpe.reach.first_made_by_ranks_alone(whole_words):
            raise InputError(
                f"{token!r} is a token only as a whole word, but tiktoken would also make it "
                f"within one. {TRAIN_BYTE_LEVEL}"
            )
        tokens.update(whole_words)
    return {token: ids[token] for token in sorted(tokens & ids.keys(), key=ids.__getitem__)}


def is_exported(file: Path) -> bool:
    """Whether `write_tiktoken` wrote a file, and nobody has put other ranks in its place."""
    beside = file.with_name(TIKTOKEN_FILE)
    if not names_format(beside, FORMAT):
        return False
    digest = hashlib.sha256(read_bytes(file).replace(b"\r\n", b"\n")).hexdigest()
    return file == beside or digest.encode() in read_bytes(beside)
