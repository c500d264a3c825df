"""Colab's and Kaggle's modules, and a `grader` whose self-check does nothing while it is graded."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType

from grader.kernel.hosts.inert import InertPackage, nothing
from grader.kernel.hosts.paths import KAGGLE_DATASET, PathEmulation


def offer_services(here: PathEmulation) -> None:
    def upload(*_: object, **__: object) -> dict[str, bytes]:
        return {here.spec.text_name: here.folder.text.read_bytes()}

    _forget(sys.modules["grader"])
    InertPackage("grader", {})
    InertPackage("kagglehub", {"kagglehub": {"dataset_download": lambda *_, **__: KAGGLE_DATASET}})
    colab = {
        "google.colab.drive": {"mount": nothing, "flush_and_unmount": nothing},
        "google.colab.files": {"upload": upload, "download": nothing},
        "google.colab.userdata": {"get": lambda _: ""},
    }
    InertPackage("google.colab", colab)  # type: ignore[arg-type]
    if not find_spec("google"):
        sys.modules["google"] = module_from_spec(ModuleSpec("google", None, is_package=True))
    import_module("google.colab")  # notebooks look for it in sys.modules


def _forget(package: ModuleType) -> None:
    # Not by a search of sys.modules, which would copy 3 MB of the server's pages.
    del sys.modules[package.__name__]
    for name, member in vars(package).items():
        if getattr(member, "__name__", "") == f"{package.__name__}.{name}":
            _forget(member)
