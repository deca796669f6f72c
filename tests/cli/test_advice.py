"""What a message advises works in the command that printed it."""

import io
import re
import shlex
import shutil
import tarfile
import warnings
from pathlib import Path

import numpy as np
import pytest

from subword import Corpus, SubwordError, load
from subword.cli.app import app
from tests import advice
from tests.advice import FILES, before_and_after, edit, write
from tests.reading.files import parquet
from tests.samples import contents

FLAG = re.compile(r"\((--[^)]*)\)")
LONG = FILES["long.txt"]
HARMS = [
    (FILES["accents.txt"], "--bert", "Accent stripping"),
    (FILES["hindi.txt"], "--byte-level --pattern gpt2", "combining marks"),
    (LONG, "--bert", "left out of training"),
]


@pytest.fixture
def attempt(run, tmp_path_factory):
    """Run a command among the files of `tests.advice`. Give what it printed, even if it fails."""
    folder = advice.workshop(tmp_path_factory.getbasetemp())
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    return lambda command, fails=None: run(*shlex.split(command), fails=fails)


def flags_of(command):
    options = app.commands[command.split()[0]].params
    return {"--help"} | {flag for each in options for flag in each.opts + each.secondary_opts}


def follow(attempt, words, command):
    """The message has the words, and names what is added. Then the command has no such trouble."""
    before, after = before_and_after(command)
    message = line_with(words, attempt(before))
    for flag in set(advice.FLAG.findall(after)) - set(advice.FLAG.findall(before)):
        assert flag[2:].replace("-", "_") in message.replace("-", "_")
    printed = attempt(after, fails=False)
    assert words not in printed
    assert not re.search("warning: (?!Training stopped|The pattern has)", printed)
    return message


def line_with(words, printed):
    (line,) = (line for line in printed.splitlines() if words in line)
    return line


@pytest.mark.parametrize("command", ["train -o tok", "compare --heldout b.txt"])
@pytest.mark.parametrize(("text", "flags", "warning"), HARMS)
def test_a_new_tokenizer_is_told_the_flag(run, command, text, flags, warning):
    Path("a.txt").write_text(text, "utf-8")
    Path("b.txt").write_text(f"Held out: {text}".replace("\n", " "), "utf-8")
    arguments = shlex.split(f"{command} a.txt --vocab-size 300 {flags}")
    flags = FLAG.findall(line_with(warning, run(*arguments)))[-1].split()
    if flags[0] in arguments:  # in its place, since `compare` would measure both
        place = arguments.index(flags[0])
        del arguments[place : place + 2]
    assert warning not in run(*arguments, *flags)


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
    flags = FLAG.findall(run(*command, "--special-token", "pad=<p>", fails=True))[-1]
    run(*command, "--special-token", "pad=<p>", *shlex.split(flags))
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


