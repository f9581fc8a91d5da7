"""The types of scene. Words are separated by spaces, and a repeated word is drawn more often."""

from typing import NamedTuple


class Kind(NamedTuple):
    grounds: str  # see `finishes.ground`
    frontages: str  # see `FRONTAGES`
    props: str  # see `PROPS`
    reliefs: str = "flat flat flat slope"  # also "steps" and "stands"
    half_width_m: tuple[float, float] = (12.0, 50.0)  # of the open ground
    beyond: str = "asphalt"  # the ground behind the frontages
    indoors: bool = False
    lawn: bool = False  # whether people sit on the ground


KINDS = {
    "plaza": Kind(
        "tiles tiles bricks polished",
        "offices shops shops trees",
        "tree planter lamp bollards bin bench sign table balloons heap cycle bush",
        "flat flat flat steps",
    ),
    "shopping_street": Kind(
        "tiles tiles polished bricks",
        "shops",
        "tree planter planter lamp bench sign stall bin column bush heap cycle bus",
        half_width_m=(6, 18),
    ),
    "curbside": Kind(
        "asphalt asphalt tiles",
        "shops offices houses",
        "car car bus cycle lamp sign tree bollards railing bin",
        half_width_m=(7, 22),
    ),
    "park": Kind(
        "grass grass sand bricks",
        "trees trees houses railing",
        "tree tree bush bush bench lamp bin planter heap",
        "flat slope slope",
        beyond="grass",
        lawn=True,
    ),
    "beach": Kind(
        "sand",
        "railing houses stalls",
        "parasol parasol heap table sign bin",
        "slope",
        beyond="water",
        lawn=True,
    ),
    "market": Kind(
        "bricks concrete asphalt",
        "stalls shops",
        "stall stall heap heap parasol balloons sign cycle",
        half_width_m=(5, 20),
    ),
    "stadium": Kind("concrete grass", "wall", "railing sign tripod", "stands", (15, 45)),
    "church_steps": Kind(
        "tiles concrete",
        "offices wall trees",
        "column lamp bollards bush railing",
        "steps",
        (10, 30),
    ),
    "station": Kind(
        "polished concrete tiles",
        "train train wall shops",
        "column bench sign bin heap railing",
        "flat",
        (4, 14),
        indoors=True,
    ),
    "mall": Kind(
        "polished",
        "shops shops wall",
        "column bush bench stall sign table balloons planter",
        "flat flat steps",
        (5, 16),
        indoors=True,
    ),
    "waterfront": Kind(
        "tiles bricks concrete",
        "railing railing trees offices",
        "lamp bench bollards planter bin tripod",
        "flat flat steps",
        (6, 25),
        "water",
    ),
    "footbridge": Kind("bricks concrete", "railing", "lamp sign", "flat", (2, 6), "water"),
    "car_park": Kind(
        "asphalt concrete", "offices wall trees", "car car car car bus lamp bollards cycle"
    ),
    "festival": Kind(
        "grass sand asphalt",
        "stalls trees wall",
        "stall balloons railing sign tripod parasol heap",
        beyond="grass",
        lawn=True,
    ),
    "courtyard": Kind(
        "tiles tiles concrete",
        "wall wall railing offices",
        "table table tripod bush bin heap bench cycle",
        "flat",
        (4, 12),
        "grass",
    ),
}
