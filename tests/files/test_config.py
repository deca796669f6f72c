"""The files beside a vocabulary, and the options of `load`, against transformers."""

import inspect
import json
import shutil

import pytest
from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer

from bpe import BPETrainer
from subword import (
    MetaspaceTokenizer,
    PatternTokenizer,
    SubwordError,
    SubwordWarning,
    TokenDataset,
    Tokenizer,
    load,
)
from subword.encoding.roles import ROLES
from subword.files.config import OPTIONS
from tests.kinds import trained
from tests.samples import BERTS, GPT2, ROBERTA, contents, quietly

BERT, MPNET = BERTS[0], "sentence-transformers/all-mpnet-base-v2"
CLASSES = {BERT: "BertTokenizer", GPT2: "GPT2Tokenizer", ROBERTA: "RobertaTokenizer"}
FLAGS = dict.fromkeys(["lstrip", "rstrip", "single_word", "normalized"], False) | {"special": True}
END = "<|endoftext|>"
both_forms = pytest.mark.parametrize("plain", [False, True], ids=["tokenizer.json", "plain"])


@pytest.fixture
def folder(tmp_path, hub):
    """Make a folder with a model's vocabulary, a config, and other JSON files by name."""

    def make(model, settings, plain=False, **others):
        hub(model)
        older = ["vocab.txt"] if model in (BERT, MPNET) else ["vocab.json", "merges.txt"]
        for name in older if plain else ["tokenizer.json"]:
            shutil.copyfile(hf_hub_download(model, name), tmp_path / name)
        if settings is not None:
            others["tokenizer_config"] = {"tokenizer_class": CLASSES[model], **settings}
        for name, value in others.items():
            (tmp_path / f"{name}.json").write_text(json.dumps(value))
        return tmp_path

    return make


def called(path, *texts, **options):
    """Our result, once it is known to be that of transformers, before and after a save."""
    ours, theirs = load(path), AutoTokenizer.from_pretrained(path)
    expected = theirs(*texts, **options).data
    assert dict(ours(*texts, **options)) == expected
    assert (len(ours), ours.special_tokens_map) == (len(theirs), theirs.special_tokens_map)
    ours.save_pretrained(path / "saved")
    assert AutoTokenizer.from_pretrained(path / "saved")(*texts, **options).data == expected
    return expected


@both_forms
def test_the_token_map_adds_to_the_config(folder, plain):
    path = folder(GPT2, {"eos_token": END}, plain, special_tokens_map={"pad_token": END})
    assert called(path, ["a", "a b"], padding=True)["input_ids"] == [[64, 50256], [64, 275]]


@both_forms
def test_the_token_map_lists_special_tokens(folder, plain):
    token_map = {"additional_special_tokens": ["[unused1]"], "eos_token": "[unused2]"}
    path = folder(BERT, {"unk_token": "[UNK]"}, plain, special_tokens_map=token_map)
    assert called(path, "a [unused1] b")["input_ids"] == [101, 1037, 2, 1038, 102]
    assert load(path).eos_token == "[unused2]"


@both_forms
def test_both_keys_of_further_special_tokens(folder, plain):
    named = {"extra_special_tokens": {"image_token": "[unused2]"}}
    path = folder(BERT, {"additional_special_tokens": ["[unused1]"], **named}, plain)
    assert called(path, "[unused1] [unused2]")["input_ids"] == [101, 2, 3, 102]
    assert load(path).image_token == load(path / "saved").image_token == "[unused2]"


@pytest.mark.parametrize("key", ["extra_special_tokens", "model_specific_special_tokens"])
def test_an_option_beats_the_files_for_a_named_token(folder, key):
    path = folder(BERT, {key: {"image_token": "[unused1]", "audio_token": "[unused2]"}})
    tokenizer = load(path, image_token="[unused3]")
    assert (tokenizer.image_token, tokenizer.audio_token) == ("[unused3]", "[unused2]")
    assert tokenizer.tokenize("[unused3]") == ["[unused3]"]


def test_special_tokens_outside_the_vocabulary_take_the_next_ids_in_turn(folder):
    config = {"additional_special_tokens": ["<x>"], "pad_token": "<p>", "bos_token": "<b>"}
    path = folder(BERT, config | {"image_token": "<i>"})
    assert called(path, "<b><p><i><x>")["input_ids"] == [101, 30522, 30523, 30524, 30525, 102]


@both_forms
def test_max_len(folder, plain):
    path = folder(BERT, {"max_len": 128}, plain)
    assert len(called(path, "a " * 600, truncation=True)["input_ids"]) == 128


@both_forms
def test_trim_offsets(folder, plain):
    path = folder(ROBERTA, {"trim_offsets": False}, plain)
    assert called(path, "hello world", return_offsets_mapping=True)["offset_mapping"][2] == (5, 11)


def test_the_config_can_switch_the_prefix_space_off(folder):
    path = folder(ROBERTA, {"add_prefix_space": False})
    file = json.loads((path / "tokenizer.json").read_bytes())
    file["pre_tokenizer"]["add_prefix_space"] = True
    (path / "tokenizer.json").write_text(json.dumps(file))
    assert called(path, "hello")["input_ids"] == [0, 42891, 2]


