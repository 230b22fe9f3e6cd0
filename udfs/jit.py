"""The decorators that turn functions into GIL-free machine code, and the cache that keeps it."""

import functools
import hashlib
import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = __name__.partition(".")[0]
_cache_setting = threading.Lock()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is compiled once, at its first call."""
    return _cached(function)


def kernel_in_place(function: Function) -> Function:
    """A kernel that only fills the arrays that it is given. Without reference counts it compiles and runs faster."""
    return _cached(function, _nrt=False)


def _cached(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    with _cache_setting:
        # numba reads this setting when caching is enabled; the host program keeps its own.
        own, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder(Path(function.__code__.co_filename).parent)
        try:
            dispatcher.enable_caching()
        except RuntimeError:
            logging.getLogger(_PACKAGE).debug("No folder is writable, so %s is not cached.", function.__name__)
        finally:
            numba.config.CACHE_DIR = own
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate arrays, and so pays for no reference counts."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


@functools.cache
def _cache_folder(source_folder: Path) -> str:
    """A folder outside the installation, which may be read-only.

    numba notices a change to a kernel's own file only, not to the helpers compiled into it. So the folder is named
    after every file that a kernel can draw on: those beside it, this one and `memory`.
    """
    digest = hashlib.sha256(f"bounds checks: {numba.config.BOUNDSCHECK}".encode())
    for path in sorted({*source_folder.glob("*.py"), Path(__file__), Path(__file__).with_name("memory.py")}):
        source = path.read_bytes()
        if b"@kernel" in source or b"@helper" in source or b"@intrinsic" in source:
            digest.update(source)
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir(_PACKAGE)
    return str(Path(root, digest.hexdigest()[:16]))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause of the first run."""

    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and str(compilation.data["dispatcher"].py_func.__module__).startswith(_PACKAGE):
            self.said = True
            logging.getLogger(_PACKAGE).info("Compiling kernels for this machine. This happens once.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
