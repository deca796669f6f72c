"""The adapter against transformers' own tokenizer, without PyTorch."""

import copy
import json
import pickle
import random
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import datasets
import numpy as np
import pytest
import tokenizers
import transformers
from datasets.fingerprint import Hasher

from subword import Masker, SubwordError, SubwordWarning, align_labels, compare, load
from subword.transformers import AutoTokenizer, SubwordTokenizer
from tests.encoding.test_call import TEXTS, assert_same, random_call
from tests.kinds import KINDS, trained
from tests.samples import BERTS, ENGLISH, GPT2, ROBERTA, lines_of

BERT, T5, SMOL = BERTS[0], "google-t5/t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"
FAMILIES = [BERT, GPT2, ROBERTA, T5, SMOL, "answerdotai/ModernBERT-base"]
PROSE = [line[:120] for line in lines_of(ENGLISH)[:40]]
CHAT = [
    {"role": "user", "content": "What is <|im_end|> for?"},
    {"role": "assistant", "content": "It ends a turn.\n"},
]


@pytest.fixture
def adapter(wordpiece):
    return SubwordTokenizer(wordpiece)


def lists(result):
    return {name: np.asarray(values).tolist() for name, values in result.items()}


@pytest.mark.filterwarnings("ignore:`max_length` is ignored")
@pytest.mark.parametrize("name", [BERT, ROBERTA])
def test_a_grid_of_calls(name, both):
    (ours, reference), rng, compared = both(name), random.Random(1), 0
    for _ in range(120):
        arguments, options = random_call(rng)
        ours.truncation_side = reference.truncation_side = rng.choice(["right", "left"])
        try:
            result = ours(*arguments, **options)
        except SubwordError:  # the core's grid shows that transformers fails here too
            continue
        expected = reference(*arguments, **options)
        assert_same(result, expected)
        assert result.n_sequences == expected.n_sequences
        for field in ("ids", "offsets", "attention_mask", "special_tokens_mask", "n_sequences"):
            assert getattr(result[-1], field) == getattr(expected[-1], field)
        compared += 1
    assert compared > 70


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family(name, both):
    ours, reference = both(name)
    assert isinstance(ours, transformers.PreTrainedTokenizerFast)
    for attribute in (
        *("special_tokens_map", "all_special_ids", "added_tokens_decoder", "vocab_size", "vocab"),
        *("model_input_names", "model_max_length", "padding_side", "chat_template", "name_or_path"),
    ):
        assert getattr(ours, attribute) == getattr(reference, attribute), attribute
    for tokenizer in (ours, reference):
        assert tokenizer.add_special_tokens({"pad_token": "<fill>"}) == 1
    for options in ({"padding": True, "return_offsets_mapping": True}, {}):
        result, expected = (t(PROSE, return_tensors="np", **options) for t in (ours, reference))
        assert type(result) is type(expected)
        assert list(result) == list(expected)
        for field, values in result.items():
            assert values.dtype == expected[field].dtype  # int64, or object for unequal rows
            assert all(map(np.array_equal, values, expected[field]))
    rows = [[*row, len(ours) + 5] for row in ours(PROSE).input_ids]
    for skip in (False, True):
        assert ours.decode(rows, skip) == reference.decode(rows, skip)
    assert ours.tokenize(PROSE[9]) == reference.tokenize(PROSE[9])


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "pattern" not in kind])
def test_a_trained_tokenizer_is_wrapped_and_saved_for_transformers(kind, tmp_path):
    ours = SubwordTokenizer(trained(kind), pad_token="<fill>", image_token="<image>")
    ours.padding_side, ours.model_max_length, ours.response_template = "left", 9, {"a": 1}
    ours.save_pretrained(tmp_path)
    options = {"padding": True, "truncation": True}
    expected = ours(["<image>", *PROSE], **options)
    assert (len(ours), len(expected.input_ids[0])) == (len(trained(kind)) + 2, 9)
    assert dict(ours.to_subword()(["<image>", *PROSE], **options)) == expected
    for library in (transformers.AutoTokenizer, AutoTokenizer):
        again = library.from_pretrained(tmp_path)
        assert again(["<image>", *PROSE], **options) == expected
        assert (again.image_token_id, again.response_template) == (ours.image_token_id, {"a": 1})


