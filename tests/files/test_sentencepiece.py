"""SentencePiece's .model files, against SentencePiece itself."""

import functools
import io
import json
import pickle
import random
import shutil
import sys
import unicodedata

import pytest
import sentencepiece
import tokenizers
from huggingface_hub import hf_hub_download
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from transformers import AutoTokenizer

from subword import SubwordError, SubwordWarning, load
from tests.families import XLMR
from tests.samples import CORPORA, lines_of, quietly

USER_DEFINED = {"user_defined_symbols": ["<sep>", "ing", "２"], "control_symbols": ["<cls>"]}
LLAMA = {
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
    "allow_whitespace_only_pieces": True,
    "split_digits": True,
    "byte_fallback": True,
}
OPTIONS = {
    "default": {},
    "llama": LLAMA,
    "no charsmap": {"normalization_rule_name": "identity"},
    "folded": {"normalization_rule_name": "nmt_nfkc_cf", "byte_fallback": True},
    "no prefix": {"add_dummy_prefix": False},
    "phrases": {"split_by_whitespace": False, "normalization_rule_name": "nfkc"},
    "user-defined": USER_DEFINED,
    "other ids": {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "eos_piece": "[EOS]"},
}
RUN_OF_SPACES = "a" + " " * 13 + "b"
SPACED = ["", " ", "  a  b ", "a\tb\n", "a \n b", "\ufeffThe ﬁrst", RUN_OF_SPACES, "ꙮꙮ ꙮa😀"]
TEXTS = [
    *(line for path in CORPORA for line in lines_of(path)[100:160]),
    *SPACED,
    *("one<sep>two <sep> three<sep>", "a２b"),
]
both_types = pytest.mark.parametrize("model_type", ["unigram", "bpe"])


@functools.cache
def model_bytes(model_type, name="default"):
    return trained(model_type, OPTIONS[name])


def trained(model_type, options):
    lines = [line[:300] for path in CORPORA[:2] for line in lines_of(path)[:150]]
    lines += [*lines_of(CORPORA[2])[:3], *["a        b    c  d"] * 30]
    lines += ["ガイド パン"] * 30 if "required_chars" in options else []
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=(out := io.BytesIO()),
        model_type=model_type,
        **{"vocab_size": 1000, "hard_vocab_limit": False, "num_threads": 1, "minloglevel": 2},
        **options,
    )
    return out.getvalue()


def written(folder, data, name="m.model"):
    (folder / name).write_bytes(data)
    return folder / name


def reference_for(data):
    return sentencepiece.SentencePieceProcessor(model_proto=data)


@both_types
@pytest.mark.parametrize("name", OPTIONS)
def test_ids_are_those_of_sentencepiece_here_and_once_saved(tmp_path, model_type, name):
    data = model_bytes(model_type, name)
    tokenizer, reference = load(written(tmp_path, data)), reference_for(data)
    expected = tokenizer(TEXTS).input_ids
    for text, ours, theirs in zip(TEXTS, expected, reference.encode(TEXTS), strict=True):
        if text == RUN_OF_SPACES and model_type == "unigram":  # its pieces tie in any order
            ours, theirs = sorted(ours), sorted(theirs)
        assert ours == theirs
    assert list(tokenizer.vocab) == reference.id_to_piece(list(range(len(reference))))
    for role in ("unk", "bos", "eos", "pad"):
        id_ = getattr(reference, f"{role}_id")()
        assert getattr(tokenizer, f"{role}_token_id") == (None if id_ < 0 else id_)
    known = [ids for ids in expected if reference.unk_id() not in ids]
    assert tokenizer.batch_decode(known) == reference.decode(known)

    tokenizer.save_pretrained(tmp_path)
    saved = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert [each.ids for each in saved.encode_batch(TEXTS)] == expected
    assert AutoTokenizer.from_pretrained(tmp_path)(TEXTS).input_ids == expected
    assert pickle.loads(pickle.dumps(load(tmp_path)))(TEXTS).input_ids == expected


