"""For the tests of advice: small files to go wrong on, and a way to write a mistake and its cure.

In a command or a call, `<<a|b>>` is `a` at first, and `b` once the advice is followed.
"""

import functools
import json
import re
from pathlib import Path

from subword import (
    BasicTokenizer,
    BPETrainer,
    ByteLevelTokenizer,
    MetaspaceTokenizer,
    TokenDataset,
    UnigramTrainer,
    WordPieceTrainer,
    count_words,
)
from tests.samples import ENGLISH, lines_of, quietly

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
_CHOICE = re.compile(r"<<(.*?)\|(.*?)>>(?!>)")
LINES = lines_of(ENGLISH)[100:160]
_VOCAB = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nThe\nCat\na\n"
FILES = {
    "a.txt": "\n\n".join("\n".join(LINES[start : start + 6]) for start in range(0, 60, 6)),
    "b.txt": "\n".join(LINES[::3]),
    "one.txt": "\n".join(LINES[:6]),
    "few.txt": "the cat sat\n",
    "lone.txt": "\n\n".join(LINES),
    "held/x.txt": LINES[0],
    "held/y.txt": LINES[1],
    "more/a.txt": "\n".join(LINES[::2]),
    "terms.txt": "zebra\n",
    "spelt.txt": "a [SEP] b\n",
    "accents.txt": "çağ göl üç şiş üç\n" * 5,
    "hindi.txt": "हिंदी में किताब\n" * 5,
    "long.txt": f"a few words {'acgt' * 30}\n" * 5,
    "cased/vocab.txt": _VOCAB,
    "ids.txt": "7 8\n",
}


def before_and_after(text):
    return _CHOICE.sub(r"\1", text), _CHOICE.sub(r"\2", text)


def write(files, folder=Path()):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)


def edit(path, **values):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_bytes()) | values))


@functools.cache
def workshop(base):
    """A folder with `FILES`, a tokenizer of each kind, counts and a dataset."""
    folder = base / "advice"
    write(FILES, folder)
    trainers = {
        "wp": WordPieceTrainer(vocab_size=300),
        "bert": WordPieceTrainer(vocab_size=300, pre_tokenizer=BasicTokenizer.bert()),
        "bare": WordPieceTrainer(vocab_size=300, special_tokens=["[UNK]"]),
        "masked": WordPieceTrainer(vocab_size=300, special_tokens=["[UNK]", "[PAD]", "[MASK]"]),
        "plain": BPETrainer(vocab_size=300, continuing_subword_prefix=""),
        "bpe": BPETrainer(vocab_size=300),
        "byte": BPETrainer(
            vocab_size=300, pre_tokenizer=ByteLevelTokenizer(), special_tokens=["<|endoftext|>"]
        ),
        "uni": UnigramTrainer(vocab_size=400, pre_tokenizer=MetaspaceTokenizer()),
    }
    with quietly():
        trained = {name: trainer.train(folder / "a.txt") for name, trainer in trainers.items()}
    for name, tokenizer in trained.items():
        tokenizer.save_pretrained(folder / name)
    count_words(folder / "a.txt").save(folder / "a.counts")
    TokenDataset.from_corpus(folder / "a.txt", trained["wp"], folder / "data")
    return folder
