"""`subword compile` leaves no kernel for a later run."""

import json
import subprocess
import sys

import pytest

from subword import BPETrainer, ByteLevelTokenizer, UnigramTrainer, WordPieceTrainer
from subword.cli import compiling
from tests.samples import ROOT

UNUSED = """if True:
    import importlib, json, pkgutil
    from subword.cli import compiling
    from subword.native.kernel_cache import KernelCache

    for flags in compiling._REHEARSALS:
        compiling.rehearse(flags)
    used = {}
    for package in ("subword", "bpe", "unigram", "wordpiece"):
        for found in pkgutil.walk_packages([package], f"{package}."):
            if not found.name.startswith(("subword.__main__", "subword.transformers")):
                for value in vars(importlib.import_module(found.name)).values():
                    if isinstance(getattr(value, "_cache", None), KernelCache):
                        used[f"{value.__module__}.{value.__name__}"] = bool(value.signatures)
    print(json.dumps(used))
"""


def test_the_rehearsals_call_every_kernel():
    used = json.loads(subprocess.check_output([sys.executable, "-c", UNUSED], cwd=ROOT))
    assert len(used) > 100
    assert " ".join(name for name in used if not used[name]) == ""


def test_without_a_folder_to_write_it_says_what_to_set(run, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "file"))
    assert "Set NUMBA_CACHE_DIR" in run("compile", fails=True)


@pytest.mark.parametrize("trainer", [BPETrainer, UnigramTrainer, WordPieceTrainer])
@pytest.mark.parametrize("pre_tokenizer", [None, ByteLevelTokenizer()])
def test_compiling_ahead_reaches_the_end_of_learning(trainer, pre_tokenizer, monkeypatch):
    models = []
    learn = trainer.learn
    monkeypatch.setattr(trainer, "learn", lambda *given: models.append(learn(*given)))
    monkeypatch.setattr("gc.disable", lambda: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    compiling._learn(trainer(pre_tokenizer=pre_tokenizer, min_documents=3))
    assert [len(model.vocabulary) for model in models] == [600]
