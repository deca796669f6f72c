"""Datasets that the second release encoded straight from a `.model` know that file still.

released_sentencepiece.json has that release's fingerprints of these small models, and the charsmap
that some of them hold: NFKC's rules for a few characters, and a space for a tab or a line end.
"""

import base64
import json
from pathlib import Path

import pytest
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from subword import SubwordError, TokenDataset, load
from subword.files.fingerprints import fingerprint, has_fingerprint

RELEASED = json.loads(Path(__file__).with_name("released_sentencepiece.json").read_text("utf-8"))


def written(folder, options):
    proto = ModelProto()
    proto.trainer_spec.model_type = 2 if "bpe" in options else 1
    proto.normalizer_spec.add_dummy_prefix = "prefix" in options
    proto.normalizer_spec.remove_extra_whitespaces = "collapse" in options
    if "charsmap" in options:
        proto.normalizer_spec.precompiled_charsmap = base64.b64decode(RELEASED["charsmap"])
    for piece, kind in (("<unk>", 2), ("<s>", 3), ("</s>", 3)):
        proto.pieces.add(piece=piece, type=kind)
    for piece in ("<sep>", "▁▁", "x|▁", "a b", "２ b"):
        if piece in options:
            proto.pieces.add(piece=piece, type=4)
    pieces = ["▁", "a", "b", "ガ", "▁a", "▁b"] + (["a▁b"] if "phrases" in options else [])
    for rank, piece in enumerate(pieces):
        proto.pieces.add(piece=piece, score=-1.0 - rank)
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.model").write_bytes(proto.SerializeToString())
    if "llama" in options:
        (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    return folder


def test_each_model_has_its_released_fingerprint_and_no_other_prefix(tmp_path):
    changed = 0
    for number, (stored, options) in enumerate(RELEASED["fingerprints"].items()):
        blueprint = load(written(tmp_path / str(number), options)).blueprint
        assert has_fingerprint(blueprint, stored), options
        changed += fingerprint(blueprint) != stored
        other = load(written(tmp_path / str(number), set(options) ^ {"prefix"}))
        assert not has_fingerprint(other.blueprint, stored), options
    assert changed > 25


def test_such_a_dataset_opens_with_the_file_or_a_save_of_it(tmp_path):
    stored, options = next(iter(RELEASED["fingerprints"].items()))
    tokenizer = load(written(tmp_path / "model", options))
    TokenDataset.from_texts(["a b"], tokenizer).save(tmp_path / "data")
    manifest = tmp_path / "data/manifest.json"
    assert fingerprint(tokenizer.blueprint) != stored
    manifest.write_text(manifest.read_text().replace(fingerprint(tokenizer.blueprint), stored))
    dataset = TokenDataset.open(tmp_path / "data")
    dataset.check_tokenizer(tokenizer)
    tokenizer.save_pretrained(tmp_path / "saved")
    dataset.check_tokenizer(load(tmp_path / "saved"))
    with pytest.raises(SubwordError, match="another tokenizer"):
        dataset.check_tokenizer(load(written(tmp_path / "other", [*options, "a b"])))
