import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from crowdtool import CrowdInferencer
from crowdtool.apis.stored_configs import for_prediction
from crowdtool.engine.checkpoints import write_checkpoint
from crowdtool.engine.config import load_config
from crowdtool.errors import InputError
from crowdtool.io.weights import PACKAGED, packaged_weights, read_weights, write_weights
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample

IMAGE = np.random.default_rng(0).integers(256, size=(75, 130, 3), dtype=np.uint8)


def test_the_packaged_weights_are_small_and_match_their_configs_and_cards():
    assert packaged_weights().keys() == {"gauge", "gauge-multiview"}
    assert sum(path.stat().st_size for path in packaged_weights().values()) < 20e6
    for name, path in packaged_weights().items():
        about, model = (
            read_weights(name).about,
            load_config(f"gauge/{name.replace('-', '_')}").model,
        )
        model = for_prediction(model)
        model["backbone"]["pretrained"] = about["model"]["backbone"]["pretrained"] = False
        assert about["model"] == json.loads(json.dumps(model)) and about["scores"]
        assert "simulated people only" in " ".join((PACKAGED / f"{name}.md").read_text().split())
        assert b"site-packages" not in path.read_bytes()


def test_the_onnx_file_takes_any_size_and_agrees_with_torch(tmp_path, cli, cli_error):
    cli("export", "gauge", "--out", tmp_path / "g.onnx")
    onnx.checker.check_model(tmp_path / "g.onnx")
    session, by_torch = (
        onnxruntime.InferenceSession(tmp_path / "g.onnx"),
        CrowdInferencer(runtime="torch"),
    )
    for image in (IMAGE, np.tile(IMAGE, (5, 2, 1))):
        [maps], [found] = session.run(["maps"], {"image": image}), by_torch(image)
        rows, cols = found.density.shape
        np.testing.assert_allclose(maps[0, :rows, :cols], found.density, atol=1e-4)
    assert "only single-image" in cli_error(
        "export", "gauge-multiview", "--out", tmp_path / "m.onnx"
    )


def test_another_model_exports_and_predicts_as_it_did(tmp_path, cli, cli_error):
    model = MODELS.build(load_config("steerer_light_shb").model).eval()
    write_checkpoint(
        tmp_path / "c.pth", {"state_dict": model.state_dict(), "meta": {"meaning": model.meaning}}
    )
    cli(
        "export",
        "steerer_light_shb",
        tmp_path / "c.pth",
        "--out",
        out := tmp_path / "s.safetensors",
    )
    with torch.no_grad():
        expected = model.test_step([CrowdSample(IMAGE)])[0].prediction
    [found] = CrowdInferencer(out)(IMAGE)
    assert found.count == pytest.approx(expected.count, rel=1e-5) and found.mass_kg is None
    assert "mass_kg" not in found.record()
    wrong = "--cfg-options", "model.head.density_scale=1"
    assert "density_scale" in cli_error(
        "export", "steerer_light_shb", tmp_path / "c.pth", "--out", out, *wrong
    )
    assert "--config" in cli_error("predict", "x.jpg", "--model", tmp_path / "c.pth")


@pytest.mark.parametrize(
    "neck",
    [{"type": "os.mkdir"}, {"type": "TopDown", "_scope_": "os"}, {"type": "mmengine.TopDown"}],
)
def test_a_weights_file_may_only_name_registered_components(neck, tmp_path):
    weights = read_weights("gauge")._replace(path=tmp_path / "w.safetensors")
    weights.about["model"]["neck"] = neck
    write_weights(weights)
    with pytest.raises(InputError, match="refused"):
        CrowdInferencer(weights.path, runtime="torch")


def test_damaged_and_newer_files_are_explained(tmp_path):
    weights = read_weights("gauge")._replace(path=tmp_path / "w.safetensors")
    write_weights(weights._replace(about=weights.about | {"format_version": 2}))
    with pytest.raises(InputError, match="newer crowdtool"):
        CrowdInferencer(weights.path)
    weights.path.write_bytes(packaged_weights()["gauge"].read_bytes()[:100_000])
    with pytest.raises(InputError, match="cannot read this weights file"):
        CrowdInferencer(weights.path)
