"""The configs' names, inheritance and READMEs, and loading them with plain mmengine."""

import json
import pickle
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from mmengine import Config

from crowdtool.cli.options import parse_assignments
from crowdtool.engine.config import DATALOADERS, load_config
from crowdtool.engine.config_files import (
    DATASET_NAMES,
    find_config,
    packaged_configs,
    read_config_file,
)
from crowdtool.errors import InputError

ROOT = Path(__file__).parents[1]
CONFIGS = ROOT / "configs"
PACKAGED = [path for path in packaged_configs().values() if path.is_relative_to(CONFIGS)]
PROJECTS = sorted(ROOT.glob("projects/**/configs/*.py"))
METHODS = sorted({path.parent for path in PACKAGED if path.parent.parent.parent == CONFIGS})
# The quick start, and the configs of Gauge's packaged weights.
NO_DATASET = {"steerer_v", "gauge", "gauge_multiview", "gauge_multiview_shared", "finetune"}
NO_DATASET |= {"gauge_cpu_bodies", "gauge_cpu_finder", "gauge_cpu_angles"}


def python(program, *args, cwd):
    command = [sys.executable, "-c", program, *map(str, args)]
    done = subprocess.run(command, cwd=cwd, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def test_names_follow_one_grammar():
    for path in PACKAGED:
        folders = path.relative_to(CONFIGS).parts[:-1]
        if path.stem not in NO_DATASET:
            assert len(folders) == (1 if folders[0] in ("gauge", "adaptation") else 2), path
            method = folders[-1].replace("adaptation", "(source|finetune|adversarial)")
            assert re.fullmatch(rf"{method}(_[a-z0-9]+)*_({'|'.join(DATASET_NAMES)})", path.stem)


@cache
def depth(path):
    bases = Config._get_base_files(str(path))
    return 1 + max((depth((path.parent / base).resolve()) for base in bases), default=0)


def test_no_chain_of_bases_is_longer_than_three_files():
    assert max(map(depth, PACKAGED + PROJECTS)) == 3


def test_every_base_is_used():
    files = [*CONFIGS.rglob("*.py"), *PROJECTS]
    used = {(p.parent / base).resolve() for p in files for base in Config._get_base_files(str(p))}
    assert set(files) - used - {*PACKAGED, *PROJECTS} == {CONFIGS / "__init__.py"}


def test_light_multi_view_models_are_one_family():
    light = [
        path for path in PACKAGED if path.stem.endswith(("_light_small", "_light_terrace"))
    ] + [*CONFIGS.glob("multiview/*/[!_]*light*.py")]
    assert len({json.dumps(Config.fromfile(path).model.backbone) for path in set(light)}) == 1


def test_each_method_has_a_readme_in_the_index():
    assert len(METHODS) > 30
    index = (CONFIGS / "README.md").read_text("utf-8")
    for folder in METHODS:
        assert f"({folder.relative_to(CONFIGS).as_posix()}/README.md)" in index
        text = (folder / "README.md").read_text("utf-8")
        for part in ("## Results", "| Measured", "## Where we differ", "```bibtex"):
            assert part in text, (folder, part)
    for path in PACKAGED:
        assert f"({path.name})" in (path.parent / "README.md").read_text("utf-8"), path


def test_the_overrides_beside_results_apply():
    rows = [
        (page.parent / name, overrides)
        for page in CONFIGS.rglob("README.md")
        for name, overrides in re.findall(r"\((\w+\.py)\) with `(.*?)`", page.read_text("utf-8"))
    ]
    assert len(rows) > 10
    loaded = cache(lambda path: load_config(path).to_dict())
    for path, overrides in rows:
        changes = parse_assignments([pair.split("=") for pair in overrides.split()])
        assert load_config(path, changes).to_dict() != loaded(path), path


@pytest.mark.slow
def test_plain_mmengine_reads_every_config_as_crowdtool_does(tmp_path):
    program = """
import pickle, sys
from mmengine import Config
configs = [Config.fromfile(path).to_dict() for path in sys.argv[1:]]
sys.stdout.buffer.write(pickle.dumps(configs))
"""
    paths = PACKAGED + PROJECTS
    for path, plain in zip(paths, pickle.loads(python(program, *paths, cwd=tmp_path)), strict=True):
        # With another data_root, so that a copy which failed to follow it shows too.
        root = plain.get("data_root")
        ours = load_config(path, {"data_root": "elsewhere"} if root else {}).to_dict()
        for key in ("model", "optim_wrapper", *DATALOADERS):
            expected = json.dumps(plain.get(key), sort_keys=True).replace(
                f'"{root}"', '"elsewhere"'
            )
            assert json.dumps(ours.get(key), sort_keys=True) == expected, (path, key)


def test_plain_mmengine_builds_a_model_and_its_datasets(tmp_path, tiny_dataset):
    program = """
import sys, torch
from mmengine import Config
torch.set_grad_enabled(False)
config = Config.fromfile(sys.argv[1])
assert "crowdtool" not in sys.modules
from crowdtool.registry import DATASETS, MODELS
dataset = config.train_dataloader.dataset
dataset.data_root = sys.argv[2]
model, crop = MODELS.build(config.model), DATASETS.build(dataset)[0]
print(crop.image.shape, model.eval().test_step([crop])[0].prediction.count >= 0)
"""
    path = find_config("bayesian_count_x_mean_light_demo")
    assert python(program, path, tiny_dataset, cwd=tmp_path).strip() == b"(256, 256, 3) True"


@pytest.mark.parametrize(
    "name",
    [
        *("cliff_light_demo", "cliff_light", "volume/cliff_light", "configs/volume/cliff_light.py"),
        "volume/cliff/cliff_light_demo",
    ],
)
def test_a_name_may_leave_out_folders_and_an_only_dataset(name, tmp_path):
    assert find_config(name) == CONFIGS / "volume/cliff/cliff_light_demo.py"
    (tmp_path / "own.py").write_text(f"_base_ = 'crowdtool::{name}'")
    assert load_config(tmp_path / "own.py").model == load_config(name).model


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mvdet_light", "Name one: multiview/mvdet_light_small, multiview/mvdet_light_terrace"),
        ("counting/cliff_light", "There is no config"),
        ("man_ligth_shb", "Did you mean 'man_light_shb'"),
        ("light_own_rig", "Did you mean 'baseline_mobilenet_own_rig'"),
        ("shb_finetune", "Did you mean 'finetune_shb'"),
    ],
)
def test_an_unclear_name_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        find_config(name)


