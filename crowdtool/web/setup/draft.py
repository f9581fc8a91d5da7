"""A site file while it is edited. Its text is the record, so that nothing in it can be lost."""

import codecs
import os
import shutil
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from crowdtool.errors import InputError
from crowdtool.geometry.sightings import Sightings
from crowdtool.io.files import read_text, replacing, write_bytes, write_text
from crowdtool.io.settings import MAX_YAML_BYTES, read_yaml, shown
from crowdtool.io.yaml_edits import with_value
from crowdtool.monitoring.correction_file import correction_path
from crowdtool.monitoring.site import Site, read_site

MOST_UNDONE = 100


@dataclass(frozen=True)
class State:
    """All that Undo takes back."""

    text: str
    apart: frozenset[str] = frozenset()  # cameras that are each still on a floor of their own
    people: Mapping[str, Sightings] = field(default_factory=dict)  # from whom cameras were found
    matched: frozenset[str] = frozenset()  # cameras that were joined by those people


def _lowered(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in fields.items()}


def _sections(node: Any, path: Path) -> dict[str, Any]:
    """With the keys of the site, its cameras and its zones in lower case."""
    if not isinstance(node or {}, dict):
        raise InputError(f"{path}: expected fields, such as cameras and zones.")
    fields = _lowered(node or {})
    for section in ("cameras", "zones"):
        entries = fields.get(section) or {}
        if not (isinstance(entries, dict) and all(isinstance(e, dict) for e in entries.values())):
            raise InputError(f"{path}: {section}: list each under its name, with its fields.")
        fields[section] = {name: _lowered(own) for name, own in entries.items()}
    return fields


def write_fields(path: Path, fields: dict[str, Any]) -> None:
    text = yaml.safe_dump(fields, sort_keys=False, default_flow_style=None, allow_unicode=True)
    write_text(path, text)


