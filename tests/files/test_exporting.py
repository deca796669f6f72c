"""Exports, against tiktoken, SentencePiece and llama.cpp themselves."""

import functools
import json
import random
import runpy
import subprocess
import sys
import unicodedata
import warnings
from dataclasses import replace

import numpy as np
import pytest

from bpe import BPETrainer
from bpe.model import BPEModel
from subword import (
    AddedToken,
    BasicTokenizer,
    ByteLevelTokenizer,
    MetaspaceTokenizer,
    SubwordError,
    SubwordWarning,
    Tokenizer,
    extend,
    load,
)
from subword.encoding.blueprint import Blueprint
from subword.encoding.vocabulary import Vocabulary
from subword.pipeline.pretokenizer import Pipeline
from subword.pipeline.spelling import STAND_INS
from subword.pipeline.splitters import ByteLevel, Digits
from tests.files.readers import (
    llama_ids,
    llama_rows,
    needed,
    program,
    sentencepiece_of,
    tiktoken_of,
)
from tests.files.test_sentencepiece import model_bytes
from tests.killing import killed_at_each_step, visible
from tests.samples import (
    CORPORA,
    ENGLISH,
    EVERY_CHARACTER,
    ROOT,
    awkward_texts,
    contents,
    lines_of,
    quietly,
)
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

CODE = (ROOT / "subword/output.py").read_text("utf-8").split("\n\n\n")
INDENTED = [" ", "  ", " the", *CODE[3].splitlines()]
PROSE = [line for path in CORPORA for line in lines_of(path)[:250]]
AWKWARD = awkward_texts(0, 400, 12)
END = "<|endoftext|>"
GPT = (END, "<|user|>")
LLAMA = ("<unk>", "<s>", "</s>")
BYTES = ByteLevelTokenizer()
PLAIN_SPACES = MetaspaceTokenizer(None)
FORMATS = ("tiktoken", "sentencepiece", "gguf")
pytestmark = pytest.mark.filterwarnings("ignore:In a text that spells")  # it has its own test


@functools.cache
def _trained(trainer, pre_tokenizer, **options):
    size = 1200 if pre_tokenizer.spelling.in_bytes else 3000
    with quietly():
        trainer = trainer(vocab_size=size, pre_tokenizer=pre_tokenizer, **options)
        return trainer.train_from_iterator([*PROSE[:520], *CODE]).blueprint


def trained(pre_tokenizer, trainer=BPETrainer, **options):
    return Tokenizer(_trained(trainer, pre_tokenizer, **options))


def from_merges(merges, pre_tokenizer=BYTES, more=(), ignore_merges=False):
    """Byte-level, with the ids in the order of the merges."""
    tokens = dict.fromkeys([END, *STAND_INS, *map("".join, merges), *more])
    model = BPEModel(Vocabulary(tokens), merges, None, "", ignore_merges=ignore_merges)
    return Tokenizer(Blueprint.assemble(pre_tokenizer, model, [END], {"eos_token": END}, "none"))


def ids_of(tokenizer, texts, **options):
    return tokenizer(texts, add_special_tokens=False, **options).input_ids


def without(texts, *parts):
    return [text for text in texts if not any(part in text for part in parts)]


def like_pieces(tokenizer, texts):
    """Without the differences that the docs name for SentencePiece's kinds, but for ties."""
    texts = [tokenizer.pre_tokenizer.normalize(text) for text in [*texts, *INDENTED]]
    if "#" not in tokenizer.vocab:  # but `▁#` may be, which a longer run of spaces can beat
        texts = without(texts, " #", "▁#")
    return texts


def assert_same(tokenizer, texts, theirs, **options):
    """Unigram's splits that tie may differ, so those are compared by their scores."""
    scores = getattr(tokenizer.blueprint.model, "scores", None)
    ties = 0
    for text, ours, other in zip(texts, ids_of(tokenizer, texts, **options), theirs, strict=True):
        if ours != other:
            assert scores is not None, text
            assert tokenizer.decode(ours) == tokenizer.decode(other)
            assert scores[ours].sum() == pytest.approx(scores[other].sum(), abs=0.01), text
            ties += 1
    assert ties <= len(texts) / 20