def test_a_users_config_joins_a_method_and_a_dataset(tmp_path):
    (tmp_path / "own.py").write_text(
        '_base_ = ["crowdtool::_base_/methods/man.py", "crowdtool::_base_/datasets/qnrf.py"]'
    )
    config = load_config(tmp_path / "own.py")
    assert config.model == load_config("man_shb").model
    assert config.train_dataloader.dataset.type == "QNRF"


def test_shared_settings_reach_every_split_but_yield_to_a_datasets_own(tmp_path):
    (tmp_path / "own.py").write_text(
        "_base_ = 'crowdtool::counting/man_shb.py'\n"
        "data = dict(max_side=99)\n"
        "test_dataloader = dict(dataset=dict(part='B', data_root='data/ShanghaiTech'))"
    )
    config = load_config(tmp_path / "own.py", {"data_root": "mine", "data.part": "A"})
    datasets = [config[name].dataset for name in DATALOADERS]
    assert [(d.part, d.data_root, d.max_side) for d in datasets] == [
        *[("A", "mine", 99)] * 2,
        ("B", "data/ShanghaiTech", 99),
    ]


@pytest.mark.slow
def test_no_dataset_keeps_a_copy_that_would_ignore_an_override():
    for path in PACKAGED + PROJECTS:
        config = read_config_file(path)
        for dataset in (config[name].dataset for name in DATALOADERS if config.get(name)):
            for part in dataset.get("parts", {"whole": dataset}).values():
                shared = [item for name in part.get("uses", ()) for item in config[name].items()]
                assert not [item for item in part.items() if item in shared], path


def test_another_adaptation_target_is_an_override():
    changes = {"target._delete_": True, "target.type": "Mall", "data_root": "mall"}
    dataset = load_config("adversarial_shb", changes).test_dataloader.dataset
    assert dataset == {"type": "Mall", "data_root": "mall", "split": "test"}


def test_every_config_is_listed_with_a_description(cli):
    lines = cli("list", "configs", "--describe").splitlines()
    described = dict(line.split(maxsplit=1) for line in lines)
    assert described.keys() == packaged_configs().keys()
    assert described["multiview/mvms_synmvcrowd"] == "MVMS (Zhang and Chan, CVPR 2019)."
