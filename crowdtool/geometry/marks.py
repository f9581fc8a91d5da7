"""The table of marks from which a camera is fitted."""

import re
from pathlib import Path

import numpy as np

from crowdtool.errors import InputError
from crowdtool.io.tables import numbers, read_table

_COLUMNS = "x_px", "y_px", "x_m", "y_m"
# Headers lose their spaces, so these also stand for "x px" and "X (m)".
_ALIASES = {
    form.format(*name.split("_")): name
    for name in _COLUMNS
    for form in ("{}{}", "{}({})", "{}[{}]")
}
_UNITS = {
    r"|m|met(er|re)s?": 1.0,
    r"cm|centimet(er|re)s?": 0.01,
    r"mm|millimet(er|re)s?": 0.001,
    r"ft|feet|foot": 0.3048,
    r"in|inch(es)?": 0.0254,
}
# These are matched against a name's letters alone.
_HEIGHT = r"(world|floor|mark|point|pos)?(z|h|height|elev(ation)?|alt(itude)?|level)(world|coord)?"
_LABEL = r"(mark|point|pt)?(id|name|label|no|nr|num|number|index)?|(note|comment|remark|descr).*"
_SWITCH = r"units?|used?|include|exclude|enabled?|disabled?|ignore|skip|valid|active|camera"


def _letters(column: str) -> str:
    return re.sub(r"[\W_]", "", column)


def _metres_per_height(column: str) -> float | None:
    forms = ((f"{_HEIGHT}(in)?({unit})", scale) for unit, scale in _UNITS.items())
    if re.fullmatch(f"{_HEIGHT}in", name := _letters(column)):
        return 0.0254
    return next((scale for form, scale in forms if re.fullmatch(form, name)), None)


def _may_matter(column: str, cells: list[str]) -> bool:
    """Whether a column that we do not read could change the camera. Labels and notes cannot."""
    name, filled = _letters(column), [cell for cell in cells if cell]
    if re.fullmatch(_SWITCH, name):
        return len(set(cells)) > 1 or (name.startswith("unit") and bool(set(filled) - {"m"}))
    if not column:  # pandas and R number the rows so
        return any(map(str.isdigit, "".join(filled))) and cells not in (
            [str(first + i) for i in range(len(cells))] for first in (0, 1)
        )
    return not re.fullmatch(_LABEL, name) and any(re.match(r"[-+−.,]?\d", c) for c in filled)


def read_points(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) pixels from the picture's top left corner, and (N, 3) positions."""
    rows = list(read_table(path, "table of points", _COLUMNS, _ALIASES))
    others = [column for column in (rows[0][1] if rows else ()) if column not in _COLUMNS]
    heights = {column: scale for column in others if (scale := _metres_per_height(column))}
    if len(heights) > 1:
        raise InputError(f"{path}: {' and '.join(heights)} both give a height. Keep one of them.")
    for column in others:
        if column not in heights and _may_matter(column, [row[column] for _, row in rows]):
            raise InputError(
                f"{path}: the column '{column}' could change the camera, and is not one of "
                f"{', '.join(_COLUMNS)} and z_m. Name it z_m if it is the marks' height in metres, "
                "or note if it is only for you."
            )
    [(height, scale)] = heights.items() or [("z_m", 1.0)]
    table = np.zeros((len(rows), 5))
    for values, (where, row) in zip(table, rows):
        values[:] = numbers(where, row | {height: row.get(height) or "0"}, [*_COLUMNS, height])
        if not np.abs(values).max() < 1e7:
            raise InputError(f"{where}: expected finite numbers below ten million.")
    return table[:, :2], table[:, 2:] * (1, 1, scale)
