"""`trim`: the command that takes entries out of a tokenizer, or renames them."""

from typing import Annotated

import subword
from subword.cli.counting import is_counts_argument
from subword.cli.flags import OutputFolder, Reading, RunningHere, TokenizerName, corpus_argument
from subword.cli.parameters import Option
from subword.cli.printing import say
from subword.cli.training import save_with_old_ids
from subword.errors import InputError


def trim(
    tokenizer: TokenizerName,
    corpus: Annotated[list[str] | None, corpus_argument("to keep entries for")] = None,
    *,
    output: OutputFolder,
    vocab_size: Annotated[
        int | None, Option(help="Entries to keep; by default, all that the corpus needs.")
    ] = None,
    rename: Annotated[
        list[str] | None,
        Option(
            metavar="OLD=NEW",
            help="Respell a spare or special token. Repeatable. Without a corpus, all ids stay.",
        ),
    ] = None,
    reading: Reading,
    running: RunningHere,
) -> None:
    """Keep the part of a tokenizer that a corpus needs, or rename spare and special tokens."""
    from subword.files.saving import check_tokenizer_folder
    from subword.training import trimming

    if not corpus:
        if not rename:
            raise InputError("Give a corpus to keep entries for, or --rename OLD=NEW.")
        if vocab_size is not None or running.threads is not None:
            flag = "--threads" if vocab_size is None else "--vocab-size"
            raise InputError(f"{flag} applies to a corpus, and there is none. Leave it out.")
        reading.refuse_if_given("--rename alone")
    if counts := next(filter(is_counts_argument, corpus or ()), None):
        raise InputError(f"{counts} holds word counts, and trim needs the text.")
    check_tokenizer_folder(output, [tokenizer, *(corpus or ())])

    old = subword.load(tokenizer)
    names = _names(rename or [], old)
    if names:
        old.rename_tokens(names)
    if corpus:
        new, old_ids = trimming.trim(old, reading.corpus(corpus), vocab_size, **running.options())
        listing = save_with_old_ids(new, output, enumerate([id_] for id_ in old_ids))
        say(f"Wrote {output}: {len(new):,} of {len(old):,} entries.")
        say(f"Each one's old id is in {listing}.")
    else:
        new = old
        new.save_pretrained(output)
        say(f"Wrote {output}: all {len(new):,} entries, at their old ids.")
    for old_name, new_name in names.items():
        say(f"  {new.token_to_id(new_name):>6}  {new_name} was {old_name}")


def _names(flags: list[str], tokenizer: "subword.Tokenizer") -> dict[str, str]:
    """Either spelling may hold a `=`, so OLD is the longest start that is a token."""
    names = {}
    for flag in flags:
        starts = [flag[:place] for place, character in enumerate(flag) if character == "="]
        if not starts:
            raise InputError(f"--rename takes OLD=NEW, not {flag!r}.")
        old = next((start for start in reversed(starts) if start in tokenizer.vocab), starts[0])
        if old in names:
            raise InputError(f"Two --rename flags name {old!r}.")
        names[old] = flag[len(old) + 1 :]
    return names
