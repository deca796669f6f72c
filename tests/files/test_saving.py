"""What a save keeps, and what it may replace."""

import copy
import gc
import json
import multiprocessing
import pickle
import shutil
import sys
import warnings

import pytest
import tokenizers
from transformers import AutoTokenizer

from subword import SubwordError, SubwordWarning, Tokenizer, load
from subword.files.folder import collector_paused
from subword.files.saving import check_tokenizer_folder
from subword.files.tokenizer_json import read_tokenizer_json, tokenizer_json
from tests.families import ON_THE_HUB, SHAPES, hub_file, in_shape_of
from tests.kinds import KINDS, trained
from tests.samples import CORPORA, ROOT, awkward_texts, contents, lines_of, quietly

TEXTS = [*awkward_texts(31, 100), *(line for path in CORPORA for line in lines_of(path)[:10])]
PROSE = "the cat sat on the mat\n"


def check_round_trip(tokenizer, original, folder):
    reference = tokenizers.Tokenizer.from_file(str(original))
    reference.no_padding(), reference.no_truncation()
    expected = [each.ids for each in reference.encode_batch(TEXTS)]
    tokenizer.save_pretrained(folder)
    saved = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    assert [each.ids for each in saved.encode_batch(TEXTS)] == expected
    theirs, again = AutoTokenizer.from_pretrained(folder), pickle.loads(pickle.dumps(load(folder)))
    assert theirs(TEXTS).input_ids == again(TEXTS).input_ids == expected
    for name in ("special_tokens_map", "chat_template", "padding_side", "model_input_names"):
        assert getattr(theirs, name) == getattr(again, name) == getattr(tokenizer, name)
    assert len(theirs) == len(again) == len(tokenizer)


@pytest.mark.parametrize("name", ON_THE_HUB)
def test_a_hub_model_keeps_its_ids_and_settings(name, hub, theirs, tmp_path):
    with quietly():
        check_round_trip(hub(name), hub_file(name), tmp_path)
    for setting in (
        *("special_tokens_map", "extra_special_tokens", "chat_template", "model_max_length"),
        *("padding_side", "truncation_side", "model_input_names"),
    ):
        assert getattr(hub(name), setting) == getattr(theirs(name), setting), setting


@pytest.mark.parametrize("family", SHAPES)
def test_every_other_family_keeps_its_ids(family, tmp_path):
    original = tmp_path / "tokenizer.json"
    original.write_text(in_shape_of(family), encoding="utf-8")
    with quietly():
        check_round_trip(load(original), original, tmp_path / "saved")


def with_config(folder, **settings):
    trained("wordpiece").save_pretrained(folder)
    path = folder / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | settings))
    return folder


def test_unknown_settings_are_kept_but_not_those_of_the_old_files(tmp_path):
    kept = {"processor_class": "P", "response_template": None, "mine": {"a": [1]}}
    dropped = {"name_or_path": "x", "tokenizer_file": "/x", "use_auth_token": "made-up"}
    tokenizer = load(with_config(tmp_path / "a", **kept, **dropped))
    tokenizer.add_tokens(["qzx"])
    pickle.loads(pickle.dumps(tokenizer)).save_pretrained(tmp_path / "b")
    config = json.loads((tmp_path / "b/tokenizer_config.json").read_bytes())
    assert kept.items() <= config.items()
    assert not dropped.keys() & config.keys()
    assert b"made-up" not in b"".join(contents(tmp_path / "b").values())


