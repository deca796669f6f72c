import json
import math
import pickle
import re
import warnings
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    CharTrainer,
    Corpus,
    SubwordError,
    SubwordWarning,
    compare,
    corpus_report,
    count_words,
    load,
)
from subword.analysis.explanation import explain
from tests.kinds import trained
from tests.samples import (
    CHINESE,
    ENGLISH,
    HUGS,
    ITALIAN,
    THREE_SENTENCES,
    awkward_texts,
    lines_of,
    quietly,
)


@pytest.fixture
def tiny(tmp_path):
    (tmp_path / "vocab.txt").write_text(
        "[PAD]\n[UNK]\nun\n##kind\n##ness\nthe\ncat\n##s\nunk\n##ind"
    )
    return load(tmp_path / "vocab.txt")


@pytest.mark.parametrize(
    ("name", "options", "lines", "documents", "empty"),
    [
        ("a.txt", {}, 3, 2, 1),
        ("a.txt", {"documents": "lines"}, 3, 3, 1),
        ("a.txt", {"documents": "files"}, 1, 1, 0),
        ("a.txt", {"documents": "files", "split_lines": True}, 3, 1, 0),
        ("a.jsonl", {}, 3, 3, 0),
        ("a.jsonl", {"documents": "blank-lines"}, 3, 1, 0),
        ("a.jsonl", {"documents": "records"}, 3, 3, 0),
        ("a.jsonl", {"documents": "lines"}, 4, 4, 0),
        ("a.jsonl", {"documents": "files"}, 3, 1, 0),
        ("a.jsonl", {"split_lines": True}, 4, 3, 0),
    ],
)
def test_a_report_has_the_corpuss_documents(tmp_path, name, options, lines, documents, empty):
    (tmp_path / "a.txt").write_text("a b\nc\n\nd\n")
    (tmp_path / "a.jsonl").write_text('{"text": "a\\nb"}\n{"text": "c"}\n{"text": "d"}\n')
    report = corpus_report(Corpus(tmp_path / name, **options))
    assert (report.lines, report.documents, report.empty_count) == (lines, documents, empty)
    assert report.tokens == 4


def test_a_report_by_characters():
    report = corpus_report(THREE_SENTENCES, by="characters", max_length=10)
    assert (report.lines, report.tokens, report.distinct, report.lengths.tolist()) == (
        3,
        30,
        23,
        [7, 12, 11],
    )
    assert (report.min_length, report.mean_length, report.max_length, report.percentiles[50]) == (
        7,
        10,
        12,
        11,
    )
    assert (report.lines_cut, report.tokens_cut) == (2 / 3, 3 / 30)
    assert report.commonest[:2] == [("习", 3), ("学", 3)]


@pytest.mark.parametrize("unit", ["words", "wordpiece", "byte-level"])
def test_a_report_counts_what_tokenize_gives(unit, small_blocks):
    texts = [text.replace("[", "") for text in awkward_texts(16) + awkward_texts(17, 2, 2000)]
    splitter = BasicTokenizer(never_split=["C++"]) if unit == "words" else trained(unit)
    report = corpus_report(texts, **{"pre_tokenizer" if unit == "words" else "tokenizer": splitter})
    rows = [splitter.tokenize(text) for text in texts if text.replace("\x1c", "x").strip()]
    counts = Counter(token for row in rows for token in row)
    assert report.lengths.tolist() == list(map(len, rows))
    assert (report.distinct, report.commonest[0]) == (len(counts), counts.most_common(1)[0])


def test_places_and_documents(tmp_path, wordpiece):
    (tmp_path / "a.txt").write_text("a\n" * 9 + "\n \na\n")
    (tmp_path / "b.txt").write_text("a\n" + "a " * 50 + "\n\n")
    report = corpus_report(tmp_path, tokenizer=wordpiece, max_length=12)
    places = [(line.source[-5:], line.line) for line in report.empty_lines + report.long_lines]
    assert places == [("a.txt", 10), ("a.txt", 11), ("b.txt", 3), ("b.txt", 2)]
    assert (report.lines, report.documents, report.tokens_cut) == (12, 3, 40 / 61)
    with pytest.raises(SubwordError, match="empty"):
        corpus_report([" "])


