"""A URDF's joints, masses and looks. Its plugins and sensors are never loaded: a case is data."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.package_share import shares
from memory_layer.robot_model import transforms
from memory_layer.signals.conditions import Values

_MOVING = ("revolute", "continuous", "prismatic")
_COLOUR, _STAND_IN = (0.72, 0.75, 0.8), (0.35, 0.5, 0.75)
_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_MOST_LINKS, _MOST_SHAPES = 2000, 10_000
_LARGEST_FILE = 20_000_000  # bytes

MeshBounds = Callable[[Path], Values | None]
"""Gives a mesh file's lowest and highest corner, or None if it can't be drawn."""


@dataclass(frozen=True, eq=False)
class Shape:
    """One visual of a link."""

    kind: str  # box, cylinder, sphere or mesh
    origin: Values
    size: Values  # its extent along each axis; for a mesh, its scale
    colour: tuple[float, ...] = _COLOUR
    mesh: Path | None = None
    bounds: Values = field(default_factory=lambda: np.zeros((2, 3)))  # of its mesh, unscaled
    is_stand_in: bool = False  # for a mesh that was not found

    def corners(self) -> Values:
        """In its link's frame."""
        local = _CORNERS * self.size
        if self.kind == "mesh":
            local = np.where(_CORNERS < 0, *self.bounds) * self.size
        result: Values = local @ self.origin[:3, :3].T + self.origin[:3, 3]
        return result


@dataclass(eq=False)
class Link:
    """A link, with the joint that attaches it to its parent."""

    name: str
    shapes: list[Shape] = field(default_factory=list)
    parent: str | None = None
    joint: str = ""
    kind: str = "fixed"
    origin: Values = field(default_factory=lambda: np.eye(4))
    axis: Values = field(default_factory=lambda: np.eye(3)[0])
    mimic: tuple[str, float, float] | None = None  # another joint, a factor and an offset
    effort_limit: float = 0  # 0 if there is none
    position_limits: tuple[float, float] = (0, 0)  # equal if there are none
    mass: float = 0
    centre: Values = field(default_factory=lambda: np.eye(4))  # of mass; the frame of `inertia`
    inertia: Values = field(default_factory=lambda: np.zeros((3, 3)))

    @property
    def moves(self) -> bool:
        return self.kind in _MOVING


def _numbers(element: Element | None, key: str, *default: float) -> Values:
    text = None if element is None else element.get(key)
    with contextlib.suppress(ValueError):
        values = np.array(text.split() if text else default, float)
        if len(values) == len(default) and np.isfinite(values).all():
            return values
    wanted = f"{len(default)} numbers" if default[1:] else "a number"
    raise ValueError(f"{key}={text!r:.80} should be {wanted}")


def _origin(element: Element) -> Values:
    origin = element.find("origin")
    return transforms.from_pose(_numbers(origin, "xyz", 0, 0, 0), _numbers(origin, "rpy", 0, 0, 0))


def _find_mesh(uri: str, folder: Path | None) -> Path | None:
    """Only on this computer: nothing is downloaded."""
    scheme, _, rest = uri.rpartition("://")
    around = [folder, *folder.parents] if folder else []
    places = [Path(rest)] if rest.startswith("/") else [each / rest for each in around[:2]]
    if scheme in ("package", "model"):
        package, _, inner = rest.partition("/")
        places = [
            each / inner for each in (*shares(package), *(a / package for a in around), *around[:3])
        ]
    if scheme not in ("", "file", "package", "model"):
        return None
    return next(filter(os.path.isfile, places), None)  # Path.is_file raises on too long a name


def _read_inertial(link: Link, element: Element) -> None:
    if (inertial := element.find("inertial")) is not None:
        link.mass = _numbers(inertial.find("mass"), "value", 0)[0]
        link.centre = _origin(inertial)
        keys = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
        link.inertia = np.reshape([_numbers(inertial.find("inertia"), k, 0) for k in keys], (3, 3))


def _read_limits(link: Link, limit: Element | None) -> None:
    with contextlib.suppress(ValueError):  # some write "inf"
        link.effort_limit = _numbers(limit, "effort", 0)[0]
    with contextlib.suppress(ValueError):
        link.position_limits = (_numbers(limit, "lower", 0)[0], _numbers(limit, "upper", 0)[0])