# Each line: words of a message, and after `::` a command that gets it. `T` is `train a.txt -o o`.
COMMANDS = r"""
give -o .                   :: encode wp a.txt -o <<''|.>>
give -o ./-                 :: count a.txt -o <<-|./->>
no use with counts files    :: train a.counts -o o <<--no-header|>>
no use with --text          :: encode wp --text a <<--field x|>>
no use with a dataset       :: causal wp data -o o --max-length 16 <<--split-lines|>>
is for counting text        :: count a.counts -o o.counts <<--scheduler none://|>>
is for writing a dataset    :: encode wp a.txt <<--scheduler none://|>>
--scheduler is for encoding :: mlm wp data -o o <<--scheduler none://|>>
-special-tokens is for      :: mlm wp data -o o <<--no-split-special-tokens|>>
must be the only input      :: mlm wp data <<a.txt|>> -o o
by the name of its folder   :: mlm wp <<data/ids.npy|data>> -o o
by the name of its folder   :: causal wp <<data/ids.npy|data>> -o o --max-length 16
only train, count and       :: train <<'*.counts'|a.counts>> -o o
so it takes no --uncased    :: T --byte-level <<--uncased|>>
so it takes no --no-nfc     :: stats a.txt --metaspace <<--no-nfc|>>
needs --byte-level.         :: count a.txt -o o.counts --add-prefix-space <<|--byte-level>>
or --metaspace              :: stats a.txt --digits 1 <<|--byte-level>>
or --metaspace              :: T --digits 1 <<|--metaspace>>
two ways to split           :: T <<--bert|>> --pattern '[a-z]+'
add --byte-level            :: T --pattern gpt2 <<|--byte-level>>
give --algorithm wordpiece  :: T --algorithm <<bpe|wordpiece>> --score frequency
give --algorithm unigram    :: T --objective length <<|--algorithm unigram>>
since --like keeps          :: T --like bpe <<--no-prune|>>
as ROLE=TOKEN, or none      :: T --special-token unk=? --special-token <<_|pad=_>>
without ROLE=               :: T --like wp --special-token <<pad=|>>@@
leave those out             :: T --like wp <<--cased|>>
keeps its continuing_sub    :: T --like wp <<--prefix @@|>>
leave long_words out        :: T --like wp <<--long-words whole|>>
keeps its max_word_length   :: T --like wp <<--max-word-length 5|>>
has no stretches            :: T --algorithm word <<--long-words stretches|>>
add --parallel or --alpha   :: train x=a.txt y=b.txt -o o <<|--alpha 0.3>>
add --parallel or --alpha   :: train x=a.txt y=a.txt -o o <<|--parallel x=b.txt --parallel y=b.txt>>
leave --weight out          :: T b.txt --alpha 0.3 <<--weight 1 --weight 2|>>
as NAME=more/a.txt          :: T <<|x=>>more/a.txt --alpha 0.3
not both                    :: T b.txt --alpha 0.3 <<--parallel a=b.txt --parallel b=b.txt|>>
under its own name          :: T b.txt --parallel a=one.txt --parallel <<c|b>>=one.txt
(--limit-alphabet)          :: T --vocab-size 40 <<|--limit-alphabet 10>>
(--limit-alphabet)          :: T --like wp --vocab-size 40 <<|--limit-alphabet 10>>
(--limit-alphabet)          :: compare a.txt --vocab-size 40 <<|--limit-alphabet 10>>
need at least 261. Raise it :: T --byte-level --vocab-size <<200|261>>
must be at least 6          :: T --algorithm char --vocab-size <<5|6>>
a smaller vocab_size        :: T <<|--vocab-size 200>>
a smaller vocab_size        :: compare a.txt --algorithm bpe <<|--vocab-size 200>>
and is short enough         :: T --byte-level --superwords 0.01 --vocab-size <<3000|300>>
Lower it, or raise          :: T --byte-level --superwords <<0.5|0.1>> --vocab-size 300
Lower it, or raise          :: T --byte-level --superwords 0.2 --vocab-size <<300|340>>
Use more text, or lower it  :: T --algorithm word --min-frequency <<999|2>>
(--byte-level)              :: T --algorithm bpe --superwords .01 <<--basic|--byte-level>>
would change how            :: T --like byte <<--superwords 0.1|>>
Train on the text itself    :: T --byte-level --superwords 0.1 --vocab-size 300 <<--weight 2|>>
leave byte_fallback out     :: T --byte-level <<--byte-fallback|>>
(--metaspace)               :: T --algorithm bpe --byte-fallback <<|--metaspace>>
(--metaspace)               :: compare a.txt --algorithm bpe --byte-fallback <<|--metaspace>>
Write it in ASCII           :: T --byte-level --special-token <<è|e>>
wide bar ｜                 :: T --byte-level --special-token <<è|｜è｜>>
Add [UNK]                   :: T --special-token @@ <<|--special-token [UNK]>>
(--prefix) out              :: T --metaspace <<--prefix @@|>>
leave limit_alphabet out    :: T --byte-level <<--limit-alphabet 9|>>
would change how            :: T --like bpe <<--superwords 0.1|>>
keeps its byte_fallback     :: T --like bpe <<--byte-fallback|>>
(--cased)                   :: T --never-split Ab --never-split ab <<|--cased>>
Keep one, or                :: T --never-split Ab <<--never-split ab|>>
(--cased)                   :: T --pattern '[A-Z]|\S' <<--uncased|--cased>>
(--keep-accents)            :: stats a.txt --pattern '[é]|\S' <<--strip-accents|--keep-accents>>
leave out the +             :: count a.txt -o o.counts --byte-level --pattern '\d{1,3}<<+|>>|\D'
let the pattern take \p{M}  :: train hindi.txt -o o --pattern '[\p{L}<<|\p{M}>>]+|\S'
Use the same settings       :: train a.counts -o o <<--cased|>>
start from the text         :: extend byte <<a.counts|a.txt>> -n 5 -o o
with new_tokens (-n)        :: extend wp a.txt -o o <<|-n 5>>
pass it as terms=           :: extend wp <<|--terms>> terms.txt -o o
terms= (--terms) to add     :: extend wp -o o <<|--terms terms.txt>>
only terms: leave it out    :: extend wp --terms terms.txt -o o <<-n 5|>>
not to --terms              :: extend wp --terms terms.txt -o o <<--max-words 5|>>
Raise new_tokens (-n)       :: extend wp hindi.txt -o o -n <<2|14>>
repeat --heldout            :: compare a.txt --heldout held/x.txt <<|--heldout>> held/y.txt
a glob in quotes            :: compare a.txt --heldout <<held/x.txt held/y.txt|'held/*'>>
give other text as heldout= :: compare few.txt <<|--heldout b.txt>>
need a corpus to train on   :: compare <<|a.txt>> --vocab-size 200 --heldout b.txt
tokenizers and held-out     :: compare --heldout b.txt <<|--tokenizer wp>>
add the algorithm unigram   :: compare a.txt --objective length <<|--algorithm unigram>>
takes no --by               :: stats a.txt --tokenizer wp <<--by characters|>>
a corpus or --text          :: encode wp <<a.txt|>> --text a
are for printing            :: encode wp a.txt --tokens <<-o o|>>
See subword decode --help   :: decode wp <<-x|--help>>
datasets or ids             :: decode wp data <<7|>>
--encoding is for files     :: decode wp data <<--encoding cp1252|>>
--encoding is for files     :: decode wp 7 <<--encoding cp1252|>>
Use that one                :: decode <<bpe|wp>> data
encode the corpus again     :: mlm bpe <<data|a.txt>> -o o
gives their ids             :: encode wp spelt.txt -o o <<|--no-split-special-tokens>>
gives their ids             :: mlm wp spelt.txt -o o <<|--no-split-special-tokens>>
or --examples, not both     :: mlm wp a.txt -o o --pack <<--next-sentence|>>
Give both or neither        :: mlm wp a.txt -o o --mask-rate 0:0.3,1000:0.15 <<|--batch-size 8>>
must be a share such as     :: mlm wp a.txt -o o --mask-rate <<15%|0.15>>
is for examples="packed"    :: mlm wp a.txt -o o --no-separator <<|--examples packed>>
a blank line between        :: mlm wp <<one.txt|a.txt>> -o o --next-sentence --max-length 256
(--no-separator)            :: mlm masked a.txt -o o --pack <<|--no-separator>>
(--examples documents)      :: mlm masked a.txt -o o <<--pack|--examples documents>>
(--pack)                    :: mlm wp lone.txt -o o <<--next-sentence|--pack>>
(--max-length)              :: mlm wp a.txt -o o --next-sentence --max-length <<8|256>>
"""


