import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

# Triton reads this when a kernel is defined, so it is set before any test imports one.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

DATA = Path(os.environ.get("CROWDTOOL_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def _existing(path):
    if not path.exists():
        pytest.skip(f"{path} is absent; point CROWDTOOL_TEST_DATA at the test data")
    return path


@pytest.fixture(scope="session")
def real_data():
    return lambda name: _existing(DATA / name)


@pytest.fixture(scope="session")
def golden():
    return lambda name: json.loads((Path(__file__).parent / "golden" / f"{name}.json").read_text())


@pytest.fixture(scope="session")
def body():
    from crowdtool.bodies import load_body

    return load_body()


@pytest.fixture(scope="session")
def smpl_arrays(body):
    """A T-posed model with SMPL's keys and shapes. The licensed files cannot be shipped."""
    posed = body(
        torch.eye(11, body.num_betas).roll(1, 0) * (torch.arange(11) > 0)[:, None],
        torch.zeros(11, 24, 3),
    )
    vertices, joints = posed.vertices_m.double().numpy(), posed.joints_m[0].numpy()
    nearby = np.exp(-np.linalg.norm(joints[:, None] - vertices[0], axis=2) / 0.03)
    exact = np.linalg.pinv(np.c_[vertices[0], np.ones(vertices.shape[1])])
    regressor = nearby / nearby.sum(1, keepdims=True)
    regressor += np.pad(joints - regressor @ vertices[0], ((0, 0), (0, 1))) @ exact
    return {
        "v_template": vertices[0],
        "shapedirs": (vertices[1:] - vertices[0]).transpose(1, 2, 0),
        "J_regressor": regressor,
        "weights": body.weights.double().numpy(),
        "posedirs": np.random.default_rng(0).normal(0, 1e-3, (*vertices[0].shape, 207)),
        "f": body.faces.numpy().astype(np.uint32),
    }


@pytest.fixture(scope="session")
def smpl_file(smpl_arrays, tmp_path_factory):
    np.savez(path := tmp_path_factory.mktemp("smpl") / "SMPL_NEUTRAL.npz", **smpl_arrays)
    return str(path)


@pytest.fixture(scope="session")
def tiny_dataset(tmp_path_factory):
    from crowdtool.simulation.generate import simulate
    from crowdtool.simulation.recipe import preset

    root = tmp_path_factory.mktemp("simulated") / "tiny données, v1"
    simulate(preset("tiny"), root)
    return root


@pytest.fixture(scope="session")
def tiny_rigs(tmp_path_factory):
    from crowdtool.simulation.generate import simulate
    from crowdtool.simulation.recipe import preset

    simulate(preset("rig_tiny"), root := tmp_path_factory.mktemp("rigs"))
    return root


@pytest.fixture
def own_rig(tmp_path):
    """Two cameras of different sizes, of which one misses the third frame."""
    pose = "rvec: [2, 0.1, -0.1], tvec: [-3, 1, 9]"
    (root := tmp_path / "my rig").mkdir()
    (root / "rig.yaml").write_text(
        "ground: {x_m: [0, 6], y_m: [0, 5]}\ncameras:\n"
        f"  wide: {{width: 1920, height: 1080, fx: 900, fy: 900, cx: 960, cy: 540, {pose}}}\n"
        f"  entrée: {{width: 64, height: 48, fx: 50, fy: 50, cx: 32, cy: 24, {pose}}}\n"
    )
    for split in ("train", "val", "test"):
        for camera, size, frames in (("wide", (96, 54), 3), ("entrée", (64, 48), 2)):
            (root / split / camera).mkdir(parents=True)
            for frame in range(1, frames + 1):
                Image.effect_noise(size, 40).save(root / split / camera / f"frame_{frame:03d}.PNG")
        (root / split / "people.csv").write_text("frame,x_m,y_m\n1,2,3\n")
    return root


@pytest.fixture(params=["reference", "cpu", "cuda"])
def on_backend(request):
    """Calls an op on one backend, on CPU tensors. Without a GPU Triton is interpreted."""
    if request.param == "cuda":
        pytest.importorskip("triton")
    device = "cuda" if request.param == "cuda" and torch.cuda.is_available() else "cpu"

    def move(value):
        return value.to(device) if torch.is_tensor(value) else value

    def run(op, *args, **options):
        options = {key: move(value) for key, value in options.items()}
        return op(*map(move, args), backend=request.param, **options).cpu()

    return run


@pytest.fixture
def cli(capsys):
    """Runs the command, and returns what it printed."""
    from crowdtool.cli import main

    def run(*args):
        capsys.readouterr()
        status = main([str(arg) for arg in args])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return run


@pytest.fixture
def cli_error(capsys):
    """Runs a command that must fail, and returns its one-line message."""
    from crowdtool.cli import main

    def run(*args):
        capsys.readouterr()
        assert main([str(arg) for arg in args]) == 1
        printed = capsys.readouterr().err
        assert "Traceback" not in printed
        message = printed[printed.index("crowdtool: error: ") :]
        assert message.count("\n") == 1
        return message

    return run


@pytest.fixture(scope="module")
def chromium():
    """Of one module only, since Playwright keeps an event loop running while it is open."""
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
