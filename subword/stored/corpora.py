"""Corpora, their reports and comparisons, as the first two releases pickled them."""

import re

from subword.stored.pickles import Values

_OPTIONS = "field format encoding errors delimiter skip_rows quotes split_lines header documents"
_SOURCE = "name filesystem path size start stop ends_file"
_FIRST_FORMATS = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_SECOND_FORMATS = _FIRST_FORMATS | {".tsv": "tsv"}


def corpus(attributes: Values) -> Values:
    if "_options" in attributes:
        options = dict(vars(attributes["_options"]))
        formats = _SECOND_FORMATS
    else:  # the first release had an attribute for each option, and one rule for documents
        options = {name.removeprefix("_"): value for name, value in attributes.items()}
        options["documents"] = "blank-lines"
        options["quotes"] = bool(options["quotes"])
        options["split_lines"] = bool(options["split_lines"])
        formats = _FIRST_FORMATS
    sources = [_only(_SOURCE, vars(source)) for source in attributes["_sources"]]
    for source in sources:
        source["settled_format"] = options["format"] or formats.get(_suffix(source["path"]), "text")
    return {"options": _only(_OPTIONS, options), "sources": sources, "texts": attributes["_texts"]}


def _suffix(path: str) -> str:
    """The extension, under that of the compression."""
    if "://" in path:
        path = path.partition("?")[0]
    name = path.rpartition("/")[2].lower().lstrip(".")
    _, dot, extension = re.sub(r"\.(gz|gzip|bz2|xz|zst|zstd)$", "", name).rpartition(".")
    return dot + extension


def _only(names: str, attributes: Values) -> Values:
    return {name: attributes[name] for name in names.split() if name in attributes}


def comparison(attributes: Values) -> Values:
    """The first release did not find these."""
    return {"losses": [], "setup": None, "not_parallel": None} | attributes


def result(attributes: Values) -> Values:
    """The first release did not measure these. `split_words` is no figure of a `Result`."""
    values = {"text_lost": None, "shared_words_split": None, "relative_cost": None} | attributes
    del values["split_words"]
    return values
