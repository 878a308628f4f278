"""What the tests of the Python package share. run.sh starts them in an empty folder."""

import functools
import subprocess
import unittest
from pathlib import Path

import numpy as np

import fles

ROOT = Path(__file__).resolve().parents[2]
SETUP = fles.CONFIG / "setup.toml"


def attempt(*words):
    return subprocess.run([fles.PROGRAM, *map(str, words)], capture_output=True, text=True)


def command(*words):
    done = attempt(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout


@functools.cache
def simulated(name, *options, setup=SETUP):
    command("simulate", "--setup", setup, *options, "--out", name)
    return Path(name)


def written(name, text):
    Path(name).write_text(text)
    return Path(name)


def width(values):
    return np.diff(np.quantile(values, [0.16, 0.84]))[0] / 2


class Case(unittest.TestCase):
    def assert_same(self, one, other, names=None):
        for name in names or one:
            a, b = one[name], other[name]
            if isinstance(a, fles.Lists):
                np.testing.assert_array_equal(a.offsets, b.offsets, name)
                a, b = a.values, b.values
            np.testing.assert_array_equal(a, b, name)