def test_each_metric(tiny, tmp_path):
    (tmp_path / "gold.tsv").write_text(
        "\ufeffUnkindness\tun kind ness\r\n\ncats\tcat @@s\ndogs\tdog s\nran\trun ed\n"
    )
    with pytest.warns(SubwordWarning, match="line 5"):
        result = compare(
            {"t": tiny}, ["the cats", "", "unkindness dog the"], morphemes=tmp_path / "gold.tsv"
        )["t"]
    # the cat ##s / unk ##ind ##ness [UNK] the
    assert (result.lines, result.words, result.tokens) == (2, 5, 8)
    assert (result.tokens_per_word, result.bytes_per_token) == (8 / 5, 26 / 8)
    assert (result.shared_words_split, result.unknown_rate, result.vocabulary_use) == (
        2 / 5,
        1 / 8,
        7 / 10,
    )
    entropy = math.log(6 * (1 / 8) ** 2.5 + (2 / 8) ** 2.5) / (1 - 2.5)
    assert result.renyi_efficiency == pytest.approx(entropy / math.log(10))
    assert (result.length_percentiles[50], result.length_percentiles[99]) == (3, 5)
    assert result.boundary_f1 == 2 / (2 + (1 + 1) / 2)


def test_overlap_and_disagreement(tiny):
    letters = CharTrainer(min_frequency=1).train_from_iterator(["the cats a"])
    comparison = compare({"a": tiny, "b": tiny, "c": letters}, ["the the cats x"])
    assert [overlap.share for overlap in comparison.overlaps] == [1, 0, 0]
    assert [(item.word, item.count) for item in comparison.disagreements] == [
        ("the", 2),
        ("cats", 1),
    ]
    assert "cat ##s" in str(comparison)


def test_chinese_is_shown_readably():
    joined = BasicTokenizer(tokenize_chinese_chars=False)
    with quietly():
        whole = BPETrainer(pre_tokenizer=joined).train_from_counts({"学习": 2})
        raw = BPETrainer(pre_tokenizer=ByteLevelTokenizer()).train_from_counts({"a": 1})
    (item,) = compare({"whole": whole, "raw": raw}, ["学习"]).disagreements
    assert [piece.text for piece in item.pieces["whole"]] == ["学习"]
    assert [piece.text for piece in item.pieces["raw"]][:3] == [r"\xe5", r"\xad", r"\xa6"]


def test_disagreements_are_splits_that_occur_in_the_text():
    """They would differ on "dog" after a space, but the text never has it there."""
    with quietly():
        trainer = BPETrainer(pre_tokenizer=ByteLevelTokenizer())
        both = {
            "a": trainer.train_from_counts({" dog": 9, "dog": 9, "hen": 9, " cat": 9}),
            "b": trainer.train_from_counts({"dog": 9, " cat": 9}),
        }
    assert [len(each.tokenize(" dog")) for each in both.values()] == [1, 2]
    (item,) = compare(both, ["dog cat", "hen cat", "dog", "(hen hen"]).disagreements
    assert (item.word, item.count) == ("hen", 3)
    assert [[piece.text for piece in pieces] for pieces in item.pieces.values()] == [
        ["hen"],
        ["h", "e", "n"],
    ]


def test_sizes_texts_scores_and_encoders(wordpiece):
    texts = {"en": lines_of(ENGLISH)[:30], "it": lines_of(ITALIAN)[:30]}
    options = {
        "corpus": iter(lines_of(ENGLISH)[30:]),
        "vocab_sizes": [900, 400],
        "algorithms": ["bpe"],
    }
    comparison = compare({"mine": wordpiece}, texts, scores=["frequency", "likelihood"], **options)
    assert len(comparison.results) == 2 * (2 * 5 + 1)
    tokens = {
        result.tokenizer: result.tokens for result in comparison.results if result.heldout == "it"
    }
    assert tokens["bpe 900"] == tokens["frequency+merges 900"] < tokens["bpe 400"]
    assert len({count for name, count in tokens.items() if "900" in name}) == 4
    assert comparison["bpe 900"].training_seconds > 0
    assert json.loads(comparison.to_json())["results"][0]["vocab_size"] == 400


def test_text_stays_text(tmp_path):
    hostile = "<script>alert(1)</script> [bold]x[/bold] \x1b[31m $a^$"
    with quietly():
        tokenizer = BPETrainer(pre_tokenizer=ByteLevelTokenizer()).train_from_iterator(
            [hostile] * 2
        )
    comparison = compare({hostile: tokenizer, "b": trained("bpe")}, {hostile: [hostile]})
    comparison.save_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("<svg") == 1
    assert not re.findall(r"""(?:src|href)=["'](?!#)""", page)
    assert "[bold]x[/bold] \\x1b[31m" in str(comparison)
    assert "\x1b" not in str(comparison) + page + comparison._repr_html_()
    shown = ElementTree.fromstring(comparison._repr_html_())
    tags = {"div", "p", "span", "bdi", "table", "thead", "tbody", "tr", "th", "td"}
    assert {element.tag for element in shown.iter()} == tags
    assert "<script>alert(1)</script> [bold]x[/bold] \\x1b[31m $a^$" in shown.itertext()
    assert "mathjax_ignore" in shown.get("class")


