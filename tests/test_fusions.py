"""The multi-view methods that SynMVCrowd compares."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from crowdtool.datasets import SynMVCrowd
from crowdtool.datasets.transforms import RandomOccluders, RandomZoomShift
from crowdtool.engine.config import load_config
from crowdtool.errors import InputError
from crowdtool.geometry import Camera, Grid
from crowdtool.models import (
    CameraSelection,
    MahalanobisOTLoss,
    ScaleSelection,
    ViewContribution,
    VoxelHead,
)
from crowdtool.models.fusion.deformable import deformable_sum
from crowdtool.models.fusion.scale_selection import turned_neighbours
from crowdtool.models.losses.density import across_rays
from crowdtool.ops import unbalanced_ot_loss
from crowdtool.ops.transport import Recipe, reference
from crowdtool.ops.transport.solver import Ruler
from crowdtool.registry import MODELS
from crowdtool.structures import CrowdSample, GroundPeople, People


def light(method):
    return load_config(f"{method}_light_small").model.to_dict()


FUSIONS = {
    method: (fusion := light(method)["fusion"]) | ({"views": 2} if "views" in fusion else {})
    for method in (
        *("baseline", "mvdet", "shot", "mvdetr", "svcw", "tracktacular", "earlybird"),
        *("mvmsr", "cvcs", "3dcounting", "countformer", "gauge"),
    )
}
HEADS = [light(method)["head"] for method in ("mvot", "mvdet", "earlybird", "3dcounting", "gauge")]
HEADS += [load_config(f"{name}_light_shb").model.head for name in ("p2pnet", "bayesian")]
BACKBONES = [
    dict(type="FCN7"),
    dict(type="TimmPyramid", name="test_resnet", strides=(4, 8), out_indices=(1, 2)),
    dict(type="TimmPyramid", name="test_convnext", strides=(8,), out_indices=(1,)),
]


@pytest.fixture(scope="module")
def rig(tiny_rigs):
    rigs = SynMVCrowd(
        tiny_rigs, split="train", views=2, max_side=64, min_side_m=0, margin_m=1, cell_m=0.6
    )
    return max(rigs, key=lambda sample: sample.labels.count)


def estimator(fusion, head, backbone=BACKBONES[0], **options):
    torch.manual_seed(0)
    config = dict(type="MultiViewEstimator", backbone=backbone, fusion=fusion, head=head)
    return MODELS.build(config | options)


@pytest.mark.parametrize("method", FUSIONS)
def test_a_fusion_pairs_with_every_head_and_backbone(method, rig):
    pairs = [*product(HEADS, BACKBONES[:1]), *product(HEADS[1:2], BACKBONES[1:])]
    for head, backbone in pairs:
        model = estimator(FUSIONS[method], head, backbone)
        sum(model(**model.data_preprocessor([rig]), mode="loss").values()).backward()
        assert 0 < next(model.backbone.parameters()).grad.abs().sum() < torch.inf
        with torch.no_grad():
            found = model.eval().test_step([rig])[0].prediction
        assert np.isfinite(found.count) and found.seen.shape == rig.ground.size


@pytest.mark.parametrize("method", FUSIONS)
@torch.no_grad()
def test_a_fusion_takes_any_views_or_says_that_it_cannot(method, rig):
    model = estimator(FUSIONS[method], HEADS[1]).eval()
    if FUSIONS[method].get("views"):
        with pytest.raises(InputError, match="each of 2 views, but was given 1"):
            model.test_step([replace(rig, views=rig.views[:1])])
        return
    orders = rig.views, rig.views[::-1], rig.views[:1]
    first, swapped, one = (
        model.test_step([replace(rig, views=v)])[0].prediction.density for v in orders
    )
    np.testing.assert_allclose(swapped, first, atol=1e-4 * np.abs(first).max())
    assert not np.array_equal(one, first)


@pytest.mark.parametrize("method", ["mvdet", "shot", "svcw", "cvcs"])
@torch.no_grad()
def test_tiles_do_not_change_the_map(method, rig):
    model = estimator(FUSIONS[method], HEADS[1] | {"dilations": (1,), "out_dilation": 1}).eval()
    whole = model.test_step([rig])[0].prediction.density
    model.tile = 4
    tiled = model.test_step([rig])[0].prediction.density
    np.testing.assert_allclose(tiled, whole, atol=1e-4 * np.abs(whole).max())


def parameters(method, **changes):
    model = MODELS.build(load_config(method, {f"model.{k}": v for k, v in changes.items()}).model)
    return sum(p.numel() for p in model.parameters())


@pytest.mark.parametrize("views", [6, 7])
def test_parameter_counts_are_the_official_ones(golden, views):
    official, seen = golden("parameters"), {"fusion.views": views}
    assert parameters("mvdet", **seen) == official[f"mvdet_{views}_views"]["total"]
    # SHOT keeps its two target kernels as parameters.
    assert parameters("shot", **seen) == official[f"shot_{views}_views"]["trainable"]
    plain = seen | {"head.width": 0, "image_head.width": 0}
    assert parameters("mvdetr", **plain) == official[f"mvdetr_{views}_views"]["total"]


def test_parameter_counts_are_synmvcrowds(golden):
    wide = golden("parameters")["mvdetr_7_views_hidden_64"]["total"]
    assert parameters("mvdetr", **{"fusion.views": 7}) == wide
    assert (parameters("svcw"), parameters("mvot")) == (25_711_808, 18_588_481)


def camera_at(x, y, z=5.0):
    return Camera.looking_at(np.array([x, y, z], float), np.zeros(3), 90, (32, 32))


@pytest.mark.parametrize("name", ["single_8x8", "spread_12x16", "clustered_16x24"])
def test_mvot_is_the_official_loss(golden, name):
    inputs, expected = golden("mvot")["cases"][name].values()
    density = torch.tensor(inputs["density"], dtype=torch.float64, requires_grad=True)
    points, cameras = (
        torch.tensor(inputs[key]).double().flip(1) + 0.5
        for key in ("points_row_col", "cameras_row_col")
    )
    shrink, unit = across_rays(points, cameras, 0.05), inputs["cells_per_unit"]
    cells = density.nonzero().flip(1).double() + 0.5
    np.testing.assert_allclose(
        reference.Costs(cells / unit, points / unit, Ruler(shrink)).matrix,
        expected["cost"],
        rtol=1e-7,
    )
    loss = unbalanced_ot_loss(
        density, points, unit=unit, recipe=Recipe(gated=False), shrink=shrink, backend="reference"
    )
    assert loss.item() == pytest.approx(expected["loss"], rel=1e-7)
    np.testing.assert_allclose(
        torch.autograd.grad(loss, density)[0],
        expected["grad"],
        atol=1e-7 * np.abs(expected["grad"]).max(),
    )
    people = GroundPeople(
        F.pad(points, (0, 1)).numpy(), cameras=[camera_at(*xy) for xy in cameras.tolist()]
    )
    fast = MahalanobisOTLoss(unit=unit).one(density / 100, Grid(density.shape), people)
    assert fast.item() == pytest.approx(expected["loss"], rel=3e-3)  # in float32


def test_a_shrunk_direction_is_the_same_on_every_backend(on_backend):
    torch.manual_seed(0)
    density, points, shrink = torch.rand(9, 11) * 5, torch.rand(3, 2) * 9, torch.rand(3, 2) * 0.7
    options = dict(unit=10.0, recipe=Recipe(epsilon=0.01, scaling=0.3))
    expected, plain = (
        unbalanced_ot_loss(density, points, shrink=s, backend="reference", **options)
        for s in (shrink, None)
    )
    assert on_backend(
        unbalanced_ot_loss, density, points, shrink=shrink, **options
    ) == pytest.approx(expected.item(), rel=1e-3)
    assert abs(plain / expected - 1) > 0.01


def test_deformable_attention_samples_each_heads_own_channels():
    values, at = (
        torch.arange(48.0).view(2, 4, 2, 3),
        torch.tensor([2 / 3, -0.5]).expand(2, 2, 1, 1, 2),
    )
    weights = torch.tensor([[1.0, 0], [0, 0.5]]).view(2, 2, 1, 1)
    expected = torch.cat([values[0, :2, 0, 2], 0.5 * values[1, 2:, 0, 2]])
    torch.testing.assert_close(deformable_sum(values, at, weights)[0], expected)


def test_mvmsrs_kernel_turns_with_the_bearing():
    maps = torch.rand(5, 5)

    def read(image, bearing):
        return F.pad(image, (1,) * 4).flatten()[turned_neighbours(torch.full((1, 5, 5), bearing))]

    # A quarter turn from x to y, of both the picture and the camera, changes nothing.
    assert read(maps.rot90(-1), np.pi / 2)[12].tolist() == read(maps, 0.0)[12].tolist()
    assert read(maps, np.pi / 4)[12, :2].tolist() == [maps[2, 2], maps[3, 3]]


@torch.no_grad()
def test_mvms_takes_near_people_from_the_smaller_images():
    fusion = ScaleSelection([1] * 3, views=1, width=1, height_m=0.0)
    fusion.per_scale, fusion.merge = (
        torch.nn.ModuleList([torch.nn.Identity()] * 3),
        torch.nn.Identity(),
    )
    pyramid = [torch.full((1, 1, 32 >> n, 32 >> n), float(n)) for n in range(3)]
    [levels] = fusion(pyramid, 1, [camera_at(0, -10)], Grid((25, 1), 1, (-0.5, -4.5), "m"))
    assert levels[0, 0, 4, 0] == pytest.approx(1, abs=1e-3)  # at the camera's own depth
    assert (levels.flatten().diff() < 0).all()


@torch.no_grad()
def test_cvcs_prefers_the_nearer_camera():
    fusion, cameras = (
        CameraSelection(in_channels=[2], heights_m=[0.0]).eval(),
        [camera_at(0, -3, 4), camera_at(0, 6, 8)],
    )
    fusion.merge, views = torch.nn.Identity(), torch.eye(2)[:, :, None, None].expand(2, 2, 32, 32)
    near, far = fusion([views], 1, cameras, Grid((1, 1), 1, (-0.5, -0.5), "m"))[0].flatten()
    assert (near + far, far / near) == pytest.approx((1, np.exp(-(np.log(2) ** 2))), rel=1e-4)


@torch.no_grad()
def test_svcws_weights_sum_to_one_over_the_views_that_see():
    cameras = [camera_at(0, -5), camera_at(5, 0), camera_at(0, 5).in_world(np.eye(3), (99, 0, 0))]
    [fused] = ViewContribution([2], widths=(4,), weigh_widths=(4,))(
        [torch.ones(3, 2, 32, 32)], 1, cameras, Grid((2, 2), 1, (-1, -1), "m")
    )
    torch.testing.assert_close(fused, torch.ones(1, 2, 2, 2))


def test_a_volume_holds_each_person_once_and_covers_their_head():
    head, grid = VoxelHead([7], sigma=1.0, consistency=1.0), Grid((4, 4), 0.25, (-2, -2), "m")
    people = GroundPeople(np.array([[0.0, 0, 1.0], [1.9, -1, 0]]), cameras=[camera_at(0, -5)])
    target = head._target([people], grid, torch.zeros(1, 7))
    assert head.decode(target[0], grid).count == pytest.approx(2)
    assert target[0, :, 8, 8].argmax() == 2 and target[0, :, 4, 15].argmax() == 4
    head.outputs = torch.nn.ModuleList([torch.nn.Identity()])
    assert [
        head.loss([x], grid, [people])["loss_consistency"] for x in (target, 0 * target)
    ] == pytest.approx([0, 1], abs=1e-4)


def test_an_occluder_stands_at_one_place_in_all_views(rig):
    blank = [replace(view, image=0 * view.image) for view in rig.views]
    x, y = rig.labels.position_m[:, :2].mean(0)
    spot = Grid((0.1, 0.1), 0.1, (x - 0.05, y - 0.05), "m")
    painted = RandomOccluders()(replace(rig, views=blank, ground=spot), np.random.default_rng(0))
    for view, camera in zip(painted.views, rig.cameras):
        middle = np.argwhere(view.image[..., 0]).mean(0)[::-1] + 0.5
        np.testing.assert_allclose(middle, camera.project(np.array([[x, y, 0.9]]))[0][0], atol=1)
    assert not blank[0].image.any()


def test_zooming_and_shifting_moves_pixels_heads_and_the_camera_alike():
    image, camera = np.zeros((32, 32, 3), np.uint8), camera_at(0, -5)
    image[14:18, 14:18] = 255
    sample = CrowdSample(image, people=People.of_heads(np.array([[16.0, 16]])), camera=camera)
    moved = RandomZoomShift()(sample, np.random.default_rng(1))
    centre = [
        np.average(np.arange(32) + 0.5, weights=moved.image.sum((axis, 2))) for axis in (0, 1)
    ]
    np.testing.assert_allclose(moved.labels.head_px[0], centre, atol=0.1)
    np.testing.assert_allclose(moved.camera.project(np.zeros((1, 3)))[0], moved.labels.head_px)
