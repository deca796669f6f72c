"""Each flag of `train` and `count` does what its keyword does in Python, or is refused."""

import shlex
from pathlib import Path

import pytest

from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    MetaspaceTokenizer,
    PatternTokenizer,
    WordTrainer,
    load,
)
from tests.samples import ENGLISH, ITALIAN, contents, lines_of, quietly
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

O200K = ByteLevelTokenizer(pattern="o200k")


@pytest.fixture(autouse=True)
def _corpora(tmp_path):
    (tmp_path / "news").mkdir()
    for name, path in {"en": ENGLISH, "it": ITALIAN}.items():
        lines = lines_of(path)
        (tmp_path / f"{name}.txt").write_text("\n".join([*lines[:60], "你好 世界 " * 9]), "utf-8")
        (tmp_path / f"news/{name}.txt").write_text("\n".join(lines[-20:]), "utf-8")


def assert_is_saved_in(folder, train):
    with quietly():
        train().save_pretrained("expected")
    assert contents(Path(folder)) == contents(Path("expected"))


@pytest.mark.parametrize(
    ("flags", "trainer", "options"),
    [
        ("--metaspace", UnigramTrainer, {}),
        ("--bert --cased", WordPieceTrainer, {"pre_tokenizer": BasicTokenizer.bert(False)}),
        (
            "--strip-accents",
            WordPieceTrainer,
            {"pre_tokenizer": BasicTokenizer(strip_accents=True)},
        ),
        ("--pattern [A-Za-z]+", WordPieceTrainer, {"pre_tokenizer": PatternTokenizer("[A-Za-z]+")}),
        ("--byte-level", BPETrainer, {"pre_tokenizer": ByteLevelTokenizer()}),
        (
            "--initial-alphabet '' --long-words whole --model-max-length 64 --template start",
            WordPieceTrainer,
            {
                "initial_alphabet": "",
                "long_words": "whole",
                "model_max_length": 64,
                "template": "start",
            },
        ),
        (
            "--prepend-scheme always",
            UnigramTrainer,
            {"pre_tokenizer": MetaspaceTokenizer(prepend_scheme="always")},
        ),
        (
            "--no-space-runs --digits 1",
            UnigramTrainer,
            {"pre_tokenizer": MetaspaceTokenizer(digits=1, space_runs=False)},
        ),
        (
            "--byte-level --pattern clean --digits 3-right",
            BPETrainer,
            {"pre_tokenizer": ByteLevelTokenizer(pattern="clean", digits="3-right")},
        ),
        ("--algorithm Unigram --cased --keep-accents", UnigramTrainer, {}),
        ("--algorithm unigram --basic", UnigramTrainer, {"pre_tokenizer": BasicTokenizer()}),
        (
            "--normalization none --objective likelihood --no-byte-fallback --template end",
            UnigramTrainer,
            {
                "pre_tokenizer": MetaspaceTokenizer(None),
                "objective": "likelihood",
                "byte_fallback": False,
                "template": "end",
            },
        ),
        (
            "--metaspace --algorithm bpe --byte-fallback --limit-alphabet 20",
            BPETrainer,
            {"pre_tokenizer": MetaspaceTokenizer(), "byte_fallback": True, "limit_alphabet": 20},
        ),
        (
            "--byte-level --pattern o200k --spare-tokens 3 --size-multiple 64",
            BPETrainer,
            {"pre_tokenizer": O200K, "spare_tokens": 3, "size_multiple": 64},
        ),
        (
            "--byte-level --nfc --add-prefix-space --model-input-names input_ids,attention_mask",
            BPETrainer,
            {
                "pre_tokenizer": ByteLevelTokenizer(True, nfc=True),
                "model_input_names": ["input_ids", "attention_mask"],
            },
        ),
        (
            r"--pattern '\S+' --split-cjk --prefix '' --max-word-length 0 --min-frequency 3",
            WordPieceTrainer,
            {
                "pre_tokenizer": PatternTokenizer(r"\S+", tokenize_chinese_chars=True),
                "continuing_subword_prefix": "",
                "max_word_length": None,
                "min_frequency": 3,
            },
        ),
    ],
)
def test_flags_are_the_keywords(run, flags, trainer, options):
    run("train", "en.txt", "-o", "tok", "--vocab-size", 500, *shlex.split(flags))
    assert_is_saved_in("tok", lambda: trainer(vocab_size=500, **options).train("en.txt"))