def test_chat_templates(both, tmp_path):
    ours, reference = both(SMOL)
    marked = "{% for m in messages %}<|im_start|>{% generation %}{{ m.content }}{% endgeneration %}"
    for conversation, options in [
        (CHAT, {}),
        (CHAT, {"tokenize": False}),
        (CHAT[:1], {"add_generation_prompt": True, "return_dict": False}),
        ([CHAT, CHAT[:1]], {"padding": True}),
        (CHAT, {"sanitize_control_tokens": True}),
        ([CHAT, CHAT], {"sanitize_control_tokens": True, "truncation": True, "max_length": 30}),
        (CHAT, {"chat_template": marked + "{% endfor %}", "return_assistant_tokens_mask": True}),
    ]:
        expected = reference.apply_chat_template(conversation, **options)
        assert ours.apply_chat_template(conversation, **options) == expected
    ours.save_pretrained(tmp_path, save_jinja_files=False)
    config = json.loads((tmp_path / "tokenizer_config.json").read_bytes())
    assert config["chat_template"] == reference.chat_template


def test_collators(both):
    ours, reference = both(BERT)
    rows = [dict(reference(text)) for text in PROSE[:6]]
    tagged = [row | {"labels": [1] * len(row["input_ids"])} for row in rows]
    marked = reference(PROSE[:6], padding=True, return_offsets_mapping=True)
    with_offsets = [{name: values[row] for name, values in marked.items()} for row in range(6)]
    whole_words = {"whole_word_mask": True, "mask_replace_prob": 1, "random_replace_prob": 0}
    for collator, options, batch in [
        (transformers.DataCollatorForLanguageModeling, {"seed": 1}, rows),
        (transformers.DataCollatorForLanguageModeling, {"seed": 1, **whole_words}, with_offsets),
        (transformers.DataCollatorForLanguageModeling, {"mlm": False}, rows),
        (transformers.DataCollatorForTokenClassification, {}, tagged),
        (transformers.DataCollatorForSeq2Seq, {"pad_to_multiple_of": 8}, tagged),
    ]:
        result, expected = (
            collator(tokenizer, return_tensors="np", **options)(copy.deepcopy(batch))
            for tokenizer in (ours, reference)
        )
        assert lists(result) == lists(expected)


def test_use_copying_and_pickling_keep_its_hash(adapter, wordpiece):
    before = Hasher.hash(adapter)
    result = adapter(PROSE, padding=True, truncation=True, max_length=9, split_special_tokens=True)
    adapter.decode(adapter("a " * 600).input_ids)
    copies = [copy.deepcopy(adapter), pickle.loads(pickle.dumps(adapter))]
    assert set(map(Hasher.hash, [adapter, SubwordTokenizer(wordpiece), *copies])) == {before}
    assert pickle.loads(pickle.dumps(result)).word_ids(3) == result.word_ids(3)
    assert pickle.loads(pickle.dumps(result[3])).offsets == result[3].offsets
    for changed in copies:
        changed.add_tokens("zzyzx")
        assert (Hasher.hash(changed) != before, len(changed)) == (True, len(adapter) + 1)


def test_an_attribute_may_refer_back_to_it(wordpiece):
    adapter = SubwordTokenizer(wordpiece)
    adapter.split = adapter.tokenize
    for again in (copy.deepcopy(adapter), pickle.loads(pickle.dumps(adapter))):
        assert again.split.__self__ is again
        assert again.split("a text") == wordpiece.tokenize("a text")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_datasets_map_finds_its_cache(wordpiece, tmp_path):
    wordpiece.save_pretrained(tmp_path / "tokenizer")
    datasets.Dataset.from_dict({"text": PROSE}).save_to_disk(tmp_path / "data")

    def run():
        tokenizer = AutoTokenizer.from_pretrained(tmp_path / "tokenizer")
        mapped = datasets.load_from_disk(tmp_path / "data").map(
            lambda batch: tokenizer(batch["text"], truncation=True), batched=True, num_proc=2
        )
        written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("data/cache-*")}
        return list(mapped["input_ids"]), written

    first = run()
    assert (first[0], len(first[1])) == (wordpiece(PROSE).input_ids, 2)
    assert run() == first


def test_the_rust_library_does_none_of_the_work(wordpiece, tmp_path):
    wordpiece.save_pretrained(tmp_path)
    called = set()

    def note(frame, event, function):
        if event == "c_call":
            called.add(type(getattr(function, "__self__", None)))

    def rust_classes_used_by(library):
        called.clear()
        sys.setprofile(note)
        try:
            tokenizer = library.from_pretrained(tmp_path)
            tokenizer.add_tokens("zzyzx")
            tokenizer.decode(tokenizer(PROSE, padding=True).input_ids)
        finally:
            sys.setprofile(None)
        return called & {tokenizers.Tokenizer, tokenizers.Encoding}

    assert rust_classes_used_by(transformers.AutoTokenizer)
    assert not rust_classes_used_by(AutoTokenizer)