def random_options(rng):
    switches = ["add_dummy_prefix", "remove_extra_whitespaces", "split_by_whitespace"]
    switches += ["allow_whitespace_only_pieces", "byte_fallback", "split_digits"]
    return {name: rng.random() < 0.6 for name in switches} | {
        "normalization_rule_name": rng.choice(["identity", "nfkc", "nmt_nfkc", "nmt_nfkc_cf"]),
        "user_defined_symbols": rng.choice(
            [[], ["<sep>", "ing"], ["<sep>"], ["▁▁"], ["▁▁", "▁▁▁▁", "▁the", "x▁", "<sep>", "(+"]]
        ),
        "required_chars": "ガ",
    }


def random_text(rng):
    """Indented, and with none of the differences that the docs name."""
    parts = [*" " * 6, "  ", "    ", "\t", "\n", "\r\n", "\r", "\x0b", "\x85", "\xa0", "\u3000"]
    parts += ["the", "tea", "x", "going", "<sep>", "(+", "12", "ｶﾞｲﾄﾞ", "ﾊﾟﾝ", "ｱﾞ", "É", "鸚"]
    start = rng.choice(["the", " ", " ", "  ", "    ", "\t", "\r\n", "\x85", "\x0bx", "def"])
    return start + "".join(rng.choices(parts, k=rng.randint(0, 7)))


def assert_like_sentencepiece(folder, data, texts, any_order=False):
    tokenizer = load(written(folder, data))
    rows = tokenizer(texts).input_ids
    for text, ours, theirs in zip(texts, rows, reference_for(data).encode(texts), strict=True):
        assert ours == theirs or (any_order and sorted(ours) == sorted(theirs)), text
    tokenizer.save_pretrained(folder / "saved")
    saved = tokenizers.Tokenizer.from_file(str(folder / "saved" / "tokenizer.json"))
    assert [each.ids for each in saved.encode_batch(texts)] == rows
    assert load(folder / "saved")(texts, return_offsets_mapping=True).input_ids == rows
    return tokenizer


@pytest.mark.parametrize("seed", range(24))
def test_random_options(tmp_path, seed):
    rng = random.Random(seed)
    model_type = "bpe" if seed % 4 else "unigram"  # whose pieces may tie in any order
    data = trained(model_type, random_options(rng))
    texts = [random_text(rng) for _ in range(300)]
    assert_like_sentencepiece(tmp_path, data, texts, any_order=model_type == "unigram")


def test_a_model_like_mistrals_keeps_a_leading_space(tmp_path):
    data = trained("bpe", LLAMA | {"user_defined_symbols": ["[REF]"]})
    texts = [" tea", "tea", " ", "    if a:\n        b[REF]c [REF] d", " [REF]"]
    tokenizer = assert_like_sentencepiece(tmp_path, data, texts)
    assert tokenizer.batch_decode(tokenizer(texts).input_ids) == texts
    assert tokenizer.blueprint.encoder().finder.cuts.stand_in  # so its words are cached


@pytest.mark.parametrize(
    "options", [{"remove_extra_whitespaces": False}, {"user_defined_symbols": ["▁▁"]}, {}]
)
def test_texts_that_are_normalised_to_little(tmp_path, options):
    data = trained("bpe", options | {"byte_fallback": True})
    texts = ["\x0b", "\r\n", "\x85", "ｶﾞｲﾄﾞ", "  ", ""]
    assert_like_sentencepiece(tmp_path, data, texts)


def test_the_remedies_that_the_docs_name(tmp_path):
    data = trained("bpe", {"user_defined_symbols": ["<sep>"], "byte_fallback": True})
    tokenizer, reference = load(written(tmp_path, data)), reference_for(data)
    for text in ("<sep>a", "ｶﾞｲﾄﾞ"):
        assert tokenizer.encode(f" {text}") == reference.encode(text)
    for text in ("e\u0323\u0302", "\u1112\u1161\u11ab", "a²\u0301"):
        assert tokenizer.encode(unicodedata.normalize("NFKC", text)) == reference.encode(text)