def assert_loads_back(tokenizer, folder):
    loaded = load(folder)
    texts = [*PROSE[::5], *CODE, *AWKWARD]
    assert loaded(texts).input_ids == tokenizer(texts).input_ids
    assert dict(loaded.vocab) == dict(tokenizer.vocab)
    assert loaded.special_tokens_map == tokenizer.special_tokens_map
    assert loaded.model_input_names == tokenizer.model_input_names


# tiktoken


@pytest.mark.parametrize(
    ("pre_tokenizer", "options"),
    [
        (BYTES, {}),
        (BYTES, {"required_tokens": ("鸚鵡", "Hallward")}),
        (BYTES, {"superwords": 0.3, "special_tokens": GPT}),
        (BYTES, {"spare_tokens": 3, "size_multiple": 64, "special_tokens": GPT}),
        *[(ByteLevelTokenizer(pattern=name), {}) for name in ("gpt2", "cl100k", "o200k")],
        (ByteLevelTokenizer(pattern="clean", digits="3-right"), {}),
        (ByteLevelTokenizer(pattern=r" ?\p{L}{2,5}|\d"), {}),  # it leaves text between its matches
    ],
)
def test_tiktoken_gives_our_ids(tmp_path, pre_tokenizer, options):
    tokenizer = trained(pre_tokenizer, **options)
    tokenizer.add_tokens(["strawberries", "the"])
    paths = tokenizer.export(tmp_path, to="tiktoken")
    assert paths == (str(tmp_path / "tokenizer.tiktoken"), str(tmp_path / "tiktoken.json"))
    assert_loads_back(tokenizer, tmp_path)
    assert load(tmp_path).pre_tokenizer == tokenizer.pre_tokenizer
    encoding = tiktoken_of(tmp_path)
    texts = without([*PROSE, *CODE, *AWKWARD, "[unused0] [unused4]"], "[MASK]")
    rows = [encoding.encode(text, allowed_special="all") for text in texts]
    assert_same(tokenizer, texts, rows)
    assert list(map(encoding.decode, rows)) == texts


def random_merges(rng):
    """With tokens that several merges make, and tokens that none reaches."""
    tokens = list("ab")
    merges = []
    for _ in range(rng.randint(1, 25)):
        merges.append((rng.choice(tokens), rng.choice(tokens[:6])))
        tokens.append("".join(merges[-1]))
    return merges


def test_any_list_of_merges_is_exact_or_refused(tmp_path):
    refused = 0
    for seed in range(90):
        rng = random.Random(seed)
        tokenizer = from_merges(random_merges(rng), ignore_merges=seed % 3 == 0)
        texts = ["".join(rng.choices("ab", k=rng.randint(1, 14))) for _ in range(60)]
        try:
            tokenizer.export(tmp_path, to="tiktoken")
        except SubwordError:
            refused += 1
            continue
        expected = ids_of(tokenizer, texts)
        assert list(map(tiktoken_of(tmp_path).encode, texts)) == expected, seed
        assert ids_of(load(tmp_path), texts) == expected, seed
    assert 10 < refused < 65


# SentencePiece


