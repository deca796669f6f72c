import copy
import functools
import runpy
import subprocess
import sys
from dataclasses import replace

import pytest
import tokenizers

from bpe import BPETrainer
from subword import MetaspaceTokenizer, SubwordError, SubwordWarning, Tokenizer, extend, load
from tests.kinds import trained
from tests.samples import BERTS, ENGLISH, GPT2, ITALIAN, ROBERTA, ROOT, lines_of, quietly
from unigram import UnigramTrainer

DOMAIN, HELD_OUT = lines_of(ITALIAN)[:-200], lines_of(ITALIAN)[-200:]
XLMR = "FacebookAI/xlm-roberta-base"
TERMS = ["paracetamol", "Ibuprofen", "ꙮꙮ"]
TRAINERS = {
    "bpe": BPETrainer(vocab_size=2000),
    "metaspace bpe": BPETrainer(
        vocab_size=2000, pre_tokenizer=MetaspaceTokenizer(), byte_fallback=True
    ),
    "unigram": UnigramTrainer(vocab_size=2000),
    "unigram without bytes": UnigramTrainer(vocab_size=2000, byte_fallback=False),
}


@pytest.fixture(scope="module")
def load_old(hub):
    return functools.cache(
        lambda name: TRAINERS[name].train(ENGLISH) if name in TRAINERS else hub(name)
    )


@pytest.mark.parametrize(
    ("name", "fill"),
    [(BERTS[0], True), *((name, False) for name in (BERTS[0], GPT2, ROBERTA, XLMR, *TRAINERS))],
)
def test_old_ids_stay_and_text_gets_shorter(name, fill, load_old, tmp_path):
    old = load_old(name)
    with quietly():
        new, pieces = extend(old, iter(DOMAIN), 300, fill_unused=fill, add_characters=False)
    assert (len(pieces), len(new)) == (300, len(old) + 300 * (not fill))
    replaced = {old.id_to_token(id_) for id_ in pieces if id_ < len(old)}
    assert len(replaced) == 300 * fill
    assert all(token.startswith("[unused") for token in replaced)
    assert all(new.vocab[token] == id_ for token, id_ in old.vocab.items() if token not in replaced)
    share = 0.97 if name == XLMR else 0.95  # XLM-R knows Italian already
    assert len(new.encode_batch(HELD_OUT).ids) < share * len(old.encode_batch(HELD_OUT).ids)

    words = [old.decode(id_) for id_ in range(len(old))]
    for before, after in zip(
        old.encode_batch(words, False), new.encode_batch(words, False), strict=True
    ):
        assert len(before) != 1 or before.tolist() == after.tolist()
    for id_, ids in pieces.items():
        first, *rest = old.convert_ids_to_tokens(ids)
        assert first + "".join(piece.removeprefix("##") for piece in rest) == new.id_to_token(id_)

    assert same_ids_in_tokenizers(new, HELD_OUT, tmp_path)


def test_a_new_entry_does_not_cut_through_words(hub):
    new, _ = extend(hub(BERTS[0]), iter(["awb awb"]), 1)
    assert new.tokenize("awb strawberries") == ["awb", *hub(BERTS[0]).tokenize("strawberries")]


def test_missing_characters(wordpiece):
    texts = ["ψω ψω ψω"]
    new, pieces = extend(wordpiece, iter(texts), 3)
    assert new.tokenize("ψω") == ["ψω"]
    assert list(pieces.values()) == [[1], [1], [1, 1]]
    with pytest.warns(SubwordWarning, match="Only 0 of 3"):
        assert not extend(wordpiece, iter(texts), 3, add_characters=False).old_pieces
    with pytest.warns(SubwordWarning, match="need 3 entries"):
        new, _ = extend(wordpiece, iter([*texts, "ж"]), 2)
    assert (len(new), new.tokenize("ψω ж")) == (len(wordpiece) + 2, ["ψ", "##ω", "[UNK]"])


THAI = ["แมว ชอบ ปลา", "แมว ชอบ นอน", "ฝน ตก"]  # some letters occur once


@pytest.mark.parametrize("name", [BERTS[0], "bpe", "unigram without bytes"])
def test_nothing_of_the_corpus_stays_unknown(name, load_old):
    old = load_old(name)
    with quietly():
        new, _ = extend(old, iter(THAI), 30)
    assert old.unk_token_id in old.encode_batch(THAI).ids
    assert new.unk_token_id not in new.encode_batch(THAI).ids


