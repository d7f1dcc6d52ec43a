"""Finds libgpublas, and tells it when Python has loaded another library."""

from __future__ import annotations

import ctypes
import functools
import os
from importlib.machinery import ExtensionFileLoader
from pathlib import Path
from typing import Any

_SONAME = "libgpublas.so.0"
_process = ctypes.CDLL(None)


def _find() -> ctypes.CDLL:
    """The preloaded library, or else the one that pip has put beside the command."""
    if hasattr(_process, "gpublas_enable"):
        return _process
    if hasattr(_process, "gpublas_version"):
        raise ImportError("gpublas 0.1 is preloaded; take it out of LD_PRELOAD, or update it")
    paths = (prefix / "libexec/gpublas" / _SONAME for prefix in Path(__file__).parents)
    return ctypes.CDLL(next((str(path) for path in paths if os.path.exists(path)), _SONAME))


library = _find()
library.gpublas_version.restype = ctypes.c_char_p
free = _process.free


def check(error: int) -> None:
    if error:
        raise OSError(error, f"gpublas cannot work in this process: {os.strerror(error)}")


def _rescan_after(owner: type, name: str) -> None:
    load = getattr(owner, name)

    @functools.wraps(load)
    def load_and_rescan(*arguments: Any, **keywords: Any) -> Any:
        loaded = load(*arguments, **keywords)
        library.gpublas_rescan()
        return loaded

    setattr(owner, name, load_and_rescan)


@functools.lru_cache(maxsize=None)
def follow_loads() -> None:
    """Neither Python nor the loader has a hook that runs after a library is loaded."""
    _rescan_after(ExtensionFileLoader, "create_module")
    _rescan_after(ctypes.CDLL, "__init__")