@pytest.mark.parametrize(
    ("in_config", "files", "expected"),
    [
        ("a\né", {}, "a\né"),
        ("a", {"chat_template.jinja": "b\r\nc"}, "b\nc"),
        (None, {"chat_template.json": '{"chat_template": "a"}'}, None),
        ([{"name": n, "template": n[0]} for n in ("default", "t")], {}, {"default": "d", "t": "t"}),
        ("a", {"additional_chat_templates/t.jinja": "b"}, {"t": "b"}),
    ],
)
def test_chat_templates(tmp_path, in_config, files, expected):
    first, second = with_config(tmp_path / "a", chat_template=in_config), tmp_path / "b"
    for name, text in files.items():
        (first / name).parent.mkdir(exist_ok=True)
        (first / name).write_bytes(text.encode())
    for _ in range(2):
        load(first).save_pretrained(second)
    for folder in (first, second):
        assert load(folder).chat_template == expected
        assert AutoTokenizer.from_pretrained(folder).chat_template == expected


def test_a_chat_template_is_neither_removed_nor_written_elsewhere(tmp_path):
    (with_config(tmp_path) / "chat_template.jinja").write_text("by hand")
    with pytest.warns(SubwordWarning, match="was there before"):
        trained("bpe").save_pretrained(tmp_path)
    assert load(tmp_path).chat_template == "by hand"
    with pytest.raises(SubwordError, match="cannot be that of a file"):
        load(tmp_path, chat_template={"../x": "a"}).save_pretrained(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def save_with_templates(folder, template):
    tokenizer = copy.copy(trained("wordpiece"))
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)


TEMPLATES = [None, "one\ntwo", {"default": "d", "t[0]": "t"}, {"rag": "r", "tools": "t"}]


@pytest.mark.parametrize("first", TEMPLATES[1:], ids=str)
@pytest.mark.parametrize("second", TEMPLATES, ids=str)
def test_the_chat_templates_that_a_save_wrote_go_with_their_tokenizer(tmp_path, first, second):
    save_with_templates(tmp_path / "used", first)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        save_with_templates(tmp_path / "used", second)
    save_with_templates(tmp_path / "new", second)
    used, new = (
        {path.relative_to(folder): path.is_dir() or path.read_bytes() for path in folder.rglob("*")}
        for folder in (tmp_path / "used", tmp_path / "new")
    )
    assert used == new
    assert load(tmp_path / "used").chat_template == second


def test_an_edited_chat_template_stays_even_once_it_is_saved_back(tmp_path):
    save_with_templates(tmp_path, {"default": "a\nb", "rag": "r", "tools": "t"})
    (tmp_path / "chat_template.jinja").write_bytes(b"a\r\nb")  # line ends are no edit
    (tmp_path / "additional_chat_templates/rag.jinja").write_text("edited")
    load(tmp_path).save_pretrained(tmp_path)
    with pytest.warns(SubwordWarning, match="rag.jinja was there before"):
        save_with_templates(tmp_path, None)
    assert load(tmp_path).chat_template == {"rag": "edited"}


@pytest.mark.parametrize("listed", [None, 5, "ab", {"../outside.jinja": "0"}], ids=str)
def test_a_chat_template_that_is_not_listed_stays(tmp_path, listed):
    save_with_templates(tmp_path, "a")
    own = json.loads((tmp_path / "subword.json").read_bytes())
    (tmp_path / "subword.json").write_text(json.dumps(own | {"chat_templates": listed}))
    with pytest.warns(SubwordWarning, match="was there before"):
        save_with_templates(tmp_path, None)
    assert load(tmp_path).chat_template == "a"


@pytest.mark.parametrize(
    ("pair", "as_strings", "has_plain_files"),
    [
        (["a", '"\\'], True, True),
        (["a", "#version"], True, True),
        (["a", " "], False, False),
        (["a", "\n"], True, False),
        (["\r", "a"], True, False),
        (["#version", "a"], False, False),
    ],
)
def test_merges_are_spelt_as_each_file_can_hold_them(tmp_path, pair, as_strings, has_plain_files):
    file = tokenizer_json(trained("byte-level").blueprint)
    tokens = dict.fromkeys([*file["model"]["vocab"], *pair, "".join(pair)])
    vocab = {token: id_ for id_, token in enumerate(tokens)}
    merges = [*file["model"]["merges"], pair]
    file["model"] |= {"vocab": vocab, "merges": merges}
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    load(tmp_path).save_pretrained(tmp_path)
    saved = {name: data.decode() for name, data in contents(tmp_path).items()}
    lines = [f"{left} {right}" for left, right in merges]
    if as_strings:
        file["model"]["merges"] = lines
    assert saved["tokenizer.json"] == json.dumps(file, ensure_ascii=False)
    if has_plain_files:
        assert saved["vocab.json"] == json.dumps(vocab, ensure_ascii=False) + "\n"
        assert saved["merges.txt"].split("\n") == ["#version: 0.2", *lines, ""]
    else:
        assert not {"vocab.json", "merges.txt"} & saved.keys()


