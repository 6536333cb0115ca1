import base64
import errno
import os
import pickle

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deixis
from deixis import digests
from deixis import locations as location
from deixis.cache import shards
from deixis.cache.codec import record_parse, record_scene
from deixis.cache.importers import image_id
from deixis.cache.shards import Store
from deixis.types import DeixisError


def record(rows):
    return {"rows": np.arange(rows * 3, dtype=np.float16).reshape(rows, 3)}


@given(st.dictionaries(st.text(max_size=5), st.integers(1, 5), max_size=20))
def test_what_is_written_is_found_and_read_back(tmp_path_factory, sizes):
    folder, items = tmp_path_factory.mktemp("store"), [(key, record(rows)) for key, rows in sizes.items()]
    first, second = Store(folder), Store(folder)  # two commands at once
    first.write(items[::2])
    second.write(items[1::2])
    first.refresh()
    assert first.missing([*sizes, "never written"]) == ["never written"]
    for (_, expected), position in zip(items, first.find(sizes), strict=True):
        np.testing.assert_array_equal(first.read(position)["rows"], expected["rows"])


@pytest.mark.parametrize("damage", [lambda data: data[:-4], lambda data: data[:-1] + b"\x7f", lambda data: b""])
def test_a_damaged_shard_is_dropped_and_the_others_stay(tmp_path, damage, monkeypatch):
    monkeypatch.setattr(digests, "SETTLED_SECONDS", -1)
    Store(tmp_path).write([("a", record(2))])
    (shard,) = tmp_path.iterdir()
    Store(tmp_path).write([("b", record(2))])
    shard.write_bytes(damage(shard.read_bytes()))
    os.utime(shard, (1, 1))
    assert Store(tmp_path).missing("ab") == ["a"]


def test_work_done_before_a_failure_is_kept(tmp_path):
    def records():
        yield "a", record(1)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Store(tmp_path).write(records())
    assert Store(tmp_path).missing("a") == []


def test_a_full_disk_loses_nothing_that_was_saved(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (store := Store(tmp_path)).write([("a", record(1))])
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        store.write([("b", record(1))])
    assert (Store(tmp_path).missing("ab"), len(list(tmp_path.iterdir()))) == (["b"], 1)


def test_a_stream_is_written_in_bounded_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 100)
    Store(tmp_path).write((str(number), record(10)) for number in range(10))
    assert len(list(tmp_path.iterdir())) == 5


FEATURES = np.random.default_rng(0).random((2, 3, 8), np.float32)
BOXES = np.array([[0, 0, 100, 50], [20, 10, 200, 100], [5, 5, 50, 50]], np.float32)
SIZE = (200, 100)


def bottom_up(folder, features=FEATURES):
    def encoded(array):
        return base64.b64encode(array.tobytes()).decode()

    lines = [
        f"{7 + number}\t200\t100\t3\t{encoded(BOXES)}\t{encoded(rows)}\r\n" for number, rows in enumerate(features)
    ]
    (path := folder / "features.tsv").write_text("".join(lines))
    return path


def npz(folder, transpose):
    for number, rows in enumerate(FEATURES):
        arrays = {"x": rows.T if transpose else rows, "bbox": BOXES, "image_w": 200, "image_h": 100}
        np.savez(folder / f"COCO_val2014_{7 + number:012d}.jpg.npz", **arrays, info=np.array({"pickled": 1}))
    return folder


def ban(folder, adaptive, index=None):
    with h5py.File(path := folder / "train.hdf5", "w") as file:
        join = np.concatenate if adaptive else np.stack
        spatial = np.hstack([BOXES / np.tile(SIZE, 2), np.zeros((3, 2))])
        file["image_features"], file["image_bb"], file["spatial_features"] = (
            join(FEATURES),
            join([BOXES] * 2),
            join([spatial] * 2),
        )
        if adaptive:
            file["pos_boxes"] = [[0, 3], [3, 6]]
    (folder / "train_imgid2idx.pkl").write_bytes(pickle.dumps(index or {8: 1, 7: 0}, protocol=2))
    return path


@pytest.mark.parametrize(
    "write",
    [bottom_up, lambda f: npz(f, True), lambda f: npz(f, False), lambda f: ban(f, True), lambda f: ban(f, False)],
)
def test_every_published_layout_gives_the_same_scenes(tmp_path, own_cache, write):
    path = write(tmp_path)
    assert deixis.import_features(path, "mine") == {"added": 2, "total": 2}
    assert deixis.import_features(path, "mine") == {"added": 0, "total": 2}
    store = Store(location.imported_folder("mine"))
    scene = record_scene(store.read(store.find([image_id("val/COCO_val2014_000000000008.jpg")])[0]), "")
    assert scene.size == SIZE
    np.testing.assert_allclose(scene.features[1:], FEATURES[1], atol=1e-3)
    np.testing.assert_allclose(scene.boxes * np.tile(SIZE, 2), [[0, 0, *SIZE], *BOXES], atol=1e-3)


def test_an_index_that_would_run_code_is_refused(tmp_path, own_cache):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(DeixisError, match="asks to run"):
        deixis.import_features(ban(tmp_path, True, Trap()), "mine")
    assert not (tmp_path / "ran").exists()


def test_other_features_cannot_slip_in_under_a_used_name(tmp_path, own_cache):
    deixis.import_features(bottom_up(tmp_path), "mine")
    with pytest.raises(DeixisError, match="already holds something else"):
        deixis.import_features(bottom_up(tmp_path, FEATURES * 2), "mine")
    with pytest.raises(DeixisError, match="4 wide, but 'mine' holds features 8 wide"):
        deixis.import_features(bottom_up(tmp_path, FEATURES[..., :4]), "mine")


def test_a_cut_file_names_its_row(tmp_path, own_cache):
    (path := bottom_up(tmp_path)).write_bytes(path.read_bytes()[:-30])
    with pytest.raises(DeixisError, match="row 2"):
        deixis.import_features(path, "mine")


def test_a_conllu_paragraph_is_one_question_with_several_roots(tmp_path, own_cache):
    def sentence(first, second):
        root = f"1\t{first}\t_\tX\tVB\t_\t0\troot\t_\t_"
        return f"# text = {first}{second}\n{root}\n2\t{second}\t_\tPUNCT\t_\t_\t1\tpunct\t_\t_\n\n"

    (path := tmp_path / "q.conllu").write_text(
        f"# newpar\n{sentence('Look', '.')}{sentence('Why', '?')}# newpar\n{sentence('Who', '?')}"
    )
    assert deixis.import_features(path, "stanford")["added"] == 2
    store = Store(location.imported_folder("stanford"))
    parse = record_parse(store.read(store.find(["Look. Why?"])[0]))
    assert (parse.heads, parse.tags) == ((-1, 0, -1, 2), ("VB", "PUNCT") * 2)


def test_clearing_leaves_imports_unless_they_are_named(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("DEIXIS_CACHE", str(tmp_path))
    deixis.import_features(bottom_up(tmp_path), "mine")
    Store(tmp_path / "scenes/x").write([("a", record(1))])
    assert "scenes" in cli("cache").stdout
    assert "scenes" not in cli("cache", "--clear").stdout
    assert location.imported_names() == ["mine"] and (tmp_path / "features.tsv").exists()
    assert cli("cache", "--clear", "..").returncode == 2
    cli("cache", "--clear", "mine")
    assert location.imported_names() == []
