"""Training never loses a model, and never reports a score that it did not earn."""

import json
import shutil
import zlib
from pathlib import Path

import huggingface_hub
import pytest
import tiny
import torch
from conftest import read_rows, write_rows
from PIL import Image
from runs import edit, held_out, train, weights
from safetensors.torch import load_file, save_file
from test_store import bottom_up
from torch.testing import assert_close

import deixis
from deixis.checkpoint.folder import read_description
from deixis.files import file_digest
from deixis.training.config import TrainingConfig
from deixis.training.loop import Trainer
from deixis.types import DeixisError
from deixis.workflows.settings import Circumstances, Request, portable, resolve_settings


def model_files(folder):
    return {path.name: file_digest(path) for path in folder.glob("*") if path.suffix in (".json", ".safetensors")}


def stop_at(patch, step, with_rationales=False):
    """Ctrl-C, at this step of the answer network or of the rationale network."""
    real, trainers = Trainer.step, []

    def stopping(self, *arguments):
        trainers.extend([self] * (self not in trainers))
        if len(trainers) > with_rationales and self.position.step >= step:
            raise KeyboardInterrupt
        real(self, *arguments)

    patch.setattr(Trainer, "step", stopping)


@pytest.fixture
def states_of(monkeypatch, tmp_path):
    """Runs some work, and gives the model that a kill -9 after each of its renames would have left in `out`."""

    def watch(out, work):
        real, states, copy = Path.replace, [], tmp_path / "as-killed"

        def replace(source, target):
            result = real(source, target)
            if Path(target).parent == out and (out / "model.json").exists():
                shutil.rmtree(copy, ignore_errors=True)
                description = deixis.load(shutil.copytree(out, copy, ignore=shutil.ignore_patterns("run"))).description
                assert all(file_digest(copy / name) == digest for name, digest in description.files.items())
                assert set(description.calibration) == set(description.subtasks)
                states.append((description.finished, description.subtasks, description.files["answer.safetensors"]))
            return result

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace)
            work()
        return list(dict.fromkeys(states))

    return watch


@pytest.mark.parametrize("folds", [1, 2])
def test_killed_at_any_moment_a_folder_holds_a_whole_calibrated_model(shapes, tmp_path, states_of, folds):
    out, data, both = tmp_path / "out", shapes / "choices.jsonl", ("answer", "rationale")
    *interim, first = states_of(out, lambda: train(data, out, "pptmco", settings={"folds": folds}))
    assert interim and not any(finished for finished, *_ in interim) and first[:2] == (True, both)
    old, new = states_of(out, lambda: train(data, out, "pptmco", seed=1, settings={"folds": folds}, force=True))
    assert old == first and new[:2] == (True, both) and new != old


def test_ctrl_c_leaves_a_finished_model_as_it_was_and_says_how_to_carry_on(shapes, tmp_path, monkeypatch, cli):
    command = ["train", "pptmco", shapes / "choices.jsonl", "--out", tmp_path, "--preset", "tiny", "--set", "folds=1"]
    cli(*command, "--epochs", "1")
    before = model_files(tmp_path)
    stop_at(monkeypatch, 0, with_rationales=True)
    assert cli(*command, "--epochs", "1").returncode == 0
    stopped = cli(*command, "--epochs", "3")
    assert (stopped.returncode, model_files(tmp_path)) == (130, before) and "same command carries on" in stopped.stderr


def test_a_model_whose_state_is_gone_is_not_replaced_by_other_data(data, tmp_path):
    train(data, out := tmp_path / "out")
    before = model_files(out)
    for state in out.glob("run/*/*.safetensors"):
        state.unlink()
    with pytest.raises(DeixisError, match="holds another run"):
        train(edit(data, lambda _: {"answer": "other"}), out)
    assert model_files(out) == before


def test_an_interrupted_model_without_validation_shows_no_confidence(data, tmp_path, monkeypatch, cli):
    stop_at(monkeypatch, 3)
    with pytest.raises(KeyboardInterrupt):
        train(data, tmp_path / "out", val="none")
    done = cli("ask", data.with_name("0.png"), "Is the shape red?", "--model", tmp_path / "out")
    assert "(not calibrated)" in done.stdout and "interrupted" in done.stderr


def test_a_run_resumes_after_a_rewrite_that_computes_the_same_and_not_after_one_that_does_not(
    data, tmp_path, monkeypatch
):
    def written(source):
        def customise(network):
            network.attention.register_forward_hook(eval(source))

        return {"customise": customise, "epochs": 3}

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at(patch, 3)
        train(data, tmp_path / "out", **written("lambda _, __, scores: scores * 2"))
    with pytest.raises(DeixisError, match="what the model computes"):
        train(data, tmp_path / "out", **written("lambda _, __, scores: scores * 5"))
    train(data, tmp_path / "out", **written("lambda module, inputs, output: output + output"))
    train(data, tmp_path / "unbroken", **written("lambda _, __, scores: scores * 2"))
    assert_close(weights(tmp_path / "out"), weights(tmp_path / "unbroken"))


