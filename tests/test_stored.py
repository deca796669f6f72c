"""Files that earlier releases wrote still open, whole. A new version gets a new folder."""

import hashlib
import io
import json
import pickle
import shutil
from pathlib import Path

import pytest

from subword import (
    BasicTokenizer,
    Masker,
    SubwordError,
    TokenDataset,
    WordCounts,
    load,
    load_arrays,
)
from subword.errors import OWN_PACKAGES
from subword.files.fingerprints import fingerprint, has_fingerprint
from tests.kinds import trained_as_at_first as trained
from tests.samples import quietly
from tests.stored.uses import TEXT, still_asked, used

STORED = Path(__file__).parent / "stored" / "version1"
ANSWERS = json.loads((STORED / "pickles.json").read_bytes())
SECOND = STORED.with_name("version2")
FINGERPRINTS = json.loads((STORED / "fingerprints.json").read_bytes())


@pytest.mark.parametrize(
    ("name", "tokens"),
    [
        ("wordpiece", "[CLS] hug ##s , C++ pun [SEP]"),
        ("bpe", "[CLS] hug ##s , C++ pun [SEP]"),
    ],
)
def test_tokenizers(name, tokens):
    assert load(STORED / name).tokenize(TEXT, add_special_tokens=True) == tokens.split()


def test_counts():
    counts = WordCounts.load(STORED / "words.counts")
    assert dict(counts) == {"pun": 12, "hug": 10, "pug": 5, "hugs": 5, "bun": 4, ",": 1}
    assert counts.pre_tokenizer == BasicTokenizer.bert(never_split=["C++"])


def test_a_dataset_still_knows_its_tokenizer():
    tokenizer = load(STORED / "wordpiece")
    dataset = TokenDataset.open(STORED / "dataset", tokenizer)
    assert dataset[:]["input_ids"].tolist() == tokenizer([TEXT, "", "bun"], padding=True).input_ids
    assert (dataset[:]["labels"].tolist(), dataset.num_documents) == ([1, 0, 2], 2)


def test_arrays():
    assert load_arrays(STORED / "train")["input_ids"].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("name", "header", "open_"),
    [("wordpiece", "subword.json", load), ("dataset", "manifest.json", TokenDataset.open)],
)
def test_a_later_version_is_refused(tmp_path, name, header, open_):
    folder = shutil.copytree(STORED / name, tmp_path / name)
    (folder / header).write_text(
        json.dumps(json.loads((folder / header).read_bytes()) | {"version": 3})
    )
    with pytest.raises(SubwordError, match="upgrade subword"):
        open_(folder)


@pytest.mark.parametrize("name", ANSWERS)
def test_pickles(name, monkeypatch):
    monkeypatch.chdir(STORED)  # a dataset on disk is pickled as its path
    stored = pickle.loads((STORED / "pickles" / f"{name}.pickle").read_bytes())
    again = pickle.loads(pickle.dumps(stored))
    with quietly():
        assert used(name, stored) == used(name, again) == still_asked(name, ANSWERS[name])


@pytest.mark.parametrize("kind", FINGERPRINTS["trained"])
def test_training_gives_the_same_fingerprints_and_files(kind, tmp_path):
    """But for two corrections: a byte-level mask token takes its space, and merges are strings."""
    trained(kind).save_pretrained(tmp_path)
    assert fingerprint(load(tmp_path).blueprint) == fingerprint(trained(kind).blueprint)
    file = json.loads((tmp_path / "tokenizer.json").read_bytes())
    for token in file["added_tokens"]:
        assert token["lstrip"] == ((kind, token["content"]) == ("prefix space", "<mask>"))
        token["lstrip"] = False
    if merges := file["model"].get("merges"):
        file["model"]["merges"] = [m.split(" ") if isinstance(m, str) else m for m in merges]
    saved = json.dumps(file, ensure_ascii=False).encode()
    assert hashlib.sha256(saved).hexdigest() == FINGERPRINTS["files"][kind]
    (tmp_path / "tokenizer.json").write_bytes(saved)
    assert fingerprint(load(tmp_path / "tokenizer.json").blueprint) == FINGERPRINTS["trained"][kind]


