from pathlib import Path
from typing import Annotated

from subword.cli.flags.common import Paths, Running, output_option
from subword.cli.flags.counting import Counting, is_counts_argument
from subword.cli.flags.learning import Specials
from subword.cli.flags.reading import Reading
from subword.cli.flags.splitting import Splitting
from subword.cli.printing import say
from subword.errors import InputError
from subword.output import check_file


def count(
    corpus: Paths,
    output: Annotated[Path, output_option("The file to write: NAME.counts.")],
    *,
    counting: Counting,
    splitting: Splitting,
    specials: Specials,
    reading: Reading,
    running: Running,
) -> None:
    """Count words once, to train from many times. Counts files given as corpora are added."""
    from subword.encoding.roles import read_special_tokens
    from subword.training.counts import COUNTS, warn_of_missed_specials

    # A counts file may be added to: it is read whole before it is written.
    check_file(output, COUNTS, [name for name in corpus if not is_counts_argument(name)])
    counting.check_reading(corpus, reading, running)
    options = specials.options()
    counts = counting.counts(corpus, reading, running, splitting.pre_tokenizer(), options)
    if not counts:
        raise InputError("The corpus is empty: it has no words to count.")
    warn_of_missed_specials(counts, read_special_tokens(options.get("special_tokens", ()))[0])
    counts.save(output)
    say(f"Wrote {output}: {counts.total():,} words, {len(counts):,} distinct.")
