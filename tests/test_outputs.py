"""Users' files: what may be written over, and what may be removed."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deixis.cache.shards import Store
from deixis.outputs import check_output, open_output, remember_written, write_output
from deixis.types import DeixisError


@given(st.lists(st.tuples(st.sampled_from(["deixis", "forced", "user"]), st.binary(min_size=1, max_size=3))))
def test_what_a_user_wrote_last_is_replaced_only_by_force(tmp_path_factory, writes):
    path, ours = tmp_path_factory.mktemp("out") / "file", None
    for writer, data in writes:
        before = path.read_bytes() if path.exists() else None
        if writer == "user":
            path.write_bytes(data)
        elif writer == "forced" or before in (None, ours):
            write_output(path, data, force=writer == "forced")
            ours = data
        else:
            with pytest.raises(DeixisError, match="not overwritten"):
                write_output(path, data)
            data = before
        assert path.read_bytes() == data


def test_a_link_is_written_through_and_permissions_are_kept(tmp_path):
    (link := tmp_path / "link").symlink_to(target := tmp_path / "target")
    write_output(link, b"first")
    target.chmod(0o600)
    write_output(link, b"second")
    assert (link.is_symlink(), target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (True, b"second", 0o600)


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as reader:
        received = reader.submit(pipe.read_bytes)
        write_output(pipe, b"rows")
    assert (received.result(), pipe.is_fifo()) == (b"rows", True)


def test_an_edit_made_while_the_work_ran_is_kept(tmp_path):
    write_output(path := tmp_path / "answers.csv", b"old")
    with pytest.raises(DeixisError, match="not overwritten"), open_output(path) as file:
        file.write(b"new")
        path.write_bytes(b"corrected")
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [b"corrected"]


def test_not_even_force_replaces_an_input(tmp_path):
    write_output(path := tmp_path / "answers.csv", b"rows")
    with pytest.raises(DeixisError, match="an input of this command"):
        check_output(path, force=True, inputs=[path])


def test_clearing_the_cache_removes_only_what_deixis_wrote(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("DEIXIS_CACHE", str(tmp_path))
    names = ["scenes/beach.jpg", "scenes/x/mine.safetensors", f"parses/{'a' * 32}.safetensors", "networks/n/mine.bin"]
    theirs = [tmp_path / name for name in [*names, f"digests/{'b' * 32}", "scenes/x/.draft.partial"]]
    for path in [*theirs, download := tmp_path / "networks/n/fetched.bin"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"precious")
    remember_written(download)
    write_output(figure := tmp_path / "scenes/why.png", b"a figure")
    Store(tmp_path / "scenes/x").write([("a", {"rows": np.ones(3)})])
    assert cli("cache", "--clear").returncode == 0
    left = {path for path in tmp_path.rglob("*") if path.is_file() and path.parent.name != "written"}
    assert left == {*theirs, figure}
