"""The real readers of what is exported. Without one, its tests skip, except in CI."""

import importlib
import json
import os
import shutil
import subprocess

import pytest


def needed(module):
    return (importlib.import_module if os.environ.get("CI") else pytest.importorskip)(module)


def program(name):
    if not shutil.which(name) and not os.environ.get("CI"):
        pytest.skip(f"llama.cpp's {name} is not on PATH")
    return name


def tiktoken_of(folder):
    tiktoken = needed("tiktoken")
    beside = json.loads((folder / "tiktoken.json").read_text("utf-8"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_CACHE_DIR", "")
        ranks = needed("tiktoken.load").load_tiktoken_bpe(str(folder / "tokenizer.tiktoken"))
    return tiktoken.Encoding(
        "ours",
        pat_str=beside["pattern"],
        mergeable_ranks=ranks,
        special_tokens=beside["special_tokens"],
    )


def sentencepiece_of(folder):
    return needed("sentencepiece").SentencePieceProcessor(str(folder / "tokenizer.model"))


def llama_ids(path, text, *flags):
    command = [program("llama-tokenize"), "-m", path, "--stdin", "--ids", "--no-escape", *flags]
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]
    return json.loads(done.stdout)


def llama_rows(path, texts, tokenizer):
    """Many texts in one run. llama.cpp takes the text between two special tokens by itself."""
    separator = tokenizer.eos_token or tokenizer.sep_token
    separator_id = tokenizer.convert_tokens_to_ids(separator)
    rows = [[]]
    for id_ in llama_ids(path, separator.join(texts), "--no-bos"):
        if id_ == separator_id:
            rows.append([])
        else:
            rows[-1].append(id_)
    return rows
