"""`finetune` keeps its weights only if they count better."""

from PIL import Image

from crowdtool.cli import main
from crowdtool.datasets import RenderedImages


def test_weights_that_count_worse_are_neither_recommended_nor_left(tmp_path, capsys):
    """Heads are clicked three times in the training image, and once in the held-out one."""
    frames = RenderedImages("tiny", changes=dict(people=(6, 8), scenes=(2, 0, 0)), split="train")
    rows = ["image,x,y"]
    for n, clicks in enumerate((3, 1)):
        Image.fromarray((sample := frames[0]).image).save(tmp_path / f"{n}.png")
        rows += [f"{n}.png,{x},{y}" for x, y in sample.people.weighted_points("count")[0]] * clicks
    (tmp_path / "heads.csv").write_text("\n".join(rows))
    command = "--steps 12 --cfg-options source.preset=tiny source.changes.people=0,3 "
    command += "source.changes.scenes=2,2,0 crops.pipeline.0.size=128"
    assert main(["finetune", str(tmp_path), "--out", str(tmp_path / "run"), *command.split()]) == 1
    out, err = capsys.readouterr()
    assert "With only 1 held-out image," in out and "Use the new weights" not in out
    assert "count worse than gauge" in err and not list(tmp_path.rglob("*.safetensors"))