def test_only_a_cut_character_is_replaced(tmp_path):
    data = model_bytes("bpe", "llama")
    tokenizer, reference = load(written(tmp_path, data)), reference_for(data)
    ids = tokenizer.encode("a\n\n鸚鵡😀")
    assert tokenizer.decode(ids[:-5]) == "a\n\n鸚\ufffd\ufffd"
    for place in range(1, len(ids)):
        for part in (ids[:place], ids[place:], ids[:place] + ids[place + 1 :]):
            assert tokenizer.decode(part) == reference.decode(part)


@pytest.mark.parametrize("name", ["tokenizer.model.v3", "a.model.v7m1", "source.spm", "M.MODEL"])
def test_other_names_for_the_file(tmp_path, name):
    data = model_bytes("bpe", "llama")
    path = written(tmp_path, data, name)
    (tmp_path / "m.model.vocab").write_text("<unk>\t0\n")
    for source in (path, tmp_path):
        assert load(source).encode("The studio") == reference_for(data).encode("The studio")


@pytest.mark.parametrize(
    ("model", "text", "ours"),
    [
        (("unigram",), "a</s>", "▁a </s>"),
        (("unigram", "folded"), "e\u0323\u0302", "▁ <0xE1> <0xBA> <0xB9>"),  # ẹ, and not ệ
        (("unigram", "llama"), "<0x41>", "▁ <0x41>"),
        (("unigram", "no charsmap"), "▁a", "▁a"),
        (("bpe", "user-defined"), "<sep>", "<sep>"),
        (("bpe", "user-defined"), "a ２", "▁a ２"),
    ],
)
def test_the_differences_that_the_docs_name(tmp_path, model, text, ours):
    data = model_bytes(*model)
    theirs = reference_for(data).encode(text, out_type=str)
    assert load(written(tmp_path, data)).tokenize(text) == ours.split() != theirs


@pytest.mark.parametrize(
    ("name", "file"), [(XLMR, "sentencepiece.bpe.model"), ("google-t5/t5-small", "spiece.model")]
)
def test_a_models_class_gives_the_ids_of_its_tokenizer_json(tmp_path, hub, name, file):
    expected = hub(name)
    for each in (file, "config.json"):
        shutil.copyfile(hf_hub_download(name, each), tmp_path / each)
    tokenizer, texts = load(tmp_path), [*TEXTS, "a <mask> b <extra_id_0> c</s>"]
    assert tokenizer(texts, texts) == expected(texts, texts)
    assert dict(tokenizer.vocab) == dict(expected.vocab)
    assert tokenizer.special_tokens_map == expected.special_tokens_map


@pytest.mark.parametrize("settings", [{"add_bos_token": True}, {"add_prefix_space": False}, {}])
def test_llamas_class(tmp_path, settings):
    written(tmp_path, model_bytes("bpe", "llama"), "tokenizer.model")
    config = {"tokenizer_class": "LlamaTokenizer", **settings}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    texts = [*TEXTS[:60], "a</s>the <s> the", " the"]
    expected = AutoTokenizer.from_pretrained(tmp_path)(texts, padding=False)
    assert dict(load(tmp_path)(texts)) == expected.data


def test_a_folder_of_what_sentencepiece_wrote(tmp_path):
    data = model_bytes("unigram")
    written(tmp_path, data)
    (tmp_path / "m.vocab").write_text("<unk>\t0\n<s>\t0\n</s>\t0\n")
    ids = reference_for(data).encode("The studio", add_bos=True, add_eos=True)
    assert load(tmp_path).encode("The studio") == ids[1:-1]
    assert load(tmp_path, add_bos_token=True, add_eos_token=True).encode("The studio") == ids
    assert load(tmp_path, add_prefix_space=False).tokenize("a") == ["a"]
    written(tmp_path, data, "other.model")
    with pytest.raises(SubwordError, match=r"m\.model and other\.model: name the one"):
        load(tmp_path)


