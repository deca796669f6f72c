"""What a message advises works in the command that printed it."""

import re
import shlex
from pathlib import Path

import pytest

from subword import load
from tests.samples import contents

FLAG = re.compile(r"\((--[^)]*)\)")
ACCENTED = "çağ göl üç şiş üç\n" * 5
HINDI = "हिंदी में किताब\n" * 5
LONG = f"a few words {'acgt' * 30}\n" * 5
HARMS = [
    (ACCENTED, "--bert", "Accent stripping"),
    (HINDI, "--byte-level --pattern gpt2", "combining marks"),
    (LONG, "--bert", "left out of training"),
]


def line_with(words, printed):
    (line,) = (line for line in printed.splitlines() if words in line)
    return line


@pytest.mark.parametrize("command", ["train -o tok", "compare --heldout b.txt"])
@pytest.mark.parametrize(("text", "flags", "warning"), HARMS)
def test_a_new_tokenizer_is_told_the_flag(run, command, text, flags, warning):
    Path("a.txt").write_text(text, "utf-8")
    Path("b.txt").write_text(f"Held out: {text}".replace("\n", " "), "utf-8")
    arguments = shlex.split(f"{command} a.txt --vocab-size 300 {flags}")
    advice = FLAG.findall(line_with(warning, run(*arguments)))[-1]
    flag = advice.split()[0]
    if flag in arguments:  # in its place, since `compare` would measure both
        del arguments[arguments.index(flag) : arguments.index(flag) + 2]
    assert warning not in run(*arguments, *advice.split())


@pytest.mark.parametrize("command", ["train --like old --vocab-size 300", "extend old -n 20"])
@pytest.mark.parametrize(("text", "flags", "warning"), HARMS)
def test_no_flag_is_advised_against_an_inherited_rule(run, command, text, flags, warning):
    Path("a.txt").write_text(text, "utf-8")
    run("train", "a.txt", "-o", "old", "--vocab-size", 300, *flags.split())
    line = line_with(warning, run(*command.split(), "a.txt", "-o", "new"))
    assert "original tokenizer" in line
    assert "--" not in line


def test_like_does_not_advise_another_algorithm(run, bpe):
    bpe.save_pretrained("old")
    Path("a.txt").write_text(LONG)
    printed = run("train", "a.txt", "--like", "old", "-o", "new", "--no-prune", fails=True)
    assert "Leave it out" in printed
    assert "--algorithm" not in printed


def test_an_unknown_token_is_named_by_the_flag(run):
    Path("a.txt").write_text(LONG)
    command = ["train", "a.txt", "-o", "tok"]
    advice = FLAG.findall(run(*command, "--special-token", "pad=<p>", fails=True))[-1]
    run(*command, "--special-token", "pad=<p>", *shlex.split(advice))
    assert load("tok").unk_token == "<?>"


@pytest.mark.parametrize("command", ["train --algorithm bpe", "extend old -n 50"])
def test_long_tokens_are_limited_by_the_commands_own_flag(run, bpe, command):
    bpe.save_pretrained("old")
    Path("a.txt").write_text(("acgt" * 600 + "\n") * 2)
    arguments = [*command.split(), "a.txt", "-o", "new", "--max-word-length", 0]
    (flag,) = FLAG.findall(line_with("has grown", run(*arguments)))
    assert "has grown" not in run(*arguments, flag, 50)


def test_superwords_are_measured_in_characters(run):
    Path("a.txt").write_text(f"{'x' * 80} one of the best\n" * 9)
    assert "has grown" not in run(
        "train", "a.txt", "-o", "tok", "--byte-level", "--superwords", 0.1, "--vocab-size", 400
    )


@pytest.mark.parametrize(("command", "is_advised"), [("train", True), ("encode", False)])
def test_max_words_is_advised_only_where_it_exists(run, monkeypatch, command, is_advised):
    def exhaust(*_, **__):
        raise MemoryError

    monkeypatch.setattr("subword.output._check_writable", exhaust)
    printed = run(command, "a.txt", "-o", "out", fails=True)
    assert "out of memory" in printed
    assert ("--max-words" in printed) == is_advised


@pytest.mark.parametrize("given", ["old", "old/tokenizer.json"])
def test_extend_does_not_replace_its_input(run, bpe, given):
    bpe.save_pretrained("old")
    Path("a.txt").write_text(LONG)
    before = contents(Path("old"))
    assert "somewhere else" in run("extend", given, "a.txt", "-n", 5, "-o", "old", fails=True)
    assert contents(Path("old")) == before
