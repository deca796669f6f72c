"""Adding tokens to a finished tokenizer, against transformers."""

import copy
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import transformers

from subword import SubwordError, SubwordWarning, Tokenizer, load
from subword.encoding.added_token import AddedToken
from tests.kinds import trained
from tests.samples import AWKWARD, awkward_texts

CONTENTS = ["<x>", "<X y>", "awb", "the", "C++", "東京", "ő", "\n", "  ", "<mask>", "[SEP]", "a"]
FLAGS = ["single_word", "lstrip", "rstrip", "normalized", "special"]


def random_change(rng):
    """A function of a tokenizer and of an AddedToken class."""
    specs = [
        (rng.choice(CONTENTS), {flag: rng.random() < 0.5 for flag in rng.sample(FLAGS, size)})
        for size in rng.choices([0, 0, 1, 3], k=rng.randint(1, 3))
    ]
    kind, switch = rng.randrange(4), rng.random() < 0.5

    def change(tokenizer, added_token):
        tokens = [added_token(content, **flags) if flags else content for content, flags in specs]
        if kind < 2:
            return tokenizer.add_tokens(tokens if kind else tokens[0], special_tokens=switch)
        given = {"pad_token": tokens[0]} if kind == 2 else {"additional_special_tokens": tokens}
        return tokenizer.add_special_tokens(given, replace_extra_special_tokens=switch)

    return change


@pytest.mark.parametrize("kind", ["wordpiece", "prefix space"])
@pytest.mark.parametrize("added_token", [AddedToken, transformers.AddedToken])
def test_random_additions(kind, added_token, tmp_path):
    trained(kind).save_pretrained(tmp_path)
    loaded = transformers.AutoTokenizer.from_pretrained(tmp_path)
    rng = random.Random(kind)
    texts = ["".join(rng.choices(CONTENTS * 4 + AWKWARD, k=12)) for _ in range(20)]
    for _ in range(12):
        ours, reference = copy.copy(trained(kind)), copy.deepcopy(loaded)
        for change in (random_change(rng) for _ in range(4)):
            assert change(ours, added_token) == change(reference, transformers.AddedToken)
        assert ours.get_added_vocab() == reference.get_added_vocab()
        assert (len(ours), ours.vocab_size) == (len(reference), reference.vocab_size)
        assert ours.special_tokens_map == reference.special_tokens_map
        assert ours(texts).input_ids == reference(texts).input_ids


def test_added_tokens_are_saved_and_leave_copies_alone(wordpiece, tmp_path):
    tokenizer, size = copy.copy(wordpiece), len(wordpiece)
    assert (
        tokenizer.add_tokens(["Covid19", AddedToken("awb", single_word=True), "", "Covid19"]) == 2
    )
    assert tokenizer.add_special_tokens({"bos_token": "<b>", "extra_special_tokens": ["<e>"]}) == 2
    tokenizer.model_input_names, tokenizer.chat_template = ["input_ids"], "{{ messages }}"
    tokenizer.save_pretrained(tmp_path)
    for again in (
        Tokenizer.from_pretrained(tmp_path),
        transformers.AutoTokenizer.from_pretrained(tmp_path),
        pickle.loads(pickle.dumps(tokenizer)),
    ):
        result = again("COVID19 awb<b><e>", add_special_tokens=False)
        assert dict(result) == {"input_ids": [size, size + 1, size + 2, size + 3]}
        assert again.decode(result.input_ids[1:], skip_special_tokens=True) == "awb"
        assert (again.bos_token_id, again.extra_special_tokens) == (size + 2, ["<e>"])
        assert again.chat_template == "{{ messages }}"
    assert tokenizer.tokenize("strawberries") == wordpiece.tokenize("strawberries")
    assert (len(wordpiece), wordpiece.bos_token, wordpiece.chat_template) == (size, None, None)


def test_a_special_token_that_is_added_again_stays_special(wordpiece):
    tokenizer = copy.copy(wordpiece)
    tokenizer.add_tokens(["[SEP]", "covid"])
    assert tokenizer.decode(tokenizer.encode("covid"), skip_special_tokens=True) == "covid"


def test_a_token_that_spells_other_bytes_is_not_added():
    tokenizer, text = copy.copy(trained("byte-level")), "in the 閉 crème café Ġthe"
    with pytest.warns(SubwordWarning, match="is not added"):
        assert tokenizer.add_tokens(["Ġthe", "é", "crème", "a"]) == 2
    with pytest.warns(SubwordWarning, match="is not added"):
        assert not tokenizer.add_special_tokens({"pad_token": "é", "extra_special_tokens": ["é"]})
    assert tokenizer.decode(tokenizer.encode(text), skip_special_tokens=True) == text


def test_the_list_of_extra_special_tokens_is_replaced_or_lengthened(wordpiece):
    tokenizer = copy.copy(wordpiece)
    tokenizer.add_special_tokens({"extra_special_tokens": ["<a>"]})
    tokenizer.add_special_tokens({"extra_special_tokens": ["<b>"]})
    tokenizer.add_special_tokens({"extra_special_tokens": ["<c>", "<b>"]}, False)
    assert tokenizer.extra_special_tokens == ["<b>", "<c>"]
    assert tokenizer.decode(tokenizer.encode("<a>"), skip_special_tokens=True) == ""


def test_a_models_own_roles_are_attributes(wordpiece, tmp_path):
    wordpiece.save_pretrained(tmp_path)
    tokenizer = load(tmp_path, extra_special_tokens={"image_token": "[MASK]"})
    assert (tokenizer.image_token, tokenizer.image_token_id) == ("[MASK]", 4)
    tokenizer.add_special_tokens({"image_token": "<image>"})
    assert tokenizer.image_token_id == len(wordpiece)
    tokenizer.image_token_id = 3
    assert tokenizer.special_tokens_map["image_token"] == "[SEP]"
    assert not hasattr(tokenizer, "audio_token")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda t: t.add_tokens(["new", 5]), "string or an AddedToken"),
        (lambda t: t.add_tokens(["new", "\ud800"]), "surrogate"),
        (lambda t: t.add_tokens(AddedToken("new", lstrip="yes")), "lstrip"),
        (lambda t: t.add_special_tokens(["new"]), "takes a dict"),
        (lambda t: t.add_special_tokens({"pad": "new"}), "Unknown option 'pad'"),
        (lambda t: t.add_special_tokens({"eos_token": "new", "pad_token": ""}), "pad_token"),
        (lambda t: setattr(t, "model_input_names", "input_ids"), "list of names"),
        (lambda t: setattr(t, "chat_template", 5), "chat_template"),
    ],
)
def test_a_refused_change_changes_nothing(wordpiece, mistake, message):
    tokenizer = copy.copy(wordpiece)
    with pytest.raises(SubwordError, match=message):
        mistake(tokenizer)
    assert tokenizer.blueprint is wordpiece.blueprint


def test_threads_see_the_old_state_or_the_new_and_lose_no_change():
    tokenizer, size = copy.copy(trained("wordpiece")), len(trained("wordpiece"))
    texts = awkward_texts(1, 5)
    expected = tokenizer.encode_batch(texts).tolist()

    def work(number):
        tokenizer.add_special_tokens({"pad_token": f"<pad{number}>"})
        assert tokenizer.token_to_id(f"<pad{number}>") >= size
        assert tokenizer.encode_batch(texts).tolist() == expected
        return tokenizer.decode(tokenizer("", padding="max_length", max_length=3).input_ids[-1])

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert all(pad.startswith("<pad") for pad in pool.map(work, range(40)))
    finally:
        sys.setswitchinterval(interval)
    assert len(tokenizer) == size + 40
