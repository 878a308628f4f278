"""The shipped SIS100 files are those that their script makes of the electron setup and the default menu."""

import runpy
import sys
from pathlib import Path

CONFIG = Path(__file__).parent.parent / "config"

files = runpy.run_path(str(CONFIG / "make_sis100.py"))["files"]()
stale = [name for name, text in files.items() if (CONFIG / name).read_text() != text]
if stale or not files:
    sys.exit(f"run config/make_sis100.py to renew {stale}")