@pytest.mark.parametrize("kind", FINGERPRINTS["trained"])
def test_a_tokenizer_trained_again_is_known_to_its_stored_datasets(kind):
    """Unless its mask token takes a space that the stored one left, which gives other ids."""
    blueprint, stored = trained(kind).blueprint, FINGERPRINTS["trained"]
    assert has_fingerprint(blueprint, stored[kind]) == (kind != "prefix space")
    assert not has_fingerprint(blueprint, stored["char" if kind == "word" else "word"])


@pytest.mark.parametrize("name", FINGERPRINTS["hub"])
def test_fingerprints_of_hub_models(name, hub):
    assert fingerprint(hub(name).blueprint) == FINGERPRINTS["hub"][name]


def answers(kind):
    found = json.loads((SECOND / f"{kind}.json").read_bytes())
    return pytest.mark.parametrize(("name", "answer"), found.items(), ids=found)


# One stored pattern names capitals, though it lower-cases.
pytestmark = pytest.mark.filterwarnings("ignore:The pattern's B can never match")


@answers("tokenizers")
def test_the_second_releases_tokenizers(name, answer, tmp_path):
    tokenizer = load(SECOND / "tokenizers" / name)
    assert used("rules", tokenizer) == answer
    with quietly():
        tokenizer.save_pretrained(tmp_path)
    assert used("rules", load(tmp_path)) == answer


@answers("counts")
def test_the_second_releases_counts(name, answer):
    assert used("words", WordCounts.load(SECOND / "counts" / f"{name}.counts")) == answer


@answers("datasets")
def test_the_second_releases_datasets_know_their_tokenizers(name, answer):
    folder = SECOND / "datasets" / name
    assert used("rows", TokenDataset.open(folder, load(SECOND / "tokenizers" / name))) == answer
    with quietly():
        pickled = pickle.loads((SECOND / "pickles" / f"rules_{name}.pickle").read_bytes())
    TokenDataset.open(folder, pickled)
    with pytest.raises(SubwordError, match="another tokenizer"):
        TokenDataset.open(folder, load(SECOND / "tokenizers" / "char"))


@answers("pickles")
def test_the_second_releases_pickles(name, answer, monkeypatch):
    monkeypatch.chdir(SECOND)
    with quietly():
        stored = pickle.loads((SECOND / "pickles" / f"{name}.pickle").read_bytes())
        again = pickle.loads(pickle.dumps(stored))
        if name == "learner_llama":  # the same ids, and its special tokens are recognised
            roles = {"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>"}
            answer = answer | {"roles": roles}
        assert used(name, stored) == used(name, again) == still_asked(name, answer)
    if not name.startswith(("function", "error", "warning")):
        assert our_names_in(pickle.dumps(stored)) == {"subword.stored.pickles.restore"}


def our_names_in(pickled):
    names = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    with quietly():
        Watching(io.BytesIO(pickled)).load()
    return {name for name in names if name.partition(".")[0] in OWN_PACKAGES}


def test_a_pickle_of_a_later_release_is_refused():
    restore, (kind, version, values) = BasicTokenizer().__reduce__()
    for arguments in ((kind, version + 1, values), ("Unheard", version, values)):
        with pytest.raises(SubwordError, match="upgrade subword"):
            restore(*arguments)


class Named(Masker):
    def __init__(self, name, tokenizer):
        super().__init__(tokenizer, seed=1)
        self.name, self._calls_seen = name, 3


def test_a_users_subclass_keeps_its_own_attributes():
    masker = Named("mine", load(STORED / "wordpiece"))
    again = pickle.loads(pickle.dumps(masker))
    assert (type(again), again.name, again._calls_seen) == (Named, "mine", 3)
    assert used("masker", again) == used("masker", masker)