def rows_of(table):
    rows = [[part.strip() for part in line.split(" :: ")] for line in table.strip().split("\n")]
    return [(words, re.sub("^T ", "train a.txt -o o ", command)) for words, command in rows]


@pytest.mark.parametrize(("words", "command"), rows_of(COMMANDS))
def test_a_command_is_mended_as_advised(attempt, words, command):
    message = follow(attempt, words, command)
    assert set(advice.FLAG.findall(message)) <= flags_of(command)


@pytest.mark.parametrize(
    ("words", "command", "step"),
    [
        ("Train with [MASK]", "mlm bare a.txt -o o", "train a.txt -o bare"),
        ("train one with a prefix", "mlm plain a.txt -o o --whole-word", "train a.txt -o plain"),
        (
            "Train with <|endoftext|>",
            "causal bare a.txt -o o --max-length 16",
            "train a.txt -o bare --special-token [UNK] --special-token <|endoftext|>",
        ),
        ("Train one on it", "mlm wp hindi.txt -o o", "train hindi.txt -o wp"),
        ("extend this one", "mlm <<wp|new>> hindi.txt -o o", "extend wp hindi.txt -n 14 -o new"),
        (
            "count again with the same",
            "train a.counts -o o --special-token [UNK] --special-token @@",
            "count a.txt -o a.counts --special-token [UNK] --special-token @@",
        ),
        (
            "split the text with strip_accents",
            "train bert.counts -o o",
            "count accents.txt -o bert.counts --bert --keep-accents",
        ),
        (
            "when the text is encoded",
            "mlm wp spelt -o o",
            "encode wp spelt.txt -o spelt --no-split-special-tokens",
        ),
        ("again with `subword count`", "train cut.counts -o o", "count a.txt -o cut.counts"),
        ("again with `subword encode`", "mlm wp cut -o o", "encode wp a.txt -o cut"),
    ],
)
def test_another_command_mends_it(attempt, words, command, step):
    attempt("count accents.txt -o bert.counts --bert")
    attempt("encode wp spelt.txt -o spelt")
    shutil.copytree("data", "cut")
    write({"cut.counts": Path("a.counts").read_bytes()[:-99]})
    offsets = np.load("cut/row_offsets.npy")
    offsets[1] = offsets[-1]
    np.save("cut/row_offsets.npy", offsets)
    before, after = before_and_after(command)
    assert words in attempt(before)
    attempt(step, fails=False)
    assert words not in attempt(after, fails=False)


