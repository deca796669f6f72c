"""`rename_tokens`."""

import copy
import json
import pickle

import pytest
import tokenizers
from transformers import AutoTokenizer

from subword import SubwordError, load
from tests.families import MODERNBERT
from tests.kinds import trained
from tests.samples import BERTS, ENGLISH, ROBERTA, lines_of, quietly
from tests.small import small

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = [line[:200] for line in lines_of(ENGLISH)[:20]]


def assert_same_everywhere(tokenizer, texts, folder):
    expected = tokenizer(texts, texts[::-1]).input_ids
    tokenizer.save_pretrained(folder)
    rust = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    assert [rust.encode(*pair).ids for pair in zip(texts, texts[::-1], strict=True)] == expected
    pickled = pickle.loads(pickle.dumps(tokenizer))
    for other in (load(folder), AutoTokenizer.from_pretrained(folder), pickled):
        assert other(texts, texts[::-1]).input_ids == expected
        assert other.get_vocab() == tokenizer.get_vocab()
        assert other.special_tokens_map == tokenizer.special_tokens_map


@pytest.mark.parametrize("name", [BERTS[0], MODERNBERT])
def test_a_spare_token(name, hub, tmp_path):
    old = hub(name)
    new = copy.copy(old)
    new.rename_tokens({"[unused2]": "<Think>"})
    id_ = old.vocab["[unused2]"]
    assert (len(new), new.vocab["<Think>"], new.token_to_id("[unused2]")) == (len(old), id_, None)
    assert new.tokenize("a<Think>b") == ["a", "<Think>", "b"]
    assert new.decode([id_], skip_special_tokens=True) == "<Think>"
    assert id_ not in new.encode("[unused2]")
    assert "<Think>" not in old.vocab
    assert_same_everywhere(new, ["so <Think> on", "[unused2]", *TEXTS], tmp_path)


@pytest.mark.parametrize(
    "name", ["wordpiece", "bpe", "word", "byte wordpiece", "Llama 2", "Llama 3", "ALBERT"]
)
def test_every_special_token(name, hub, tmp_path):
    old = small(name, hub)
    names = {token: f"<|new{number}|>" for number, token in enumerate(old.all_special_tokens)}
    new = copy.copy(old)
    if name == "Llama 2":  # this one learnt merges from text that spells them
        with pytest.raises(SubwordError, match="ordinary text is spelt with it"):
            new.rename_tokens(names)
        names = {"<unk>": "<|new0|>"}
    new.rename_tokens(names)
    assert new.all_special_ids == old.all_special_ids
    assert new.special_tokens_map == {r: names.get(t, t) for r, t in old.special_tokens_map.items()}
    texts = [*TEXTS, "an unknown ☃"]
    assert new(texts, texts).input_ids == old(texts, texts).input_ids
    assert new.encode("a " + "".join(names.values())) == old.encode("a " + "".join(names))
    assert_same_everywhere(new, [*texts, "a <|new0|> b"], tmp_path)
    file = json.loads((tmp_path / "tokenizer.json").read_bytes())
    assert not any(json.dumps(token) in json.dumps(file["post_processor"]) for token in names)


def test_a_swap_keeps_the_flags(hub, tmp_path):
    tokenizer = copy.copy(hub(ROBERTA))
    tokenizer.rename_tokens({"<s>": "</s>", "</s>": "<s>", "<mask>": "[MASK]"})
    assert tokenizer.tokenize("a [MASK]", add_special_tokens=True) == ["</s>", "a", "[MASK]", "<s>"]
    assert (tokenizer.bos_token, tokenizer.bos_token_id) == ("</s>", 0)
    assert_same_everywhere(tokenizer, ["a [MASK]", "<s>"], tmp_path)


def test_the_chat_template_follows(hub, theirs, tmp_path):
    tokenizer = copy.copy(hub(SMOL))
    with pytest.raises(SubwordError, match="chat template's code"):
        tokenizer.rename_tokens({"<|im_end|>": "<it's over>"})
    tokenizer.rename_tokens({"<|im_start|>": "<turn>", "<|im_end|>": "</turn>"})
    tokenizer.save_pretrained(tmp_path)
    chat = [{"role": "user", "content": "Hi"}]
    renamed = AutoTokenizer.from_pretrained(tmp_path)
    assert renamed.apply_chat_template(chat, tokenize=False).endswith("<turn>user\nHi</turn>\n")
    assert renamed.apply_chat_template(chat).input_ids == (
        theirs(SMOL).apply_chat_template(chat).input_ids
    )


def test_other_places_that_spell_a_token():
    tokenizer = copy.copy(trained("never_split"))
    tokenizer.add_tokens(["<[SEP]>"], special_tokens=True)
    tokenizer.chat_template = {"default": "[SEP]<[SEP]>", "tools": "[unused7]"}
    settings = {"chat_control_tokens": ["[SEP]"]}
    tokenizer = type(tokenizer)(tokenizer.blueprint.with_settings(other_settings=settings))
    tokenizer.rename_tokens({"[SEP]": "[END]", "[unused7]": "[tool]"})
    assert tokenizer.chat_template == {"default": "[END]<[SEP]>", "tools": "[tool]"}
    assert tokenizer.blueprint.other_settings == {"chat_control_tokens": ["[END]"]}
    assert tokenizer.pre_tokenizer.tokenize("[tool]") == ["[tool]"]


def test_a_token_that_is_listed_twice(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n[unused0]\na\na\n[unused0]\n")
    with quietly():
        tokenizer = load(tmp_path)
    tokenizer.rename_tokens({"[unused0]": "<x>"})
    assert tokenizer.encode("<x> a", add_special_tokens=False) == [4, 3]
    assert tokenizer.convert_ids_to_tokens(range(5)) == ["[UNK]", "<x>", "a", "a", "<x>"]


@pytest.mark.parametrize(
    ("kind", "names", "message"),
    [
        ("wordpiece", {"[CLS]": "<s>", "[SEP]": "the"}, "another token is spelt 'the'"),
        ("wordpiece", {"[CLS]": "<s>", "[SEP]": "<s>"}, "another token is spelt '<s>'"),
        ("wordpiece", {"the": "<s>"}, "an ordinary token"),
        ("wordpiece", {"[unused0]": "<s>"}, "not in the vocabulary"),
        ("wordpiece", {"[CLS]": ""}, "non-empty"),
        ("wordpiece", {"[CLS]": None}, "non-empty"),
        ("wordpiece", ["[CLS]"], "takes a dict"),
        ("byte-level", {"<|endoftext|>": "<é>"}, "spells the bytes"),
        ("byte-level", {"!": "<pad>"}, "ordinary text is spelt with it"),
        ("never_split", {"[SEP]": "Yor"}, "'New York' would not be found"),
    ],
)
def test_what_is_refused_changes_nothing(kind, names, message):
    tokenizer = copy.copy(trained(kind))
    tokenizer.pad_token = "!"
    before = tokenizer.blueprint
    with pytest.raises(SubwordError, match=message):
        tokenizer.rename_tokens(names)
    assert tokenizer.blueprint is before
