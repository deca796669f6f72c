"""`compile`, and compiling ahead for `train`. Numba uses one core, so both start more processes.

A kernel is compiled for the arrays that it is called with. So the way to compile it is to rehearse
the work, on a little made-up text.
"""

import os
import shlex
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import subword
from subword.cli.parameters import Option
from subword.cli.printing import say
from subword.errors import FileError, SubwordError

if TYPE_CHECKING:
    from subword.training.tally import Counted
    from subword.training.trainer import Trainer

_PROCESSES = 4
# Each is a tokenizer to train and use, and further commands. The first two share few kernels.
_REHEARSALS = {
    "--algorithm wordpiece": [
        "mlm t text.txt -o lines --whole-word",
        "mlm t text.txt -o pairs --next-sentence",
        "mlm t data -o packed --pack --span-length 3",
        "split data -o sides --share 0.2",
        "mix data sides/train --weights 1,2 -o mixed",
        "mlm t mixed -o documents --examples documents",
    ],
    "--algorithm unigram --min-documents 2": [
        "export t --to sentencepiece -o pieces",
        "causal t data -o causal --examples documents",
    ],
    "--byte-level --superwords 0.2": [
        "causal t data -o causal",
        "export data --to llmc -o shards",
    ],
    # With ids of 32 bits.
    "--byte-level --pattern gpt2 --min-documents 2 --vocab-size 66800 --spare-tokens 66000": [
        "causal t data -o causal",
        "export data --to llmc -o shards",
    ],
    "--algorithm bpe --metaspace --digits 3": [
        "trim t text.txt -o less",
        "extend t text.txt --new-tokens 20 -o more",
    ],
    "--algorithm bpe --bert --max-words 2000": ["compare text.txt --vocab-size 800"],
    r"--algorithm word --pattern '\w+'": ["stats text.txt", "count text.txt -o text.counts"],
}
_WITH_EVERY_TOKENIZER = [
    "encode t text.txt -o data",
    "encode t text.txt",
    "decode t data",
    "explain t 'café [MASK] 12'",
    "audit t text.txt",
    "stats text.txt --tokenizer t",
]


def compile(
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
) -> None:
    """Compile the kernels of every command now, as for an image, so that no later run has to."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    from subword.native.kernel_cache import writable_folder_for
    from subword.native.threads import thread_count
    from subword.progress import track

    folder = writable_folder_for(__file__)
    if folder is None:
        raise FileError("Cannot write the kernels. Set NUMBA_CACHE_DIR to a folder that you own.")
    if cache := os.environ.get("NUMBA_CACHE_DIR"):  # a rehearsal works in another folder
        os.environ["NUMBA_CACHE_DIR"] = str(Path(cache).absolute())
    processes = min(thread_count(None), _PROCESSES)
    with (
        ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool,
        track(not quiet, "Compiling", len(_REHEARSALS), "parts") as advance,
    ):
        for _ in pool.map(rehearse, _REHEARSALS):
            advance(1)
    place = folder.parents[1] if folder.name == "__pycache__" else folder.parent
    say(f"The kernels for this processor are compiled, and kept in {place}.")


def rehearse(flags: str) -> None:
    """Train a tokenizer with these flags, and use it."""
    import io
    import tempfile

    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
    ):
        lines = _made_up_lines()
        Path("text.txt").write_text("\n".join(lines), "utf-8")
        train = f"train text.txt -o t --vocab-size 800 {flags}"
        for command in [train, *_WITH_EVERY_TOKENIZER, *_REHEARSALS[flags]]:
            _run(command)
        for tokenizer in (subword.load("t"), _as_other_tools_write(Path("t/tokenizer.json"))):
            _call(tokenizer, lines[:200])


def _run(line: str) -> None:
    import pkgutil

    name, *arguments = shlex.split(line)
    command = pkgutil.resolve_name("subword.cli.app:app").commands[name]
    with suppress(ImportError):  # without an extra, nothing needs its kernels either
        command.main(arguments, standalone_mode=False)


def _as_other_tools_write(path: Path) -> "subword.Tokenizer":
    """With what no trainer makes: SentencePiece's table of characters, and `ignore_merges`."""
    import base64
    import json

    from subword.files.charsmap import compiled

    file = json.loads(path.read_bytes())
    table = base64.b64encode(compiled({"ﬁ": "fi"})).decode()
    file["normalizer"] = {"type": "Precompiled", "precompiled_charsmap": table}
    if "ignore_merges" in file["model"]:
        file["model"]["ignore_merges"] = True
    Path("other.json").write_text(json.dumps(file))
    return subword.load("other.json")


