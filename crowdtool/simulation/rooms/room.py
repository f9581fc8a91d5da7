"""A room: rows of seats along x, a front wall at -y, and a floor that may rise to the back."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from crowdtool.simulation.mesh import (
    Mesh,
    copies,
    from_triangles,
    join,
    material,
    solid,
    yaw_matrices,
)
from crowdtool.simulation.places import finishes as f
from crowdtool.simulation.places.place import CELL_M, Place, sheet
from crowdtool.simulation.rooms import furniture
from crowdtool.simulation.textures import Texture

HEADROOM_M = 3.8  # over the back row


class Room(NamedTuple):
    """Pairs are ranges to draw from."""

    rows: tuple[int, int]
    blocks: tuple[int, int]  # across the room, between aisles
    abreast: tuple[int, int]  # in a block
    row_m: tuple[float, float]
    raked: float = 0.0  # the share of such rooms
    desks: bool = True
    facing: bool = False  # whether pairs of rows share a table
    screens: bool = False


ROOMS = {
    "classroom": Room((4, 9), (3, 5), (1, 3), (1.0, 1.3)),
    "lecture_hall": Room((7, 16), (2, 3), (3, 8), (0.93, 1.05), raked=0.55),
    "auditorium": Room((7, 18), (1, 3), (6, 11), (0.88, 1.05), raked=0.6, desks=False),
    "computer_room": Room((4, 8), (2, 3), (3, 5), (1.2, 1.5), screens=True),
    "canteen": Room((4, 12), (2, 5), (2, 5), (1.25, 1.6), facing=True),
    "meeting_room": Room((2, 4), (1, 2), (2, 6), (1.4, 1.8), facing=True),
}


def _wall(rng: Generator, length_m: float, style: str, sill_m: float) -> list[Mesh]:
    """What hangs on a wall that runs along x and faces -y."""

    def panel(size_m: tuple, x_m: float, z_m: float, look: np.ndarray, out_m: float = 0.04) -> Mesh:
        return solid("box", (size_m[0], 2 * out_m, size_m[1]), (x_m, 0, z_m), look)

    pieces = [panel((length_m, rng.choice((0.12, 1.1))), 0, 0, f.stone(rng), 0.01)]
    if style == "windows":
        bars, curtain, tall_m = f.metal(rng), f.fabric(rng), rng.uniform(1.4, 2.2)
        texture, glow = rng.choice((Texture.FOLIAGE, Texture.GOODS)), rng.choice((0, 0.6, 2, 4))
        view = material(
            rng, np.array([0.8, 0.85, 0.8]) * (0.9 if glow else 0.2), texture, 5, glow=glow
        )
        for x in np.arange(1.6 - length_m / 2, length_m / 2 - 1, rng.uniform(2.6, 3.6)):
            pieces.append(panel((2.2, tall_m), x, sill_m, view, 0.02))
            pieces += [
                panel((0.06, tall_m), x + d, sill_m, bars) for d in np.linspace(-1.1, 1.1, 5)
            ]
            pieces += [panel((2.2, 0.06), x, sill_m + d * tall_m, bars) for d in (0, 0.7, 1)]
            pieces.append(
                panel((rng.uniform(0.2, 1.4), tall_m + 0.3), x + 1, sill_m, curtain, 0.08)
            )
        return pieces
    if style == "boards":
        slate = material(rng, rng.uniform((0.1, 0.16, 0.14), (0.2, 0.3, 0.22)), Texture.MOTTLED)
        pieces.append(panel((0.6 * length_m, 1.3), 0, 0.95, slate))
        slide = furniture.pale(rng, 1.0) if rng.random() < 0.5 else f.poster(rng, 3)
        pieces.append(panel((2.2, 1.6), rng.uniform(-0.3, 0.3) * length_m, 1.3, slide, 0.07))
    for x in rng.uniform(-0.45, 0.45, rng.integers(1, 7)) * length_m:
        look = (f.poster(rng, 1.5), f.goods(rng), furniture.veneer(rng), f.dark(rng))[
            rng.integers(4)
        ]
        size_m, z_m = rng.uniform(0.25, 1.4, 2), sill_m + rng.uniform(0, 1.3)
        if rng.random() < 0.3:  # a door or a cupboard
            size_m[1], z_m = 2.0, sill_m - 1
        pieces.append(panel(tuple(size_m), x, z_m, look, rng.uniform(0.02, 0.15)))
    return pieces


def _shell(rng: Generator, half_m: np.ndarray, profile_m: np.ndarray) -> list[Mesh]:
    """The floor, the walls, and the ceiling with its lights."""
    rise_m, (x_m, y_m) = profile_m[-1, 1], half_m
    look = f.ground(rng, rng.choice(("polished", "tiles", "concrete")))
    walls = furniture.pale(rng, 0.15) if rng.random() < 0.88 else furniture.veneer(rng)
    box = solid("box", (*2 * half_m, rise_m + HEADROOM_M + 1), (0, 0, -1), walls)
    pieces = [
        sheet(profile_m, (-x_m, x_m), (-y_m, y_m), 0, look),
        from_triangles(box.vertices_m[::-1], None, walls),  # inside out
    ]
    sides = rng.choice(["windows", "windows", "pictures"], 2)
    for turn, style in enumerate(("pictures", sides[0], "boards", sides[1])):
        along_m, away_m = half_m[::-1] if turn % 2 else half_m
        hung = join(_wall(rng, 2 * along_m, style, 1 + rise_m * (1, 0.6, 0, 0.6)[turn]))
        turns = yaw_matrices(np.array([turn * np.pi / 2]))
        pieces.append(copies(hung, turns, turns @ (0, away_m, 0)))
    x, y = np.meshgrid(np.arange(1 - x_m, x_m, 2.4), np.arange(1 - y_m, y_m, 2.4))
    size_m = ((1.2, 0.1, 0.05), (0.6, 0.6, 0.05), (0.2, 0.2, 0.05))[rng.integers(3)]
    light = solid("box", size_m, (0, 0, rise_m + HEADROOM_M - 0.06), furniture.pale(rng, 4))
    spots_m = np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)])
    return [*pieces, copies(light, yaw_matrices(np.zeros(x.size)), spots_m)]


def build_room(rng: Generator, kind: str, level: bool) -> Place:
    """The floor is at height 0 in front of the first row."""
    room = ROOMS[kind]
    rows, blocks, abreast = (rng.integers(low, high + 1) for low, high in room[:3])
    rows += room.facing and rows % 2
    row_m, aisle_m = rng.uniform(*room.row_m), rng.uniform(0.6, 1.1)
    seat_m = rng.uniform(0.52, 0.62) + 0.12 * (room.facing or room.screens)
    across_m = seat_m * np.arange(blocks * abreast) + aisle_m * np.arange(blocks).repeat(abreast)
    back_m, yaws = row_m * np.arange(rows), np.full(rows, -np.pi / 2)
    if room.facing:
        back_m[1::2], yaws[::2] = back_m[::2] + 2 * furniture.DESK_TO_M, np.pi / 2
    front_m = rng.uniform(1.5, 2.5) if room.facing else rng.uniform(2.5, 5.5)
    half_m = np.array([across_m[-1] + rng.uniform(1.6, 3.5), front_m + back_m[-1] + 1.3]) / 2
    across_m, back_m = across_m - across_m[-1] / 2, back_m + front_m - half_m[1]
    rise_m = rng.uniform(0.06, 0.28) * (rng.random() < room.raked and not level)
    edges_m = back_m[1:, None] - furniture.DESK_TO_M + (-0.01, 0)
    levels_m = rise_m * (np.arange(rows - 1)[:, None] + (0, 1))
    profile_m = np.column_stack([edges_m.ravel(), levels_m.ravel()])
    x, y, yaw = np.tile(across_m, rows), back_m.repeat(len(across_m)), yaws.repeat(len(across_m))
    spots = np.column_stack([x, y, np.interp(y, *profile_m.T), yaw])

    wood = furniture.veneer(rng)
    top = (wood, wood, furniture.pale(rng), f.paint(rng))[rng.choice(4, p=(0.3, 0.3, 0.3, 0.1))]
    seat = (wood, wood, f.dark(rng, 0.3), f.paint(rng))[rng.integers(0 if room.desks else 1, 4)]
    loose = kind not in ("lecture_hall", "auditorium")  # such chairs are left askew
    high = not room.desks or (not loose and rng.random() < 0.3)
    chairs = spots + loose * rng.normal(0, (0.03, 0.03, 0, 0.15), spots.shape)
    pieces = [furniture.at_seats(furniture.chair(rng, seat, high), chairs)]
    if room.desks:
        panelled = not room.facing and rng.random() < (0.5 if loose else 0.9)
        pieces.append(furniture.at_seats(furniture.desk(rng, top, seat_m, panelled), spots))
    if room.screens:
        pieces.append(furniture.at_seats(furniture.screen(rng, rng.uniform(0.35, 0.5), 0.1), spots))

    free = np.zeros((2 * half_m[::-1] / CELL_M).astype(int), np.uint8)
    free[2:-2, 2:-2] = 1
    taken = [(x, y + 0.2 * np.sin(yaw), 0.45, 0.6) for x, y, _, yaw in spots]
    if not room.facing:
        size_m = rng.uniform((0.6, 0.5, 0.8), (2, 0.8, 1.15))
        at_m = rng.uniform(-0.6, 0.6) * half_m[0], 1.3 - half_m[1]
        pieces.append(
            solid("box", size_m, (*at_m, 0), (wood, furniture.pale(rng))[rng.integers(2)])
        )
        taken.append((*at_m, *size_m[:2] / 2 + 0.2))
    for centre_m, reach_m in np.reshape(taken, (-1, 2, 2)):
        corners = (centre_m + half_m + np.outer((-1, 1), reach_m)) / CELL_M
        (left, near), (right, far) = corners.round().clip(0).astype(int)
        free[near:far, left:right] = 0
    seats = np.column_stack([x, y, 0 * x + furniture.SEAT_M, yaw])
    mesh = join([*pieces, *_shell(rng, half_m, profile_m)])
    return Place(kind, mesh, half_m, free, profile_m, seats)
