"""Corpora, their reports and comparisons, as the first two releases pickled them."""

from subword.stored.pickles import Values

_OPTIONS = "field format encoding errors delimiter skip_rows quotes split_lines header documents"
_SOURCE = "name filesystem path size start stop ends_file"


def corpus(attributes: Values) -> Values:
    if "_options" in attributes:
        options = dict(vars(attributes["_options"]))
    else:  # the first release had an attribute for each option, and one rule for documents
        options = {name.removeprefix("_"): value for name, value in attributes.items()}
        options["documents"] = "blank-lines"
        options["quotes"] = bool(options["quotes"])
        options["split_lines"] = bool(options["split_lines"])
    return {
        "options": _only(_OPTIONS, options),
        "sources": [_only(_SOURCE, vars(source)) for source in attributes["_sources"]],
        "texts": attributes["_texts"],
    }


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