def test_a_pause_that_starts_as_another_ends_leaves_the_collector_on(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(gc, "isenabled", lambda: False)  # as it was a moment before
        with collector_paused():
            pass
    assert gc.isenabled()


def test_the_work_of_loading_is_in_proportion_to_the_special_tokens(tmp_path):
    def calls(count):
        folder = with_config(tmp_path, additional_special_tokens=[f"<x{n}>" for n in range(count)])
        load(folder).save_pretrained(folder)
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            load(folder)
        finally:
            sys.setprofile(None)
        return len(events)

    assert calls(2000) < 5 * calls(500)


@pytest.mark.parametrize(
    "files",
    [
        {"vocab.txt": PROSE},
        {"vocab.txt": "the\t9\nof\t5\nand\t4\n[UNK]\n"},
        {"merges.txt": PROSE, "vocab.json": '{"cat": 7}', "added_tokens.json": '{"mat": 1}'},
        {"tokenizer.json": '{"notes": "mine"}'},
        {"subword.json": '{"notes": "mine"}'},
    ],
)
def test_a_users_files_are_not_replaced(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    before = contents(tmp_path)
    for write in (check_tokenizer_folder, trained("wordpiece").save_pretrained):
        with pytest.raises(SubwordError, match="not belong to a tokenizer") as caught:
            write(tmp_path)
        assert all(name in str(caught.value) for name in files)
    assert contents(tmp_path) == before


def test_a_word_list_that_was_written_over_our_vocab_txt_is_not_replaced(tmp_path):
    trained("wordpiece").save_pretrained(tmp_path)
    (tmp_path / "vocab.txt").write_text("the\nof\nand\n")
    with pytest.raises(SubwordError, match=r"vocab\.txt does not belong to a tokenizer"):
        trained("bpe").save_pretrained(tmp_path)


def test_the_manifest_lists_what_was_written(tmp_path):
    trained("bpe").save_pretrained(tmp_path)
    listed = json.loads((tmp_path / "subword.json").read_bytes())["files"]
    assert {*listed, "subword.json"} == set(contents(tmp_path))


def test_every_folder_of_a_release_is_replaced(tmp_path):
    trained("word").save_pretrained(tmp_path / "expected")
    manifests = sorted((ROOT / "tests/stored").rglob("subword.json"))
    assert manifests
    for number, manifest in enumerate(manifests):
        unlisted = shutil.ignore_patterns("*chat_template*")  # which stay, with a warning
        folder = shutil.copytree(manifest.parent, tmp_path / str(number), ignore=unlisted)
        trained("word").save_pretrained(folder)
        assert contents(folder) == contents(tmp_path / "expected")


def test_a_vocab_txt_with_an_odd_unknown_token_is_replaced(tmp_path):
    (tmp_path / "odd.txt").write_text("???\na\n")
    for _ in range(2):
        load(tmp_path / "odd.txt", unk_token="???").save_pretrained(tmp_path / "out")
    trained("word").save_pretrained(tmp_path / "out")
    assert not (tmp_path / "out/vocab.txt").exists()


@pytest.mark.parametrize(
    "files",
    [
        {"vocab.txt": "[UNK]\na\n", "added_tokens.json": '{"b": 2}'},
        {"vocab.json": '{"a": 0, "b</w>": 1, "ab</w>": 2}', "merges.txt": "a b</w>\n"},
        {"tokenizer.json": '{"model": {"type": "Novel"}}', "special_tokens_map.json": "{}"},
    ],
)
def test_another_programs_tokenizer_is_replaced_even_if_not_implemented(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    trained("word").save_pretrained(tmp_path)
    assert set(contents(tmp_path)) == {"tokenizer.json", "tokenizer_config.json", "subword.json"}


def test_tokenizer_json_gives_back_any_blueprints_ids_without_a_warning(tmp_path):
    (tmp_path / "twice.txt").write_text("[UNK]\na\n\nb\na\n")
    trained("bpe").save_pretrained(tmp_path / "dropping")
    file = json.loads((tmp_path / "dropping/tokenizer.json").read_bytes())
    file["model"]["unk_token"] = None
    (tmp_path / "dropping/tokenizer.json").write_text(json.dumps(file))
    with quietly():
        odd = [load(tmp_path / "twice.txt"), load(tmp_path / "dropping")]
        odd.append(load(tmp_path / "dropping", pattern="[A-Z]|\\S", do_lower_case=True))
    odd[1].add_tokens(["zq", "the", "aq"])
    for tokenizer in [*odd, *map(trained, KINDS)]:
        blueprint = tokenizer.blueprint
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            shadowed = blueprint.model.vocabulary.shadowed()
            again = read_tokenizer_json(tokenizer_json(blueprint), shadowed)
        assert again.vocabulary.tokens == blueprint.vocabulary.tokens
        assert again.added == blueprint.added
        assert Tokenizer(again)(TEXTS).input_ids == tokenizer(TEXTS).input_ids


def test_an_input_is_not_replaced(tmp_path):
    trained("wordpiece").save_pretrained(tmp_path)
    check_tokenizer_folder(tmp_path, [tmp_path / "corpus.txt"])
    with pytest.raises(SubwordError, match=r"vocab\.txt is an input too"):
        check_tokenizer_folder(tmp_path, [tmp_path / "vocab.txt"])
    with pytest.raises(SubwordError, match=r"inputs? too"):
        check_tokenizer_folder(tmp_path, [tmp_path])


@pytest.mark.parametrize("kind", ["wordpiece", "byte-level", "word"])
@pytest.mark.parametrize("damaged", ["tokenizer.json", "vocab.txt", "vocab.json", "merges.txt"])
def test_our_own_files_are_replaced_even_if_cut_short(tmp_path, kind, damaged):
    trained("bpe").save_pretrained(tmp_path / "expected")
    trained(kind).save_pretrained(folder := tmp_path / "out")
    if (path := folder / damaged).exists():
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    trained("bpe").save_pretrained(folder)
    assert contents(folder) == contents(tmp_path / "expected")


def test_the_tokenizer_in_a_models_folder_is_replaced(tmp_path, theirs):
    theirs("openai/whisper-tiny").save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "whisper"}')
    trained("wordpiece").save_pretrained(tmp_path)
    assert load(tmp_path)(TEXTS) == trained("wordpiece")(TEXTS)
    assert (tmp_path / "config.json").exists()


def _save_in_step(tokenizer, folders, barrier):
    for folder in folders:
        barrier.wait(60)
        tokenizer.save_pretrained(folder)


def test_two_writers_leave_the_files_of_one(tmp_path):
    context, kinds = multiprocessing.get_context("fork"), ["wordpiece", "bpe"]
    folders, barrier = [tmp_path / str(number) for number in range(30)], context.Barrier(2)
    writers = [
        context.Process(target=_save_in_step, args=(trained(kind), folders, barrier))
        for kind in kinds
    ]
    for kind, writer in zip(kinds, writers, strict=True):
        trained(kind).save_pretrained(tmp_path / kind)
        writer.start()
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0, 0]
    whole = [contents(tmp_path / kind) for kind in kinds]
    assert all(contents(folder) in whole for folder in folders)