def test_the_extra_is_named(tmp_path, monkeypatch):
    path = written(tmp_path, model_bytes("bpe"))
    monkeypatch.setitem(sys.modules, "google.protobuf.message", None)
    with pytest.raises(ImportError, match=r"\[sentencepiece\]"):
        load(path)


def edited(change, model_type="unigram", name="default"):
    proto = ModelProto.FromString(model_bytes(model_type, name))
    change(proto)
    return proto.SerializeToString()


@pytest.mark.parametrize(
    ("part", "field", "value", "message"),
    [
        ("trainer_spec", "model_type", 3, "model_type=word is not implemented"),
        ("trainer_spec", "model_type", 4, "model_type=char is not implemented"),
        ("trainer_spec", "treat_whitespace_as_suffix", True, "treat_whitespace_as_suffix"),
        ("trainer_spec", "byte_fallback", True, "a piece for each byte"),
        ("normalizer_spec", "escape_whitespaces", False, "escape_whitespaces"),
        ("normalizer_spec", "precompiled_charsmap", b"\xff" * 9, "table is damaged"),
        (0, "type", 1, "exactly one unknown piece"),
        (9, "type", 2, "exactly one unknown piece"),
        (9, "type", 5, "marked unused"),
        (9, "piece", "<s>", "'<s>' twice"),
        (9, "piece", "", "empty"),
        pytest.param(9, "piece", "a" * 1_000_000, "over 512", id="huge piece"),
        (9, "score", float("nan"), "finite"),
    ],
)
@both_types
def test_what_cannot_be_followed_is_named(tmp_path, model_type, part, field, value, message):
    def change(proto):
        setattr(proto.pieces[part] if isinstance(part, int) else getattr(proto, part), field, value)

    with pytest.raises(SubwordError, match=message):
        load(written(tmp_path, edited(change, model_type)))


def test_denormalization_is_reported(tmp_path):
    data = edited(lambda proto: proto.denormalizer_spec.CopyFrom(proto.normalizer_spec))
    with pytest.warns(SubwordWarning, match="denormalization"):
        load(written(tmp_path, data))


def test_a_file_cut_anywhere_is_refused(tmp_path):
    data = model_bytes("bpe", "no charsmap")
    for size in [*range(60), *range(len(data) - 150, len(data))]:
        with pytest.raises(SubwordError, match="damaged or cut short"):
            load(written(tmp_path, data[:size]))


@both_types
def test_a_damaged_file_that_loads_gives_what_sentencepiece_does(tmp_path, model_type):
    data, rng, texts = model_bytes(model_type, "llama"), random.Random(0), TEXTS[:120:10]
    compared = refused = 0
    for _ in range(60):
        broken = bytearray(data)
        broken[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        try:
            tokenizer = load(written(tmp_path, broken))
        except SubwordError:
            refused += 1
            continue
        reference = reference_for(bytes(broken))
        assert list(tokenizer.vocab) == reference.id_to_piece(list(range(len(reference))))
        assert tokenizer(texts).input_ids == reference.encode(texts)
        compared += 1
    assert min(compared, refused) > 10


def test_a_damaged_charsmap_that_loads_gives_the_ids_of_its_normalized_text(tmp_path):
    rng, texts, outcomes = random.Random(0), TEXTS[::5], []
    bare = reference_for(edited(lambda p: p.normalizer_spec.ClearField("precompiled_charsmap")))

    def damage(proto):
        table, size = bytearray(proto.normalizer_spec.precompiled_charsmap), rng.choice([1, 4, 400])
        place = rng.randrange(rng.choice([8, 2000, len(table)]))
        table[place : place + size] = rng.choice([rng.randbytes(size), bytes(size)])
        proto.normalizer_spec.precompiled_charsmap = bytes(table)

    for _ in range(20):
        try:
            with quietly():
                tokenizer = load(written(tmp_path, edited(damage)))
        except SubwordError:
            outcomes.append("refused")
            continue
        normalized = list(map(tokenizer.pre_tokenizer.normalize, texts))
        assert tokenizer(texts).input_ids == bare.encode(normalized)
        outcomes.append("loaded")
    assert set(outcomes) == {"refused", "loaded"}
