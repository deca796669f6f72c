"""The held-out text reaches neither training nor the n-gram model."""

import random
from itertools import compress

import pytest

from bpe import BPETrainer
from subword import ByteLevelTokenizer, Corpus, SubwordError, compare
from subword.analysis import leaks
from subword.analysis.ranking import best_figures
from subword.workers import ALL_CORES
from tests.samples import ENGLISH, ITALIAN, lines_of, quietly

LINES = list(dict.fromkeys(lines_of(ENGLISH)))
TRAINING, HELD_OUT = LINES[:-200], LINES[-200:]
OPTIONS = {"vocab_sizes": [600], "algorithms": ["bpe"], "examples": 0}


def test_once_enough_of_a_stream_is_held_out_the_rest_is_trained_on(monkeypatch):
    monkeypatch.setattr(leaks, "_MOST_HELD_OUT", 2000)
    corpus = leaks.NotHeldOut(Corpus.from_texts(iter(LINES * 2)), None)
    training = set(corpus)
    heldout = set(corpus.found.taken_out.rows)
    assert 0 < len(heldout) < len(LINES) / 20
    assert training == set(LINES) - heldout


def test_whitespace_at_its_ends_does_not_part_a_line_from_its_copy():
    corpus = leaks.NotHeldOut(Corpus.from_texts([*LINES, *(f"\t{line} " for line in LINES)]), None)
    training = set(map(str.strip, corpus))
    heldout = set(map(str.strip, corpus.found.taken_out.rows))
    assert heldout
    assert training == set(LINES) - heldout


def test_held_out_lines_are_never_trained_on():
    corpus = leaks.NotHeldOut(Corpus([ENGLISH, ENGLISH]), None)
    training = list(corpus)
    heldout = corpus.found.taken_out.rows
    assert not {*training, *corpus.found.sample.rows()} & set(heldout)
    assert len(heldout) / (2 * len(lines_of(ENGLISH))) == pytest.approx(0.1, abs=0.03)
    for learnt in ("corpus", "fit_on"):
        with pytest.raises(SubwordError, match="not held out"):
            compare({"t": trained_on(TRAINING)}, ENGLISH, **{learnt: ENGLISH})


def test_rows_that_are_taken_out_keep_their_documents(tmp_path):
    for name in ("a.txt", "b.py", "c.py"):
        (tmp_path / name).write_text("".join(f"{name} {n}\n\n" for n in range(100)))
    corpus = leaks.NotHeldOut(Corpus(tmp_path), None)
    corpus.sift(ALL_CORES)
    taken = corpus.found.taken_out
    firsts = [row[0] for row in compress(taken.rows, taken.are_first)]
    assert firsts == [*(row[0] for row in taken.rows if row[0] == "a"), "b", "c"]


@pytest.mark.parametrize("heldout", [None, ["line 7 of all"]])
def test_min_documents_sees_every_file_and_its_documents(heldout, tmp_path):
    for name, word in {"a.py": "secret", "b.py": "shared", "c.py": "shared"}.items():
        lines = (f"line {n} of all\n{word} {n}\n\n" for n in range(100))
        (tmp_path / name).write_text("".join(lines))
    with quietly():
        found = compare(corpus=tmp_path, heldout=heldout, min_documents=2, **OPTIONS)
    assert {"secret", "shared"} & set(found.tokenizers["bpe"].vocab) == {"shared"}


def trained_on(lines, size=1500):
    trainer = BPETrainer(vocab_size=size, pre_tokenizer=ByteLevelTokenizer())
    return trainer.train_from_iterator(lines)


@pytest.mark.parametrize("form", ["file", "windows", "iterator", "records"])
def test_lines_that_are_in_the_corpus_too_are_left_out_and_counted(form, tmp_path):
    path = tmp_path / "a.txt"
    corpus = path
    path.write_text("\n".join(LINES), "utf-8")
    if form == "windows":
        path.write_text(" \r\n".join(LINES), "utf-8-sig", newline="")
    elif form == "iterator":
        corpus = iter(LINES)
    elif form == "records":
        corpus = Corpus.from_texts([*TRAINING[:-1], "\n".join([TRAINING[-1], *HELD_OUT])])
    leaky = compare(corpus=corpus, heldout=HELD_OUT, **OPTIONS)
    clean = compare(corpus=iter(TRAINING), heldout=HELD_OUT, **OPTIONS)
    assert leaky.tokenizers["bpe"].vocab == clean.tokenizers["bpe"].vocab
    assert leaky["bpe"].bits_per_byte == pytest.approx(clean["bpe"].bits_per_byte)
    assert (leaky.setup.leaked_lines, clean.setup.leaked_lines) == (200, 0)
    assert "in the held-out text too: 200." in str(leaky)


def test_they_are_left_out_of_the_text_to_fit_on():
    given = {"t": trained_on(TRAINING)}
    leaky, clean = (compare(given, HELD_OUT, fit_on=lines) for lines in (LINES, TRAINING))
    assert (leaky.results, leaky.setup.leaked_lines) == (clean.results, 200)
    found = compare(corpus=ENGLISH, fit_on=LINES, **OPTIONS)
    assert 0 < found.setup.leaked_lines <= found["bpe"].lines


@pytest.mark.parametrize("form", [iter, Corpus.from_texts])
def test_a_corpus_that_is_all_held_out_is_refused(form):
    with pytest.raises(SubwordError, match="nothing is left"):
        compare(corpus=form(HELD_OUT), heldout=HELD_OUT, **OPTIONS)


def test_the_sample_is_bounded_spread_out_and_the_same_in_any_order(monkeypatch):
    monkeypatch.setattr(leaks, "SAMPLE_BYTES", 20_000)
    samples = []
    for lines in (LINES, random.Random(0).sample(2 * LINES, 2 * len(LINES)), ["é" * 50_000]):
        corpus = leaks.NotHeldOut(Corpus.from_texts(lines), set())
        corpus.sift(ALL_CORES)
        samples.append(corpus.found.sample.rows())
    assert samples[0] == samples[1]
    assert all(19_990 < len("".join(rows).encode()) <= 20_000 for rows in samples)
    assert 0.1 < len(set(samples[0]) & set(HELD_OUT)) / len(samples[0]) < 0.3


@pytest.mark.parametrize(
    ("seen", "size", "fit_on"),
    [(HELD_OUT, 1500, TRAINING), (LINES, 5000, TRAINING), (HELD_OUT, 2000, None)],
)
def test_a_tokenizer_that_has_seen_the_text_is_flagged_and_does_not_win(seen, size, fit_on):
    given = {
        "cheat": trained_on(seen, size),
        "honest": trained_on(TRAINING, size),
        "foreign": trained_on(lines_of(ITALIAN), size),
    }
    found = compare(given, HELD_OUT, fit_on=fit_on, examples=0)
    assert found["cheat"].tokens < found["honest"].tokens
    assert [result.may_have_seen for result in found.results] == [True, False, False]
    assert found.verdict.startswith("honest ")
    assert "cheat may have been trained on the held-out text" in found.notes[0]
    assert {name for _, name, _ in best_figures(found)} == {"honest"}
    assert "cheat ‡" in str(found)
    assert "cannot be told whether the held-out text was used to train honest and" in found.notes[1]
    alone = compare({"cheat": given["cheat"]}, HELD_OUT, fit_on=fit_on, examples=0)
    assert alone.verdict.startswith("None is ranked")
