"""The wheel and the example plugin, installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHIPPED = "crowdtool configs requirements setup.py pyproject.toml MANIFEST.in README.md LICENSE"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs Python on this environment's libraries, with nowhere to write at home."""
    folder, litter = tmp_path_factory.mktemp("installed"), shutil.ignore_patterns("__pycache__")
    for name in SHIPPED.split():
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / "source" / name, ignore=litter)
        else:
            shutil.copy(ROOT / name, folder / "source")
    shutil.copytree(ROOT / "projects/example", folder / "plugin", ignore=litter)
    pip = sys.executable, "-m", "pip", "-q"
    subprocess.run([*pip, "wheel", "--no-deps", "./source", "./plugin"], cwd=folder, check=True)
    wheels = sorted(folder.glob("*.whl"))
    assert all(wheel.name.endswith("py3-none-any.whl") for wheel in wheels)
    subprocess.run([*pip, "install", "--no-deps", "--target", folder / "lib", *wheels], check=True)
    (folder / "home").write_text("a file, under which even root can make no folder")
    env = {key: value for key, value in os.environ.items() if not key.startswith("XDG_")}
    env |= {"HOME": str(folder / "home"), "PYTHONPATH": str(folder / "lib")}

    def python(*args, fails=False):
        done = subprocess.run(
            [sys.executable, *map(str, args)], cwd=folder, env=env, capture_output=True, text=True
        )
        assert bool(done.returncode) == fails, done.stderr
        return done.stderr if fails else done.stdout

    python.lib = folder / "lib"
    return python


def test_the_wheel_predicts_and_trains_a_packaged_config(installed, tiny_dataset):
    where = installed("-c", "import crowdtool.configs; print(crowdtool.configs.__file__)")
    assert Path(where.strip()).is_relative_to(installed.lib)
    image = next(tiny_dataset.rglob("*.jpg"))
    assert json.loads(installed("-m", "crowdtool", "predict", image, "--json"))["count"] >= 0
    short = "train_cfg.max_epochs=1", "train_dataloader.sampler.epoch_size=2"
    options = (
        "--cfg-options",
        f"data_root={tiny_dataset}",
        "model.backbone.pretrained=False",
        *short,
    )
    assert "best.pth" in installed("-m", "crowdtool", "train", "steerer_v", *options)
    for kind in ("*.jinja", "*.safetensors", "*.md", "*.py"):
        ours = [*ROOT.glob(f"crowdtool/**/{kind}"), *ROOT.glob(f"configs/**/{kind}")]
        assert len(list(installed.lib.glob(f"crowdtool/**/{kind}"))) == len(ours)


def test_python_started_in_a_clone_finds_its_configs(installed):
    """As after `pip install .`, where the clone's package hides the installed one."""
    program = "import os; os.chdir('source'); from crowdtool.engine.config_files import find_config"
    where = installed("-c", f"{program}; print(find_config('steerer_v').resolve())")
    assert Path(where.strip()) == installed.lib.parent / "source/configs/steerer_v.py"


@pytest.mark.slow
def test_an_installed_plugin_is_found_by_its_entry_point(installed, tiny_rigs):
    listed = installed("-m", "crowdtool", "list")
    assert all(name in listed for name in ("SoftmaxFusion", "WorstUndercount", "example/all_parts"))
    options = "--cfg-options", f"data_root={tiny_rigs}", "train_dataloader.sampler.epoch_size=2"
    assert "best.pth" in installed("-m", "crowdtool", "train", "example/all_parts", *options)


def test_upstream_mmengine_gives_one_message_with_the_fix(installed):
    (about := installed.lib / "mmengine-0.10.7.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: mmengine\nVersion: 0.10.7\n")
    message = installed("-m", "crowdtool", "train", "steerer_v", fails=True)
    shutil.rmtree(about)
    assert message.count("\n") == 1 and "pip uninstall -y mmengine onedl-mmengine" in message
