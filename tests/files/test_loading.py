import copy
import json
import os
import subprocess
from pathlib import Path

import pytest
import tokenizers
from transformers import AutoTokenizer

from bpe import BPETrainer
from subword import ByteLevelTokenizer, SubwordError, SubwordWarning, load
from tests.kinds import KINDS, trained
from tests.samples import BERTS, ENGLISH, GPT2, ROBERTA, awkward_texts, contents, lines_of, quietly

VOCAB = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", "##s"]
TEXTS = [*awkward_texts(14), *lines_of(ENGLISH)[:20]]


def vocab_file(folder, text):
    (folder / "vocab.txt").write_bytes(text.encode())
    return folder / "vocab.txt"


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("between", ["\n", "\r\n", "\r", " \n"])
@pytest.mark.parametrize("last", [0, 1])
def test_vocab_txt_as_saved_anywhere(tmp_path, start, between, last):
    tokenizer = load(vocab_file(tmp_path, start + between.join(VOCAB) + between * last))
    assert list(tokenizer.vocab) == VOCAB
    assert tokenizer.encode("The cats") == [2, 5, 6, 7, 3]


def test_an_id_is_a_line_number_through_a_save(tmp_path):
    lines = [*VOCAB, "", "a\u2028b", "cat", "", "dog"]
    with pytest.warns(SubwordWarning, match="'cat' on lines 7 and 11"):
        tokenizer = load(vocab_file(tmp_path, "\n".join(lines)))
    tokenizer.save_pretrained(tmp_path / "out")
    assert (tmp_path / "out/vocab.txt").read_bytes().decode().split("\n")[:-1] == lines
    for again in (tokenizer, load(tmp_path / "out"), load(tmp_path / "out/vocab.txt")):
        assert again.convert_ids_to_tokens(range(len(again))) == lines
        assert again.encode("cat dog") == [2, 10, 12, 3]
    reference = tokenizers.Tokenizer.from_file(str(tmp_path / "out/tokenizer.json"))
    assert reference.encode("cat dog").ids == [2, 10, 12, 3]


def test_a_carriage_return_inside_an_entry_shifts_no_id(tmp_path):
    assert load(vocab_file(tmp_path, "\n".join([*VOCAB, "a\rb", "z"]))).vocab["z"] == 9


def test_a_cased_vocab_txt(tmp_path):
    path = vocab_file(tmp_path, "\n".join([*VOCAB, "The"]))
    with pytest.warns(SubwordWarning, match="case is kept"):
        assert load(path).tokenize("The") == ["The"]
    assert load(path, do_lower_case=False).tokenize("The") == ["The"]
    with pytest.warns(SubwordWarning, match="never be used"):
        assert load(path, do_lower_case=True).tokenize("The") == ["the"]
    with pytest.warns(SubwordWarning, match="no token has a capital"):
        load(vocab_file(tmp_path, "\n".join(VOCAB)), do_lower_case=False)


@pytest.mark.parametrize("name", [*BERTS, GPT2, ROBERTA])
def test_the_older_files_of_hub_models(name, hub, tmp_path):
    from huggingface_hub import hf_hub_download

    expected = hub(name)
    for file in ["vocab.txt"] if name in BERTS else ["vocab.json", "merges.txt"]:
        (tmp_path / file).write_bytes(Path(hf_hub_download(name, file)).read_bytes())
    with quietly():
        tokenizer = load(tmp_path)
    options = {"return_offsets_mapping": True}
    assert tokenizer(TEXTS, TEXTS, **options) == expected(TEXTS, TEXTS, **options)
    assert tokenizer.special_tokens_map == expected.special_tokens_map


@pytest.mark.parametrize("name", [BERTS[1], GPT2, ROBERTA])
def test_what_transformers_saves_and_what_we_save_of_it(name, theirs, tmp_path):
    reference = copy.deepcopy(theirs(name))
    reference.add_tokens(["awb"])
    reference.add_special_tokens({"pad_token": "<padding>"})
    reference.save_pretrained(tmp_path / "theirs")
    load(tmp_path / "theirs").save_pretrained(tmp_path / "ours")
    for tokenizer in (load(tmp_path / "ours"), type(reference).from_pretrained(tmp_path / "ours")):
        assert dict(tokenizer(TEXTS, padding=True)) == reference(TEXTS, padding=True).data