@pytest.mark.parametrize("flag", ["--metaspace", "--byte-level"])
def test_a_counts_file_trains_as_its_text_would(run, tmp_path, flag):
    run("count", "en.txt", "-o", "en.counts", flag)
    run("train", "en.counts", "-o", "a", "--vocab-size", 500)
    run("train", "en.txt", "-o", "b", "--vocab-size", 500, flag)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert "without knowing of <x>" in run(
        "count", "en.counts", "-o", "c", "--special-token", "<x>"
    )


@pytest.mark.parametrize("flag", ["--max-words 99999", "--weight 1"])
def test_a_flag_that_changes_no_count_changes_no_vocabulary(run, tmp_path, flag):
    words = ["--algorithm", "word", "--metaspace", "--vocab-size", 500]
    run("train", "en.txt", "-o", "a", *words)
    run("train", "en.txt", "-o", "b", *words, *flag.split())
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_balancing_counts_text_in_the_trainers_own_way(run):
    flags = "--algorithm word --metaspace --alpha 0.3 --vocab-size 200"
    run("train", "en.txt", "it.txt", "-o", "tok", *flags.split())
    trainer = WordTrainer(vocab_size=200, pre_tokenizer=MetaspaceTokenizer())
    corpora = {"en": "en.txt", "it": "it.txt"}
    assert_is_saved_in("tok", lambda: trainer.balance(corpora, alpha=0.3).tokenizer)


def test_like(run):
    run("train", "en.txt", "-o", "old", "--vocab-size", 400, "--byte-level", "--template", "end")
    run("train", "it.txt", "-o", "new", "--vocab-size", 450, "--like", "old")
    assert_is_saved_in("new", lambda: load("old").train_new_from_iterator("it.txt", 450))


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("en.txt it.txt --parallel news", {"parallel": {n: f"news/{n}.txt" for n in ("en", "it")}}),
        ("it=it.txt en=en.txt --alpha 0.3", {"alpha": 0.3}),
    ],
)
def test_balancing(run, arguments, options):
    printed = run("train", *arguments.split(), "-o", "tok", "--vocab-size", 500, "--cased", "-q")
    trainer = WordPieceTrainer(vocab_size=500, pre_tokenizer=BasicTokenizer(False))
    found = trainer.balance({"en": "en.txt", "it": "it.txt"}, **options)
    assert set(str(found).splitlines()) < set(printed.splitlines())
    assert_is_saved_in("tok", lambda: found.tokenizer)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("en.txt --byte-level --split-cjk", "changes no text, so it takes no --split-cjk"),
        ("en.txt --byte-level --metaspace", "takes no --metaspace"),
        ("en.txt --metaspace --prefix @@", "take no prefix"),
        ("en.txt --metaspace --never-split C++", "takes no --never-split"),
        ("en.txt --pattern o200k", "add --byte-level"),
        ("en.txt --byte-level --uncased", "takes no --uncased"),
        ("en.txt --byte-level --prefix @@", "take no prefix"),
        ("en.txt --metaspace --bert", "takes no --bert"),
        ("en.txt --bert --pattern a", "two ways to split"),
        ("en.txt --add-prefix-space", "needs --byte-level"),
        ("en.txt --objective length", "--algorithm unigram"),
        ("en.txt --algorithm unigram --no-prune", "WordPiece's"),
        ("en.txt --byte-level --superwords 0.3 --max-words 9", "order of words"),
        ("en.txt it.txt --byte-level --superwords 0.3 --alpha 0.3", "order of words"),
        ("en.txt --byte-level --superwords 0.3 --weight 1", "order of words"),
        ("en.txt --special-token unk=A --special-token unk_token=B", "the same role"),
        ("en.txt --like old --cased", "--like keeps"),
        ("en.txt --like old --prefix ##", "keeps its continuing_subword_prefix"),
        ("en.txt --like old --max-word-length 100", "keeps its max_word_length"),
        ("en.txt --like old --template none", "keeps its template"),
        ("en=en.txt it=it.txt", "add --parallel or --alpha"),
        ("en.txt it.txt --alpha 0.3 --weight 1 --weight 2", "leave --weight out"),
        ("en.txt news/en.txt --alpha 0.3", "no name of its own"),
        ("en.txt de=it.txt --parallel news", "Each corpus needs one"),
        ("en.counts --cased", "Use the same settings"),
    ],
)
def test_flags_that_cannot_be_obeyed_are_refused(run, tmp_path, arguments, message):
    run("count", "en.txt", "-o", "en.counts")
    run("train", "en.counts", "-o", "old", "--vocab-size", 200)
    assert message in run("train", *arguments.split(), "-o", "tok", fails=True)
    assert not (tmp_path / "tok").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train d/vocab.txt -o d", "d/vocab.txt is an input too"),
        ("train d/merges.txt -o d", "d/added_tokens.json, d/vocab.json"),
        ("train a=d/vocab.txt b=en.txt --alpha 0.3 -o d", "d/vocab.txt is an input too"),
        ("count d -o d/vocab.txt", "d/vocab.txt is an input too"),
        ("count d/*.txt -o d/vocab.txt", "d/vocab.txt is an input too"),
        ("count en.txt -o d/vocab.txt", "does not belong to word counts"),
    ],
)
def test_a_users_files_are_never_destroyed(run, tmp_path, command, message):
    (folder := tmp_path / "d").mkdir()
    for name in ("vocab.txt", "merges.txt", "vocab.json", "added_tokens.json"):
        (folder / name).write_text("the cat sat on the mat\n")
    before = contents(folder)
    assert message in run(*command.split(), fails=True)
    assert contents(folder) == before


