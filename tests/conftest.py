import functools
import os
import signal

import pytest

from bpe import BPETrainer
from subword import SubwordError, load
from tests.samples import CORPORA, quietly
from wordpiece import WordPieceTrainer

os.environ["TOKENIZERS_PARALLELISM"] = "false"


@pytest.fixture(scope="session")
def hub():
    """Load a Hub model. Offline, the test is skipped, except in CI."""

    @functools.cache
    def fetch(name):
        try:
            return load(name)
        except SubwordError as error:
            if os.environ.get("CI") or not isinstance(error, OSError):
                raise
            pytest.skip(f"the Hugging Face Hub is out of reach: {error}")

    return fetch


@pytest.fixture(scope="session")
def theirs(hub):
    """transformers' tokenizer for a Hub model."""
    from transformers import AutoTokenizer

    @functools.cache
    def fetch(name):
        hub(name)
        return AutoTokenizer.from_pretrained(name)

    return fetch


@pytest.fixture(scope="session")
def wordpiece():
    with quietly():
        return WordPieceTrainer(vocab_size=5000).train(CORPORA)


@pytest.fixture(scope="session")
def bpe():
    with quietly():
        return BPETrainer(vocab_size=5000).train(CORPORA)


@pytest.fixture
def small_blocks(monkeypatch):
    """Make short inputs cross the boundaries that long ones do."""
    for module in ("pipeline.blocks", "encoding.engine.encoder"):
        monkeypatch.setattr(f"subword.{module}.BLOCK_BYTES", 300)
    monkeypatch.setattr("subword.reading.rows._CHUNK_BYTES", 75)
    monkeypatch.setattr("subword.reading.plain._READ_BYTES", 37)


@pytest.fixture
def ctrl_c():
    """SIGINT works, here and in subprocesses. A shell's background job starts with it ignored."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)
