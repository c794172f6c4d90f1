"""Finds backends by name, without importing their frameworks."""

import os
import sys
from dataclasses import dataclass
from importlib import import_module, util
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError
from ..core.options import as_names

if TYPE_CHECKING:
    from .base import Backend

ENTRY_POINTS = "logitlab.backends"


@dataclass(frozen=True)
class Spec:
    """Where a backend is, in a form that can be sent to a worker."""

    name: str
    source: Any
    """`module:Class`, `file.py:Class`, or the class or instance itself."""
    requires: str = ""
    """The module that must be installed."""
    distribution: str = ""
    """The package that it comes in, as pip names it."""
    unneeded: tuple[str, ...] = ()
    """Slow optional imports of its framework, which a worker of its own can skip."""
    reusable: bool = True
    """Whether its worker may be kept for later calls: the user's own code may change by then."""

    @property
    def installed(self) -> bool:
        return not self.requires or util.find_spec(self.requires) is not None

    @property
    def install_command(self) -> str:
        return f"pip install {self.distribution}"

    @property
    def version(self) -> str | None:
        from importlib.metadata import distributions

        found = distributions(name=self.distribution) if self.distribution else ()
        return next((package.version for package in found), None)

    def load(self) -> "Backend":
        from .base import Backend

        found = self.source
        if isinstance(found, str):
            home, _, attribute = found.rpartition(":")
            module = import_file(Path(home)) if home.endswith(".py") else import_module(home)
            if not hasattr(module, attribute):
                raise InputError(f"{home} has no class named {attribute}.")
            found = getattr(module, attribute)
        if isinstance(found, type) and issubclass(found, Backend):
            found = found()
        if not isinstance(found, Backend):
            raise InputError(f"The backend {self.name} is not a subclass of logitlab.Backend.")
        return found


def _built_in(name: str, source: str, distribution: str, **details: Any) -> Spec:
    return Spec(name, f"{__package__}.{source}", distribution=distribution, **details)


REFERENCE = _built_in("reference", "reference:ReferenceBackend", "logitlab")
BUILT_IN = (
    _built_in("numpy", "numpy_backend:NumpyBackend", "numpy"),
    _built_in("torch", "torch_backend:TorchBackend", "torch", requires="torch"),
    _built_in(
        "tensorflow",
        "tensorflow_backend:TensorFlowBackend",
        "tensorflow",
        requires="tensorflow",
        unneeded=("keras", "pandas", "scipy"),
    ),
    _built_in("sklearn", "sklearn_backend:SklearnBackend", "scikit-learn", unneeded=("pandas",)),
)


def plug_ins() -> list[Spec]:
    from importlib.metadata import entry_points

    return [
        Spec(
            point.name, f"{point.module}:{point.attr}", distribution=getattr(point.dist, "name", "")
        )
        for point in entry_points(group=ENTRY_POINTS)
    ]


def find(wanted: Any) -> Spec:
    """`wanted` is a name, `file.py:Class`, or a subclass of `Backend` or an instance of one."""
    if isinstance(wanted, Spec):
        return wanted
    if not isinstance(wanted, str):
        kind = wanted if isinstance(wanted, type) else type(wanted)
        return Spec(getattr(wanted, "name", "") or kind.__name__, wanted, reusable=False)
    file, _, attribute = wanted.rpartition(":")
    if file.endswith(".py") or wanted.endswith(".py"):
        if not file.endswith(".py"):
            raise InputError(f"Name the class too: {wanted}:ClassName.")
        if not os.path.isfile(path := Path(file).expanduser().resolve()):
            raise InputError(f"No such file for a backend, or none that you may read: {file}")
        return Spec(attribute, f"{path}:{attribute}", reusable=False)
    aliases = {"pytorch": "torch", "tf": "tensorflow", "scikit-learn": "sklearn"}
    for spec in (*BUILT_IN, REFERENCE):
        if spec.name == aliases.get(wanted.lower(), wanted.lower()):
            return spec
    others = {spec.name: spec for spec in plug_ins()}
    if wanted not in others:
        known = ", ".join([*(spec.name for spec in BUILT_IN), *others])
        raise InputError(f"Unknown backend '{wanted}'. Choose from {known}, or give file.py:Class.")
    return others[wanted]


def resolve(wanted: Any) -> list[Spec]:
    """The backends that `--backends` names, less the reference, which always runs."""
    if wanted is None:
        return list(BUILT_IN)
    if isinstance(wanted, str):
        wanted = as_names(wanted)
    specs: dict[str, Spec] = {REFERENCE.name: REFERENCE}
    for spec in map(find, wanted if isinstance(wanted, list | tuple) else [wanted]):
        if specs.setdefault(spec.name, spec) != spec:
            raise InputError(f"Two backends are named '{spec.name}': rename one.")
    return list(specs.values())[1:]


def import_file(path: Path) -> Any:
    """Run a user's file as a module, with its neighbours importable as they are from a script."""
    spec = util.spec_from_file_location(f"_logitlab_user_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise InputError(f"{path} is not a Python file.")
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    spec.loader.exec_module(module)
    return module