@pytest.mark.parametrize("trainer", [BPETrainer, UnigramTrainer])
@pytest.mark.parametrize(
    ("pre_tokenizer", "options"),
    [
        (MetaspaceTokenizer(), {}),
        (MetaspaceTokenizer(None, digits=1, space_runs=False), {}),
        (PLAIN_SPACES, {"special_tokens": LLAMA, "spare_tokens": 3, "size_multiple": 64}),
    ],
)
def test_sentencepiece_gives_our_ids(tmp_path, trainer, pre_tokenizer, options):
    tokenizer = trained(pre_tokenizer, trainer, **options)
    tokenizer.add_tokens(["<think>"])
    tokenizer.export(tmp_path, to="sentencepiece")
    assert_loads_back(tokenizer, tmp_path)
    processor = sentencepiece_of(tmp_path)
    texts = [*PROSE, *CODE, *AWKWARD, "a<think>b <think> [unused0] [unused4] <0x41>"]
    texts = like_pieces(tokenizer, texts)
    rows = processor.encode(texts)
    assert_same(tokenizer, texts, rows, split_special_tokens=True)
    assert processor.decode(rows) == texts
    assert processor.id_to_piece(list(range(len(processor)))) == list(tokenizer.vocab)
    assert processor.unk_id() == tokenizer.unk_token_id
    assert processor.eos_id() == (tokenizer.eos_token_id or tokenizer.sep_token_id)


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
def test_the_table_is_the_normal_form_where_the_docs_say(tmp_path, form):
    tokenizer = trained(MetaspaceTokenizer(form))
    tokenizer.export(tmp_path, to="sentencepiece")
    characters = [c for c in EVERY_CHARACTER[:0x30000] if unicodedata.category(c) != "Cn"]
    apart = {unicodedata.normalize("NFD", c) for c in characters} - set(characters)
    letters = [c for c in characters[:0x2200] if unicodedata.normalize("NFKD", c) == c]
    letters = [c for c in letters if c.isalpha()][::7]
    marked = [letter + mark for letter in letters for mark in "\u0301\u0308\u0323\u0340\u093c"]
    typed = ["ê\u0323", "ơ\u0300", "가\u11a8", "ب\u0651\u064e", "e\0\u0301", "ｶﾞ", "\u2126\u0301"]
    known = [text for text in apart if len(tokenizer.pre_tokenizer.normalize(text)) == 1]
    text = "a" + "|".join([*characters, *known, *marked, *typed])
    expected = tokenizer.pre_tokenizer.normalize(text)
    processor = sentencepiece_of(tmp_path)
    for given in (text, expected):
        assert processor.normalize(given).split("|") == f" {expected}".replace(" ", "▁").split("|")


@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
@pytest.mark.parametrize("name", ["default", "llama", "no prefix", "phrases", "user-defined"])
def test_a_loaded_model_is_written_with_its_own_rules(tmp_path, model_type, name):
    (tmp_path / "tokenizer.model").write_bytes(model_bytes(model_type, name))
    load(tmp_path).export(tmp_path / "out", to="sentencepiece")
    texts = without([*PROSE[::3], *AWKWARD, "a<sep>going"], "２")
    original = sentencepiece_of(tmp_path).encode(texts)
    assert sentencepiece_of(tmp_path / "out").encode(texts) == original


def test_the_ties_of_an_extended_unigram_are_warned_of_and_bpe_has_none(tmp_path):
    unigram = extend(trained(PLAIN_SPACES, UnigramTrainer), ENGLISH, new_tokens=100).tokenizer
    with pytest.warns(SubwordWarning, match="often tie.*train BPE"):
        unigram.export(tmp_path, to="sentencepiece")
    bpe = extend(trained(PLAIN_SPACES), ENGLISH, new_tokens=100).tokenizer
    bpe.export(tmp_path, to="sentencepiece")
    assert_same(bpe, PROSE, sentencepiece_of(tmp_path).encode(PROSE))


def test_an_export_that_was_edited_is_read_as_any_other_file(tmp_path):
    tokenizer = trained(PLAIN_SPACES, special_tokens=LLAMA)
    tokenizer.export(tmp_path, to="sentencepiece")
    path = tmp_path / "tokenizer.model"
    proto = needed("sentencepiece.sentencepiece_model_pb2").ModelProto.FromString(path.read_bytes())
    proto.pieces.add(piece="ꙮ", score=-9000)
    path.write_bytes(proto.SerializeToString())
    texts = [*PROSE[:50], " ꙮ"]
    assert ids_of(load(path), texts) == sentencepiece_of(tmp_path).encode(texts)
    with pytest.raises(SubwordError, match="does not belong to an earlier export"):
        tokenizer.export(tmp_path, to="sentencepiece")


def test_a_damaged_export_is_refused(tmp_path):
    trained(PLAIN_SPACES).export(tmp_path, to="sentencepiece")
    path = tmp_path / "tokenizer.model"
    data = path.read_bytes()
    for damaged in (data[:-9], data[:1000], data[:-50] + bytes(50)):
        path.write_bytes(damaged)
        with pytest.raises(SubwordError, match="damaged"):
            load(path)


