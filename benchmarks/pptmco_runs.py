"""What PPTMCO's benchmarks share: one plain training run, and its scores."""

import deixis
from deixis.perception.settings import DINOV2
from recipes.coco import read_rows, write_rows


def answers_only(source, target, rows=None):
    """A copy of a file's first `rows` questions without their rationales, so that only Q->A is trained."""
    kept = [{name: value for name, value in row.items() if "rationale" not in name} for row in read_rows(source)]
    return write_rows(target, kept[:rows])


def trained(questions, out, epochs, preset="small-paper", settings=None, customise=None, seed=0):
    """The best epoch is chosen on a tenth of the training pictures. A finished run is not done again.

    The backbone is DINOv2, which shares no space with words: what the modules learn is then their own.
    """
    settings = {"data.folds": 1, "training.batch_size": 64, "perception.backbone": DINOV2.name} | (settings or {})
    options = {"preset": preset, "epochs": epochs, "seed": seed, "settings": settings, "customise": customise}
    held_out = deixis.train("pptmco", questions, out, **options)["scores"]
    print(f"{out.name}, held out of training: {held_out['q_a']:.1f}% of {held_out['questions']:,}", flush=True)
    return deixis.load(out, customise=customise)


def report(name, questions, model, knock_out=False):
    result = deixis.evaluate(questions, model, knock_out=knock_out)
    low, high = result["interval"]
    print(f"{name}: {result['q_a']:.1f}% of {result['questions']:,} ({low:.1f} to {high:.1f})", flush=True)
    for part, without in result.get("knocked_out", {}).items():
        print(
            f"  without {part}: {without['scores']['q_a']:.1f}% ({without['answers_changed']:.0f}% of choices change)"
        )
