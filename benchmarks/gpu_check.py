"""Check and time every CUDA path against the CPU. Exits with 1 if any disagrees.

It needs no data and no download. `--dry-run` goes through the same checks without a GPU, at toy
sizes in Triton's interpreter; that tests this script, and says nothing about a GPU.
"""

import argparse
import os
import sys
import traceback
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
import projection
import torch
import transport
from splat import RADIUS, SIGMA, scatter_conv2d
from timing import compare
from zoo import FAMILIES

from crowdtool.bodies import load_body
from crowdtool.datasets import RenderedImages, RenderedRigs
from crowdtool.engine.config import load_config
from crowdtool.geometry import Camera, Grid
from crowdtool.ops import project_views, splat_gaussians, unbalanced_ot_loss
from crowdtool.ops.transport import GLOSS
from crowdtool.ops.transport.balanced import cell_potentials
from crowdtool.registry import MODELS, OPTIM_WRAPPERS
from crowdtool.structures import CrowdSample, GroundPeople, People, RigSample

close = partial(torch.testing.assert_close, check_device=False, check_dtype=False)


def check_splat(device, timed):
    for count, size, dtype in (
        (0, (5, 7), torch.float32),
        (40, (1, 1), torch.float32),
        (40, (37, 61), torch.bfloat16),
        (40, (37, 61), torch.float64),
        (5000 if timed else 40, (1081, 1919), torch.float32),
    ):
        points = (torch.rand(2, count) * (max(size) + 4) - 2).T  # not contiguous, some outside
        weights = torch.rand(count, 2, dtype=dtype, requires_grad=True)
        sigma, batch = torch.rand(count) * 8 + 0.05, torch.randint(2, (count,))
        results = []
        for place, backend in (("cpu", "cpu"), (device, "cuda")):
            moved = [tensor.to(place) for tensor in (points, weights, sigma, batch)]
            maps = splat_gaussians(
                *moved[:2], size, moved[2], batch_index=moved[3], batch_size=2, backend=backend
            )
            results.append((maps, *torch.autograd.grad(maps.square().sum(), weights)))
        close(results[0][0], results[1][0], rtol=1e-4, atol=1e-6)
        close(
            results[0][1], results[1][1], rtol=1e-2 if dtype == torch.bfloat16 else 1e-4, atol=1e-5
        )
        close(results[1][0].double().sum(), weights.double().sum(), rtol=1e-5, atol=0)
    for count in (500, 5000, 50_000) if timed else ():
        arguments = (
            torch.rand(count, 2, device=device) * 1079,
            torch.rand(count, device=device),
            (1080, 1920),
        )
        ours = partial(splat_gaussians, *arguments, SIGMA, radius=RADIUS)
        reference = partial(ours, backend="reference")
        compare(
            f"splat {count}", ours, conv2d=partial(scatter_conv2d, *arguments), reference=reference
        )


def check_projection(device, timed):
    for reduce, channels, dtype, rows in (
        ("max", 70, torch.float32, 7),
        ("max", 3, torch.bfloat16, 7),
        ("mean", 1, torch.float64, 7),
        ("stack", 17, torch.float32, 7),
        ("sum", 2, torch.float32, 0),
    ):
        features = torch.randn(
            3, channels, 13, 9, dtype=dtype
        ).mT.requires_grad_()  # not contiguous
        grid, valid = torch.rand(3, 2, rows, 5, 2) * 2.4 - 1.2, torch.rand(3, 2, rows, 5) < 0.7
        weights, results = torch.rand(3, 2, rows, 5, requires_grad=True), []
        for place, backend in (("cpu", "reference"), (device, "cuda")):
            moved = [tensor.to(place) for tensor in (features, grid, valid, weights)]
            ground = project_views(*moved, reduce, backend=backend)
            results.append(
                (ground, *torch.autograd.grad(ground.square().sum(), (features, weights)))
            )
        tolerance = 3e-2 if dtype == torch.bfloat16 else 1e-3
        close(*results, rtol=tolerance, atol=tolerance)
    for channels_last in (False, True) if timed else ():
        arguments = projection.inputs(512, (90, 160), 600, 200, channels_last, device)
        ours, plain = (
            partial(projection.step, f, *arguments)
            for f in (project_views, projection.grid_sample_max)
        )
        compare(f"projection, channels last {channels_last}", ours, grid_sample_max=plain)


