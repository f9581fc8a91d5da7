"""Somewhere for Numba, Triton, matplotlib and the model hub to write, without a writable home."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def ensure_writable_caches() -> None:
    """The stand-in is private and lasts one run, since a shared one could be fed compiled code."""
    usual = Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME", "~/.cache")))
    existing = next(path for path in (usual, *usual.parents) if os.path.exists(path))
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        folder = tempfile.mkdtemp(prefix="crowdtool-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        if os.path.isdir(usual / "huggingface"):  # weights that were put there can still be read
            os.environ.setdefault("HF_HOME", str(usual / "huggingface"))
        os.environ["XDG_CACHE_HOME"] = folder
        for name in ("MPLCONFIGDIR", "TRITON_HOME"):
            os.environ.setdefault(name, folder)
