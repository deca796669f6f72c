"""Files that other tools wrote: later versions, other dialects of regex, and misleading classes."""

import importlib
import json
import os
import subprocess
import sys

import pytest
import tokenizers
import transformers
from transformers.models.auto import tokenization_auto as auto

from subword import (
    ByteLevelTokenizer,
    PatternTokenizer,
    SubwordError,
    SubwordWarning,
    WordCounts,
    count_words,
    load,
)
from subword.files import families
from subword.pipeline.patterns import Pattern
from tests.families import in_shape_of
from tests.kinds import trained
from tests.samples import quietly

TEXTS = ["The studio  was filled, in 18901.\n<s>café 東京 ", " a\tb e\u0301"]
TIKTOKEN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
WORDS = {"type": "WordLevel", "unk_token": "?", "vocab": {"?": 0, "a": 1, "b": 2, "c": 3}}


def write(folder, **files):
    for name, contents in files.items():
        (folder / f"{name}.json").write_text(json.dumps(contents))
    return folder


def split(regex, **options):
    return {"type": "Split", "pattern": {"Regex": regex}, **options}


def fancy(pattern):
    return split({"pattern": pattern, "syntax": "fancy_regex"})


def test_what_tokenizers_1_saves(tmp_path):
    python = os.environ.get("TOKENIZERS_1_PYTHON")
    if not python:
        assert not os.environ.get("CI")
        pytest.skip("set TOKENIZERS_1_PYTHON to a Python that has tokenizers 1.0")
    files = {name: in_shape_of(name) for name in ("old Llama 2", "Llama 2", "Llama 3", "Qwen2")}
    for kind in ("wordpiece", "byte-level", "prefix space"):
        trained(kind).save_pretrained(tmp_path / kind)
        files[kind] = (tmp_path / kind / "tokenizer.json").read_text("utf-8")
    like_t5 = [{"type": "WhitespaceSplit"}, {"type": "Metaspace", "replacement": "▁"}]
    steps = {"pre_tokenizer": {"type": "Sequence", "pretokenizers": like_t5}}
    files["T5"] = json.dumps(json.loads(files["Llama 2"]) | steps)
    paths = {tmp_path / f"{name}.json": text for name, text in files.items()}
    for path, text in paths.items():
        path.write_text(text, "utf-8")
    code = "import sys, tokenizers as t\nfor p in sys.argv[1:]: t.Tokenizer.from_file(p).save(p)"
    subprocess.run([python, "-c", code, *paths], check=True)
    for path, text in paths.items():
        assert json.loads(path.read_bytes())["version"] == "2.0"
        tokenizer = load(path)
        tokenizer.save_pretrained(tmp_path / "again")
        again = tokenizers.Tokenizer.from_file(str(tmp_path / "again/tokenizer.json"))
        expected = tokenizers.Tokenizer.from_str(text).encode(*TEXTS)
        found = tokenizer(*TEXTS, return_token_type_ids=True)
        assert found.input_ids == expected.ids == again.encode(*TEXTS).ids, path.name
        assert found.token_type_ids == expected.type_ids


def test_version_2s_roles_and_regexes(tmp_path):
    file = {"version": "2.0", "model": WORDS, "role_to_token": {"eos_token": "c"}}
    tokenizer = load(write(tmp_path, tokenizer=file | {"pre_tokenizer": fancy("[$^]|a$")}))
    assert (tokenizer.eos_token_id, tokenizer.encode("ba\nba$b")) == (3, [0, 0, 2])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": "3.0"}, "version '3.0'"),
        ({"novel": 1}, "key 'novel'"),
        ({"model": WORDS | {"novel": 1}}, "key 'novel'"),
        ({"pre_tokenizer": split("a", novel=1)}, "key 'novel'"),
        ({"piece_normalizer": {"type": "Novel"}}, "Novel piece normalizer"),
        ({"pre_tokenizer": fancy("a{1,2}+")}, "syntax fancy_regex"),
        ({"added_tokens": 5}, r"\['added_tokens'\] must be a list or null, not 5"),
        ({"normalizer": {"type": "Prepend"}}, "Prepend has no prepend"),
    ],
)
def test_what_is_not_understood_is_named(tmp_path, change, message):
    with pytest.raises(SubwordError, match=message):
        load(write(tmp_path, tokenizer={"version": "2.0", "model": WORDS} | change))


def test_a_bug_is_not_called_damage(tmp_path, monkeypatch):
    monkeypatch.setattr("subword.files.overrides.set_template", None)
    with pytest.raises(TypeError, match="not callable"):
        load(write(tmp_path, tokenizer={"model": WORDS}))


def test_a_lone_split_keeps_its_dialect(tmp_path):
    step = split("[a-c&&b]", behavior="Removed", invert=True)
    foreign = load(write(tmp_path, tokenizer={"model": WORDS, "pre_tokenizer": step}))
    with quietly():
        own = load(tmp_path, pre_tokenizer=PatternTokenizer("[a-c&&b]"))
        for tokenizer, expected in ((foreign, ["b"]), (own, ["a", "b", "c"])):
            tokenizer.save_pretrained(tmp_path / "out")
            assert tokenizer.tokenize("abc") == load(tmp_path / "out").tokenize("abc") == expected
            counts = count_words(iter(["abc"]), pre_tokenizer=tokenizer.blueprint.pre_tokenizer)
            counts.save(tmp_path / "a.counts")
            assert WordCounts.load(tmp_path / "a.counts").pre_tokenizer.tokenize("abc") == expected