def _call(tokenizer: "subword.Tokenizer", lines: list[str]) -> None:
    """What programs do, and no command does."""
    tokenizer(lines[0])
    tokenizer.encode_array(" ".join(map(str, range(40_000))) * 10)  # new words, and a long row
    with suppress(SubwordError):  # each kind of sampling is for one algorithm
        tokenizer.encode_batch(lines, dropout=0.1)
    with suppress(SubwordError):
        tokenizer.encode_batch(lines, alpha=0.1)
    tokenizer(lines, lines, return_offsets_mapping=True, truncation=True, max_length=16)
    batch = tokenizer(lines, return_tensors="np", padding=True)
    for whole_word in (False, True):
        subword.Masker(tokenizer, whole_word=whole_word)(batch["input_ids"])


def _made_up_words() -> list[str]:
    syllables = [consonant + vowel for consonant in "bdklmnst" for vowel in "aeiou"]
    return [first + second for first in syllables for second in syllables]


def _made_up_lines() -> list[str]:
    """With all that some kernel is kept for: marks, other scripts, digits and long words."""
    import random

    choose = random.Random(0).choices
    words = _made_up_words()
    odd = [
        "Café",
        "e\u0301",
        "ﬁ",
        "猫と犬は山川草木が好き",
        "мир,",
        "12345",
        "[MASK]",
        "  it's",
        "ab" * 80,
    ]
    lines = []
    for _ in range(200):
        lines += [" ".join(choose(words, k=9) + choose(odd, k=2)) + "." for _ in range(3)]
        lines.append("")
    return lines


@contextmanager
def compiling_ahead(trainer: "Trainer") -> Iterator[None]:
    """If counting has to compile, another process compiles the trainer's kernels meanwhile."""
    from subword.native.jit import on_first_compile
    from subword.native.kernel_cache import writable_folder_for
    from subword.native.threads import thread_count

    started = []

    def start() -> None:
        import multiprocessing

        if thread_count(trainer.threads) > 1 and writable_folder_for(__file__):
            spawning = multiprocessing.get_context("spawn")
            process = spawning.Process(target=_learn, args=(trainer,), daemon=True)
            with suppress(OSError):
                process.start()
                started.append(process)

    with on_first_compile(start):
        yield
    for process in started:
        _prune(trainer)
        process.join()


def _made_up_counts() -> "Counted":
    """Words that were never counted, so that no kernel of counting is compiled twice."""
    import numpy as np

    from subword.native.strings import END_BYTE
    from subword.training.tally import Counted

    words = _made_up_words()
    text = np.array([byte for word in words for byte in (*word.encode(), END_BYTE)], np.uint8)
    return Counted.of_text(text, np.arange(len(words)) + 2)


def _learn(trainer: "Trainer") -> None:
    import gc
    import signal

    from subword.training.counts import WordCounts
    from subword.training.marks import LostAccents
    from subword.workers import Workers

    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    with warnings.catch_warnings(action="ignore"), suppress(SubwordError):
        small = replace(trainer, vocab_size=600, min_documents=1)
        counter = small.counter()
        counted = _made_up_counts()
        counts = WordCounts(counted, counter.pre_tokenizer, counter.special_tokens, LostAccents())
        plan, words = small.prepare(counts)
        # ASCII would go through the pre-tokenizer, whose kernels the other process compiles.
        small.learn(replace(plan, wishes_for_ascii=False), words, Workers(1))


def _prune(trainer: "Trainer") -> None:
    """It is the last that `_learn` would compile, so the process that waits for that does it."""
    from subword.workers import Workers

    if trainer.growth and trainer.growth.prune:
        trainer.growth.prune(["a", "b"], ["ab", "ba"], 1, "", _made_up_counts(), Workers(1))