def test_our_plain_files_keep_the_settings_beside_them(tmp_path):
    for kind, name in (("never_split", "vocab.txt"), ("cased bpe", "vocab.json")):
        trained(kind).save_pretrained(tmp_path)
        assert load(tmp_path / name)(TEXTS) == trained(kind)(TEXTS)


def test_every_kind_loads_in_tokenizers_1(tmp_path):
    python = os.environ.get("TOKENIZERS_1_PYTHON")
    if not python:
        assert not os.environ.get("CI")
        pytest.skip("set TOKENIZERS_1_PYTHON to a Python that has tokenizers 1.0")
    for kind in KINDS:
        trained(kind).save_pretrained(tmp_path / kind)
    code = """if True:
        import json, sys, tokenizers
        assert tokenizers.__version__.startswith("1.")
        loaded = [tokenizers.Tokenizer.from_file(path).compile() for path in sys.argv[2:]]
        print(json.dumps([list(map(int, each.encode(sys.argv[1]).ids)) for each in loaded]))
    """
    text, paths = (
        "The studio was filled, in 1890.",
        [tmp_path / k / "tokenizer.json" for k in KINDS],
    )
    found = json.loads(subprocess.check_output([python, "-c", code, text, *paths]))
    assert dict(zip(KINDS, found, strict=True)) == {
        kind: trained(kind).encode(text) for kind in KINDS
    }


@pytest.mark.parametrize("kind", ["wordpiece", "byte-level"])
def test_every_saved_file_leads_to_the_tokenizer(kind, tmp_path):
    trained(kind).save_pretrained(tmp_path)
    for path in tmp_path.iterdir():
        assert load(path).encode("The studio.") == trained(kind).encode("The studio.")


def test_saving_replaces_only_our_files(tmp_path, wordpiece, bpe):
    (tmp_path / "model.safetensors").write_bytes(b"weights")
    bpe.save_pretrained(tmp_path)
    assert {"vocab.json", "merges.txt"} < set(contents(tmp_path))
    wordpiece.save_pretrained(tmp_path)
    ours = {"tokenizer.json", "tokenizer_config.json", "subword.json", "vocab.txt"}
    assert set(contents(tmp_path)) == {"model.safetensors", *ours}
    assert (tmp_path / "model.safetensors").read_bytes() == b"weights"


def test_a_role_changes_no_ids_until_it_is_saved(tmp_path, hub):
    tokenizer = copy.copy(hub(GPT2))
    tokenizer.pad_token_id, tokenizer.unk_token = 0, None
    assert tokenizer.encode("Hi!!!") == [17250, 10185]
    with pytest.warns(SubwordWarning, match="ordinary token"):
        tokenizer.save_pretrained(tmp_path)
    assert load(tmp_path).special_tokens_map == tokenizer.special_tokens_map
    assert load(tmp_path).encode("Hi!!!") == AutoTokenizer.from_pretrained(tmp_path).encode("Hi!!!")


@pytest.mark.parametrize("main", ["tokenizer.json", "vocab.json"])
def test_added_tokens_listed_beside_the_vocabulary(tmp_path, main):
    trained("byte-level").save_pretrained(tmp_path)
    for name in {"subword.json", "tokenizer.json"} - {main}:
        (tmp_path / name).unlink()
    (tmp_path / "added_tokens.json").write_text('{"<P>": 1201, "qzx": 1200}')
    tokenizer = load(tmp_path, pad_token="<P>", add_prefix_space=None)
    assert (tokenizer.encode("qzx<P>"), tokenizer.pad_token_id) == ([1200, 1201], 1201)


def test_byte_level_files_without_every_byte(tmp_path):
    (tmp_path / "vocab.json").write_text('{"a": 0, "\\u0120": 1, "\\u0120a": 2}')
    (tmp_path / "merges.txt").write_text("Ġ a", encoding="utf-8")
    assert load(tmp_path).encode("a a " * 400) == [0, *[2] * 799, 1]
    assert load(tmp_path).model_max_length > 2**31


