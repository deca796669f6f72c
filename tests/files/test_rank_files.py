"""Loading tiktoken's rank files and tekken.json, against tiktoken itself."""

import base64
import json
import random

import pytest
import tokenizers

from subword import ByteLevelTokenizer, SubwordError, extend, load, trim
from subword.pipeline.presets import TIKTOKEN_CL100K
from subword.pipeline.splitters.named import NAMED
from tests.files.readers import needed
from tests.samples import ENGLISH, awkward_texts, lines_of, quietly

# Whole words that no merge reaches, and tokens that rank before their parts.
_rng = random.Random(0)
_WORDS = [f" {word}".encode() for word in " ".join(lines_of(ENGLISH)[:60]).split()]
_PARTS = [w[at : at + size] for w in _WORDS for size in (2, 3, 4) for at in range(len(w))]
_LONGER = sorted({*_WORDS, *(part for part in _PARTS if len(part) > 1)})
TOKENS = [*(bytes([byte]) for byte in range(256)), *_rng.sample(_LONGER, len(_LONGER) // 2)]
TEXTS = [*lines_of(ENGLISH)[:100], *awkward_texts(0, 100, 12), "1234567 \n "]
R50K = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
LINES = "".join(f"{base64.b64encode(token).decode()} {n}\n" for n, token in enumerate(TOKENS))


def expected(pattern, tokens=TOKENS, first_id=0):
    ranks = {token: rank for rank, token in enumerate(tokens, first_id)}
    encoding = needed("tiktoken").Encoding(
        "theirs", pat_str=pattern, mergeable_ranks=ranks, special_tokens={}
    )
    return list(map(encoding.encode, TEXTS))


def written(folder, text=LINES, name="tokenizer.model"):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("pattern", ["llama3", TIKTOKEN_CL100K, R50K])
def test_ranks_give_tiktokens_ids_here_and_once_saved(tmp_path, pattern):
    tokenizer = load(written(tmp_path), pattern=pattern)
    rows = expected(NAMED[pattern].source if pattern in NAMED else pattern)
    assert tokenizer(TEXTS).input_ids == rows
    assert tokenizer.batch_decode(rows) == TEXTS
    tokenizer.save_pretrained(tmp_path / "saved")
    saved = tokenizers.Tokenizer.from_file(str(tmp_path / "saved/tokenizer.json"))
    assert [each.ids for each in saved.encode_batch(TEXTS)] == rows


def test_ranks_can_be_extended_trimmed_and_exported_again(tmp_path):
    tokenizer = load(written(tmp_path), pattern="llama3")
    with quietly():
        larger = extend(tokenizer, ENGLISH, new_tokens=20).tokenizer
    assert len(larger) == len(TOKENS) + 20
    smaller, _ = trim(tokenizer, ENGLISH, vocab_size=400)
    assert len(smaller) == 400
    tokenizer.export(tmp_path / "out", to="tiktoken")
    assert (tmp_path / "out/tokenizer.tiktoken").read_text() == LINES


def test_the_pattern_is_asked_for_and_may_lie_beside(tmp_path):
    path = written(tmp_path, name="o200k_base.tiktoken")
    with pytest.raises(SubwordError, match=r'Pass pattern= .* tiktoken\.json .*\{"pattern"'):
        load(tmp_path)
    beside = {"pattern": "gpt2", "special_tokens": {"<|endoftext|>": len(TOKENS) + 5}}
    written(tmp_path, json.dumps(beside), "tiktoken.json")
    for source in (tmp_path, path, tmp_path / "tiktoken.json"):
        tokenizer = load(source)
        assert tokenizer.encode("a<|endoftext|>") == [97, len(TOKENS) + 5]
        assert tokenizer.eos_token == "<|endoftext|>"
    o200k = ByteLevelTokenizer(pattern="o200k")
    assert load(path, pattern="o200k").pre_tokenizer == o200k
    assert load(path, pre_tokenizer=o200k).pre_tokenizer == o200k


def test_special_tokens_take_the_next_ids(tmp_path):
    specials = ["<|begin_of_text|>", "<|end_of_text|>"]
    tokenizer = load(written(tmp_path), pattern="llama3", extra_special_tokens=specials)
    assert tokenizer.encode("".join(specials)) == [len(TOKENS), len(TOKENS) + 1]


@pytest.mark.parametrize(
    "text",
    [
        LINES.replace("\n", "\r\n"),
        LINES.replace("\n", "\r"),
        "\ufeff" + LINES.replace("\n", " \n\n"),
        LINES.replace(" ", "\t").rstrip(),
        "".join(reversed(LINES.splitlines(keepends=True))),
    ],
    ids=["CRLF", "CR", "BOM and blank lines", "tabs", "reversed"],
)
def test_a_file_as_users_save_it(tmp_path, text):
    clean = load(written(tmp_path), pattern="gpt2")
    assert dict(load(written(tmp_path, text), pattern="gpt2").vocab) == dict(clean.vocab)


@pytest.mark.parametrize(
    ("text", "beside", "message"),
    [
        (LINES[:-7], {}, "is not a token in base64 and a rank"),
        (LINES[:-2], {}, "one id to two tokens"),
        (LINES + "YQ== 99999\n", {}, "repeats an earlier token"),
        (LINES[:700].rpartition("\n")[0], {}, "no token for the byte"),
        ("", {}, "no token for the byte"),
        (LINES, {"ranks": len(TOKENS) + 1}, "cut short"),
        (LINES, {"special_tokens": {"<s>": 3}}, "one id to two tokens"),
        (LINES, {"special_tokens": {"a": 9999}}, "also has another id"),
        (LINES, {"special_tokens": ["<s>"]}, "must be an object"),
        (LINES, {"pattern": r"\w+"}, r"\\w in a pattern"),
        (LINES, {"pattern": "lama3"}, "a regex or one of"),
        (LINES, {"format": "subword-tiktoken", "version": 2}, "upgrade subword"),
    ],
    ids=range(12),
)
def test_damage_is_named(tmp_path, text, beside, message):
    written(tmp_path, json.dumps({"pattern": "gpt2"} | beside), "tiktoken.json")
    with pytest.raises(SubwordError, match=message):
        load(written(tmp_path, text, "a.tiktoken"))


def tekken(folder, config=(), **changes):
    file = {
        "config": {
            "pattern": NAMED["o200k"].source,
            "default_vocab_size": 930,
            "default_num_special_tokens": 30,
            "version": "v3",
            **dict(config),
        },
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(token).decode()}
            for rank, token in enumerate(TOKENS)
        ],
    }
    return written(folder, json.dumps(file | changes), "tekken.json").parent


