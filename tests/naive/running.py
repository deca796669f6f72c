"""The twins of running text's rows, and of a record's sentences."""

import re


def running_rows(text, cuts_before):
    def cut(run):
        spaces = run[0]
        if "\n" not in spaces:
            return spaces
        place = 0 if cuts_before else spaces.rindex("\n") + 1
        return spaces[:place] + "\0" + spaces[place:]

    return re.sub(r"\s+", cut, text, flags=re.ASCII).split("\0")


def sentences(record):
    """Its lines that have text. Blank lines go with the one before, or else with the first."""
    found = []
    for line in re.findall(r"[^\n]*\n|[^\n]+", record):
        if found and not (line.strip() and found[-1].strip()):
            found[-1] += line
        else:
            found.append(line)
    return found