def test_bytes_that_spell_a_character_are_kept(load_old):
    old = load_old("metaspace bpe")
    with quietly():
        new, _ = extend(old, iter([*THAI, *DOMAIN]), 30)
        asked, _ = extend(old, iter([*THAI, *DOMAIN]), 30, add_characters=True)
    assert new.encode_batch(THAI).tolist() == old.encode_batch(THAI).tolist()
    assert "แ" in asked.vocab


def test_baselines_are_refused():
    with pytest.raises(SubwordError, match="not word"):
        extend(trained("word"), ENGLISH, 5)


def same_ids_in_tokenizers(tokenizer, texts, folder):
    tokenizer.save_pretrained(folder)
    reference = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    return [e.ids for e in reference.encode_batch(texts)] == tokenizer.encode_batch(texts).tolist()


def spelt_in_old(ids, pieces):
    return [old for id_ in ids for old in pieces.get(id_, [id_])]


@pytest.mark.parametrize("name", [BERTS[0], GPT2, XLMR, "unigram", "metaspace bpe"])
def test_terms_become_one_token(name, load_old, tmp_path):
    old = load_old(name)
    new, pieces = extend(old, terms=iter([*TERMS, " the "]))
    for term in TERMS:
        assert len(new.tokenize(term)) == len(new.tokenize(f"the {term}")) - 1 == 1
        assert len(new.tokenize(f"the {term}.")) == 3
        assert new.decode(new.encode(term, add_special_tokens=False)).lower() == term.lower()
    assert sorted(pieces) == list(range(len(old), len(new)))
    assert all(0 <= id_ < len(old) for ids in pieces.values() for id_ in ids)
    assert all(new.vocab[token] == id_ for token, id_ in old.vocab.items())
    assert same_ids_in_tokenizers(new, [*TERMS, *HELD_OUT], tmp_path)
    assert not extend(new, terms=TERMS).old_pieces


@pytest.mark.parametrize("name", [BERTS[0], XLMR])
def test_a_term_takes_one_entry_where_it_needs_no_steps(name, hub):
    assert len(extend(hub(name), terms=TERMS[:2]).old_pieces) == 2


@pytest.mark.parametrize("name", ["unigram", "metaspace bpe", GPT2])
def test_new_tokens_are_runs_of_old_ones(name, load_old):
    old = load_old(name)
    with quietly():
        new, pieces = extend(old, iter(DOMAIN), 200, terms=["Giulian", "ψω"], add_characters=True)
    assert len(new) == len(old) + len(pieces) > len(old) + 200
    for text in [*HELD_OUT, "Giuliana ψω <0x41>"]:
        assert spelt_in_old(new.encode(text), pieces) == old.encode(text)


def test_terms_that_cannot_be_one_token_are_named(hub):
    with pytest.warns(SubwordWarning, match="several words.*'COVID-19'.*add_tokens"):
        new, _ = extend(hub(BERTS[0]), terms=["COVID-19", "[MASK]"])
    assert new.tokenize("COVID-19") == ["covid", "-", "19"]
    with pytest.warns(SubwordWarning, match="from being one token: 'qqq"):
        extend(hub(BERTS[0]), terms=["q" * 101])
    assert not extend(hub(BERTS[0]), terms=["[MASK]"]).old_pieces


def test_added_tokens_keep_their_ids(load_old, tmp_path):
    old = copy.copy(load_old("unigram"))
    old.add_tokens(["<tool>"])
    new, _ = extend(old, terms=TERMS)
    assert new.encode("<tool>") == old.encode("<tool>")
    assert same_ids_in_tokenizers(new, ["<tool> " + term for term in TERMS], tmp_path)


@pytest.mark.parametrize("options", [{}, {"max_word_length": None}], ids=str)
def test_long_words_are_learnt(load_old, options):
    assert len(extend(load_old("bpe"), iter(["acgt" * 30] * 5), 5, **options).old_pieces) == 5


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([["aspirin", "codeine"]], {}, "pass it as terms="),
        ([], {}, "Give a corpus"),
        ([], {"terms": "aspirin"}, "list of strings"),
        ([], {"terms": []}, "no terms"),
        ([], {"terms": [" "]}, "no character"),
        ([], {"terms": ["a", None]}, "not None"),
        ([None, 5], {"terms": ["a"]}, "new_tokens applies to a corpus"),
        ([], {"terms": ["a"], "min_frequency": 5}, "min_frequency applies to a corpus"),
        ([ENGLISH, 5], {"fill_unused": "no"}, "True or False"),
        ([ENGLISH, 5], {"max_word_length": 0}, "at least 1"),
    ],
)
def test_mistakes_are_named(arguments, options, message, wordpiece):
    with pytest.raises(SubwordError, match=message):
        extend(wordpiece, *arguments, **options)