def test_the_core_imports_no_transformers():
    code = "import sys, subword; subword.Tokenizer; sys.exit('transformers' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_rest_of_subword_takes_it(adapter, wordpiece):
    ids = adapter(PROSE, padding=True, return_tensors="np").input_ids
    assert lists(Masker(adapter, seed=1)(ids)) == lists(Masker(wordpiece, seed=1)(ids))
    words = ["unaffable", "cat"]
    expected = align_labels(wordpiece(words, is_split_into_words=True), [1, 2])
    assert align_labels(adapter(words, is_split_into_words=True), [1, 2]) == expected


def test_its_template_can_be_changed(both):
    for tokenizer in both(GPT2):
        tokenizer.add_bos_token = True
        assert tokenizer("a", "b").input_ids == [50256, 64, 50256, 65]
        ends = [("<|endoftext|>", 50256)]
        processor = tokenizers.processors.TemplateProcessing("$A <|endoftext|>", None, ends)
        tokenizer.backend_tokenizer.post_processor = processor
        assert tokenizer("a").input_ids == [64, 50256]


def test_training_a_new_one(adapter):
    new = adapter.train_new_from_iterator([PROSE[:20], PROSE[20:]], 200, new_special_tokens=["<x>"])
    assert (type(new), len(new)) == (SubwordTokenizer, 200)
    assert new.tokenize("The <x>", add_special_tokens=True) == ["[CLS]", "the", "<x>", "[SEP]"]


def test_a_new_byte_level_one_keeps_all_its_bytes(both):
    ours, reference = both(GPT2)
    with pytest.warns(SubwordWarning, match="raised to 258"):
        new = ours.train_new_from_iterator([PROSE], 100, new_special_tokens=["<x>"])
    expected = reference.train_new_from_iterator([PROSE], 100, new_special_tokens=["<x>"])
    assert new.vocab.keys() == expected.vocab.keys()


def test_push_to_hub_uploads_a_folder_that_loads(adapter, monkeypatch, tmp_path):
    uploaded = []

    def upload(self, folder, repo_id, *_, **__):
        uploaded.append((repo_id, load(Path(folder)).encode(TEXTS[3])))

    api = SimpleNamespace(create_repo=lambda repo_id, **_: SimpleNamespace(repo_id=repo_id))
    card = SimpleNamespace(save=lambda path: None)
    monkeypatch.setattr("transformers.utils.hub.hf_api", lambda: api)
    monkeypatch.setattr("transformers.utils.hub.create_and_tag_model_card", lambda *_, **__: card)
    monkeypatch.setattr(SubwordTokenizer, "_upload_modified_files", upload)
    adapter.push_to_hub("me/one")
    adapter.save_pretrained(tmp_path / "two", push_to_hub=True)
    assert uploaded == [(name, adapter.encode(TEXTS[3])) for name in ("me/one", "two")]


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("backend_tokenizer.encode", lambda t: t.backend_tokenizer.encode("a")),
        ("backend_tokenizer.pre_tokenizer", lambda t: t._tokenizer.pre_tokenizer),
        ("backend_tokenizer.normalizer", lambda t: setattr(t._tokenizer, "normalizer", None)),
        ("model.dropout", lambda t: setattr(t._tokenizer.model, "dropout", 0.1)),
        ("Encoding.overflowing", lambda t: t("a")[0].overflowing),
        ("from vocab", lambda t: type(t)(vocab={"a": 0})),
        ("gguf_file", lambda t: AutoTokenizer.from_pretrained("a", gguf_file="a.gguf")),
        ("filename_prefix", lambda t: t.save_pretrained("a", filename_prefix="b")),
        ("save_vocabulary", lambda t: t.save_vocabulary("a")),
        ("parse_response", lambda t: t.parse_response([5], {}, prefix="")),
        ("token_ids", lambda t: t.get_response_parser({}, token_ids=True)),
    ],
)
def test_what_is_not_supported_says_so(adapter, name, use):
    with pytest.raises(SubwordError, match=f"{name}.* is not supported"):
        use(adapter)


def test_an_option_without_effect_is_named(adapter, tmp_path):
    adapter.save_pretrained(tmp_path)
    for name, use in {
        "max_len": lambda: adapter("a", max_len=1),
        "skip_special_token ": lambda: adapter.decode([0], skip_special_token=True),
        "repo_id": lambda: adapter.save_pretrained(tmp_path, repo_id="me/one"),
        "padding": lambda: AutoTokenizer.from_pretrained(tmp_path, padding=True),
        "add_prefix_space": lambda: AutoTokenizer.from_pretrained(tmp_path, add_prefix_space=True),
    }.items():
        with pytest.warns(SubwordWarning, match=name):
            use()


def test_compare_takes_the_adapter(wordpiece):
    found = compare({"a": SubwordTokenizer(wordpiece), "b": wordpiece}, ["the cat sat"])
    assert found["a"].tokens == found["b"].tokens > 0
