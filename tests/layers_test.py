"""Includes point one way, from the command line down to the numbers."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# From the top down. A folder may include itself and the rows below it.
LAYERS = [
    ["cli", "python"],
    ["benchmarks"],
    ["services"],
    ["scheduler", "sim", "qa"],
    ["calib"],
    ["io"],
    ["proto"],
    ["reco/pipeline"],
    ["reco/backends"],
    ["reco/trigger"],
    ["reco/vertexing"],
    ["reco/kfparticle"],
    ["reco/pid"],
    ["reco/sts", "reco/tracking"],
    ["reco/exec"],
    ["reco/detector"],
    ["reco/data"],
    ["reco/math"],
]
DEPTH = {folder: depth for depth, folders in enumerate(LAYERS) for folder in folders}


def folder_of(path: str) -> str:
    parts = Path(path).parts
    return "/".join(parts[:2]) if parts[0] == "reco" else parts[0]


def is_public(path: str) -> bool:
    """The public headers only declare, so any layer of the library may name their types."""
    return Path(path).parent == Path("reco")


def may_include(source: str, header: str) -> bool:
    if is_public(header):
        return True
    if is_public(source):
        return folder_of(header) in ("reco/data", "reco/detector", "reco/math") or header.endswith("/settings.hpp")
    return folder_of(source) == folder_of(header) or DEPTH[folder_of(source)] < DEPTH[folder_of(header)]


class Layers(unittest.TestCase):
    def test_includes_point_down(self) -> None:
        includes = [
            (str(file.relative_to(ROOT)), header)
            for top in {folder.split("/")[0] for folder in DEPTH}
            for file in (ROOT / top).rglob("*")
            if file.suffix in (".cpp", ".hpp", ".cu", ".cuh")
            for header in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)
        ]
        self.assertGreater(len(includes), 1000)
        self.assertEqual([pair for pair in includes if not may_include(*pair)], [])

    def test_the_rule_refuses_includes_that_point_up_or_across(self) -> None:
        self.assertFalse(may_include("reco/tracking/ca/doublets.hpp", "reco/backends/choice.hpp"))
        self.assertFalse(may_include("benchmarks/bench.cpp", "cli/commands.hpp"))
        self.assertFalse(may_include("qa/truth.cpp", "sim/truth.hpp"))

    def test_the_root_of_the_library_has_only_headers(self) -> None:
        self.assertEqual(list((ROOT / "reco").glob("*.cpp")), [])


if __name__ == "__main__":
    unittest.main()
