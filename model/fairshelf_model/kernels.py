"""Compiles functions with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[F], F]:
    """Works like `numba.njit`, and caches the machine code on disk if a folder is writable."""

    def compile_lazily(function: F) -> F:
        try:
            return cast(F, numba.njit(cache=True, **options)(function))
        except RuntimeError:
            # Numba found no such folder, so each process compiles for itself.
            return cast(F, numba.njit(**options)(function))

    return compile_lazily