@pytest.mark.parametrize("command", ["train a.txt", "extend wp a.txt -n 5"])
def test_too_many_words_are_limited(attempt, monkeypatch, command):
    def exhaust(_):
        raise MemoryError

    monkeypatch.setattr("subword.training.engine.MAX_NODES", 900)
    follow(attempt, "--max-words in train", f"{command} -o o <<|--max-words 99>>")
    monkeypatch.setattr("subword.training.engine.InputError", exhaust)
    follow(attempt, "out of memory", f"{command} -o o <<|--max-words 99>>")


def test_a_cluster_is_started_and_told_the_held_out_text(attempt, monkeypatch):
    from distributed import LocalCluster

    follow_up = "compare a.txt --vocab-size 200 --scheduler {} <<|--heldout b.txt>>"
    assert "`dask scheduler`" in attempt("train a.txt -o o --scheduler none://", fails=True)
    options = {"processes": False, "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", n_workers=0, threads_per_worker=1, **options) as cluster:
        told = []

        def start_a_worker(message):
            told.append(message)
            cluster.scale(1)

        monkeypatch.setattr("subword.cluster.warn", start_a_worker)
        attempt(f"count a.txt -o o.counts --scheduler {cluster.scheduler_address}", fails=False)
        assert "`dask worker`" in told[0]
        follow(attempt, "On a cluster", follow_up.format(cluster.scheduler_address))


