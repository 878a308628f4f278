"""First-level event selection for CBM: from hits or raw data to tracks, events, decays and trigger decisions.

Units are cm, ns and GeV. The manual's page is docs/reference/python.md.
"""

import os

from ._core import (
    AnalysisError,
    BackendError,
    FileError,
    Measured,
    Menu,
    Options,
    Particle,
    Refused,
    Separation,
    Setup,
    Vertex,
    read_menu,
    read_setup,
    version,
)
from .inputs import Input, Loss, read, read_all
from .particles import ParticleFitter, vertex_of
from .pipeline import Fitter, Pipeline, reconstruct
from .program import CONFIG, PROGRAM
from .results import Result, open
from .tables import Lists, Table

__all__ = [
    "CONFIG",
    "PROGRAM",
    "AnalysisError",
    "BackendError",
    "FileError",
    "Fitter",
    "Input",
    "Lists",
    "Loss",
    "Measured",
    "Menu",
    "Options",
    "Particle",
    "ParticleFitter",
    "Pipeline",
    "Refused",
    "Result",
    "Separation",
    "Setup",
    "Table",
    "Vertex",
    "open",
    "read",
    "read_all",
    "read_menu",
    "read_setup",
    "reconstruct",
    "vertex_of",
]
__version__ = version

# CUDA has eight queues by default, and streams that share one wait for each other.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
