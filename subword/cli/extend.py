from pathlib import Path
from typing import Annotated, Any

import typer

import subword
from subword.cli.flags.common import Running, TokenizerName, given_flags, output_option
from subword.cli.flags.counting import Counting
from subword.cli.flags.reading import Reading
from subword.cli.printing import say
from subword.errors import InputError

_ENTRIES_SHOWN = 10


def extend(
    tokenizer: TokenizerName,
    corpus: Annotated[
        list[str] | None,
        typer.Argument(metavar="CORPUS", help="Files, folders, globs or URLs to learn from."),
    ] = None,
    *,
    output: Annotated[Path, output_option("The folder to write.")],
    new_tokens: Annotated[
        int | None, typer.Option("--new-tokens", "-n", help="How many to learn from the corpus.")
    ] = None,
    terms: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Words to make tokens of: UTF-8, one on each line."),
    ] = None,
    fill_unused: Annotated[
        bool, typer.Option("--fill-unused", help="Use BERT's unused slots before adding ids.")
    ] = False,
    add_characters: Annotated[
        bool | None,
        typer.Option(
            help="Add the characters that it lacks. By default, those that would be unknown."
        ),
    ] = None,
    min_frequency: Annotated[int, typer.Option(help="The least count of a new entry.")] = 2,
    max_word_length: Annotated[int, typer.Option(help="As for train; 0 for no limit.")] = 100,
    counting: Counting,
    reading: Reading,
    running: Running,
) -> None:
    """Give a tokenizer more entries, from a corpus or a list of terms. Old ids stay."""
    from subword.files.folder import NEW_TOKENS_FILE
    from subword.files.saving import check_tokenizer_folder, save
    from subword.training.extending import check_sources

    limits: dict[str, Any] = {
        "min_frequency": min_frequency,
        "max_word_length": max_word_length or None,
    }
    check_sources(corpus or None, new_tokens, terms, limits)
    if not corpus and (given_flags(counting) or given_flags(reading) or running.scheduler):
        raise InputError("The flags for reading and counting apply to a corpus, not to --terms.")
    inputs = list(corpus or ())
    if terms:
        inputs.append(terms)
    check_tokenizer_folder(output, inputs)

    old = subword.load(tokenizer)
    listed_terms = None
    if terms is not None:
        listed_terms = [line for line in subword.Corpus(terms, format="text") if line.strip()]
    counts = None
    if corpus:
        counting.check_reading(corpus, reading, running)
        specials = {"special_tokens": old.all_special_tokens}
        counts = counting.counts(corpus, reading, running, old.pre_tokenizer, specials)
    new, pieces = subword.extend(
        old,
        counts,
        new_tokens,
        terms=listed_terms,
        fill_unused=fill_unused,
        add_characters=add_characters,
        **limits,
        **running.options(),
    )

    listed = [
        {"id": id_, "token": new.id_to_token(id_), "old_ids": ids} for id_, ids in pieces.items()
    ]
    save(new.blueprint, output, {"format": "subword-new-tokens", "version": 1, "tokens": listed})
    say(f"Wrote {output}: {len(pieces):,} new entries, {len(new):,} in all.")
    for id_ in list(pieces)[:_ENTRIES_SHOWN]:
        spelt = " ".join(old.convert_ids_to_tokens(pieces[id_]))
        say(f"  {id_:>6}  {new.id_to_token(id_)} = {spelt}")
    say(f"Each one's old pieces are in {output / NEW_TOKENS_FILE}.")
