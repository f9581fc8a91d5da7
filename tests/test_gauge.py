"""Gauge's parts, against closed forms."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from crowdtool.datasets import AnthroposV, SynMVCrowd
from crowdtool.datasets.transforms import RandomBlank, RandomZoomCrop
from crowdtool.engine.config import load_config
from crowdtool.engine.interval_hook import IntervalHook
from crowdtool.geometry import Grid
from crowdtool.models import GaugeHead
from crowdtool.ops import splat_gaussians
from crowdtool.readout import basins, find_people, read_out, seen_cells
from crowdtool.registry import MODELS
from crowdtool.structures import People


def build(name):
    torch.manual_seed(0)
    return MODELS.build(load_config(name).model).eval().requires_grad_(False)


@pytest.mark.parametrize("name", ["gauge", "gauge_multiview", "gauge_multiview_shared"])
def test_it_has_under_six_million_parameters(name):
    assert sum(p.numel() for p in build(name).parameters()) < 6e6


def test_heads_and_loose_keypoints_carry_all_of_a_crops_volume(tiny_dataset):
    rng, loose_l = np.random.default_rng(0), 0
    for sample in AnthroposV(tiny_dataset, split="train"):
        people = RandomZoomCrop(64)(sample, rng).people
        (heads, carried), (_, loose) = people.volume_carriers()
        assert len(heads) == people.count
        assert carried.sum() + loose.sum() == pytest.approx(people.volume_l)
        loose_l += loose.sum()
    assert loose_l > 0
    assert RandomBlank(1.0)(sample, rng).people.volume_l == 0


def test_people_of_any_size_are_found_to_a_fraction_of_a_cell():
    points = torch.tensor([[10.3, 12.8], [16.1, 12.2], [50.7, 40.4], [80.2, 9.9], [20.0, 50.0]])
    density = splat_gaussians(
        points, torch.tensor([1, 1, 1, 0.6, 0.2]), (64, 96), torch.tensor([0.7, 1, 6, 1, 1])
    )
    found = find_people(density.numpy())
    np.testing.assert_allclose(found[found[:, 0].argsort()], points[:4], atol=0.15)
    assert find_people(np.zeros((5, 5), np.float32)).shape == (0, 2)


def test_a_basin_of_three_people_gives_three_points():
    row = torch.tensor([[18.0, 18], [20, 20], [22, 22]])
    density = splat_gaussians(row, torch.ones(3), (40, 40), 1.6).numpy()
    assert basins(density)[2].max() == 0
    np.testing.assert_allclose(np.sort(find_people(density), 0), row, atol=0.5)
    assert len(find_people(np.full((30, 30), 1e-3, np.float32), reach=3)) == 0  # a haze is no one


def test_the_head_can_fit_counts_and_volumes_and_ignores_missing_volumes():
    torch.manual_seed(0)
    heads, features, grid = (
        np.array([[20.0, 20], [44, 36]]),
        torch.zeros(2, 3, 16, 16),
        Grid((64, 64), 4),
    )
    features[:, 0, 5, 5] = features[:, 1, 9, 11] = features[:, 2, 2, 13] = 4
    keypoints = np.array([*heads, (52, 8)])[:, None]
    weighed = People(
        keypoints[:, 0], np.array([True, True, False]), keypoints, np.array([[30.0], [110], [20]])
    )
    head = GaugeHead([3], width=32, dilations=(1, 1), sigma=0.7)
    optimizer = torch.optim.Adam(head.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 250)
    for _ in range(250):
        optimizer.zero_grad()
        sum(
            head.loss([features], grid, [weighed, People(heads, np.ones(2, bool))]).values()
        ).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        found = head.predict([features], [grid])[0]
    assert found.count == pytest.approx(2, abs=0.1) and found.volume_l == pytest.approx(
        160, rel=0.05
    )
    np.testing.assert_allclose(found.points, heads, atol=1)
    assert found.volume_density[:7, :8].sum() == pytest.approx(30, rel=0.15)


def test_calibrated_intervals_cover_nine_in_ten_of_real_and_of_simulated_frames():
    rng, head, grid = np.random.default_rng(0), GaugeHead([1]), Grid((1, 1))

    def frames(error, weighed):
        for count in rng.uniform(20, 500, 600):
            maps = np.array([count, 70 * count, count, count]).reshape(4, 1, 1)
            off = rng.normal(0, error * count**0.75, 2)
            labels = SimpleNamespace(
                count=count + off[0], volume_l=70 * (count + 2 * off[1]) if weighed else None
            )
            yield SimpleNamespace(
                labels=labels, prediction=read_out(maps, grid, head.margins.tolist())
            )

    hook, loader = IntervalHook(), SimpleNamespace(dataset=range(1200))
    runner = SimpleNamespace(estimator=SimpleNamespace(head=head), val_dataloader=loader)
    hook.before_val_epoch(runner)
    hook.after_val_iter(runner, outputs=[*frames(0.1, True), *frames(0.3, False)])
    hook.after_val_epoch(runner)
    # 90% of a normal distribution lies within 1.645 deviations.
    np.testing.assert_allclose(head.margins, [1.645 * 0.3, 1.645 * 0.6], rtol=0.12)


@pytest.mark.parametrize("name", ["gauge_multiview", "gauge_multiview_shared"])
def test_views_may_come_in_any_number_and_order(tiny_rigs, name):
    model = build(name)
    torch.nn.init.normal_(model.head.amounts.weight, std=0.2)
    sample = SynMVCrowd(tiny_rigs, split="train", min_side_m=0, cell_m=0.25)[0]
    sample = replace(sample, views=[view.resized(2) for view in sample.views])

    def predict(order):
        return model.test_step([replace(sample, views=[sample.views[i] for i in order])])[
            0
        ].prediction

    three, one = predict([0, 1, 2]), predict([1])
    np.testing.assert_allclose(predict([2, 0, 1]).density, three.density, rtol=1e-3, atol=1e-6)
    assert not np.allclose(one.density, three.density, rtol=1e-2)
    assert np.array_equal(one.seen, seen_cells(sample.cameras[1], sample.ground))
    assert (three.seen >= one.seen).all() and three.seen.sum() > one.seen.sum()
    model.tile = 30
    np.testing.assert_allclose(
        predict([0, 1, 2]).volume_density, three.volume_density, rtol=1e-3, atol=1e-5
    )


def test_a_camera_locates_tensors_as_it_does_arrays(tiny_rigs):
    sample = SynMVCrowd(tiny_rigs, split="train")[0]
    points_m = sample.ground.world_points_m([1.0])[::9, ::9]
    assert any(camera.lens for camera in sample.cameras)
    for camera in sample.cameras:
        for ours, expected in zip(
            camera.locate(torch.from_numpy(points_m.copy())), camera.locate(points_m)
        ):
            np.testing.assert_allclose(ours, expected, rtol=1e-9)