def test_tekken(tmp_path):
    tokenizer = load(tekken(tmp_path))
    assert len(tokenizer) == 930
    rows = expected(NAMED["o200k"].source, TOKENS[:900], first_id=30)
    assert tokenizer(TEXTS, split_special_tokens=True).input_ids == [[1, *row] for row in rows]
    assert tokenizer.encode("[INST]<SPECIAL_29>") == [1, 3, 29]
    assert (tokenizer.eos_token_id, tokenizer.pad_token_id) == (2, 11)
    listed = [{"rank": n, "token_str": token} for n, token in enumerate(["<unk>", "<s>", "[X]"])]
    later = load(tekken(tmp_path, {"version": "v13"}, special_tokens=listed))
    assert later.encode("[X]<SPECIAL_3>") == [1, 2, 3]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"config": {"version": "v13"}}, "lists no special_tokens"),
        ({"config": {"default_vocab_size": 99999}}, "does not list the ranks"),
        ({"config": {"default_num_special_tokens": "30"}}, "must be a whole number"),
        ({"vocab": [1]}, "must be an object"),
        ({"special_tokens": [{"rank": 1, "token_str": "<s>"}]}, "count from 0"),
    ],
)
def test_a_damaged_tekken_is_named(tmp_path, changes, message):
    with pytest.raises(SubwordError, match=message):
        load(tekken(tmp_path, **changes))
