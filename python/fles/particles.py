"""KF Particle on the rows of a result's tables."""

from collections.abc import Sequence

from . import _core
from .tables import Table

TRACK_CELLS = ("z", "x", "y", "tx", "ty", "qp", "last_z", "momentum_measured")


def lower_triangle(table: Table, row: int, parts: Sequence[str]) -> list[float]:
    return [float(table[f"cov_{a}_{b}"][row]) for i, b in enumerate(parts) for a in parts[: i + 1]]


def vertex_of(events: Table, row: int) -> _core.Vertex:
    """The primary vertex in a row of the table `events`."""
    xy, xz, yz = (float(events[f"cov_{pair}"][row]) for pair in ("xy", "xz", "yz"))
    xx, yy, zz = (float(events[f"sigma_{axis}"][row]) ** 2 for axis in "xyz")
    return _core.Vertex([float(events[axis][row]) for axis in "xyz"], [xx, xy, yy, xz, yz, zz])


class ParticleFitter(_core.ParticleFitter):
    """Builds particles, and moves them through the setup's field and material. A failed fit raises `Refused`."""

    def __init__(self, setup: _core.Setup, options: _core.Options | None = None) -> None:
        super().__init__(setup, options or _core.Options(backend="simd"))

    def from_track(self, tracks: Table, row: int, mass: float, units: int = 1) -> _core.Particle:
        """A row of the table `tracks` as a particle with this mass, and so many charges of the track's sign."""
        if "cov_x_tx" not in tracks:
            raise ValueError("the tracks lack their full covariances, which CSV does not have; use the format hdf5")
        cells = {name: float(tracks[name][row]) for name in TRACK_CELLS}
        # Results of release 0.1.0 lack these, and 0 stands for a pion.
        cells |= {name: float(tracks[name][row]) if name in tracks else 0 for name in ("mass", "charge")}
        covariances = lower_triangle(tracks, row, ("x", "y", "tx", "ty", "qp", "t"))
        number = tracks["track_id"][row] if "track_id" in tracks else range(tracks.rows)[row]
        return self._from_track(int(number), cells, covariances, mass, units)