def test_tiktokens_regex_is_cl100k_except_in_a_file(tmp_path):
    assert ByteLevelTokenizer(pattern=TIKTOKEN).tokenize("1234567") == ["123", "456", "7"]
    with pytest.warns(SubwordWarning, match="leave out the"):
        ByteLevelTokenizer(pattern=r"\p{N}{1,2}+")
    assert ByteLevelTokenizer(pattern=r"\p{N}{1,2}|\x{61}+").tokenize("123") == ["12", "3"]
    file = json.loads(in_shape_of("cl100k"))
    file["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"] = TIKTOKEN
    loaded = load(write(tmp_path, tokenizer=file))
    assert loaded.blueprint.pre_tokenizer.tokenize("1234567") == ["1234567"]


def test_endless_backtracking_is_an_error(monkeypatch):
    monkeypatch.setattr("subword.pipeline.patterns._SECONDS", 0.1)
    splitter = ByteLevelTokenizer(pattern=r"(?:a|aa)+b|\S")
    assert splitter.tokenize("aaba") == ["aab", "a"]
    with pytest.raises(SubwordError, match="backtracks too much"):
        splitter.tokenize("a" * 66)
    with pytest.raises(SubwordError, match="backtracks too much"):
        Pattern(splitter.pattern).replace("a" * 66, "")
    assert ByteLevelTokenizer(pattern=r"a+b|\S").tokenize("a" * 66) == ["a"] * 66


def test_our_tables_of_model_types_are_those_of_transformers():
    generic = (
        "TokenizersBackend",
        "PythonBackend",
        "PreTrainedTokenizerFast",
        "MistralCommonBackend",
    )
    classless = {name for name, its in auto.TOKENIZER_MAPPING_NAMES.items() if its in generic}
    assert set(families.NOT_LLAMAS.split()) == classless
    forced = auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS - classless
    assert set(families.FORCED_SPLITTING) == forced


@pytest.mark.parametrize(
    ("shape", "model_type"),
    [("Llama 3", "llama"), ("Llama 2", "llama"), ("Llama 2", "nemotron"), ("old Llama 2", "phi3")],
)
def test_llamas_class_is_believed_where_transformers_believes_it(tmp_path, shape, model_type):
    config = {"tokenizer_class": "LlamaTokenizer", "bos_token": "<s>", "legacy": False}
    write(tmp_path, tokenizer=json.loads(in_shape_of(shape)), tokenizer_config=config)
    write(tmp_path, config={"model_type": model_type})
    ours, theirs = load(tmp_path), transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert (ours.padding_side, len(ours)) == (theirs.padding_side, len(theirs))
    assert ours.encode("<s>Is") == theirs.encode("<s>Is")


def test_legacy_is_obeyed_or_warned_of(tmp_path):
    config = {"tokenizer_class": "LlamaTokenizer", "legacy": False}
    write(tmp_path, tokenizer=json.loads(in_shape_of("old Llama 2")), tokenizer_config=config)
    with pytest.warns(SubwordWarning, match="legacy=False"):
        ids = load(tmp_path).encode("<s>Is")
    assert ids != transformers.AutoTokenizer.from_pretrained(tmp_path).encode("<s>Is")
    assert load(write(tmp_path, tokenizer_config=config | {"legacy": True})).encode("<s>Is") == ids


@pytest.mark.parametrize("model_type", ["qwen2", "qwen3_5"])
def test_a_model_that_rebuilds_the_pipeline_is_warned_of(tmp_path, model_type):
    write(tmp_path, config={"model_type": model_type})
    with pytest.warns(SubwordWarning, match="call PreTrainedTokenizerFast"):
        trained("byte-level").save_pretrained(tmp_path)
    with pytest.warns(SubwordWarning, match="call PreTrainedTokenizerFast"):
        expected = load(tmp_path)(TEXTS).input_ids
    assert (
        transformers.PreTrainedTokenizerFast.from_pretrained(tmp_path)(TEXTS).input_ids == expected
    )
    rebuilt = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert rebuilt(TEXTS).input_ids != expected
    rebuilt.save_pretrained(tmp_path / "theirs")
    load(tmp_path / "theirs").save_pretrained(tmp_path)  # the model's own pipeline gets no warning


@pytest.mark.parametrize(
    ("files", "tokenizer_class", "message"),
    [
        ({"vocab.json": '{"a": 0}', "source.spm": ""}, "MarianTokenizer", "a Marian tokenizer"),
        ({"tiktoken.model": "IQ== 0\nIg== 1\n"}, "TikTokenTokenizer", "a tiktoken file"),
        ({"vocab.json": '{"a": 0}'}, "Wav2Vec2CTCTokenizer", "no merges.txt"),
        ({"model.gguf": "GGUF\x03\0\0\0"}, None, "a GGUF file"),
    ],
)
def test_other_models_folders_are_named(tmp_path, files, tokenizer_class, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(SubwordError, match=message):
        load(write(tmp_path, tokenizer_config={"tokenizer_class": tokenizer_class}))


def test_the_adapter_names_the_version_that_it_needs(monkeypatch):
    monkeypatch.setattr(sys.modules["transformers"], "__version__", "4.57.1")
    monkeypatch.delitem(sys.modules, "subword.transformers", raising=False)
    with pytest.raises(ImportError, match=r"needs transformers 5, and 4\.57\.1"):
        importlib.import_module("subword.transformers")
