from pathlib import Path
from typing import Annotated

import typer

import subword
from subword.cli.flags.common import Paths, Running, TokenizerName
from subword.cli.flags.counting import Counting
from subword.cli.flags.reading import Reading
from subword.cli.printing import say
from subword.output import check_folder


def extend(
    tokenizer: TokenizerName,
    corpus: Paths,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    new_tokens: Annotated[int, typer.Option("--new-tokens", "-n", help="How many to learn.")],
    *,
    fill_unused: Annotated[
        bool, typer.Option("--fill-unused", help="Use BERT's unused slots before adding ids.")
    ] = False,
    add_characters: Annotated[
        bool, typer.Option("--add-characters", help="Also add characters that it lacks.")
    ] = False,
    min_frequency: Annotated[int, typer.Option(help="The least count of a pair to merge.")] = 2,
    counting: Counting,
    reading: Reading,
    running: Running,
) -> None:
    """Learn more entries for a WordPiece or BPE tokenizer. Old ids stay."""
    from subword.encoding.files.saving import NEW_TOKENS_FILE, save

    check_folder(output)
    old = subword.load(tokenizer)
    specials = {"special_tokens": old.all_special_tokens}
    counts = counting.counts(corpus, reading, running, old.pre_tokenizer, specials)
    options = {"fill_unused": fill_unused, "add_characters": add_characters, **running.options()}
    new, pieces = subword.extend(old, counts, new_tokens, min_frequency=min_frequency, **options)
    listed = [
        {"id": id_, "token": new.id_to_token(id_), "old_ids": ids} for id_, ids in pieces.items()
    ]
    listing = {"format": "subword-new-tokens", "version": 1, "tokens": listed}
    save(new.blueprint, output, listing)
    say(f"Wrote {output}: {len(pieces):,} new entries, {len(new):,} in all.")
    for id_ in list(pieces)[:10]:
        spelt = " ".join(old.convert_ids_to_tokens(pieces[id_]))
        say(f"  {id_:>6}  {new.id_to_token(id_)} = {spelt}")
    say(f"Each one's old pieces are in {output / NEW_TOKENS_FILE}.")