def _equivalent_box(link: Link) -> Iterator[Shape]:
    """The solid box that has the link's mass and inertia."""
    if link.mass > 0.01:
        moments = link.inertia.diagonal()
        size = np.sqrt(np.abs(6 * (moments.sum() - 2 * moments) / link.mass))
        usual = link.mass ** (1 / 3)  # some models overstate inertia, to steady a simulation
        size = np.clip(size, max(0.02, 0.04 * usual), 0.3 * usual)
        size *= min(1, 0.14 * usual / size.prod() ** (1 / 3))
        yield Shape("box", link.centre, size, _STAND_IN, is_stand_in=True)


def _sole(solids: list[Shape]) -> Shape | None:
    """A plate through the small spheres that are a foot's points of contact."""
    points = [each for each in solids if each.kind == "sphere" and each.size[0] < 0.05]
    if len(points) < 3:
        return None
    corners = np.vstack([each.corners() for each in points])
    low, high = corners.min(axis=0), corners.max(axis=0) + np.array([0, 0, 0.025])
    size = (high - low) * [1.1, 1.1, 1]
    return Shape("box", transforms.shifted((low + high) / 2), size, _STAND_IN, is_stand_in=True)


def _rod(start: Values, end: Values, mass: float) -> Iterator[Shape]:
    along = end - start
    if (length := float(np.linalg.norm(along))) > 0.01:
        tilt = np.array([0, np.arccos(along[2] / length), np.arctan2(along[1], along[0])])
        width = np.clip(0.045 * abs(mass) ** (1 / 3), 0.028, 0.075)
        origin, size = transforms.from_pose(start + along / 2, tilt), [width, width, length]
        yield Shape("cylinder", origin, np.array(size), _STAND_IN, is_stand_in=True)


def _stand_ins(link: Link, children: list[Link], solids: list[Shape]) -> Iterator[Shape]:
    """For a link that can't be drawn: its mass, with rods to its joint and to its children's."""
    if sole := _sole(solids):
        yield sole
    else:
        yield from _equivalent_box(link)
        yield from solids
    centre = link.centre[:3, 3]
    ends = [child.origin[:3, 3] for child in children if child.moves or child.mass > 0.01]
    for end in (np.zeros(3), *ends) if link.mass > 0.01 else ends:
        yield from _rod(centre, end, link.mass)
    if link.moves:
        width = np.clip(0.055 * abs(link.mass) ** (1 / 3), 0.032, 0.09)
        yield Shape("sphere", np.eye(4), np.full(3, width), _STAND_IN, is_stand_in=True)


def read_urdf(path: Path) -> str:
    """A file's text, which is known to be a URDF."""
    if path.stat().st_size > _LARGEST_FILE:
        raise MemoryLayerError(f"{path} is too large for a URDF")
    text = path.read_text(encoding="utf-8", errors="replace")
    try:
        RobotModel(text)
    except MemoryLayerError as error:
        raise MemoryLayerError(f"{path}: {error}") from None
    return text


