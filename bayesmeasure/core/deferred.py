"""Modules that are imported when first used, so that exact work never waits for the numerical code."""

import sys
from collections.abc import Callable, Mapping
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


def on_first_use(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's ``__getattr__``. `homes` gives, for each of its modules, the names that come from it."""
    modules = {name: module for module, names in homes.items() for name in names.split()}

    def fetch(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f".{modules[name]}", package)
        setattr(
            sys.modules[package], name, value := module if name == modules[name] else getattr(module, name)
        )
        return value

    return fetch
