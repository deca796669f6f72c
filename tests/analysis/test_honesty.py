"""What keeps a comparison from being won by dropping text, or by calling other things words."""

import json
import pickle
import re
import subprocess
import sys
import textwrap

import pytest

import subword
from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    PatternTokenizer,
    SubwordError,
    compare,
    load,
)
from subword.analysis.ranking import best_figures
from tests.kinds import trained
from tests.samples import ENGLISH, ITALIAN, awkward_texts, lines_of, quietly


@pytest.fixture
def tiny(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\ncafe\nthe\ncat\n##s\n,\nοδοσ\nstraße\n[\n]")
    return load(tmp_path / "vocab.txt")


def best_on(field, comparison):
    return [name for _, name, its in best_figures(comparison) if its == field]


@pytest.mark.parametrize(
    ("text", "share"),
    [
        ("The  CATS,\tthe cat", 0),
        ("ΟΔΟΣ οδοσ Straße", 0),
        ("Café ☃", 2 / 5),
        ("cafe\u0301", 1 / 5),
        ("the unk", 3 / 6),  # the letters of [UNK] bring nothing back
        ("the [UNK]", 0),
        ("c\u200bat", 1 / 4),
        ("straße ß", 1 / 7),
    ],
)
def test_text_lost(tiny, text, share):
    assert compare({"t": tiny}, [text])["t"].text_lost == pytest.approx(share)


@pytest.mark.parametrize(
    ("text", "layout", "case"),
    [
        ("the cat", 0, 0),
        ("    the cat", 4 / 5, 0),
        ("the\tcat   the ", 4 / 5, 0),
        ("the cat\nthe cat", 1 / 3, 0),
        ("the cat , the", 1 / 3, 0),  # the decoder takes the space before a comma away
        ("The CAT", 0, 1),
        ("The Dog", 0, 1 / 2),  # the D is lost as text
        ("the ☃ Café", 0, 1),
    ],
)
def test_layout_and_case_lost(tiny, text, layout, case):
    result = compare({"t": tiny}, [text])["t"]
    assert (result.layout_lost, result.case_lost) == pytest.approx((layout, case))
    assert (result.loss_charge > 0) == (text != "the cat")


def test_added_whitespace_is_charged_unless_it_is_added_everywhere():
    with quietly():
        splits = BPETrainer().train(iter(["a-b 猫 狗"]))
    assert compare({"t": splits}, ["a-b a - b"])["t"].loss_charge > 0
    assert compare({"t": splits}, ["猫狗猫"])["t"].loss_charge == 0


@pytest.mark.parametrize("kind", ["byte-level", "prefix space"])
def test_what_comes_back_whole_is_not_charged(kind):
    result = compare({"t": trained(kind)}, ["If a:\n\tB  = 猫 ", "x"])["t"]
    assert (result.loss_charge, result.layout_lost, result.case_lost) == (0, 0, 0)


def test_losses_do_not_depend_on_the_batches(tiny, monkeypatch):
    lines = lines_of(ITALIAN)[:20]
    whole = compare({"t": tiny}, lines)
    monkeypatch.setattr("subword.analysis.losses._LINES_AT_A_TIME", 3)
    in_batches = compare({"t": tiny}, lines)
    assert (in_batches.results, in_batches.parts) == (whole.results, whole.parts)


def test_a_byte_level_tokenizer_loses_nothing():
    comparison = compare({"t": trained("byte-level")}, awkward_texts(3))
    assert (comparison["t"].text_lost, comparison.losses) == (0, [])


def test_examples_of_loss_come_from_the_text(tiny):
    comparison = compare({"t": tiny}, ["the Café cat", "café, the cats ☃"])
    found = [(x.character, x.count, x.original, x.returned) for x in comparison.losses]
    assert found == [("é", 2, "Café", "cafe"), ("☃", 1, "☃", "[UNK]")]
    assert "Café" in str(comparison).partition("Text that is lost")[2]


def test_letters_that_only_look_the_same_are_explained():
    with quietly():
        comparison = compare(
            corpus=iter(["한국어"] * 5),
            heldout=["한국어 한국어"],
            algorithms=["bpe"],
            pre_tokenizer=BasicTokenizer.bert(),
        )
    assert comparison["bpe"].text_lost == 1
    assert comparison.losses[0].note == "국 U+AD6D, composed differently"


def test_dropping_text_does_not_win():
    lines = lines_of(ENGLISH)
    with quietly():
        cheat = BPETrainer(vocab_size=1200, pre_tokenizer=PatternTokenizer("[a-m]{3,}"))
        tokenizers = {"cheat": cheat.train(iter(lines[:200])), "fair": trained("byte-level")}
    comparison = compare(tokenizers, lines[200:230], fit_on=lines[:200])
    assert comparison["cheat"].tokens < comparison["fair"].tokens
    assert comparison["cheat"].bits_per_byte > 5 * comparison["fair"].bits_per_byte
    assert {name for _, name, _ in best_figures(comparison)} <= {"fair"}
    assert "cheat †" in str(comparison)
    assert re.search(r"cheat loses \d\d% of the characters", str(comparison))


def test_a_slight_loss_does_not_disqualify():
    with quietly():
        comparison = compare(
            corpus=iter(["the cat"] * 2),
            heldout=["the cat " * 400 + "é"],
            algorithms=["word", "unigram"],
            max_token_length=3,
        )
    assert comparison["unigram"].text_lost == 0
    assert 0 < comparison["word"].text_lost < 0.001
    assert best_on("tokens_per_word", comparison) == ["word"]


def test_words_split_is_counted_on_the_same_words():
    with quietly():
        by_letter = BPETrainer(pre_tokenizer=PatternTokenizer(r"\S")).train(iter(["the cat a"]))
        raw = BPETrainer(pre_tokenizer=ByteLevelTokenizer()).train(iter(["the", "cat"] * 2))
    comparison = compare({"letters": by_letter, "raw": raw}, ["the cat a", "cat 猫"])
    assert comparison["letters"].shared_words_split == 3 / 5
    # 猫 is three bytes; a space splits nothing.
    assert comparison["raw"].shared_words_split == 1 / 5


def test_parallel_texts_cost_their_tokens(tiny):
    short = ["cat " * n for n in range(1, 13)]
    comparison = compare({"t": tiny}, {"b": [s.replace("cat", "cats") for s in short], "a": short})
    assert [result.relative_cost for result in comparison.results] == [2, 1]
    assert comparison.not_parallel is None
    assert "2.00×" in str(comparison)
    assert compare({"t": tiny}, short)["t"].relative_cost is None


@pytest.mark.parametrize(("lines", "reason"), [(50, "do not go together"), (40, "50 and 40 lines")])
def test_texts_that_are_not_parallel(lines, reason):
    texts = {"en": lines_of(ENGLISH)[:50], "it": lines_of(ITALIAN)[:lines]}
    comparison = compare({"t": trained("byte-level")}, texts)
    english, italian = comparison.results
    assert reason in comparison.not_parallel
    assert "not parallel" in str(comparison)
    assert italian.relative_cost == pytest.approx(english.bytes_per_token / italian.bytes_per_token)


def test_it_says_what_was_compared(tiny):
    options = {"min_frequency": 3, "pre_tokenizer": BasicTokenizer(do_lower_case=False)}
    comparison = compare({"t": tiny}, corpus=ENGLISH, vocab_sizes=[400, 300], **options)
    setup = json.loads(pickle.loads(pickle.dumps(comparison)).to_json())["setup"]
    assert (setup["corpus"], setup["corpus_bytes"]) == (str(ENGLISH), ENGLISH.stat().st_size)
    assert (setup["vocab_sizes"], setup["version"]) == ([300, 400], subword.__version__)
    assert "BPETrainer(min_frequency=3) on BasicTokenizer(do_lower_case=False" in str(comparison)
    assert list(setup["settings"]) == ["bpe", "wordpiece", "t"]


@pytest.mark.parametrize(
    "option",
    [{"vocab_sizes": [9]}, {"algorithms": ["bpe"]}, {"scores": ["ratio"]}, {"client": object()}],
)
def test_training_options_need_a_corpus(tiny, option):
    with pytest.raises(SubwordError, match=next(iter(option))):
        compare({"t": tiny}, ["the cat"], **option)
    with pytest.raises(SubwordError, match="min_frequency"):
        compare({"t": tiny}, ["the cat"], min_frequency=1)


def test_no_kernel_is_first_used_while_training_is_timed():
    """In a process of its own, which has loaded none yet."""
    program = f"""
        from numba.core import event
        from subword import ByteLevelTokenizer, compare
        from subword.analysis import contenders

        def timed(work, real=contenders._timed):
            with event.install_recorder("numba:compiler_lock") as recorder:
                result = real(work)
            print(len(recorder.buffer))
            return result

        contenders._timed = timed
        options = dict(corpus={str(ITALIAN)!r}, vocab_sizes=[500], examples=0)
        compare(algorithms=["wordpiece"], **options)
        compare(algorithms=["bpe"], pre_tokenizer=ByteLevelTokenizer(), **options)
    """
    printed = subprocess.check_output([sys.executable, "-c", textwrap.dedent(program)], text=True)
    assert printed.split() == ["0", "0"] * 2  # counting, and training


def test_one_thread_starts_no_other(tiny, small_blocks, monkeypatch, tmp_path):
    monkeypatch.delattr("subword.native.threads.ThreadPoolExecutor")
    (tmp_path / "gold.tsv").write_text("cats\tcat s\n" * 50)
    options = {"vocab_sizes": [200], "morphemes": tmp_path / "gold.tsv", "examples": 1}
    lines = lines_of(ENGLISH)
    comparison = compare({"t": tiny}, lines[:9], corpus=iter(lines[9:40]), threads=1, **options)
    assert comparison["t"].boundary_f1 == 1


def test_an_option_goes_to_the_trainers_that_have_it():
    options = {"corpus": ENGLISH, "vocab_sizes": [300], "examples": 0, "score": "frequency"}
    assert "score='frequency'" in compare(**options).setup.settings["wordpiece"]
    with pytest.raises(SubwordError, match=r"compared takes 'score'.*add the algorithm wordpiece"):
        compare(algorithms=["bpe"], **options)


def test_progress_is_shown_though_nothing_is_trained(tiny, capsys):
    compare({"a": tiny, "b": tiny}, ["the cat"])
    assert not capsys.readouterr().err
    compare({"a": tiny, "b": tiny}, ["the cat"], progress=True)
    assert capsys.readouterr().err.startswith("Measuring: 2 results")