def test_a_run_keeps_the_hub_commit_that_it_began_with(monkeypatch):
    request = Request.of("pptmco", None, None, {"sentences": "someone/encoder"})
    recorded = portable(resolve_settings(Request.of("pptmco", None, None, None), Circumstances()).settings)
    recorded["perception"]["sentences"] |= {"name": "someone/encoder", "revision": "a" * 40}
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: f"/{'b' * 40}/config.json")
    resumed = resolve_settings(request, Circumstances(resumed=recorded)).settings
    assert resumed.perception.sentences.revision == "a" * 40


def test_a_broken_download_is_a_message(monkeypatch):
    def broken(*_, **__):
        raise RuntimeError("the connection was closed")

    for name in ("hf_hub_download", "snapshot_download"):
        monkeypatch.setattr(huggingface_hub, name, broken)
    with pytest.raises(DeixisError, match="hf:someone/model"):
        deixis.export("hf:someone/model", "never-written")


def test_validation_builds_its_inputs_outside_autocast(monkeypatch):
    task, modes = tiny.open_task(4), []
    real = type(task).inputs
    monkeypatch.setattr(
        type(task), "inputs", lambda *given: modes.append(torch.is_autocast_enabled("cpu")) or real(*given)
    )
    Trainer(tiny.stcgn(), task, TrainingConfig(precision="bf16")).validate(task)
    assert modes == [False]