# Reading. Each line: a file, its contents, words of its message, and the options before and after.
CONLLU = "# text = Hi\n" + "\t".join("1_________") + "\n"
TEXT = {"format": "text"}
READING = [
    ("a", '{"text": "a"}', "like JSON Lines", {}, {"format": "jsonl"}),
    ("a", '[{"text": "a"}]', "like a JSON array", {}, {"format": "jsonl"}),
    ("a", '<doc id="1">\na\n</doc>', "like WikiExtractor", {}, {"format": "wikiextractor"}),
    ("a", CONLLU, "like CoNLL-U", {}, {"format": "conllu"}),
    ("a", ">a\n" + "ACGT" * 6 + "\n", "like FASTA", {}, {"format": "fasta"}),
    ("a", "WARC/1.0\na", "If plain text is meant", {}, TEXT),
    ("a", "x,y\na,b", "If it has fields", {"field": "x"}, {"format": "csv"}),
    ("a.txt", "x,y\na,b", "If it is something else", {"field": "x"}, {"format": "csv"}),
    ("a.txt", "a", "Say what a document is", {"documents": "records"}, {"documents": "files"}),
    ("a.txt", "a", "unknown encoding", {"encoding": "x"}, {"encoding": "cp1252"}),
    ("a.txt", "a", "unknown error handler", {"errors": "x"}, {"errors": "ignore"}),
    ("a.txt", b"caf\xe9", "is not utf-8 text", {}, {"encoding": "cp1252"}),
    ("a.txt", b"caf\xe9", "is not utf-8 text", {}, {"errors": "replace"}),
    ("a.txt", "a b".encode("utf-16"), "is not utf-8 text", {}, {"encoding": "utf-16"}),
    ("a.txt", "a b".encode("utf-16-le"), "is binary", {}, {"errors": "replace"}),
    ("a.json", "a", "Broken JSON", {}, TEXT),
    ("a.json", r'{"text": "a\ud83d"}', "Read past it", {}, {"errors": "replace"}),
    ("a.json", '{"x": "a", "y": "b"}', "has no field 'text'", {}, {"field": "x"}),
    ("a.json", '{"x": "a"}\n{"x": "a", "text": "b"}', "its only field", {}, {"field": "x"}),
    ("a.json", '{"m": [{"a b": "a"}]}', "(--field 'm.a b')", {}, {"field": "m.a b"}),
    ("a.json", '{"text": [1], "x": "a"}', "it holds int", {}, {"field": "x"}),
    ("a.parquet", parquet(text=[1], x=["a"]), "holds int, not text", {}, {"field": "x"}),
    ("a.csv", "id;text\n1;a", "the one column", {}, {"delimiter": ";"}),
    ("a.csv", "a;b\nc", "the one column", {}, {"header": False}),
    ("a.csv", "Mine\nid,text\n1,a", "the row has 2 fields", {}, {"skip_rows": 1}),
    ("a.csv", "Mine\ntext\na", "seems to be a title", {}, {"skip_rows": 1}),
    ("a.csv", "a,b\nc,d", "has no field 'text'", {}, {"header": False, "field": 2}),
    ("a.csv", "a,b\nc,d", "must be a column's number", {"header": False}, {"field": 2}),
    ("a.csv", "1,It is.\n2,b", "not look like a header", {}, {"header": False, "field": 2}),
    ("a.csv", "1,It is.\n2,b", "was not read as text", {"field": 2}, {"header": True}),
    ("a.csv", "Hello\nb", "was taken as the header", {}, {"header": False}),
    ("a.csv", "Hello\nb", "was taken as the header", {}, {"header": True}),
    ("a.csv", 'text\n"a" b', "broken quoting", {}, {"quotes": False}),
    ("a.tsv", 'id\ttext\n1\t"a\n2\tb"', "of a whole row", {}, {"quotes": False}),
    ("a.tsv", 'id\ttext\n1\t"a\n2\tb"', "of a whole row", {}, {"format": "csv", "delimiter": "\t"}),
    ("a.tsv", 'text\n"a\nb"', "into one row", {}, {"quotes": False}),
    ("a.tsv", 'text\n"a\nb"', "into one row", {}, {"format": "csv", "delimiter": "\t"}),
    ("a.tsv", 'text\tx\n"a\tb\n\nc"\t\t', "into one row", {}, {"quotes": False}),
    ("a", '{"text": "a"}', "outside any <doc>", {"format": "wikiextractor"}, {"format": "jsonl"}),
    ("a.fa", "سلام", "FASTA needs", {}, TEXT),
]