class Draft:
    """Nothing outside the `scratch` folder is written until `save`.

    Paths in the site file are relative to `root`, by default its own folder.
    """

    def __init__(self, path: Path, scratch: Path, root: Path | None = None) -> None:
        self.path, self.scratch = path, scratch
        self.root = (root or path.parent).resolve()
        text = read_text(path, "site file", MAX_YAML_BYTES) if path.exists() else ""
        self._on_disk = path.read_bytes() if path.exists() else None
        self.state = self.saved = State(text)
        self.fields = _sections(read_yaml(path, "site file") if text else None, path)
        self.earlier: list[State] = []
        self._lock = threading.Lock()

    @property
    def unsaved(self) -> bool:
        return self.state.text != self.saved.text

    def _read[T](self, reader: Callable[[Path], T], text: str) -> T:
        """With the monitor's own readers, whose messages then name the user's file."""
        write_text(copy := self.scratch / "draft" / self.path.name, text)
        try:
            return reader(copy)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), self.path.name)) from None

    def _become(self, state: State) -> None:
        if state.text != self.state.text:
            node = self._read(lambda copy: read_yaml(copy, "site file"), state.text)
            self.fields = _sections(node, self.path)
        self.state = state

    def update(self, **changes: Any) -> None:
        self._become(replace(self.state, **changes))

    def edit(self, how: Callable[..., str], *arguments: Any) -> None:
        """With a function of `io.yaml_edits`."""
        self.update(text=how(self.state.text, *arguments))

    @contextmanager
    def step(self) -> Iterator[None]:
        """One thing that the user does. It happens wholly or not at all, and can be undone."""
        if not self._lock.acquire(timeout=10):
            raise InputError("A calibration is still running. Wait for it, or stop it.")
        before, earlier = self.state, self.earlier
        try:
            yield
        except BaseException:
            self._become(before)
            raise
        else:
            if self.earlier is earlier and self.state is not before:
                self.earlier = [*earlier, before][-MOST_UNDONE:]
        finally:
            self._lock.release()

    def undo(self) -> None:
        if self.earlier:
            self._become(self.earlier[-1])
            self.earlier = self.earlier[:-1]

    def entry(self, section: str, name: str) -> dict[str, Any]:
        if name not in self.fields[section]:
            raise InputError(f"'{shown(name)}' is not among the {section}. Reload the page.")
        return self.fields[section][name]

    def free_name(self, section: str, wanted: str) -> str:
        taken = {name.lower() for name in self.fields[section]}
        names = (wanted if number == 1 else f"{wanted} {number}" for number in count(1))
        return next(name for name in names if name.lower() not in taken)

    def new_file(self, suffix: str) -> Path:
        return self.scratch / f"{uuid.uuid4().hex}{suffix}"

    def written(self, path: Path) -> str:
        """As the site file names it: relative, unless it has only the drive in common."""
        path = Path(os.path.abspath(path))
        near = path.parts[:2] == self.root.parts[:2]
        return (path.relative_to(self.root, walk_up=True) if near else path).as_posix()

    def lack(self) -> str | None:
        """The next thing that must be done before the site can be read."""
        cameras, zones = self.fields["cameras"], self.fields["zones"]
        lacks = (
            *["Add a camera."] * (not cameras),
            *(f"Calibrate '{n}'." for n, own in cameras.items() if "calibration" not in own),
            *(f"Join '{name}' to the site's floor." for name in sorted(self.state.apart)),
            *["Draw a zone."] * (not zones),
            *(f"Give '{n}' a limit." for n, own in zones.items() if "max_people_per_m2" not in own),
        )
        return next(iter(lacks), None)

    def site(self) -> Site:
        if lack := self.lack():
            raise InputError(lack)
        site = self._read(lambda copy: read_site(copy, self.root), self.state.text)
        stored = correction_path(self.path)
        return replace(site, correction=stored if stored.exists() else None)

    def _keep_camera_file(self, path: Path, name: str) -> str:
        """Under a name that no file has, so that an earlier calibration stays."""
        plain = "".join(c if c.isalnum() else "-" for c in name.lower())[:40].strip("-")
        stems = (f"{self.path.stem}-{plain}" + f"-{n}" * (n > 1) for n in count(1))
        pairs = ((self.root / f"{stem}.yaml", self.root / f"{stem}.still.png") for stem in stems)
        out, still = next(pair for pair in pairs if not any(map(os.path.lexists, pair)))
        fields = yaml.safe_load(path.read_bytes())
        if reference := fields.get("reference"):
            if Path(reference).parent == self.scratch:
                write_bytes(still, Path(reference).read_bytes())
                reference = still
            fields["reference"] = self.written(Path(reference))
        write_fields(out, fields)
        return self.written(out)

    def _write(self, text: str) -> None:
        before = self._on_disk or b""
        content = (text.replace("\n", "\r\n") if b"\r\n" in before else text).encode()
        content = codecs.BOM_UTF8 * before.startswith(codecs.BOM_UTF8) + content
        target = self.path.resolve()  # a link stays a link
        addresses = any("://" in own["source"] for own in self.fields["cameras"].values())
        with replacing(target) as temporary:
            temporary.touch(0o600 if addresses else 0o666)  # an address may hold a password
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.write_bytes(content)
        self._on_disk = content

    def save(self) -> str:
        """Returns a sentence on where it went."""
        notice = f"Saved {self.path}."
        if correction := self.site().correction:
            notice += (
                f" If you changed a calibration, a blind area, or a zone's name or corners, make "
                f"{correction.name} again with `crowdtool validate --save`, or delete it."
            )
        if self.path.exists() and self.path.read_bytes() != self._on_disk:
            changed = self.path
            self.path = changed.with_stem(f"{changed.stem}-{uuid.uuid4().hex[:6]}")
            notice = (
                f"Something else has changed {changed.name} since it was opened here, so it is "
                f"left as it is. Your work is saved as {self.path}."
            )
        text = self.state.text
        for name, own in self.fields["cameras"].items():
            if isinstance(file := own["calibration"], str) and Path(file).parent == self.scratch:
                kept = self._keep_camera_file(Path(file), name)
                text = with_value(text, ["cameras", name, "calibration"], kept)
        self._write(text)
        self.update(text=text)
        self.saved, self.earlier = self.state, []
        return notice