# GGUF

SINGLE_DIGITS = Pipeline((), (Digits(individual_digits=True), ByteLevel(False)))


@pytest.mark.parametrize(
    "pre_tokenizer",
    [
        SINGLE_DIGITS,
        *(ByteLevelTokenizer(pattern=p) for p in ("qwen35", "qwen2", "llama3", "gpt2")),
    ],
)
def test_llama_cpp_gives_our_byte_level_ids(tmp_path, pre_tokenizer):
    tokenizer = trained(pre_tokenizer)
    tokenizer.add_tokens(["New York"])
    (path,) = tokenizer.export(tmp_path, to="gguf")
    texts = without([*PROSE, *CODE, *AWKWARD], "[MASK]", "[SEP]")
    assert_same(tokenizer, texts, llama_rows(path, texts, tokenizer))
    assert llama_ids(path, "Hello") == tokenizer.encode("Hello")


@pytest.mark.parametrize("ignore_merges", [True, False])
def test_llama_cpp_takes_whole_words_if_we_do(tmp_path, ignore_merges):
    llama3 = ByteLevelTokenizer(pattern="llama3")
    tokenizer = from_merges([("x", "y")], llama3, ["abc"], ignore_merges)
    (path,) = tokenizer.export(tmp_path, to="gguf")
    assert llama_ids(path, "abc") == tokenizer.encode("abc")
    assert len(tokenizer.encode("abc")) == (1 if ignore_merges else 3)


@pytest.mark.parametrize(
    ("trainer", "pre_tokenizer", "options"),
    [
        (BPETrainer, PLAIN_SPACES, {"spare_tokens": 3, "size_multiple": 64}),
        (UnigramTrainer, MetaspaceTokenizer(), {"byte_fallback": False}),
    ],
)
def test_llama_cpp_gives_our_pieces(tmp_path, trainer, pre_tokenizer, options):
    tokenizer = trained(pre_tokenizer, trainer, special_tokens=LLAMA, **options)
    (path,) = tokenizer.export(tmp_path, to="gguf")
    texts = like_pieces(tokenizer, without([*PROSE, *CODE, *AWKWARD], *LLAMA))
    if trainer is UnigramTrainer:
        assert llama_ids(path, "  ", "--no-bos") == ids_of(tokenizer, " ")
        texts = [text for text in texts if text.strip(" ")]
    assert_same(tokenizer, texts, llama_rows(path, texts, tokenizer))
    assert llama_ids(path, "perche\u0301") == tokenizer.encode("perche\u0301")


def test_llama_cpp_gives_our_wordpieces(tmp_path):
    tokenizer = trained(BasicTokenizer.bert(), WordPieceTrainer)
    with pytest.warns(SubwordWarning, match="Hangul"):
        (path,) = tokenizer.export(tmp_path, to="gguf")
    awkward = without(AWKWARD, "[SEP]", *"한글\x0b\x0c\x85")
    awkward = [t for t in awkward if {"Mn", "Mc"}.isdisjoint(map(unicodedata.category, t))]
    assert len(awkward) > 150
    texts = [*PROSE, *CODE, *awkward]
    assert_same(tokenizer, texts, llama_rows(path, texts, tokenizer))
    assert llama_ids(path, "Hello") == tokenizer.encode("Hello")


def test_gguf_has_the_roles_and_the_chat_template(tmp_path):
    tokenizer = trained(BYTES, special_tokens=GPT)
    tokenizer.chat_template = {"default": "{{ messages }}", "tool_use": "{{ tools }}"}
    (path,) = tokenizer.export(tmp_path, to="gguf")
    fields = needed("gguf").GGUFReader(path).fields
    assert fields["tokenizer.ggml.eos_token_id"].contents() == tokenizer.eos_token_id
    assert fields["tokenizer.chat_template"].contents() == "{{ messages }}"
    assert fields["tokenizer.chat_template.tool_use"].contents() == "{{ tools }}"
    with pytest.warns(SubwordWarning, match="no end token"):
        trained(BYTES, special_tokens=("<|user|>",)).export(tmp_path, to="gguf")


