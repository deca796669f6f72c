"""Flags that several commands share. A command takes a group of them as one argument."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import click

import subword
from subword.algorithms import ALGORITHMS, own_options, owners_of, trainer_class
from subword.cli.parameters import Argument, Option
from subword.cluster import connect
from subword.errors import InputError
from subword.reading.options import DOCUMENTS, FORMATS
from subword.workers import Workers

if TYPE_CHECKING:
    from subword.pipeline.pretokenizer import PreTokenizer

Paths = Annotated[
    list[str],
    Argument(metavar="CORPUS", help="Files, folders, globs or URLs; - for standard input."),
]
TokenizerName = Annotated[
    str,
    Argument(metavar="TOKENIZER", help="A folder, tokenizer.json, vocab.txt or Hub name."),
]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]


def _output_path(given: str) -> Path:
    if not given:  # as from a shell variable that is not set; Path would make it "."
        raise click.BadParameter("it is empty. For the current folder, give -o .")
    if given == "-":
        raise click.BadParameter("- is not standard output here. For that name, give -o ./-")
    return Path(given)


def output_option(text: str) -> Any:
    return Option("--output", "-o", help=text, parser=_output_path, metavar="PATH")


OutputFolder = Annotated[Path, output_option("The folder to write.")]


def corpus_argument(purpose: str) -> Argument:
    return Argument(metavar="CORPUS", help=f"Files, folders, globs or URLs {purpose}.")


def in_section(title: str) -> Callable[..., Any]:
    """Gives a maker of options, which the help lists under this heading."""

    def option(text: str, *names: str, **more: Any) -> Any:
        return Option(*names, help=text, section=title, **more)

    return option


def given_flags(group: Any) -> dict[str, Any]:
    """The fields of a group that differ from their defaults."""
    return {
        field.name: getattr(group, field.name)
        for field in dataclasses.fields(group)
        if getattr(group, field.name) != field.default
    }


def flag_for(name: str, value: Any) -> str:
    """The flag that gives a field this value, as a message names it."""
    start = "--no-" if value is False else "--"
    return start + name.replace("_", "-")


_running = in_section("Running")
_reading = in_section("Reading")
_splitting = in_section("Splitting")
_learning = in_section("Learning")
_for_model = in_section("For the model")


@dataclass
class RunningHere:
    """For a command whose work no cluster can share."""

    threads: Annotated[int | None, _running("By default, one for each core, up to 16.")] = None
    quiet: Annotated[bool, _running("Show no progress.", "--quiet", "-q")] = False

    def options(self) -> dict[str, Any]:
        return {"threads": self.threads, "progress": not self.quiet}


@dataclass
class Running(RunningHere):
    scheduler: Annotated[
        str | None, _running("A Dask scheduler's address, to work on a cluster.", metavar="ADDRESS")
    ] = None

    @contextmanager
    def workers(self) -> Iterator[Workers]:
        """All three flags as one value, connected to the scheduler if there is one."""
        with connect(self.scheduler) as client:
            yield Workers(self.threads, not self.quiet, client)


@dataclass
class Reading:
    """A flag for each option of `Corpus`."""

    field: Annotated[
        str | None,
        _reading(
            "The text's column: a name, number or path (messages.content); by default text.",
            metavar="COLUMN",
        ),
    ] = None
    format: Annotated[
        str | None,
        _reading(f"{', '.join(FORMATS)}; by default from the extension.", metavar="NAME"),
    ] = None
    encoding: Annotated[str, _reading("The files' encoding.", metavar="NAME")] = "utf-8"
    errors: Annotated[
        str, _reading("For bad bytes: strict, replace or ignore.", metavar="RULE")
    ] = "strict"
    delimiter: Annotated[
        str | None, _reading("What parts the columns of a CSV file.", metavar="CHARACTER")
    ] = None
    skip_rows: Annotated[int, _reading("Lines above a CSV file's header.")] = 0
    quotes: Annotated[bool, _reading("Whether quotation marks enclose CSV fields.")] = True
    header: Annotated[
        bool | None, _reading("Whether a CSV file's first row names its columns.")
    ] = None
    documents: Annotated[
        str | None,
        _reading(
            f"What a document is: {', '.join(DOCUMENTS)}; by default from the format.",
            metavar="RULE",
        ),
    ] = None
    split_lines: Annotated[
        bool, _reading("Take each record as a document of lines.", "--split-lines")
    ] = False

    def corpus(self, paths: list[str]) -> "subword.Corpus":
        return subword.Corpus(paths, **dataclasses.asdict(self))

    def refuse_if_given(self, what: str) -> None:
        """For a run that reads no corpus, but only `what`."""
        for name, value in given_flags(self).items():
            raise InputError(
                f"{flag_for(name, value)} says how to read a corpus, so it is no use with {what}. "
                "Leave it out."
            )


@dataclass
class Splitting:
    cased: Annotated[
        bool | None,
        _splitting(
            "By default capitals are kept only if words keep their space, or --pattern names one.",
            "--cased/--uncased",
        ),
    ] = None
    strip_accents: Annotated[
        bool | None,
        _splitting(
            "By default accents stay, except with --bert.", "--strip-accents/--keep-accents"
        ),
    ] = None
    split_cjk: Annotated[
        bool | None, _splitting("Make each CJK character a word, as BERT's splitting does.")
    ] = None
    nfc: Annotated[
        bool | None, _splitting("Compose accents that are kept; by default not with --byte-level.")
    ] = None
    never_split: Annotated[
        list[str] | None, _splitting("A word to keep whole. Repeatable.", metavar="WORD")
    ] = None
    pattern: Annotated[
        str | None,
        _splitting(
            "A regex whose matches are the words. With --byte-level, also qwen35 (the default), "
            "clean, gpt2, llama3, qwen2, cl100k or o200k.",
            metavar="REGEX",
        ),
    ] = None
    digits: Annotated[
        Literal["1", "2", "3", "3-right"] | None,
        _splitting("The most digits in a word, with --byte-level or --metaspace."),
    ] = None
    byte_level: Annotated[
        bool, _splitting("Split losslessly, and spell in bytes, as GPT does.", "--byte-level")
    ] = False
    add_prefix_space: Annotated[
        bool, _splitting("With --byte-level, put a space before a text.", "--add-prefix-space")
    ] = False
    metaspace: Annotated[
        bool, _splitting("Split at spaces, and mark them, as SentencePiece does.", "--metaspace")
    ] = False
    normalization: Annotated[
        Literal["nfkc", "nfc", "none"] | None,
        _splitting("Metaspace's: by default nfc; none changes nothing."),
    ] = None
    prepend_scheme: Annotated[
        Literal["text", "first", "always"] | None,
        _splitting("Metaspace's: by default text; always marks what follows a special token too."),
    ] = None
    space_runs: Annotated[
        bool | None, _splitting("Metaspace's: learn runs of spaces, as it does by default.")
    ] = None
    basic: Annotated[
        bool,
        _splitting("Split at spaces and punctuation: the default, except for Unigram.", "--basic"),
    ] = False
    bert: Annotated[
        bool, _splitting("BERT's own rules, which lose accents, joiners and long words.", "--bert")
    ] = False

    def pre_tokenizer(self) -> "PreTokenizer | None":
        """None if no option was given, so that a counts file's settings can stand."""
        if not given_flags(self):
            return None
        if self.byte_level:
            self._allow_only(
                "--byte-level changes no text",
                ["byte_level", "pattern", "digits", "nfc", "add_prefix_space"],
            )
            options = _without_none(pattern=self.pattern, digits=self._digits(), nfc=self.nfc)
            return subword.ByteLevelTokenizer(self.add_prefix_space, **options)
        has_own_flag = self.normalization or self.prepend_scheme or self.space_runs is not None
        if self.metaspace or has_own_flag:
            self._allow_only(
                "--metaspace has only --normalization, --digits, --space-runs and --prepend-scheme",
                ["metaspace", "normalization", "digits", "space_runs", "prepend_scheme"],
            )
            options = _without_none(
                normalization=self.normalization,
                prepend_scheme=self.prepend_scheme,
                digits=self._digits(),
                space_runs=self.space_runs,
            )
            if self.normalization == "none":
                options["normalization"] = None
            return subword.MetaspaceTokenizer(**options)
        if self.add_prefix_space:
            raise InputError("--add-prefix-space needs --byte-level.")
        if self.digits:
            raise InputError("--digits needs --byte-level or --metaspace.")
        options = _without_none(
            do_lower_case=None if self.cased is None else not self.cased,
            never_split=self.never_split,
            strip_accents=self.strip_accents,
            nfc=self.nfc,
            tokenize_chinese_chars=self.split_cjk,
        )
        if self.pattern is not None:
            return self._pattern_tokenizer(self.pattern, options)
        if self.bert:
            return subword.BasicTokenizer.bert(**options)
        return subword.BasicTokenizer(**options)

    def asks_nothing_of(self, usual: "PreTokenizer") -> bool:
        """Whether only `--cased` or `--keep-accents` is given, where nothing is lost anyway."""
        loses_nothing = self.cased is not False and not self.strip_accents
        given = set(given_flags(self))
        asks_only_that = bool(given) and given <= {"cased", "strip_accents"}
        return asks_only_that and loses_nothing and bool(usual.spelling.space)

    def _digits(self) -> int | str | None:
        if self.digits and self.digits.isdigit():
            return int(self.digits)
        return self.digits

    def _pattern_tokenizer(self, pattern: str, options: dict[str, Any]) -> "PreTokenizer":
        from subword.pipeline.presets import PATTERN_NAMES

        if self.basic or self.bert:
            flag = "--bert" if self.bert else "--basic"
            raise InputError(f"{flag} and --pattern are two ways to split: give one.")
        if pattern in PATTERN_NAMES:
            raise InputError(f"--pattern {pattern} is a byte-level pattern: add --byte-level.")
        return subword.PatternTokenizer(pattern, **options)

    def _allow_only(self, reason: str, names: list[str]) -> None:
        """`--cased` and `--keep-accents` pass too, since they ask for what is done anyway."""
        for name, value in given_flags(self).items():
            is_moot = (name, value) in (("cased", True), ("strip_accents", False))
            if name not in names and not is_moot:
                flag = "--uncased" if name == "cased" else flag_for(name, value)
                raise InputError(f"{reason}, so it takes no {flag}.")


