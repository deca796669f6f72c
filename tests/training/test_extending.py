import pytest
import tokenizers

from bpe import BPETrainer
from subword import SubwordError, SubwordWarning, extend
from tests.kinds import trained
from tests.samples import BERTS, ENGLISH, GPT2, ITALIAN, ROBERTA, lines_of, quietly

DOMAIN, HELD_OUT = lines_of(ITALIAN)[:-200], lines_of(ITALIAN)[-200:]


@pytest.mark.parametrize(
    ("name", "fill"),
    [(BERTS[0], False), (BERTS[0], True), (GPT2, False), (ROBERTA, False), ("bpe", False)],
)
def test_old_ids_stay_and_text_gets_shorter(name, fill, hub, tmp_path):
    old = BPETrainer(vocab_size=2000).train(ENGLISH) if name == "bpe" else hub(name)
    with quietly():
        new, pieces = extend(old, iter(DOMAIN), 300, fill_unused=fill)
    assert (len(pieces), len(new)) == (300, len(old) + 300 * (not fill))
    replaced = {old.id_to_token(id_) for id_ in pieces if id_ < len(old)}
    assert len(replaced) == 300 * fill
    assert all(token.startswith("[unused") for token in replaced)
    assert all(new.vocab[token] == id_ for token, id_ in old.vocab.items() if token not in replaced)
    assert len(new.encode_batch(HELD_OUT).ids) < 0.95 * len(old.encode_batch(HELD_OUT).ids)

    words = [old.decode(id_) for id_ in range(len(old))]
    for before, after in zip(
        old.encode_batch(words, False), new.encode_batch(words, False), strict=True
    ):
        assert len(before) != 1 or before.tolist() == after.tolist()
    for id_, ids in pieces.items():
        first, *rest = old.convert_ids_to_tokens(ids)
        assert first + "".join(piece.removeprefix("##") for piece in rest) == new.id_to_token(id_)

    new.save_pretrained(tmp_path)
    reference = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert [e.ids for e in reference.encode_batch(HELD_OUT)] == new.encode_batch(HELD_OUT).tolist()


def test_a_new_entry_does_not_cut_through_words(hub):
    new, _ = extend(hub(BERTS[0]), iter(["awb awb"]), 1)
    assert new.tokenize("awb strawberries") == ["awb", *hub(BERTS[0]).tokenize("strawberries")]


def test_missing_characters(wordpiece):
    texts = ["ψω ψω ψω"]
    with pytest.warns(SubwordWarning) as caught:
        assert not extend(wordpiece, iter(texts), 3).old_pieces
    assert ["add_characters" in str(w.message) for w in caught] == [True, False]
    new, pieces = extend(wordpiece, iter(texts), 3, add_characters=True)
    assert new.tokenize("ψω") == ["ψω"]
    assert list(pieces.values()) == [[1], [1], [1, 1]]


def test_baselines_are_refused():
    with pytest.raises(SubwordError, match="not word"):
        extend(trained("word"), ENGLISH, 5)