@pytest.mark.parametrize(
    ("model", "id_", "token", "text", "ids"),
    [
        (ROBERTA, 50264, {"content": "<mask>"}, "is <mask>", [0, 354, 1437, 50264, 2]),
        (
            BERT,
            103,
            {"content": "[MASK]", "single_word": True},
            "a[MASK]b",
            [101, 1037, 1031, 7308, 1033, 1038, 102],
        ),
        (
            BERT,
            103,
            {"content": "[MASK]", "normalized": True},
            "a [mask] b",
            [101, 1037, 103, 1038, 102],
        ),
    ],
)
def test_the_flags_of_a_known_token(folder, model, id_, token, text, ids):
    path = folder(model, {"added_tokens_decoder": {id_: FLAGS | token}})
    assert called(path, text)["input_ids"] == ids


@pytest.mark.parametrize(
    "setting", [{"never_split": ["[unused1]"]}, {"auto_map": {"AutoTokenizer": ["a.B", None]}}]
)
def test_a_setting_that_is_not_applied_is_named(folder, setting):
    with pytest.warns(SubwordWarning, match=next(iter(setting))):
        load(folder(BERT, setting))


@pytest.mark.parametrize(("more", "ids"), [({"add_bos_token": True}, [2, 42891]), ({}, [42891])])
def test_the_layout_of_opt(folder, more, ids):
    roles = dict.fromkeys(["bos_token", "eos_token", "unk_token"], "</s>")
    path = folder(ROBERTA, {"tokenizer_class": "GPT2Tokenizer", **roles, **more}, plain=True)
    assert called(path, "hello")["input_ids"] == ids


def test_the_layout_of_deberta_is_refused(folder):
    with pytest.raises(SubwordError, match=r"DebertaTokenizer is not implemented for vocab\.json"):
        load(folder(ROBERTA, None, plain=True, config={"model_type": "deberta"}))


@pytest.mark.parametrize("has_map", [False, True])
def test_the_layout_of_mpnet(folder, has_map):
    path = folder(MPNET, None, plain=True, config={"model_type": "mpnet"})
    if has_map:
        name = "special_tokens_map.json"
        shutil.copyfile(hf_hub_download(MPNET, name), path / name)
    expected = {"input_ids": [0, 7596, 2, 2, 2092, 2], "attention_mask": [1] * 6}
    assert called(path, "hello", "world") == expected
    assert load(path).encode("hello") == [0, 7596, 2]


def test_an_unknown_model_type_is_reported(folder):
    with pytest.warns(SubwordWarning, match="'novel' is not known"):
        load(folder(BERT, None, plain=True, config={"model_type": "novel"}))


@both_forms
@pytest.mark.parametrize("option", ["do_lower_case", "strip_accents"])
def test_keeping_accents_does_not_compose(folder, option, plain):
    with quietly():
        tokenizer = load(folder(BERT, {}, plain), **{option: False})
    assert tokenizer.encode("\u1112\u1161\u11ab") == [101, 1469, 30006, 30021, 102]


def test_a_dataset_opens_with_the_same_rules_spelt_otherwise(hub, tmp_path):
    TokenDataset.from_texts(["hello world"], hub(BERT)).save(tmp_path / "d")
    assert len(TokenDataset.open(tmp_path / "d", load(BERT, strip_accents=True))) == 1
    with pytest.raises(SubwordError, match="another tokenizer"):
        TokenDataset.open(tmp_path / "d", load(BERT, strip_accents=False))


@pytest.mark.parametrize("model", [GPT2, ROBERTA])
def test_a_dataset_opens_with_the_plain_files(folder, hub, model):
    path = folder(model, None, plain=True)
    TokenDataset.from_texts(["hello world"], hub(model)).save(path / "d")
    assert len(TokenDataset.open(path / "d", load(path))) == 1
    with pytest.raises(SubwordError, match="another tokenizer"):
        TokenDataset.open(path / "d", load(path, add_prefix_space=True))