def _without_none(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


if TYPE_CHECKING:
    _AlgorithmName = str
else:  # the choices come from the type, which a checker cannot work out from a table
    _AlgorithmName = Literal[tuple(ALGORITHMS)]

Algorithm = Annotated[
    _AlgorithmName | None,
    Option(
        help="By default wordpiece; bpe with --byte-level, and unigram with --metaspace.",
    ),
]
Objective = Annotated[
    Literal["length", "likelihood"] | None,
    _learning("Unigram's aim: the fewest tokens (the default), or pieces that follow morphemes."),
]
ByteFallback = Annotated[
    bool | None,
    _learning("Spell unknown characters in bytes; by default in Unigram, and BPE on Metaspace."),
]
WholeCharacters = Annotated[
    bool, _learning("Keep each byte-level entry to whole characters, or the start of one.")
]
Superwords = Annotated[
    float | None, _learning("The share of byte-level BPE's entries that may span words.")
]


@dataclass
class AlgorithmOptions:
    """The options that only some trainers have."""

    score: Annotated[
        Literal["likelihood", "frequency", "ratio"] | None,
        _learning("How WordPiece picks pairs; by default likelihood."),
    ] = None
    prune: Annotated[
        bool | None, _learning("Prune WordPiece; by default yes, except under ratio.")
    ] = None
    objective: Objective = None
    byte_fallback: ByteFallback = None
    superwords: Superwords = None

    def options(self, algorithm: str, is_inherited: bool = False) -> dict[str, Any]:
        """Those that were given, which must all be this algorithm's."""
        options = given_flags(self)
        for name, value in options.items():
            if name not in own_options(algorithm):
                owners = owners_of(name)
                titles = [
                    trainer_class(owner).__name__.replace("Trainer", "'s") for owner in owners
                ]
                advice = f"Leave it out, or give --algorithm {' or '.join(owners)}."
                if is_inherited:
                    advice = f"Leave it out, since --like keeps the algorithm {algorithm}."
                raise InputError(f"{flag_for(name, value)} is {' and '.join(titles)}. {advice}")
        return options


@dataclass
class Specials:
    special_token: Annotated[
        list[str] | None,
        _learning(
            "A special token, or ROLE=TOKEN, in place of BERT's five. Repeatable.", metavar="TOKEN"
        ),
    ] = None

    def options(self) -> dict[str, Any]:
        from subword.encoding.roles import ROLES

        if not self.special_token:
            return {}
        roles = {}
        for given in self.special_token:
            role, _, token = given.partition("=")
            role = f"{role.removesuffix('_token')}_token"
            if token and role in ROLES:
                if role in roles:
                    raise InputError("Two --special-token flags name the same role.")
                roles[role] = token
        if roles and len(roles) < len(self.special_token):
            raise InputError("Give every --special-token as ROLE=TOKEN, or none.")
        return {"special_tokens": roles or self.special_token}


@dataclass
class Learning:
    min_frequency: Annotated[
        int | None,
        _learning("The least count of what is learnt; by default 2, or 1 for char and word."),
    ] = None
    min_documents: Annotated[
        int, _learning("The least number of documents that hold a learnt entry.")
    ] = 1
    required_token: Annotated[
        list[str] | None,
        _learning("A word that must come out as one token. Repeatable.", metavar="WORD"),
    ] = None
    prefix: Annotated[
        str | None, _learning("What marks a token that continues a word; by default ##.")
    ] = None
    limit_alphabet: Annotated[
        int | None,
        _learning("Keep only so many characters. With byte fallback, they are chosen by default."),
    ] = None
    initial_alphabet: Annotated[
        str | None,
        _learning("Characters that get entries in any case; by default ASCII, if it fits."),
    ] = None
    max_token_length: Annotated[
        int | None, _learning("The most characters in a token; bytes, with --byte-level.")
    ] = None
    max_word_length: Annotated[
        int | None,
        _learning("A longer word is learnt in stretches. By default 100; 0 for no limit."),
    ] = None
    long_words: Annotated[
        Literal["stretches", "whole", "drop"] | None,
        _learning("Whether WordPiece encodes them in stretches or whole; or leave them out."),
    ] = None
    whole_characters: WholeCharacters = True

    def options(self) -> dict[str, Any]:
        """Only those that were given, since a tokenizer to imitate may decide the others."""
        options = given_flags(self)
        if "prefix" in options:
            options["continuing_subword_prefix"] = options.pop("prefix")
        if "required_token" in options:
            options["required_tokens"] = options.pop("required_token")
        if self.max_word_length == 0:
            options["max_word_length"] = None
        return options


@dataclass
class ForModel:
    template: Annotated[
        Literal["bert", "roberta", "start", "end", "none"] | None,
        _for_model("The special tokens around a text; by default as they suggest."),
    ] = None
    model_max_length: Annotated[
        int | None, _for_model("The length that truncation cuts to; by default none.")
    ] = None
    model_input_names: Annotated[
        str | None, _for_model("What the tokenizer returns, such as input_ids,attention_mask.")
    ] = None
    spare_tokens: Annotated[int, _for_model("Entries to keep free, for tokens to come.")] = 0
    size_multiple: Annotated[int, _for_model("Round the size up to a multiple, such as 64.")] = 1

    def options(self) -> dict[str, Any]:
        options = given_flags(self)
        if self.model_input_names is not None:
            options["model_input_names"] = self.model_input_names.replace(",", " ").split()
        return options