def test_the_example_puts_the_tokenizer_into_a_model_that_runs(tmp_path):
    tokenizer = trained(BYTES, special_tokens=GPT)
    (path,) = tokenizer.export(tmp_path, to="gguf")
    rows = len(tokenizer) + 16
    writer = needed("gguf").GGUFWriter(tmp_path / "model.gguf", "llama")
    for name in ("context_length", "embedding_length", "feed_forward_length"):
        writer.add_uint32(f"llama.{name}", 32)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    add_tokenizer = runpy.run_path(ROOT / "examples/convert_to_gguf.py")["add_tokenizer"]
    add_tokenizer(writer, path, rows)
    # Every token has the same embedding, and only one token's output answers to it.
    output = np.zeros((rows, 32), np.float32)
    output[tokenizer.vocab["Ġthe"]] = 1
    writer.add_tensor("output.weight", output)
    writer.add_tensor("token_embd.weight", np.ones_like(output))
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(32, np.float32))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        writer.add_tensor(f"blk.0.{name}.weight", np.zeros((32, 32), np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    assert llama_ids(tmp_path / "model.gguf", PROSE[9]) == tokenizer.encode(PROSE[9])
    command = [program("llama-simple"), "-m", tmp_path / "model.gguf", "-n", "2", "Così"]
    assert subprocess.run(command, capture_output=True).stdout.decode().strip() == "Così the the"


# Where a reader differs, and what is refused


@pytest.mark.parametrize("to", ["tiktoken", "gguf"])
def test_the_masks_space_is_warned_of_and_the_advice_works(tmp_path, to):
    def theirs(text):
        if to == "gguf":
            return llama_ids(tmp_path / "tokenizer.gguf", text, "--no-bos")
        return tiktoken_of(tmp_path).encode(text, allowed_special="all")

    with warnings.catch_warnings(action="error", category=SubwordWarning):
        trained(BYTES, special_tokens=(END,)).export(tmp_path, to=to)
    masked = trained(BYTES)
    with pytest.warns(SubwordWarning, match=r"spells \[MASK\].*write none before it"):
        masked.export(tmp_path, to=to)
    assert theirs("a[MASK]") == ids_of(masked, "a [MASK]") != theirs("a [MASK]")


@pytest.mark.parametrize("text", ["한국어 문장을 씁니다", "हिन्दी में कुछ लिखा है", "นี่คือภาษาไทยที่ดี"])
def test_wordpieces_for_a_script_that_llama_cpp_misreads_are_refused(tmp_path, text):
    def train(trainer, pre_tokenizer, **options):
        with quietly():
            trainer = trainer(vocab_size=400, pre_tokenizer=pre_tokenizer, **options)
            return trainer.train_from_iterator([text] * 9)

    with pytest.raises(SubwordError, match=r"in Hangul or .*--byte-level"):
        train(WordPieceTrainer, BasicTokenizer.bert()).export(tmp_path, to="gguf")
    advised = train(BPETrainer, BYTES, special_tokens=(END,))
    (path,) = advised.export(tmp_path, to="gguf")
    assert llama_ids(path, text) == advised.encode(text)


def test_a_kill_never_leaves_the_ranks_of_one_export_with_the_pattern_of_another(tmp_path):
    old = from_merges([("a", "b")])
    new = from_merges([("b", "c")], ByteLevelTokenizer(pattern="gpt2"))
    wholes = []
    for name, tokenizer in (("old", old), ("new", new)):
        tokenizer.export(tmp_path / name, to="tiktoken")
        wholes.append(visible(tmp_path / name))
    for folder in killed_at_each_step(tmp_path / "old", lambda out: new.export(out, "tiktoken")):
        assert visible(folder) in wholes
        left = sorted(folder.rglob("*"))
        load(folder)
        assert visible(folder) in wholes
        assert sorted(folder.rglob("*")) == left  # without locks, the writer might still be alive


def test_a_save_warns_of_an_export_that_it_outdates(tmp_path):
    old, new = from_merges([("a", "b")]), from_merges([("b", "c")])
    old.save_pretrained(tmp_path)
    old.export(tmp_path, to="tiktoken")
    old.save_pretrained(tmp_path)
    with pytest.warns(SubwordWarning, match="tokenizer.tiktoken was there before"):
        new.save_pretrained(tmp_path)


def test_the_differences_that_the_docs_name(tmp_path):
    pieces = trained(MetaspaceTokenizer())
    pieces.add_tokens(["<think>"])
    pieces.export(tmp_path, to="sentencepiece")
    encode = sentencepiece_of(tmp_path).encode
    for text in ("<think>", "a[SEP]", "aé\u0323"):
        assert encode(text) != ids_of(pieces, text)
    assert encode("<think>") == [pieces.vocab["▁"], *ids_of(pieces, "<think>")]

    llama = trained(PLAIN_SPACES, special_tokens=LLAMA)
    (path,) = llama.export(tmp_path, to="gguf")
    assert llama_ids(path, "a</s>the", "--no-bos") == ids_of(llama, "a</s> the")


def with_added(tokenizer, *tokens):
    tokenizer.add_tokens(list(tokens))
    return tokenizer


def with_filled_slots():
    with quietly():
        spare = trained(BYTES, spare_tokens=5)
        return extend(spare, ENGLISH, new_tokens=5, fill_unused=True).tokenizer


@pytest.mark.parametrize(
    ("make", "formats", "reason"),
    [
        (lambda: trained(BasicTokenizer(), WordPieceTrainer), FORMATS, "Train"),
        (lambda: trained(BasicTokenizer.bert(False), WordPieceTrainer), ["gguf"], "uncased"),
        (lambda: trained(BasicTokenizer(), UnigramTrainer), ["sentencepiece"], "BertNormalizer"),
        (lambda: trained(BYTES, UnigramTrainer), FORMATS, "Train"),
        (lambda: trained(BYTES, WordPieceTrainer), FORMATS, "Train"),
        (lambda: trained(ByteLevelTokenizer(nfc=True)), ["tiktoken", "gguf"], "NFC"),
        (lambda: trained(ByteLevelTokenizer(True)), ["tiktoken", "gguf"], "add_prefix_space"),
        (lambda: trained(ByteLevelTokenizer(pattern="o200k")), ["gguf"], "takes no regex"),
        (lambda: trained(SINGLE_DIGITS), ["tiktoken"], "just one regex"),
        (lambda: from_merges([], ByteLevelTokenizer(pattern=r"\w+")), ["tiktoken"], r"the \\w"),
        (lambda: from_merges([], ByteLevelTokenizer(pattern="a+$")), ["tiktoken"], r"the \$"),
        (lambda: from_merges([], ByteLevelTokenizer(pattern="a*")), ["tiktoken"], "empty text"),
        (lambda: from_merges([]), ["gguf"], "at least one merge"),
        (with_filled_slots, ["tiktoken"], "without fill_unused"),
        (lambda: from_merges([("x", "y")], BYTES, ["ab"], True), FORMATS[::2], "a whole word"),
        (lambda: with_added(trained(BYTES), "<a>", "<a>b"), ["tiktoken"], "starts with another"),
        (lambda: with_added(trained(BYTES), AddedToken("qq", True)), FORMATS[::2], "single_word"),
        (lambda: trained(MetaspaceTokenizer(digits=3)), FORMATS[1:], "no digits .* but 1"),
        (lambda: trained(BYTES), ["sentencepiece"], "--metaspace"),
        (lambda: trained(MetaspaceTokenizer()), ["gguf"], "--normalization none"),
        (lambda: trained(MetaspaceTokenizer(), UnigramTrainer), ["gguf"], "--no-byte-fallback"),
        (lambda: trained(PLAIN_SPACES, byte_fallback=False), FORMATS[1:], "--byte-fallback"),
        (lambda: with_added(trained(PLAIN_SPACES), "New York"), FORMATS[1:], "has a space"),
        (lambda: with_added(trained(PLAIN_SPACES, UnigramTrainer), "th"), FORMATS[1:], "not find"),
    ],
)
def test_what_would_give_other_ids_is_refused(tmp_path, make, formats, reason):
    tokenizer = make()
    for to in formats:
        with pytest.raises(SubwordError, match=f"Cannot export this tokenizer to {to}: .*{reason}"):
            tokenizer.export(tmp_path / "out", to=to)
        assert not (tmp_path / "out").exists()


def test_gguf_takes_ids_out_of_the_order_of_merges(tmp_path):
    tokenizer = with_filled_slots()
    (path,) = tokenizer.export(tmp_path, to="gguf")
    assert_same(tokenizer, PROSE, llama_rows(path, PROSE, tokenizer))


@pytest.mark.parametrize(
    ("merge", "reason"),
    [(("▁of", "▁the"), "reaches across its words"), (("<0xEA>", "<0x99>"), "tokens of bytes")],
)
def test_a_merge_that_sentencepiece_would_not_follow_is_refused(tmp_path, merge, reason):
    blueprint = trained(PLAIN_SPACES).blueprint
    model = blueprint.model
    model = model.extended(Vocabulary([*model.vocabulary.tokens, "".join(merge)]), [merge])
    with pytest.raises(SubwordError, match=reason):
        Tokenizer(replace(blueprint, model=model)).export(tmp_path, to="sentencepiece")


def test_a_tokenizer_with_nfc_goes_once_that_step_is_dropped(tmp_path):
    composing = trained(ByteLevelTokenizer(nfc=True))
    composing.save_pretrained(tmp_path)
    (path,) = load(tmp_path, pre_tokenizer=BYTES).export(tmp_path, to="gguf")
    assert llama_ids(path, "perché") == composing.encode("perche\u0301")


def test_a_long_template_is_refused_and_the_advice_works(tmp_path):
    trained(BYTES, special_tokens=LLAMA, template="start").save_pretrained(tmp_path)
    file = json.loads((tmp_path / "tokenizer.json").read_text("utf-8"))
    single = file["post_processor"]["single"]
    single.insert(0, single[0])
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    with pytest.raises(SubwordError, match="add_bos_token=True"):
        load(tmp_path).export(tmp_path, to="gguf")
    assert load(tmp_path, add_bos_token=True).export(tmp_path, to="gguf")


# The folder


@pytest.mark.parametrize("to", FORMATS)
def test_an_export_replaces_only_an_export(tmp_path, to):
    pre_tokenizer = PLAIN_SPACES if to == "sentencepiece" else BYTES
    trained(pre_tokenizer, special_tokens=LLAMA).save_pretrained(tmp_path)
    saved = contents(tmp_path)
    trained(pre_tokenizer, special_tokens=LLAMA).export(tmp_path, to=to)
    first = contents(tmp_path)
    paths = trained(pre_tokenizer).export(tmp_path, to=to)
    whole = contents(tmp_path)
    assert whole != first
    assert saved.items() < whole.items()
    with pytest.raises(SubwordError, match="Cannot export"):
        trained(BasicTokenizer(), WordPieceTrainer).export(tmp_path, to=to)
    assert contents(tmp_path) == whole
    for path in map(type(tmp_path), paths):
        path.write_bytes(model_bytes("bpe"))
        before = contents(tmp_path)
        with pytest.raises(SubwordError, match=r"would destroy files: .*" + path.name):
            trained(pre_tokenizer).export(tmp_path, to=to)
        assert contents(tmp_path) == before
        path.write_bytes(whole[path.name])


@pytest.mark.parametrize(
    ("to", "module"), [("gguf", "gguf"), ("sentencepiece", "google.protobuf.descriptor_pb2")]
)
def test_the_extra_is_named(tmp_path, monkeypatch, to, module):
    from subword.files.sentencepiece import _message_class

    _message_class.cache_clear()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"\[{to}\]"):
        trained(PLAIN_SPACES).export(tmp_path / "out", to=to)
    assert not (tmp_path / "out").exists()


def test_the_formats_are_listed(tmp_path):
    with pytest.raises(SubwordError, match="'tiktoken', 'sentencepiece', 'gguf'"):
        trained(BYTES).export(tmp_path, to="onnx")