def check_transport(device, timed):
    quick = GLOSS._replace(scaling=0.2)
    for people, dtype, shrunk in (
        (0, torch.float32, 0),
        (3, torch.bfloat16, 0),
        (5, torch.float32, 1),
    ):
        density = (torch.rand(7, 11) + 0.1).to(dtype).T.requires_grad_()  # not contiguous
        points, shrink, results = (
            7 * torch.rand(people, 2),
            0.7 * shrunk * torch.rand(people, 2),
            [],
        )
        for place, backend in (("cpu", "reference"), (device, "cuda")):
            options = dict(
                mass=8.0, unit=11.0, recipe=quick, shrink=shrink.to(place), backend=backend
            )
            loss = unbalanced_ot_loss(density.to(place), points.to(place), **options)
            results.append((loss, *torch.autograd.grad(loss, density)))
        close(*results, rtol=2e-2, atol=2e-3)
    shares, points = torch.rand(9, 13).double() / 58, 9 * torch.rand(6, 2)
    on_device = cell_potentials(shares.to(device), points.to(device), 0.3, backend="cuda")
    close(on_device, cell_potentials(shares, points, 0.3), rtol=1e-5, atol=1e-5)
    cases = [(kind, 200, 500) for kind in ("flat", "peaked", "clustered")] + [
        ("flat", 67, 1),
        ("peaked", 200, 5000),
    ]
    for case in cases if timed else [("peaked", 12, 3)]:
        arguments = transport.scene(*case, device)
        loss, grad = transport.step(*arguments, "cuda")
        exact, exact_grad = transport.step(arguments[0].double(), arguments[1], "reference")
        assert abs(loss / exact - 1) < 0.01 and torch.cosine_similarity(grad, exact_grad, 0) > 0.99
        if timed:
            ours = partial(transport.step, *arguments)
            compare(f"transport {case}", ours, dense=partial(ours, "reference"))


def check_rig_model(name, device, timed):
    model, views = (
        MODELS.build(load_config(name).model),
        samples(5, (720, 1280) if timed else (64, 64)),
    )
    for k, view in enumerate(views):
        view.camera = Camera.looking_at(
            np.array([50 * np.cos(k), 50 * np.sin(k), 30]), np.zeros(3), 40, view.size
        )
    ground = Grid(
        (130.0, 110.0) if timed else (8.0, 8.0), 0.2, (-55, -65) if timed else (0, 0), "m"
    )
    people = GroundPeople(np.random.default_rng(0).uniform(-50, 50, (500, 3)))
    sample = RigSample(
        views,
        ground,
        people=people,
        patches=[
            ground.window(k, k, 200 if timed else 20, 200 if timed else 20) for k in (0, 10, 20)
        ],
    )
    with torch.no_grad():
        small = [replace(sample, ground=ground.window(20, 20, 20, 20))]
        maps = [
            model.to(place).eval().test_step(small)[0].prediction.density
            for place in ("cpu", device)
        ]
    close(*maps, rtol=2e-2, atol=1e-2 * float(maps[0].max()))
    check_steps(name, model, [sample], [sample], timed)


def check_body(device, timed):
    body = load_body()
    betas, pose = torch.randn(500, body.num_betas), 0.3 * torch.randn(500, 24, 3)
    expected = body(betas, pose), body.part_volumes_l(betas)
    body, betas, pose = body.to(device), betas.to(device), pose.to(device)
    close((body(betas, pose), body.part_volumes_l(betas)), expected, rtol=1e-3, atol=1e-3)
    if timed:
        compare("pose 500 bodies", lambda: body(betas, pose))


def samples(count, size):
    rng = np.random.default_rng(0)
    points, litres = rng.uniform(0, min(size), (50, 22, 2)), rng.uniform(0, 6, (50, 22))
    people = People(points[:, 1], np.ones(50, bool), points, litres, litres.sum(1))
    return [
        CrowdSample(rng.integers(256, size=(*size, 3), dtype=np.uint8), people=people)
        for _ in range(count)
    ]


