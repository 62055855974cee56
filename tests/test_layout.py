"""A package is used from outside only through the names and modules that its `__init__.py` offers."""

import ast
from importlib import import_module
from pathlib import Path

import bayesmeasure as bm

ROOT = Path(bm.__file__).parent.parent
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "bayesmeasure").rglob("*.py")
}
PACKAGES = {name for name, path in MODULES.items() if path.name == "__init__.py"}


def uses(path):
    """(package, name) for each thing that a file imports from the library."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module in PACKAGES:
            yield from ((node.module, alias.name) for alias in node.names if alias.name != "*")
        elif isinstance(node, ast.ImportFrom) and node.module in MODULES:
            yield tuple(node.module.rsplit(".", 1))


def test_each_import_from_another_package_is_on_offer_there():
    strays = [
        f"{module} takes {name} from {package}"
        for module, path in MODULES.items()
        for package, name in uses(path)
        if not f"{module}.".startswith(f"{package}.")
        and not package.startswith(f"{module}.")
        and f"{package}.{name}" not in PACKAGES
        and not package.endswith(".families")  # it offers each family by name, and all of its modules
        and name not in getattr(import_module(package), "__all__", ())
    ]
    assert not strays
