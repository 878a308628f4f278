#!/usr/bin/env python3
"""Writes the sis100-*.toml files beside it, from cbm-electron.toml and menu.toml."""

import re
from pathlib import Path

HERE = Path(__file__).parent
TARGET_Z = -44.0  # cm
# By GeV a nucleon: the share of the full field, and the primaries of the 3% most central collisions.
BEAMS = {2: (0.5, 120), 4: (0.6, 190), 10: (1.0, 340)}
# The menu's multiplicity_classes and subevent_eta.
EVENTS = {
    2: ([107, 73, 53, 39, 27, 17, 11, 6, 4], 1.7),
    4: ([180, 120, 82, 59, 41, 26, 15, 9, 4], 1.9),
    10: ([285, 190, 135, 95, 64, 38, 21, 12, 6], 2.2),
}
NAMES = ("photon", "lambda", "k0s", "xi", "omega", "hypertriton", "minimum-bias", "high-multiplicity", "strange")


def blocks(file: str) -> list[str]:
    """The file's head, and then each table of an array, with the comment before it."""
    return re.split(r"(?<=\n\n)(?=(?:#.*\n)*\[\[)", (HERE / file).read_text() + "\n")


def setup(energy: int, scale: float) -> str:
    head, *stations = blocks("cbm-electron.toml")
    head = head[head.index("# Units") :].replace("[0.0, 0.0, 0.0]", f"[0.0, 0.0, {TARGET_Z}]")
    head = head.replace("scale = 1.0", f"scale = {scale}\norigin = [0.0, 0.0, {TARGET_Z}]")
    text = "".join(station for station in stations if '"rich"' not in station)
    text = re.sub(r"(?m)^z = (.*)", lambda match: f"z = {float(match[1]) + TARGET_Z}", text)
    title = f"# CBM for hadrons at {energy} GeV a nucleon: STS (stations 0 to 7), TRD (8 to 11) and TOF (12).\n"
    return title + head + text


def menu(energy: int, primaries: int) -> str:
    head, *tables = blocks("menu.toml")
    head = head[head.index("\n") : head.index("# How tracks")]
    for key, value in zip(("multiplicity_classes", "subevent_eta"), EVENTS[energy], strict=True):
        head = re.sub(rf"{key} = .*", f"{key} = {value}", head)
    text = "".join(table for table in tables if any(f'name = "{name}"' in table for name in NAMES))
    title = f"# The menu for sis100-{energy}gev.toml. docs/reference/menu.md explains every key. Units: cm, GeV."
    return title + head + re.sub(r"primaries.min = \d+", f"primaries.min = {primaries}", text)


def files() -> dict[str, str]:
    texts = {}
    for energy, (scale, primaries) in BEAMS.items():
        texts[f"sis100-{energy}gev.toml"] = setup(energy, scale)
        texts[f"sis100-{energy}gev-menu.toml"] = menu(energy, primaries)
    return {name: text.rstrip() + "\n" for name, text in texts.items()}


if __name__ == "__main__":
    for name, text in files().items():
        (HERE / name).write_text(text)
