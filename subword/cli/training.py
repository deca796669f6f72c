"""`train`, `count` and `extend`: the commands that learn from a corpus."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import subword
from subword.algorithms import default_algorithm, owners_of, trainer_class
from subword.cli.compiling import compiling_ahead
from subword.cli.counting import Balancing, Counting, is_counts_argument
from subword.cli.flags import (
    Algorithm,
    AlgorithmOptions,
    ForModel,
    Learning,
    OutputFolder,
    Paths,
    Specials,
    Splitting,
    TokenizerName,
    WholeCharacters,
    corpus_argument,
    output_option,
)
from subword.cli.parameters import Option
from subword.cli.printing import say
from subword.errors import InputError
from subword.output import check_file

if TYPE_CHECKING:
    from subword.training.trainer import Trainer


_ENTRIES_SHOWN = 10


def train(
    corpus: Paths,
    output: OutputFolder,
    *,
    algorithm: Algorithm = None,
    vocab_size: Annotated[int, Option(help="Entries, with the special tokens.")] = 30_000,
    like: Annotated[
        str | None,
        Option(metavar="TOKENIZER", help="Keep all of this tokenizer but its vocabulary."),
    ] = None,
    own: AlgorithmOptions,
    balancing: Balancing,
    splitting: Splitting,
    specials: Specials,
    learning: Learning,
    for_model: ForModel,
    counting: Counting,
) -> None:
    """Train a tokenizer on text, or on files from `subword count`."""
    from subword.files.saving import check_tokenizer_folder

    inputs = balancing.inputs(corpus)
    check_tokenizer_folder(output, [*inputs, like] if like else inputs)
    counting.check_reading(inputs)
    options = learning.options() | for_model.options() | counting.running.options()
    if like is None:
        pre_tokenizer = splitting.pre_tokenizer()
        if algorithm is None and own.superwords:
            (algorithm,) = owners_of("superwords")
        elif algorithm is None:
            algorithm = default_algorithm(pre_tokenizer or counting.saved_splitting(inputs))
        options |= specials.options() | own.options(algorithm)
        trainer = trainer_class(algorithm)(vocab_size=vocab_size, **options)
        usual = trainer.default_pre_tokenizer()
        if splitting.asks_nothing_of(usual):
            pre_tokenizer = usual
        trainer = replace(trainer, pre_tokenizer=pre_tokenizer)
    elif algorithm or splitting != Splitting():
        raise InputError("--like keeps a tokenizer's algorithm and splitting: leave those out.")
    else:
        trainer = _trainer_like(like, vocab_size, own, specials, options)

    source = ""
    if balancing.is_asked:
        found = balancing.balance(trainer, corpus, counting)
        tokenizer = found.tokenizer
        for line in str(found).split("\n"):
            say(line)
    else:
        with compiling_ahead(trainer):
            counts = counting.counts_for(trainer, corpus)
        tokenizer = trainer.train_from_counts(counts)
        source = f", from {counts.total():,} words ({len(counts):,} distinct)"
    tokenizer.save_pretrained(output)
    case = "uncased" if tokenizer.pre_tokenizer.is_uncased else "cased"
    kind = f"{algorithm or tokenizer.algorithm}, {len(tokenizer):,} entries, {case}"
    say(f"Wrote {output}: {kind}{source}.")


def _trainer_like(
    name: str, size: int, own: AlgorithmOptions, specials: Specials, options: dict[str, Any]
) -> "Trainer":
    from subword.training.like import trainer_like

    original = subword.load(name)
    more = specials.options().get("special_tokens")
    if isinstance(more, dict):
        raise InputError("--like keeps a tokenizer's roles: give --special-token without ROLE=.")
    options |= own.options(original.algorithm, is_inherited=True)
    return trainer_like(original, size, new_special_tokens=more, **options)


def count(
    corpus: Paths,
    output: Annotated[Path, output_option("The file to write: NAME.counts.")],
    *,
    min_documents: Annotated[
        int, Option(help="The highest --min-documents that train may ask of these counts.")
    ] = 1,
    splitting: Splitting,
    specials: Specials,
    counting: Counting,
) -> None:
    """Count words once, to train from many times. Counts files given as corpora are added."""
    from subword.encoding.roles import read_special_tokens
    from subword.training.counts import COUNTS, warn_of_missed_specials
    from subword.training.documents import documents_of

    # A counts file may be added to: it is read whole before it is written.
    check_file(output, COUNTS, [name for name in corpus if not is_counts_argument(name)])
    counting.check_reading(corpus)
    options = specials.options()
    options["min_documents"] = min_documents
    counts = counting.counts(corpus, splitting.pre_tokenizer(), **options)
    if not counts:
        raise InputError("The corpus is empty: it has no words to count.")
    documents_of(counts.words, min_documents)  # which refuses counts files that cannot serve
    warn_of_missed_specials(counts, read_special_tokens(options.get("special_tokens", ()))[0])
    counts.save(output)
    say(f"Wrote {output}: {counts.total():,} words, {len(counts):,} distinct.")


def extend(
    tokenizer: TokenizerName,
    corpus: Annotated[list[str] | None, corpus_argument("to learn from")] = None,
    *,
    output: OutputFolder,
    new_tokens: Annotated[
        int | None, Option("--new-tokens", "-n", help="How many to learn from the corpus.")
    ] = None,
    terms: Annotated[
        str | None,
        Option(metavar="FILE", help="Words to make tokens of: UTF-8, one on each line."),
    ] = None,
    fill_unused: Annotated[
        bool, Option("--fill-unused", help="Use BERT's unused slots before adding ids.")
    ] = False,
    add_characters: Annotated[
        bool | None,
        Option(help="Add the characters that it lacks. By default, those that would be unknown."),
    ] = None,
    min_frequency: Annotated[int, Option(help="The least count of a new entry.")] = 2,
    min_documents: Annotated[
        int, Option(help="The least number of documents that hold a new entry.")
    ] = 1,
    max_word_length: Annotated[int, Option(help="As for train; 0 for no limit.")] = 100,
    whole_characters: WholeCharacters = True,
    counting: Counting,
) -> None:
    """Give a tokenizer more entries, from a corpus or a list of terms. Old ids stay."""
    from subword.files.saving import check_tokenizer_folder
    from subword.reading.plain import without_reading_options
    from subword.training.extending import check_sources

    limits: dict[str, Any] = {
        "min_frequency": min_frequency,
        "min_documents": min_documents,
        "max_word_length": max_word_length or None,
    }
    check_sources(corpus or None, new_tokens, terms, limits)
    if corpus:
        counting.check_reading(corpus)
    elif counting.needs_corpus:
        raise InputError("The flags for reading and counting apply to a corpus, not to --terms.")
    inputs = [tokenizer, *(corpus or ())]
    if terms:
        inputs.append(terms)
    check_tokenizer_folder(output, inputs)

    old = subword.load(tokenizer)
    listed_terms = None
    if terms is not None:
        lines = without_reading_options(subword.Corpus(terms, format="text"))
        listed_terms = [line for line in lines if line.strip()]
    counts = None
    if corpus:
        counts = counting.counts(
            corpus,
            old.pre_tokenizer,
            special_tokens=old.all_special_tokens,
            min_documents=min_documents,
        )
    new, pieces = subword.extend(
        old,
        counts,
        new_tokens,
        terms=listed_terms,
        fill_unused=fill_unused,
        add_characters=add_characters,
        whole_characters=whole_characters,
        **limits,
        **counting.running.options(),
    )

    listing = save_with_old_ids(new, output, pieces.items())
    say(f"Wrote {output}: {len(pieces):,} new entries, {len(new):,} in all.")
    for id_ in list(pieces)[:_ENTRIES_SHOWN]:
        spelt = " ".join(old.convert_ids_to_tokens(pieces[id_]))
        say(f"  {id_:>6}  {new.id_to_token(id_)} = {spelt}")
    say(f"Each one's old pieces are in {listing}.")


def save_with_old_ids(
    tokenizer: "subword.Tokenizer", folder: Path, old_ids: Iterable[tuple[int, list[int]]]
) -> Path:
    """Save it with a list of what these entries were in the old one, and give that list's path."""
    from subword.files.folder import NEW_TOKENS_FILE
    from subword.files.saving import save

    listed = [
        {"id": id_, "token": tokenizer.id_to_token(id_), "old_ids": ids} for id_, ids in old_ids
    ]
    file = {"format": "subword-new-tokens", "version": 1, "tokens": listed}
    save(tokenizer.blueprint, folder, file)
    return folder / NEW_TOKENS_FILE
