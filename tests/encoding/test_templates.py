"""Post-processors, against tokenizers and against the slow twin of the layout."""

import itertools
import json
import random

import numpy as np
import pytest
import tokenizers
from tokenizers import processors

from subword import SubwordError, Tokenizer, WordTrainer, load
from subword.encoding.blueprint import Blueprint
from subword.encoding.calls.template import TEMPLATES
from subword.encoding.framing import example_lengths, lay_out
from tests.kinds import trained
from tests.naive.calls import laid_out
from tests.samples import awkward_texts

START, END, MASK = ("<s>", 0), ("</s>", 2), ("<mask>", 4)
TEXTS = [*awkward_texts(5, 60, 12), "a \tb\t\t c", " a", "  two  spaces "]


def template(single, pair):
    return processors.TemplateProcessing(single, pair, [START, END, MASK])


def trimming(add_prefix_space=False):
    return processors.ByteLevel(add_prefix_space=add_prefix_space, trim_offsets=True)


LLAMA = template("<s> $A", "<s> $A <s>:1 $B:1")
UNTRIMMED = processors.ByteLevel(trim_offsets=False)
PROCESSORS = {
    "none": None,
    "bert": processors.BertProcessing(END, START),
    "roberta": processors.RobertaProcessing(END, START, True, False),
    "clip": processors.RobertaProcessing(END, START, False, False),
    "neox": trimming(),
    "t5": template("$A </s>", "$A </s> $B </s>"),
    "whisper": template("<s> <mask> $A </s>", "<s> <mask> $A $B:1 </s>:1"),
    "xlnet": template("$A </s> <s>:2", "$A </s> $B:1 </s>:1 <s>:2"),
    "second first": template("$A", "$B:1 </s> $A"),
    "llama3": processors.Sequence([UNTRIMMED, LLAMA]),
    "trimmed": processors.Sequence([trimming(True), LLAMA]),
    "trimmed last": processors.Sequence([LLAMA, trimming()]),
    "trimmed bert": processors.Sequence([trimming(), processors.BertProcessing(END, START)]),
    "nested": processors.Sequence([processors.Sequence([UNTRIMMED, trimming()]), LLAMA]),
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    trained("prefix space").save_pretrained(folder)
    reference = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    reference.add_tokens(["\t\t", "  "])
    return json.loads(reference.to_str())


def saved_with(processor, file, folder):
    state = (
        processor if isinstance(processor, dict | None) else json.loads(processor.__getstate__())
    )
    (folder / "tokenizer.json").write_text(json.dumps(file | {"post_processor": state}))
    return folder / "tokenizer.json"


def assert_like_tokenizers(ours, path, has_sequence_ids=True):
    reference = tokenizers.Tokenizer.from_file(str(path))
    for rows, add in itertools.product([TEXTS, list(itertools.pairwise(TEXTS))], [True, False]):
        result = ours(
            rows, add_special_tokens=add, return_token_type_ids=True, return_offsets_mapping=True
        )
        expected = reference.encode_batch(rows, add_special_tokens=add)
        assert result.input_ids == [row.ids for row in expected]
        assert result.token_type_ids == [row.type_ids for row in expected]
        assert result.offset_mapping == [row.offsets for row in expected]
        for number, row in enumerate(expected):
            assert result.word_ids(number) == row.word_ids
            assert not has_sequence_ids or result.sequence_ids(number) == row.sequence_ids


@pytest.mark.parametrize("name", PROCESSORS)
def test_post_processors(name, file, tmp_path):
    path = saved_with(PROCESSORS[name], file, tmp_path)
    # A ByteLevel step after a template numbers the special tokens as sequences too.
    assert_like_tokenizers(load(path), path, name != "trimmed last")


def test_a_template_without_a_layout_for_pairs_still_takes_single_texts(file, tmp_path):
    state = json.loads(LLAMA.__getstate__())
    tokenizer = load(saved_with(state | {"pair": state["single"]}, file, tmp_path))
    assert tokenizer.tokenize("the", add_special_tokens=True) == ["<s>", "Ġthe"]
    with pytest.raises(SubwordError, match="no template for a pair"):
        tokenizer("a", "b")


@pytest.mark.parametrize("steps", [[LLAMA, LLAMA], [trimming(), PROCESSORS["roberta"]]])
def test_framing_or_trimming_twice_is_refused(steps, file, tmp_path):
    with pytest.raises(SubwordError, match="Sequence of the post-processors"):
        load(saved_with(processors.Sequence(steps), file, tmp_path))


def assembled(kind, name):
    old = trained(kind).blueprint
    specials = [token.content for token in old.added]
    return Tokenizer(Blueprint.assemble(old.pre_tokenizer, old.model, specials, old.roles, name))


@pytest.mark.parametrize(
    ("name", "tokens", "types"),
    [
        ("bert", "<s> Ġa </s> Ġthe </s>", [0, 0, 0, 1, 1]),
        ("roberta", "<s> Ġa </s> </s> Ġthe </s>", None),
        ("end", "Ġa </s> Ġthe </s>", None),
        ("none", "Ġa Ġthe", None),
    ],
)
def test_named_templates(name, tokens, types, tmp_path):
    tokenizer = assembled("prefix space", name)
    result = tokenizer("a", "the")
    assert (result.tokens(), result.get("token_type_ids")) == (tokens.split(), types)
    assert tokenizer.tokenize("a <mask>") == ["Ġa", "<mask>"]
    tokenizer.save_pretrained(tmp_path)
    assert load(tmp_path)("a", "the") == result
    assert_like_tokenizers(tokenizer, tmp_path / "tokenizer.json")


def test_a_named_template_needs_its_tokens():
    assert assembled("byte-level", "end").tokenize("a", None, True) == ["a", "<|endoftext|>"]
    for name, message in [("roberta", "to begin with"), ("end", "to end with"), ("t5", "one of")]:
        with pytest.raises(SubwordError, match=message):
            WordTrainer(template=name, special_tokens=["[UNK]"])


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_layout_against_its_twin(name):
    rng, layout = random.Random(name), assembled("cased bpe", name).blueprint.template
    ids = np.arange(100, 130, dtype=np.int32)
    for _ in range(50):
        windows = [
            [row, rng.randrange(20), rng.randrange(8), rng.randrange(20), rng.randrange(-1, 8)]
            for row in range(rng.randrange(5))
        ]
        padding = rng.randrange(20), rng.randrange(9), rng.random() < 0.5
        array = np.array(windows, np.int64).reshape(-1, 5)
        rows = lay_out(ids, array, layout, *padding)
        expected = [laid_out(ids, window, layout, *padding) for window in windows]
        assert list(zip(*rows[:3], strict=True)) == list(itertools.chain(*expected))
        assert np.diff(rows.offsets).tolist() == list(map(len, expected))
        bare = [len(laid_out(ids, window, layout, 0, 0, False)) for window in windows]
        assert example_lengths(array, layout).tolist() == bare