def test_explain():
    tokenizer = BPETrainer(vocab_size=22, pre_tokenizer=BasicTokenizer.bert()).train_from_counts(
        HUGS
    )
    found = explain(tokenizer, "Hügs [MASK]")
    assert found.normalized == "hugs [MASK]"
    word, mask = found.words
    assert (word.original, word.word, word.tokens) == ("Hügs", "hugs", ["hug", "##s"])
    assert word.merges == [("##u", "##g", 0), ("h", "##ug", 2)]
    assert (mask.is_added, mask.merges, found.ids) == (True, [], [2, *word.ids, 4, 3])


@pytest.mark.parametrize("kind", [list, iter])
@pytest.mark.parametrize("names", [["typo.txt"], ["corpora/*.TXT", "b.jsonl.gz"]])
def test_mistyped_paths_are_not_silently_taken_as_texts(kind, names):
    with pytest.warns(SubwordWarning, match="taken as texts"):
        (corpus_report if kind is list else count_words)(kind(names))


def test_one_mistyped_path_among_real_ones_warns_but_a_text_that_names_a_file_does_not():
    with pytest.warns(SubwordWarning, match="taken as texts"):
        corpus_report([str(ENGLISH), "typo"])
    with warnings.catch_warnings(action="error"):
        assert corpus_report(["Open notes.txt", "and read it."]).lines == 2


def test_an_unknown_name_lists_the_known_ones(wordpiece):
    with pytest.raises(KeyError, match="mine"):
        compare({"mine": wordpiece}, ["Some text."])["other"]


def test_a_given_tokenizer_may_have_an_algorithms_name(tiny):
    found = compare({"bpe": tiny}, corpus=ITALIAN, vocab_sizes=[200, 300], examples=0)
    assert found.setup.settings["bpe"].startswith("BPETrainer(")
    assert found.setup.settings[found["bpe"].family].startswith("given: wordpiece")
    with quietly():
        found = compare({"unigram": tiny}, corpus=CHINESE, vocab_sizes=[4000], examples=0)
    assert list(found.tokenizers) == ["bpe", "wordpiece", "bpe byte-level", "unigram"]
    assert found.tokenizers["unigram"] is tiny


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("bpe", {}, "same name"),
        ("bpe 300", {"vocab_sizes": [200, 300]}, "same name"),
        (8000, {}, "a string"),
        ("a", {"heldout": [" "]}, "no words"),
        ("a", {"vocab_sizes": 300.0}, "whole number"),
        ("a", {"algorithms": [["bpe"]]}, "algorithm"),
        ("a", {"pre_tokenizer": "gpt2"}, "pre_tokenizer must be"),
    ],
)
def test_a_mistake_is_refused_before_the_corpus_is_read(tiny, name, options, message):
    corpus = iter(["the cat"])
    with pytest.raises(SubwordError, match=message):
        compare({name: tiny}, corpus=Corpus.from_texts(corpus), **options)
    assert list(corpus) == ["the cat"]


def test_numpys_numbers_are_plain_in_the_results():
    found = compare(corpus=ITALIAN, algorithms="bpe", vocab_sizes=np.int64(200), examples=0)
    assert json.loads(found.to_json())["setup"]["vocab_sizes"] == [200]
    assert '"cut_at": 3' in json.dumps(corpus_report(["a"], max_length=np.int64(3)).to_dict())


def test_explain_takes_the_adapter(wordpiece):
    pytest.importorskip("transformers")
    from subword.transformers import SubwordTokenizer

    assert explain(SubwordTokenizer(wordpiece), "The cat") == explain(wordpiece, "The cat")


def test_each_part_of_the_findings_pickles_alone(tiny):
    found = compare({"a": tiny, "b": trained("byte-level")}, ["the cats, café"])
    report = corpus_report(["a b", ""])
    parts = [found.results, found.overlaps, found.disagreements, found.examples, found.losses]
    for part in [*(items[0] for items in parts), found.setup, report, report.empty_lines[0]]:
        pickled = pickle.dumps(part)
        assert b"subword.analysis" not in pickled
        assert pickle.loads(pickled) == part


@pytest.mark.parametrize("release", ["version1", "version2"])
def test_a_stored_comparison_is_shown_whole(release, tmp_path):
    path = Path(__file__).parents[1] / "stored" / release / "pickles" / "comparison.pickle"
    found = pickle.loads(path.read_bytes())
    found.save_html(tmp_path / "page.html")
    figure = f"{found.results[0].tokens_per_word:.3f}"
    assert figure in str(found)
    assert figure in found._repr_html_()
    assert json.loads(found.to_json())["verdict"].startswith("This comparison was stored without")
    assert figure in (tmp_path / "page.html").read_text("utf-8")
    assert (found.setup is None) == (found.results[0].text_lost is None) == (release == "version1")