def test_a_vocab_txt_with_a_pattern(tmp_path):
    tokens = "[PAD] [UNK] [CLS] [SEP] [MASK] C Cl O ( ) = [NH3+]"
    (tmp_path / "vocab.txt").write_text(tokens.replace(" ", "\n"))
    pattern = r"\[[^\]]+\]|Cl|[A-Z()=]"
    whole = PatternTokenizer(pattern, do_lower_case=False)
    for option in ({"pattern": pattern}, {"pre_tokenizer": whole}):
        found = load(tmp_path, **option).tokenize("ClCC(=O)[NH3+]")
        assert " ".join(found) == "Cl C C ( = O ) [NH3+]"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("codes.bpe", "#version: 0.2\nt h\nth e</w>\n", "subword-nmt codes file"),
        ("spiece.vocab", "<unk>\t0\n<s>\t0\n</s>\t0\n▁the\t-3.5\n", r"load its \.model file"),
        ("merges.txt", "#version: 0.2\nt h\n", "beside its vocab.json"),
        ("tokenizer.model", "IQ== 0\nIg== 1\n", "tiktoken file, which does not say"),
        ("tokenizer.model", "AA== 0\nAQ== 1\n", "tiktoken file, which does not say"),
        ("a.gguf", "GGUF\x03\0\0\0", "a GGUF file"),
        ("vocab.json", '{"a": 0}', "no merges.txt beside it"),
        ("tekken.json", '{"config": {}}', "neither a tokenizer.json"),
        ("tokenizer.json", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_other_formats_are_named(tmp_path, name, text, message, line_end):
    (tmp_path / name).write_bytes(text.replace("\n", line_end).encode())
    with pytest.raises(SubwordError, match=message):
        load(tmp_path / name)


@pytest.mark.parametrize("function", [load, Tokenizer.from_pretrained])
def test_both_names_take_the_options_that_load_shows(function, tmp_path):
    parameters = inspect.signature(load).parameters.values()
    shown = {each.name for each in parameters if each.kind == each.KEYWORD_ONLY}
    aliases = {"additional_special_tokens", "use_auth_token", "use_fast", "trust_remote_code"}
    assert shown == {"revision", *OPTIONS} - {*ROLES, *aliases}
    trained("wordpiece").save_pretrained(tmp_path)
    assert function(tmp_path, **dict.fromkeys(shown)).pad_token == "[PAD]"
    changed = function(tmp_path, pad_token=None, padding_side="left")
    assert (changed.pad_token, changed.padding_side) == (None, "left")


def test_an_option_is_obeyed_or_refused(tmp_path):
    trained("wordpiece").save_pretrained(tmp_path)
    assert load(tmp_path, model_input_names=["input_ids"])("a").keys() == {"input_ids"}
    assert load(tmp_path, image_token="[MASK]").image_token == "[MASK]"
    for option in ({"add_prefix_space": True}, {"trim_offsets": False}, {"some_token": 3}):
        with pytest.raises(SubwordError, match=next(iter(option))):
            load(tmp_path, **option)
    with pytest.warns(SubwordWarning, match="pad_token='<pda>' is not in the vocabulary"):
        assert load(tmp_path, pad_token="<pda>").pad_token_id == len(trained("wordpiece"))
    with pytest.warns(SubwordWarning, match="revision='v2' is not applied"):
        load(tmp_path, revision="v2")


@pytest.mark.parametrize(
    ("name", "listing"),
    [
        ("added_tokens", {"qzx": 30523}),
        ("tokenizer_config", {"added_tokens_decoder": {30523: {"content": "qzx"}}}),
    ],
)
def test_an_added_token_that_does_not_get_its_stated_id_is_reported(folder, name, listing):
    with pytest.warns(SubwordWarning, match="'qzx' is listed with the id 30523, but gets 30522"):
        assert load(folder(BERT, None, plain=True, **{name: listing})).encode("qzx")[1] == 30522


def test_an_empty_merges_txt_is_reported(folder):
    path = folder(GPT2, None, plain=True)
    (path / "merges.txt").write_text("")
    with pytest.warns(SubwordWarning, match="has no merges"):
        assert load(path).tokenize("the") == ["t", "h", "e"]


def test_a_prefix_space_that_is_there_anyway_may_be_asked_for(hub, folder):
    name = "google-t5/t5-small"
    assert hub(name).encode("a") == load(name, add_prefix_space=True).encode("a")
    with pytest.raises(SubwordError, match="add_prefix_space does not apply"):
        load(name, add_prefix_space=False)
    with pytest.warns(SubwordWarning, match="says add_prefix_space=False, but tokenizer"):
        load(folder(name, None, tokenizer_config={"add_prefix_space": False}))


def test_xlm_r_without_a_prefix_space_is_as_in_transformers(hub, tmp_path):
    name, text = "FacebookAI/xlm-roberta-base", "hello big world"
    assert hub(name).tokenize(text)[0].startswith("▁")
    with pytest.warns(SubwordWarning, match="no word gets a ▁"):
        ours = load(name, add_prefix_space=False)
    ours.save_pretrained(tmp_path)
    ids = AutoTokenizer.from_pretrained(name, add_prefix_space=False).encode(text)
    assert ours.encode(text) == AutoTokenizer.from_pretrained(tmp_path).encode(text) == ids


def test_the_prefix_space_of_metaspace_can_be_switched_off_and_on(tmp_path):
    with quietly():
        trainer = BPETrainer(
            vocab_size=400, pre_tokenizer=MetaspaceTokenizer(prepend_scheme="always")
        )
        trainer.train_from_iterator(["a b"] * 3).save_pretrained(tmp_path / "on")
    load(tmp_path / "on", add_prefix_space=False).save_pretrained(tmp_path / "off")
    off = load(tmp_path / "off")
    assert off.tokenize("a b") == ["a", "▁b"]
    assert off.decode(off.encode(" a b", add_special_tokens=False)) == " a b"
    load(tmp_path / "off", add_prefix_space=True).save_pretrained(tmp_path / "again")
    assert contents(tmp_path / "again") == contents(tmp_path / "on")