def check_model(name, device, timed):
    config = load_config(name)
    model, batch = MODELS.build(config.model), samples(2, (128, 128) if timed else (64, 64))
    results = []
    for place in ("cpu", device):
        model.to(place).eval()
        with torch.no_grad():
            loss = model(**model.data_preprocessor(batch), mode="loss")
            loss = torch.stack(list(loss.values()))
            results.append((loss, model.test_step(batch)[0].prediction.density))
    close(*results, rtol=2e-2, atol=1e-4)
    dataset = config.train_dataloader.dataset
    crop = dataset.get("parts", {}).get("part_b", dataset).pipeline[0].size
    batch = samples(config.train_dataloader.batch_size, (crop, crop)) if timed else batch
    check_steps(name, model, batch, samples(1, (1080, 1920)), timed)


def check_zoo(device, timed):
    """A mixed-precision step and a prediction of every light method, on a tiny simulation."""
    images = RenderedImages("tiny", split="train", bodies=True)
    rigs = RenderedRigs("rig_tiny", split="train", min_side_m=0, cell_m=0.8)
    rig, image = rigs[0], max(images, key=lambda sample: sample.labels.count)
    names = FAMILIES["counting"] + FAMILIES["volume"] + FAMILIES["rigs"]
    for name, *_ in names if timed else names[::20]:
        model = MODELS.build(load_config(name).model).to(device)
        batch = [replace(rig, views=rig.views[:5]) if hasattr(model, "fusion") else image]
        with torch.autocast(device, torch.bfloat16):
            loss = sum(model(**model.data_preprocessor(batch), mode="loss").values())
        loss.backward()
        with torch.no_grad():
            assert loss.isfinite() and model.eval().test_step(batch)[0].prediction, name


def plain(function):
    """With torch's own operators in place of our kernels."""
    return patch("crowdtool.ops.backends._HAS_TRITON", False)(function)


def check_steps(name, model, batch, test_batch, timed):
    steps = []
    for wrapper in ("OptimWrapper", "AmpOptimWrapper" if timed else "CpuAmpOptimWrapper"):
        optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
        step = partial(
            model.train().train_step,
            batch,
            OPTIM_WRAPPERS.build(dict(type=wrapper, optimizer=optimizer)),
        )
        assert step()["loss"].isfinite()
        steps.append(step)
    if timed:
        full, mixed = steps
        compare(
            f"{name}, training step with --amp", mixed, fp32=full, plain_fp32=plain(lambda: full())
        )
        with torch.no_grad():
            predict = partial(model.eval().test_step, test_batch)
            compare(f"{name}, prediction", predict, plain=plain(lambda: predict()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dry-run", action="store_true")
    parser.add_argument("--only", nargs="+", help="the names of some checks")
    timed = not (args := parser.parse_args()).dry_run
    if timed and not torch.cuda.is_available():
        return "No CUDA device was found, so nothing was checked."
    os.environ["TRITON_INTERPRET"] = "0" if timed else "1"
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False  # so that values can be compared with the CPU's
    print(torch.cuda.get_device_name() if timed else "Dry run on the CPU", torch.__version__)
    models = ["steerer_v", "gauge", *["steerer_v_hrnet_w48"] * timed]
    checks = {"splat": check_splat, "projection": check_projection, "transport": check_transport}
    checks |= {
        "body": check_body,
        "zoo": check_zoo,
        "baseline_mobilenet_small": partial(check_rig_model, "baseline_mobilenet_small"),
    }
    checks |= {"gauge_multiview": partial(check_rig_model, "gauge_multiview")}
    checks |= {"baseline": partial(check_rig_model, "baseline")} if timed else {}
    checks |= {name: partial(check_model, name) for name in models}
    failed = False
    for name in args.only or checks:
        try:
            checks[name]("cuda" if timed else "cpu", timed)
            print(f"ok      {name}")
        except Exception:
            traceback.print_exc()
            print(f"FAILED  {name}")
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
