"""Modules that are imported when first used, so that exact work never waits for the numerical code."""

from importlib import import_module
from typing import Any


class Deferred:
    """A stand-in for a module. Unlike `importlib.util.LazyLoader` in Python 3.11, threads may share it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(import_module(self._name), attribute)