class RobotModel:
    """A URDF's tree. `links` has each parent before its children, and the base first."""

    def __init__(
        self, text: str, folder: Path | None = None, mesh_bounds: MeshBounds | None = None
    ) -> None:
        self.missing_meshes: set[str] = set()
        self._folder = folder
        self._mesh_bounds = mesh_bounds or (lambda _: np.zeros((2, 3)))
        try:
            if "\0" in text:
                raise ValueError("it is not UTF-8 text: save the file as UTF-8")
            robot = ElementTree.fromstring(text.lstrip("\ufeff \t\r\n"))
            if any("xacro" in str(element.tag) for element in robot.iter()):
                raise ValueError("it is a xacro file: expand it with `xacro` first")
            if robot.tag != "robot":
                raise ValueError(f"it begins with <{robot.tag}>, and a URDF begins with <robot>")
            self._read(robot)
        except (ElementTree.ParseError, ValueError) as error:
            raise MemoryLayerError(f"cannot read the URDF: {error}") from None

    def _read(self, robot: Element) -> None:
        colours = ((each.get("name"), each.find("color")) for each in robot.iter("material"))
        self._colours = {name: colour for name, colour in colours if colour is not None}
        elements = {element.get("name", ""): element for element in robot.findall("link")}
        if len(elements) > _MOST_LINKS:
            raise ValueError(f"it has {len(elements)} links, and the limit is {_MOST_LINKS}")
        if len(robot.findall("link/*/geometry")) > _MOST_SHAPES:
            raise ValueError(f"it has over {_MOST_SHAPES} shapes")
        links = {name: Link(name) for name in elements}
        for joint in robot.findall("joint"):
            parent, child = (
                next((e.get("link", "") for e in joint.findall(key)), "")
                for key in ("parent", "child")
            )
            if parent not in links or child not in links:
                raise ValueError(
                    f"the joint {joint.get('name')!r} names a link that it doesn't have"
                )
            link, axis = links[child], _numbers(joint.find("axis"), "xyz", 1, 0, 0)
            if link.parent is not None:
                raise ValueError(f"the link {child!r} is the child of two joints")
            link.parent = parent
            link.joint = joint.get("name", "")
            link.kind = joint.get("type", "")
            link.origin = _origin(joint)
            link.axis = axis / np.linalg.norm(axis) if axis.any() else link.axis
            _read_limits(link, joint.find("limit"))
            if (mimic := joint.find("mimic")) is not None:
                factor, offset = (
                    _numbers(mimic, "multiplier", 1)[0],
                    _numbers(mimic, "offset", 0)[0],
                )
                link.mimic = (mimic.get("joint", ""), factor, offset)
        self.links = [link for link in links.values() if link.parent is None]
        if len(self.links) != 1:
            raise ValueError(f"it must have one root link, and has {len(self.links)}")
        for link in self.links:
            self.links += [child for child in links.values() if child.parent == link.name]
        if len(self.links) < len(links):
            apart = next(link.name for link in links.values() if link not in self.links)
            raise ValueError(f"its joints form a loop, so {apart!r} is not attached to the root")
        if (
            len(self.links) > 1
            and self.links[1].kind in ("floating", "planar")
            and self.links[1].parent not in (other.parent for other in self.links[2:])
        ):
            self.links = self.links[1:]
            self.links[0].parent = None
        self.joints = [link.joint for link in links.values() if link.moves and link in self.links]
        for link in self.links:
            _read_inertial(link, elements[link.name])
        has_looks = robot.find("link/*/geometry") is not None
        for link in self.links:
            self._give_shapes(link, elements[link.name], has_looks)

    def _give_shapes(self, link: Link, element: Element, has_looks: bool) -> None:
        drawn = [
            self._shape(visual)
            for visual in element.findall("visual") or element.findall("collision")
        ]
        link.shapes = list(filter(None, drawn))
        if None in drawn or not has_looks:
            solids = filter(None, (self._shape(each) for each in element.findall("collision")))
            children = [child for child in self.links if child.parent == link.name]
            link.shapes += _stand_ins(link, children, [s for s in solids if s.kind != "mesh"])

    def _shape(self, visual: Element) -> Shape | None:
        if (geometry := visual.find("geometry/*")) is None:
            return None
        material = visual.find("material")
        known = None
        if material is not None:
            known = next(material.iter("color"), self._colours.get(material.get("name")))
        colour = tuple(_numbers(known, "rgba", *_COLOUR, 1)[:3])
        if geometry.tag == "mesh":
            return self._mesh(geometry, _origin(visual), colour)
        if geometry.tag == "box":
            size = _numbers(geometry, "size", 0.1, 0.1, 0.1)
        else:
            width = 2 * _numbers(geometry, "radius", 0.05)[0]
            size = np.array([width, width, _numbers(geometry, "length", width)[0]])
        kind = geometry.tag if geometry.tag in ("box", "sphere") else "cylinder"
        return Shape(kind, _origin(visual), size, colour)

    def _mesh(self, geometry: Element, origin: Values, colour: tuple[float, ...]) -> Shape | None:
        uri = geometry.get("filename", "")
        path = _find_mesh(uri, self._folder)
        bounds = self._mesh_bounds(path) if path else None
        if bounds is None:
            self.missing_meshes.add(uri)
            return None
        return Shape("mesh", origin, _numbers(geometry, "scale", 1, 1, 1), colour, path, bounds)

    def with_mimics(self, angles: Mapping[str, Values]) -> dict[str, Values]:
        """Those, and the joints that follow one of them and are not given."""
        found = dict(angles)
        waiting = {link.joint: link.mimic for link in self.links if link.mimic and link.moves}
        while ready := [n for n, mimic in waiting.items() if n not in found and mimic[0] in found]:
            for name in ready:
                leader, factor, offset = waiting[name]
                found[name] = found[leader] * factor + offset
        return found

    def place(self, angles: Mapping[str, Values], count: int = 1) -> dict[str, Values]:
        """Each link in the base's frame, for `count` poses. A joint that isn't given is at zero."""
        placed = {self.links[0].name: np.tile(np.eye(4), (count, 1, 1))}
        for link in self.links[1:]:
            placed[link.name] = placed[link.parent or ""] @ link.origin
            if link.moves and (values := angles.get(link.joint)) is not None:
                slides = link.kind == "prismatic"
                placed[link.name] = placed[link.name] @ (
                    transforms.shifted(values[:, None] * link.axis)
                    if slides
                    else transforms.about(link.axis, values)
                )
        return placed
