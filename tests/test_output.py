"""A writer replaces only its own kind of file, never an input, and in turn with other writers."""

import gc
import os
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from subword import Corpus, SubwordError, TokenDataset, load_arrays, save_arrays
from subword.output import OutputKind, check_file, check_folder, new_file, new_files
from tests.samples import contents

NOTES = OutputKind("notes", lambda file: file.read_text().startswith("note"), ("a", "b", "c"))


def write(folder, *names):
    with new_files(folder, NOTES) as partial:
        for name in names:
            (partial / name).write_text(f"note {names}")


def test_its_own_files_are_replaced_and_no_others(tmp_path):
    (tmp_path / "weights").write_text("mine")
    (tmp_path / "c").touch()
    write(tmp_path, "a", "b")
    write(tmp_path, "a")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a", "weights"]
    for name in "bc":
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(SubwordError, match=r"/b, .*/c do not belong to notes"):
        write(tmp_path, "a", "b")
    assert contents(tmp_path) == before


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with pytest.raises(SubwordError, match="b does not"), new_files(tmp_path, NOTES):
        (tmp_path / "b").write_text("mine")
    with pytest.raises(SubwordError, match="a does not"), new_file(tmp_path / "a", NOTES) as path:
        path.write_text("note")
        (tmp_path / "a").write_text("mine")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine", "mine"]


def test_an_input_is_known_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("d/out", "a")
    Path("link").symlink_to("d")
    names = ("d/out/a", "link/out/../out/a", "d", ".", "d/*/a", "**/a", f"file://{tmp_path}/d")
    for inputs in (*([name] for name in names), Corpus("link").sources):
        with pytest.raises(SubwordError, match="a is an input too"):
            check_folder("d/out", NOTES, inputs)
        with pytest.raises(SubwordError, match="a is an input too"):
            check_file("d/out/a", NOTES, inputs)
    write("d/.hidden", "a")
    check_folder("d/.hidden", NOTES, ["d", "-", "missing", "d/out/*"])


def test_writers_take_turns(tmp_path):
    barrier, failures = threading.Barrier(2), []

    def race(names):
        for number in range(60):
            barrier.wait(30)
            try:
                write(tmp_path / str(number), *names)
            except SubwordError as error:
                failures.append(error)

    threads = [threading.Thread(target=race, args=(names,)) for names in ("ab", "ac")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not failures
    for folder in tmp_path.iterdir():
        assert len(found := [file.read_text() for file in folder.iterdir()]) == 2
        assert found[0] == found[1]


def test_folders_are_synced_around_the_commit(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append(os.fstat(fd).st_ino))
    with new_files(tmp_path / "new", NOTES) as partial:
        (partial / "a").write_text("note")
        hidden = partial.stat().st_ino
    parent, file, folder = ((tmp_path / name).stat().st_ino for name in ("", "new/a", "new"))
    assert synced == [parent, file, hidden, folder, folder]
    with new_file(tmp_path / "new/a", NOTES) as path:
        path.write_text("note")
    assert synced[5:] == [(tmp_path / "new/a").stat().st_ino, folder]


def test_the_users_arrays_are_kept(wordpiece, tmp_path):
    for name in ("ids.npy", "x_labels.npy"):
        np.save(tmp_path / name, [7])
    before = contents(tmp_path)
    with pytest.raises(SubwordError, match=r"ids\.npy does not belong"):
        TokenDataset.from_texts(["a"], wordpiece).save(tmp_path)
    with pytest.raises(SubwordError, match=r"x_labels\.npy does not belong"):
        save_arrays({"labels": [1]}, tmp_path / "x")
    assert contents(tmp_path) == before
    save_arrays({"other": [1]}, tmp_path / "x")
    with pytest.raises(SubwordError, match=r"x_labels\.npy does not belong"):
        save_arrays({"labels": [1]}, tmp_path / "x")
    assert list(load_arrays(tmp_path / "x")) == ["other"]


def test_many_shards_do_not_use_up_the_file_descriptors(wordpiece, tmp_path):
    resource = pytest.importorskip("resource")
    dataset = TokenDataset.from_texts(["a"] * 140, wordpiece)
    dataset.store.shard_offsets = np.arange(141)
    dataset.store.open_shards = dict(enumerate(dataset.store.shard(0).reshape(140, 1)))
    dataset.save(tmp_path)
    gc.collect()  # earlier tests' commands leave hundreds of descriptors in garbage
    earlier, held = resource.getrlimit(resource.RLIMIT_NOFILE), []
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, earlier[1]))
    try:
        opened = [TokenDataset.open(tmp_path) for _ in range(8)]
        assert all(len(np.unique(one[:]["input_ids"], axis=0)) == 1 for one in opened)
        with suppress(OSError):
            while True:
                held.append(os.open(os.devnull, os.O_RDONLY))
        for use in (lambda: opened[0].row(0), lambda: TokenDataset.open(tmp_path)):
            with pytest.raises(SubwordError, match="Too many open files") as caught:
                use()
            assert "damaged" not in str(caught.value)
    finally:
        for descriptor in held:
            os.close(descriptor)
        resource.setrlimit(resource.RLIMIT_NOFILE, earlier)