def test_our_output_is_replaced_unless_it_is_read(run):
    for _ in range(2):
        run("train", "en.txt", "-o", "tok", "--vocab-size", 200)
    assert "inputs too" in run("train", "it.txt", "-o", "tok", "--like", "tok", fails=True)
    run("train", "news", "-o", "news", "--vocab-size", 200)
    assert "too. Nothing was changed" in run("train", "news", "-o", "news", fails=True)


def test_reading_flags_where_no_corpus_is_read_are_refused(run, tmp_path):
    (tmp_path / "a.txt").write_text("the cat sat\n" * 3)
    run("count", "a.txt", "-o", "a.counts")
    assert "no use with counts" in run(
        "train", "a.counts", "--encoding", "latin-1", "-o", "new", fails=True
    )
    assert "no use with --text" in run(
        "encode", "new", "--text", "a", "--encoding", "cp1252", fails=True
    )


@pytest.mark.parametrize("command", ["train", "count", "encode t", "mlm t", "causal t", "extend t"])
def test_an_empty_output_is_not_the_current_folder(run, command):
    assert "it is empty" in run(*command.split(), "en.txt", "-o", "", fails=True)


def test_a_dash_as_the_output_is_refused(run):
    assert "not standard output" in run("count", "en.txt", "-o", "-", fails=True)
    assert "not standard output" not in run("count", "en.txt", "-o", "./-")
    assert Path("-").is_file()


@pytest.mark.parametrize("algorithm", ["char", "word"])
def test_a_vocabulary_of_special_tokens_alone_is_reported(run, algorithm):
    command = ["train", "en.txt", "-o", "tok", "--algorithm", algorithm, "--min-frequency"]
    assert "only the special tokens" in run(*command, 5_000_000)
    assert "only the special tokens" not in run(*command, 2)


def test_a_gpt_is_told_that_it_lacks_a_mask_token(run):
    gpt = ["--byte-level", "--special-token", "<|endoftext|>", "--vocab-size", 300]
    run("train", "en.txt", *gpt, "-o", "gpt")
    assert "needs a mask token" in run("mlm", "gpt", "en.txt", "-o", "masked", fails=True)


def test_superwords_need_no_other_flag(run):
    for folder, flags in {"alone": [], "with": ["--byte-level"]}.items():
        run("train", "en.txt", "-o", folder, "--superwords", 0.05, "--vocab-size", 400, *flags)
    assert contents(Path("alone")) == contents(Path("with"))
