"""Shop dummies and statues. They have a person's shape, but are scenery."""

import numpy as np
from numpy.random import Generator

from crowdtool.bodies import POPULATIONS
from crowdtool.simulation.mesh import SCENERY, Mesh, material, solid, vertex_normals
from crowdtool.simulation.people.cast import adults_like, draw_cast
from crowdtool.simulation.people.clothing import EYES, HAIR, LIPS, SKIN, SLOTS, Fashion, slots_at
from crowdtool.simulation.people.crowd import Mannequin
from crowdtool.simulation.people.formations import Plan
from crowdtool.simulation.people.poses import Action, poses
from crowdtool.simulation.places import finishes
from crowdtool.simulation.places.place import Place
from crowdtool.simulation.places.props import Prop

_WHITE, _BLACK, _BEIGE = (0.92, 0.92, 0.9), (0.07, 0.07, 0.08), (0.88, 0.82, 0.7)
_BRONZE, _VERDIGRIS, _STONE = (0.33, 0.25, 0.14), (0.3, 0.45, 0.4), (0.62, 0.6, 0.56)
_NECK_Y = 0.57  # on the chart


def statues(mannequin: Mannequin, place: Place, rng: Generator) -> Prop:
    """A row of dressed dummies, some without heads, or a statue or two all of one material."""
    dressed = rng.random() < 0.65
    count, size = (
        (rng.integers(1, 6), 1.0) if dressed else (rng.integers(1, 3), rng.uniform(0.9, 1.4))
    )
    along_m = size * rng.uniform(0.7, 1) * (np.arange(count) - (count - 1) / 2)
    yaw = rng.normal(-np.pi / 2, 0.3, count)
    plan = Plan(np.zeros((count, 2)), yaw, np.full(count, Action.STANDING), 0 * yaw)
    models = adults_like(POPULATIONS["nhanes"], 0.04, 20 if dressed else 25, 0.05)
    cast = draw_cast(mannequin.body, models, Fashion.sample(rng), plan, place, 0, rng)
    cast.outfits.thickness_m[:, HAIR] = 0
    figures = mannequin.pose(cast, poses(cast.manner, yaw, 0 * yaw))

    colours = [_WHITE] * 3 + [_BLACK, _BEIGE] if dressed else [_BRONZE, _VERDIGRIS, _STONE, _WHITE]
    bare = [SKIN, HAIR, EYES, LIPS] if dressed else list(SLOTS)
    cast.outfits.materials[:, bare] = material(rng, rng.choice(colours), gloss=rng.uniform(0.2, 1))
    faces = mannequin.faces
    if dressed and rng.random() < 0.3:
        faces = faces[mannequin.chart[faces, 1].max(1) < _NECK_Y]
    slots = slots_at(mannequin.chart[faces].mean(1), cast.outfits.cuts)
    plinth_m = rng.uniform(0.04, 0.5) if dressed else rng.uniform(0.2, 1.5)
    half_m = (along_m[-1] + 0.45 * size, 0.4 * size)
    solids = [solid("box", (*2 * np.array(half_m), plinth_m), (0, 0, 0), finishes.stone(rng))]
    normals, owners = vertex_normals(figures.vertices_m, mannequin.faces), 0 * slots + SCENERY
    texture_m = np.ascontiguousarray(mannequin.chart[:, :2])
    for who, vertices_m in enumerate(size * figures.vertices_m):
        vertices_m += (along_m[who], 0, plinth_m - vertices_m[:, 2].min())
        looks = cast.outfits.materials[who]
        solids.append(
            Mesh(vertices_m, normals[who], texture_m, faces, slots[who], owners[who], looks)
        )
    return Prop(solids, half_m)