def test_groups_on_both_sides_are_stated_beside_the_score(data, tmp_path, cli):
    rows = read_rows(edit(data, lambda number: {"patient": number // 8}))
    first, second = write_rows(data, rows[:12]), write_rows(data.with_name("val.jsonl"), rows[12:])
    options = ["--group-by", "patient", "--preset", "tiny", "--epochs", "1", "--out", tmp_path / "out"]
    assert (
        "1 groups are in both training and validation" in cli("train", "stcgn", first, "--val", second, *options).stdout
    )


def test_resized_and_resaved_copies_are_counted_and_kept_together(photos, tmp_path):
    rows = {"original": [], "copy": []}
    for number, path in enumerate(sorted(photos.iterdir()) * 2):
        photo = Image.open(path).transpose(Image.Transpose.ROTATE_180) if number > 2 else Image.open(path)
        photo.save(tmp_path / f"original{number}.png")
        photo.resize((photo.width // 3, photo.height // 3)).save(tmp_path / f"copy{number}.jpg", quality=50)
        for name, suffix in (("original", "png"), ("copy", "jpg")):
            rows[name].append(
                {"image": f"{name}{number}.{suffix}", "question": "Which?", "answer": number, "boxes": []}
            )
    train(write_rows(tmp_path / "both.jsonl", rows["original"] + rows["copy"]), tmp_path / "out")
    first, second = held_out(tmp_path / "out")
    assert second == first + 6
    train(write_rows(tmp_path / "originals.jsonl", rows["original"][:4]), tmp_path / "four", val="none")
    assert (
        deixis.evaluate(write_rows(tmp_path / "copies.jsonl", rows["copy"]), tmp_path / "four")["images_trained_on"]
        == 4
    )


def test_test_rows_are_never_validated_on(data, tmp_path):
    edit(data, lambda number: {"split": "train" if number < 18 else "test"})
    with pytest.raises(DeixisError, match="no row's split is val"):
        train(data, tmp_path / "out", val=data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "starter", "preset": "small-paper"}, "--preset small-paper has no effect"),
        ({"settings": {"frozen": "nothing"}}, "no weight's name holds 'nothing'"),
        ({"settings": {"held_out": 0.3}, "val": "none"}, "data.held_out has no effect"),
        ({"settings": {"plateau_factor": 0.1}}, "in the cosine schedule"),
        ({"settings": {"gamma": 0.5}}, "while training.pemrc is off"),
        ({"settings": {"noam_peak": 0.01}}, "has no Transformer"),
        ({"settings": {"rehearsed": 9}}, "without --from"),
        ({"trackers": ["notebook"]}, "there is no tracker"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_setting_that_cannot_take_effect_is_refused(data, tmp_path, options, message):
    with pytest.raises(DeixisError, match=message):
        train(data, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_each_weight_that_from_drops_is_named(data, tmp_path, capsys):
    train(data, tmp_path / "first", epochs=1)
    given = weights(tmp_path / "first")
    name = next(name for name in given if "gru" in name)
    save_file(given | {name: torch.zeros(3)}, tmp_path / "some.safetensors")
    train(data, tmp_path / "second", epochs=1, start=tmp_path / "some.safetensors")
    assert f"are left out: {name}\n" in capsys.readouterr().err


def test_modules_without_an_input_are_off(tmp_path, own_cache, capsys):
    deixis.import_features(bottom_up(tmp_path), "mine")
    rows = [{"image": f"{7 + n}.jpg", "question": "Which?", "choices": ["a", "b"], "label": n} for n in range(2)]
    table = write_rows(tmp_path / "q.jsonl", rows)
    train(table, tmp_path / "out", "pptmco", features="mine", epochs=1)
    config, summary = read_description(tmp_path / "out").config, capsys.readouterr().err
    assert (config["positions"], config["depth_attention"]) == ("2d", False)
    assert "Switched off:     all that reads depth" in summary and "Taken as right:   in row" in summary
    with pytest.raises(DeixisError, match="depth_attention=True has no effect"):
        train(table, tmp_path / "other", "pptmco", features="mine", settings={"depth_attention": True})


def test_a_vcr_file_is_refused_by_a_model_without_rationales(shapes, tmp_path):
    rows = [
        {key: value for key, value in row.items() if "rationale" not in key}
        for row in read_rows(shapes / "choices.jsonl")
    ]
    train(write_rows(tmp_path / "q.jsonl", rows), tmp_path / "out", "pptmco", images=shapes, epochs=1)
    (tmp_path / "vcr1images").mkdir()
    (tmp_path / "vcr1images/a.json").write_text('{"boxes": []}')
    four = [["a"], ["b"], ["c"], ["d"]]
    row = {"annot_id": "0", "img_fn": "a.jpg", "metadata_fn": "a.json", "objects": [], "question": ["Why"]}
    vcr = write_rows(tmp_path / "test.jsonl", [row | {"answer_choices": four, "rationale_choices": four}])
    with pytest.raises(DeixisError, match="trained without rationales"):
        deixis.predict(vcr, tmp_path / "leaderboard.csv", tmp_path / "out")


def test_an_export_answers_alike_and_keeps_nothing_of_the_questions(data, tmp_path):
    train(edit(data, lambda number: {"question": "Is Kowalczyk ill?"} if number % 2 else {}), tmp_path / "run")
    export = deixis.export(tmp_path / "run", tmp_path / "shared")
    names = ["README.md", "answer.safetensors", "depth_head.safetensors", "familiar.safetensors", "model.json"]
    assert sorted(path.name for path in export.iterdir()) == names
    text = (export / "model.json").read_text() + (export / "README.md").read_text()
    for private in (str(tmp_path), "Kowalczyk", str(zlib.crc32(b"kowalczyk")), "val_loss", '": "/'):
        assert private not in text
    assert set(load_file(export / "familiar.safetensors")) == {"pictures", "pictures.threshold"}
    assert "| `facebook/detr-resnet-50` | apache-2.0 |" in text.replace("Apache", "apache")
    assert deixis.evaluate(data, export)["accuracy"] == deixis.evaluate(data, tmp_path / "run")["accuracy"]
    with pytest.raises(DeixisError, match="not empty"):
        deixis.export(tmp_path / "run", export)
    assert "questions" in deixis.load(deixis.export(tmp_path / "run", export, with_questions=True, force=True)).familiar
    (export / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(DeixisError, match="newer than this Deixis"):
        deixis.load(export)


def test_an_export_drops_a_format_1_models_word_checksums(tmp_path):
    old = shutil.copytree(Path(__file__).parent / "stored/format-1/interrupted/out", tmp_path / "old")
    assert zlib.crc32(b"color") in read_description(old).familiar_words
    assert read_description(deixis.export(old, tmp_path / "shared")).familiar_words == ()


@pytest.mark.parametrize("name", ["b.png", "model.json", "answer.safetensors", "mine.csv"])
def test_out_and_explain_leave_a_users_file_alone(shapes, tmp_path, cli, name):
    (target := tmp_path / name).write_bytes(contents := "image|question\na.jpg|q\n".encode("utf-16"))
    commands = [["predict", shapes / "open.jsonl", "--out", target]]
    commands += [["ask", shapes / "0.png", "Why?", "--explain", target]] * name.endswith(".png")
    for command in commands:
        assert (cli(*command).returncode, target.read_bytes()) == (2, contents)
    assert cli(*commands[-1], "--force").returncode == 0 and target.read_bytes() != contents
