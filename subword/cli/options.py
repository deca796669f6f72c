"""Options that several commands share. A command takes a group as one argument."""

import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import subword
from subword.errors import InputError

if TYPE_CHECKING:
    from subword.text.corpus import Corpus
    from subword.text.pretokenizer import PreTokenizer

Paths = Annotated[
    list[str],
    typer.Argument(metavar="CORPUS", help="Files, folders, globs or URLs; - for standard input."),
]
TokenizerName = Annotated[
    str,
    typer.Argument(metavar="TOKENIZER", help="A folder, tokenizer.json, vocab.txt or Hub name."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]


def _in(panel: str) -> Callable[..., Any]:
    return lambda text, *names, **more: typer.Option(
        *names, help=text, rich_help_panel=panel, **more
    )


_reading, _splitting, _learning, _running = map(
    _in, ("Reading", "Splitting", "Learning", "Running")
)


@dataclass
class Reading:
    field: Annotated[
        str | None, _reading("The text's column; by default text, or the only one.")
    ] = None
    format: Annotated[
        str | None, _reading("text, jsonl, csv, tsv or parquet; by default from the extension.")
    ] = None
    encoding: Annotated[str, _reading("The files' encoding.")] = "utf-8"
    errors: Annotated[str, _reading("For bad bytes: strict, replace or ignore.")] = "strict"
    delimiter: Annotated[str | None, _reading("What parts the columns of a CSV file.")] = None
    skip_rows: Annotated[int, _reading("Lines above a CSV file's header.")] = 0
    quotes: Annotated[bool, _reading("Whether quotation marks enclose CSV fields.")] = True
    split_lines: Annotated[
        bool, _reading("Take each record as a document of lines.", "--split-lines")
    ] = False

    def corpus(self, paths: list[str]) -> "Corpus":
        return subword.Corpus(paths, **dataclasses.asdict(self))


@dataclass
class Splitting:
    cased: Annotated[bool, _splitting("Keep capitals, and accents too.", "--cased")] = False
    strip_accents: Annotated[
        bool | None,
        _splitting("By default, accents go when lower-casing.", "--strip-accents/--keep-accents"),
    ] = None
    split_cjk: Annotated[bool, _splitting("Make each CJK character a word.")] = True
    nfc: Annotated[bool, _splitting("Compose accents that are kept.")] = True
    never_split: Annotated[list[str] | None, _splitting("A word to keep whole. Repeatable.")] = None
    pattern: Annotated[str | None, _splitting("A regex whose matches are the words.")] = None
    byte_level: Annotated[bool, _splitting("GPT-2's lossless splitting.", "--byte-level")] = False

    def pre_tokenizer(self) -> "PreTokenizer | None":
        """None if no option was given, so that a counts file's settings can stand."""
        if self == Splitting():
            return None
        if self.byte_level:
            if dataclasses.replace(self, cased=False) != Splitting(byte_level=True):
                raise InputError(
                    "--byte-level changes no text, so it takes no other splitting option."
                )
            return subword.ByteLevelTokenizer()
        options: dict[str, Any] = {
            "do_lower_case": not self.cased,
            "never_split": self.never_split or (),
            "strip_accents": self.strip_accents,
            "nfc": self.nfc,
        }
        if self.pattern is not None:
            return subword.PatternTokenizer(self.pattern, **options)
        return subword.BasicTokenizer(tokenize_chinese_chars=self.split_cjk, **options)


@dataclass
class Specials:
    special_token: Annotated[
        list[str] | None,
        _learning("A special token, or ROLE=TOKEN, in place of BERT's five. Repeatable."),
    ] = None

    def options(self) -> dict[str, Any]:
        from subword.encoding.roles import ROLES

        if not self.special_token:
            return {}
        pairs = [given.partition("=") for given in self.special_token]
        named = [
            bool(token) and f"{role.removesuffix('_token')}_token" in ROLES
            for role, _, token in pairs
        ]
        if any(named) and not all(named):
            raise InputError("Give every --special-token as ROLE=TOKEN, or none.")
        roles = {role: token for role, _, token in pairs}
        return {"special_tokens": roles if all(named) else self.special_token}


@dataclass
class Learning:
    min_frequency: Annotated[int, _learning("The least count of a pair to merge.")] = 2
    prefix: Annotated[str, _learning("What marks a token that continues a word.")] = "##"
    limit_alphabet: Annotated[int | None, _learning("Keep only so many characters.")] = None
    max_token_length: Annotated[int | None, _learning("In characters.")] = None
    max_word_length: Annotated[int, _learning("Longer words are left out; 0 for no limit.")] = 100

    def options(self) -> dict[str, Any]:
        options = dataclasses.asdict(self) | {"max_word_length": self.max_word_length or None}
        options["continuing_subword_prefix"] = options.pop("prefix")
        return options


@dataclass
class Running:
    threads: Annotated[int | None, _running("By default, one for each core, up to 16.")] = None
    quiet: Annotated[bool, _running("Show no progress.", "--quiet", "-q")] = False

    def options(self) -> dict[str, Any]:
        return {"threads": self.threads, "progress": not self.quiet}


Scheduler = Annotated[str | None, _running("A Dask scheduler's address, to work on a cluster.")]


def _announce_compiling() -> None:
    print("Compiling this command's kernels, for some seconds. They are kept.", file=sys.stderr)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let Typer see the fields of a command's groups as its options."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if dataclasses.is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**options: Any) -> None:
        from subword.native.jit import on_first_compile

        if not options.get("quiet"):
            on_first_compile(_announce_compiling)
        given = {name: groups[name](*map(options.pop, fields[name])) for name in groups}
        command(**options, **given)

    flat = [q for p in parameters for q in (fields[p.name].values() if p.name in groups else [p])]
    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