def test_what_the_configs_say(tmp_path, wordpiece):
    wordpiece.save_pretrained(tmp_path)
    assert load(tmp_path, do_lower_case=None).tokenize("The") == ["the"]
    (tmp_path / "tokenizer_config.json").write_text('{"strip_accents": true}')
    (tmp_path / "config.json").write_text('{"model_type": "distilbert"}')
    with pytest.warns(SubwordWarning, match="strip_accents=True"):
        assert list(load(tmp_path)("a")) == ["input_ids", "attention_mask"]
    (tmp_path / "tokenizer.json").unlink()
    (tmp_path / "config.json").write_text('{"tokenizer_class": "BertJapaneseTokenizer"}')
    with pytest.raises(SubwordError, match="BertJapaneseTokenizer"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("model", {"unk_token": "<?>"}, "'<\\?>' is not in the vocabulary"),
        ("model", {"merges": [["東", "##e"]]}, "needs '東e'"),
        ("model", {"merges": [["a", "b"]]}, "continues it"),
        ("model", {"byte_fallback": True}, "byte_fallback.*beside the mark"),
        ("model", {"dropout": 0.1}, "dropout"),
        ("model", {"vocab": {"a": 2**31}}, "far beyond"),
        ("normalizer", {"type": "ByteLevel"}, "ByteLevel normalizer"),
        ("pre_tokenizer", {"type": "UnicodeScripts"}, "UnicodeScripts"),
        ("post_processor", {"type": "Other"}, "Other"),
        ("decoder", {"type": "CTC"}, "CTC"),
    ],
)
def test_what_cannot_be_honoured_is_named(tmp_path, bpe, part, change, message):
    bpe.save_pretrained(tmp_path)
    file = json.loads((tmp_path / "tokenizer.json").read_bytes())
    file[part] |= change
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    with pytest.raises(SubwordError, match=message):
        load(tmp_path)


@pytest.mark.parametrize("option", ["fuse_unk", "ignore_merges"])
def test_bpe_options(tmp_path, option):
    trained("bpe").save_pretrained(tmp_path)
    file = json.loads((tmp_path / "tokenizer.json").read_bytes())
    file["model"] |= {option: True, "merges": file["model"]["merges"][::2]}
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    expected = tokenizers.Tokenizer.from_str(json.dumps(file)).encode_batch(TEXTS)
    result = load(tmp_path)(TEXTS, return_offsets_mapping=True)
    assert result.input_ids == [encoding.ids for encoding in expected]
    assert result.offset_mapping == [encoding.offsets for encoding in expected]


def test_a_bpe_that_would_drop_text_says_so(tmp_path, bpe):
    bpe.save_pretrained(tmp_path)
    file = json.loads((tmp_path / "tokenizer.json").read_bytes())
    file["model"]["unk_token"] = None
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    with pytest.warns(SubwordWarning, match="no unknown token"):
        assert load(tmp_path).tokenize("the ꙮ") == ["the"]


def test_missing_things_are_named(tmp_path):
    for source in (tmp_path, tmp_path / "no", "missing/vocab.txt"):
        with pytest.raises(FileNotFoundError, match=r"none of|No tokenizer"):
            load(source)
    with pytest.raises(SubwordError, match="unknown token"):
        load(vocab_file(tmp_path, "a\nb"))
    with pytest.raises(SubwordError, match="Did you mean 'pad_token'"):
        load(tmp_path, padtoken="a")


@pytest.mark.parametrize("other", ["[[:digit:]]", "[[:^punct:]]", r"\p{XDigit}", r"(?i)x|\p{Lu}"])
def test_a_class_that_tokenizers_reads_otherwise_is_refused_unless_we_saved_it(tmp_path, other):
    with pytest.warns(SubwordWarning, match="other characters in tokenizers"):
        splitter = ByteLevelTokenizer(pattern=other)
    with quietly():
        tokenizer = BPETrainer(pre_tokenizer=splitter).train_from_iterator(["a1 ٣, B"] * 2)
    tokenizer.save_pretrained(tmp_path)
    assert load(tmp_path).encode("a1 ٣, B") == tokenizer.encode("a1 ٣, B")
    (tmp_path / "subword.json").unlink()
    with pytest.raises(SubwordError, match="in a pattern is not implemented"):
        load(tmp_path)
