"""Reading the text out of WikiExtractor's articles and CoNLL-U's sentences."""

import re
from collections.abc import Iterable, Iterator

from subword.errors import InputError
from subword.reading.sources import Source

_SENTENCE_TEXT = re.compile(r"#\s*text\s*=\s*(.*)")
_CONLLU_COLUMNS = 10


def article_texts(lines: Iterable[str], source: Source) -> Iterator[str]:
    """The title and text of each article, which stands between `<doc ...>` and `</doc>`."""
    article: list[str] | None = None
    for number, line in enumerate(lines, 1):
        if article is None:
            if line.startswith("<doc "):
                article = []
            elif not line.isspace():
                raise InputError(
                    f"{source.name}, line {number}: this is outside any <doc>, so it is not "
                    "WikiExtractor's output. What it writes with --json needs --format jsonl."
                )
        elif line.strip() == "</doc>":
            text = "".join(article).strip("\n")
            # It escapes just these three, so that no text can be taken for its tags.
            yield text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
            article = None
        elif line.startswith("<doc id="):
            raise InputError(f"{source.name}, line {number}: the article before has no </doc>.")
        else:
            article.append(line)
    if article is not None:
        raise InputError(f"{source.name} is cut off: its last article has no </doc>.")


def sentence_texts(lines: Iterable[str], source: Source) -> Iterator[str]:
    """The `# text =` comment of each sentence, and a blank text where a new document starts."""
    has_text = is_after_text = False
    for number, line in enumerate(lines, 1):
        if line.isspace():
            has_text = False
        elif found := _SENTENCE_TEXT.match(line):
            has_text = is_after_text = True
            yield found[1]
        elif line.startswith("#"):
            if line[1:].split()[:1] == ["newdoc"] and is_after_text:
                yield ""
        elif not has_text or line.count("\t") != _CONLLU_COLUMNS - 1:
            raise InputError(
                f"{source.name}, line {number}: CoNLL-U needs a '# text =' line above each "
                "sentence, and ten columns for each word."
            )