def test_a_name_is_not_a_tokenizer():
    with pytest.raises(SubwordError, match="Expected a subword Tokenizer, not str"):
        extend(BERTS[0], ENGLISH, 10)


def test_the_command(wordpiece, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "subword", "extend", "old", "-q", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    wordpiece.save_pretrained(tmp_path / "old")
    (tmp_path / "terms.txt").write_bytes("\ufeffparacetamol\r\n\r\n Ibuprofen \r\n".encode())
    assert "2 new entries" in run("--terms", "terms.txt", "-o", "new").stdout
    assert load(tmp_path / "new").tokenize("paracetamol ibuprofen") == ["paracetamol", "ibuprofen"]

    (tmp_path / "greek.txt").write_text("ψω ψω\n", "utf-8")
    assert "3 new entries" in run("greek.txt", "-n", "3", "-o", "new").stdout
    assert "0 new entries" in run("greek.txt", "-n", "3", "--no-add-characters", "-o", "new").stdout

    (tmp_path / "d").mkdir()
    (tmp_path / "d/vocab.txt").write_text(text := "acgt" * 30 + "\n")
    assert run("d/vocab.txt", "-n", "5", "-o", "d").stderr.startswith("error: ")
    assert run("--terms", "d/vocab.txt", "-o", "d").stderr.startswith("error: ")
    assert (tmp_path / "d/vocab.txt").read_text() == text
    assert run("d/vocab.txt", "-n", "5", "--max-word-length", "0", "-o", "new").returncode == 0


def test_the_example_starts_new_rows_at_the_mean():
    torch = pytest.importorskip("torch")
    from transformers import BertConfig, BertForMaskedLM

    example = runpy.run_path(str(ROOT / "examples/extend_embeddings.py"))
    example["main"]()
    config = {"vocab_size": 9, "hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = BertForMaskedLM(BertConfig(**config, tie_word_embeddings=False))
    layers = model.get_input_embeddings, model.get_output_embeddings
    before = [layer().weight.detach().clone() for layer in layers]
    example["resize"](model, 10, {9: [1, 2]})
    for layer, old in zip(layers, before, strict=True):
        assert torch.allclose(layer().weight, torch.cat([old, (old[1:2] + old[2:3]) / 2]))


@pytest.mark.parametrize("name", ["metaspace bpe", "unigram"])
def test_a_character_of_one_byte_keeps_its_token(name, load_old):
    old = load_old(name)
    with quietly():
        new, _ = extend(old, iter(["\x01 ψ\t"] * 5), 10, add_characters=True)
    assert "<0x01>" in old.tokenize("\x01")
    assert new.encode("\x01\t") == old.encode("\x01\t")
    assert "ψ" in new.vocab


@pytest.mark.parametrize("name", [BERTS[0], XLMR, "unigram"])
def test_each_new_entry_is_used(name, load_old):
    with quietly():
        new, pieces = extend(load_old(name), iter(DOMAIN), 500, add_characters=False)
    assert len(pieces) == 500
    assert set(pieces) <= set(new.encode_batch(DOMAIN).ids.tolist())


@pytest.mark.parametrize("name", [BERTS[0], "unigram"])
def test_steps_do_not_make_up_the_number(name, load_old):
    with pytest.warns(SubwordWarning, match="Only 1 of 13"):
        new, pieces = extend(load_old(name), iter(["zqxjkvzqwxkqjv"] * 3), 13)
    assert new.encode("zqxjkvzqwxkqjv", add_special_tokens=False) == list(pieces)


def test_a_spare_token_with_a_role_is_not_filled():
    old = BPETrainer(vocab_size=300, spare_tokens=2).train(ENGLISH)
    old.eos_token = "[unused0]"
    new, pieces = extend(old, ENGLISH, 1, fill_unused=True)
    assert (new.eos_token_id, list(pieces)) == (old.eos_token_id, [old.vocab["[unused1]"]])


def test_a_term_that_loses_a_character_is_named(load_old):
    blueprint = load_old("bpe").blueprint
    dropping = Tokenizer(replace(blueprint, model=replace(blueprint.model, unk_token=None)))
    with pytest.warns(SubwordWarning, match="from being one token: 'aψb'"):
        extend(dropping, terms=["aψb"])