def as_flags(options):
    flags = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            flags.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            flags += [f"--{flag}", str(value)]
    return shlex.join(flags)


@pytest.mark.parametrize(
    ("name", "data", "words", "given", "cure"), READING, ids=[row[2] for row in READING]
)
def test_a_file_is_read_as_advised(attempt, name, data, words, given, cure):
    write({name: data})
    flags = f"<<{as_flags(given)}|{as_flags(given | cure)}>>"
    message = follow(attempt, words, f"stats {name} {flags}")
    with warnings.catch_warnings(action="error"):
        with pytest.raises((SubwordError, Warning), match=re.escape(message.partition(" ")[2])):
            list(Corpus(name, **given))
        assert all(f"{option}=" in message for option in cure)
        assert any(Corpus(name, **given | cure))


@pytest.mark.parametrize(
    "command",
    [
        "train {} -o o",
        "train x={0} y={0} -o o --parallel x={0} --parallel y={0}",
        "count {} -o o.counts",
        "extend wp {} -n 1 -o o",
        "compare --tokenizer wp --heldout {}",
        "encode wp {}",
        "mlm wp {} -o o",
        "causal wp {} -o o --max-length 4",
    ],
)
def test_every_command_that_reads_a_corpus_has_its_flags(attempt, command):
    write({"latin.txt": b"the caf\xe9 zq zq" + b" the" * 999})
    follow(attempt, "not utf-8", f"{command.format('latin.txt')} <<|--encoding cp1252>>")
    advised = {flag for *_, cure in READING for flag in advice.FLAG.findall(as_flags(cure))}
    assert advised <= flags_of(command)


@pytest.mark.parametrize(
    ("words", "text", "command"),
    [
        ("Give its --encoding", "7 8", "decode wp wide.txt <<|--encoding utf-16>>"),
        ("Save it as UTF-8", "zebra", "extend wp --terms <<wide|narrow>>.txt -o o"),
        (
            "Save it as UTF-8",
            "cats\tcat s",
            "compare --tokenizer wp --heldout b.txt --morphemes <<wide|narrow>>.txt",
        ),
    ],
)
def test_no_reading_flag_is_advised_for_a_file_that_it_misses(attempt, words, text, command):
    write({"wide.txt": text.encode("utf-16"), "narrow.txt": text})
    assert "--errors" not in follow(attempt, words, command)


@pytest.mark.parametrize(
    ("name", "option"),
    [("cased", "do_lower_case"), ("wp", "do_lower_case"), ("byte", "add_bos_token")],
)
def test_what_only_load_can_decide_is_saved_for_the_commands(attempt, name, option):
    value = option == "add_bos_token"
    if name != "cased":
        edit(f"{name}/tokenizer_config.json", **{option: value})
    load(name, **{option: value}).save_pretrained("decided")
    follow(attempt, f"Pass {option} to subword.load", f"encode <<{name}|decided>> --text a")


def test_a_file_is_named_as_advised(attempt):
    with tarfile.open("a.tar", "w") as archive:
        member = tarfile.TarInfo("a" * 60)
        member.size = 9000
        archive.addfile(member, io.BytesIO(b"a b\n" * 2250))
    write({"held/.z.txt": "a"})
    follow(attempt, "read tar://**::a.tar", "stats <<|tar://**::>>a.tar")
    follow(attempt, "Name it to have it read", "stats held<<|/.z.txt>>")
    follow(attempt, "save it in a file", "encode wp <<'the cat sat'|few.txt>>")
