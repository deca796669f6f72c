"""Which spans the cache gets. Too few cuts give the right ids too, so only this shows them."""

import pytest

from subword import BasicTokenizer, ByteLevelTokenizer, MetaspaceTokenizer, PatternTokenizer
from subword.pipeline.added import AddedEntry
from subword.pipeline.blocks import block_of
from subword.pipeline.pretokenizer import word_finder
from subword.training.tally import Tally


def spans(pre_tokenizer, text, *tokens):
    cuts, tally = word_finder(pre_tokenizer, dict.fromkeys(tokens, 0)).cuts, Tally()
    tally.add_spans(block_of([text], cuts), cuts)
    return "|".join(tally.counted().strings())


@pytest.mark.parametrize(
    ("pre_tokenizer", "expected"),
    [
        (BasicTokenizer(), "a|,|b|c|.|d"),
        (ByteLevelTokenizer(), "a|,| b|  c|.d"),
        (BasicTokenizer().with_stretches(100), "a|,|b|c|.|d"),
        (ByteLevelTokenizer(pattern="gpt2", nfc=True), "a|,| b|  c|.|d"),
        (ByteLevelTokenizer(pattern="o200k"), "a|,| b|  c|.d"),
        (ByteLevelTokenizer(True), "a,| b|  c.d"),
        (ByteLevelTokenizer(pattern=r" ?\p{L}+| ?[^\s\p{L}]+|\s+"), "a,| b|  c.d"),
        (ByteLevelTokenizer(pattern=r"[^.]+|\."), "a, b  c.d"),
        (ByteLevelTokenizer(pattern="clean"), "a|,| b|  c|.|d"),
        (ByteLevelTokenizer(digits="3-right"), "a|,| b|  c|.d"),
        (ByteLevelTokenizer(pattern="gpt2", digits=1), "a|,| b|  c|.|d"),
        (MetaspaceTokenizer(), "a,| b|  c.d"),
        (MetaspaceTokenizer(digits=3).with_stretches(100), "a,| b|  c.d"),
        (MetaspaceTokenizer(space_runs=False), "a,| b| | c.d"),
        (PatternTokenizer("[a-z]+"), "a,| b| | c.d"),
    ],
    ids=repr,
)
def test_each_pipelines_cuts(pre_tokenizer, expected):
    assert spans(pre_tokenizer, "a, b  c.d") == expected


def test_metaspace_cuts_after_a_mark_that_nfc_could_change():
    assert spans(MetaspaceTokenizer(), "ไม่ e\u0301 a") == "ไม่| e\u0301| a"


@pytest.mark.parametrize("normalized", [False, True])
def test_a_token_with_a_space_gives_up_only_its_own_cut(normalized):
    token, text = AddedEntry("New York", normalized=normalized), "in New York now we go You"
    assert spans(BasicTokenizer(), text, token) == "in|New York|now|we|go|You"
    assert spans(ByteLevelTokenizer(), text, token) == "in| New York| now| we| go| You"


def test_a_token_that_swallows_spaces_gives_up_only_those():
    token, text = AddedEntry("<m>", lstrip=True, rstrip=True), "a  <m> b c"
    assert spans(BasicTokenizer(), text, token) == "a|<m>|b|c"
    assert spans(MetaspaceTokenizer(), text, token) == "a|  <m> b| c"
