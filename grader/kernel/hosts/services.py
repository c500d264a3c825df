"""The modules of Colab, Kaggle and import_ipynb, and a `grader` whose self-check does nothing."""

import json
import sys
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

from IPython.core.interactiveshell import InteractiveShell

from grader.kernel.hosts.inert import InertPackage, nothing
from grader.kernel.hosts.paths import KAGGLE_DATASET, PathEmulation


def offer_services(here: PathEmulation) -> None:
    def upload(*_: object, **__: object) -> dict[str, bytes]:
        return {here.spec.text_name: here.folder.text.read_bytes()}

    _forget(sys.modules["grader"])
    InertPackage("grader", {})
    InertPackage("kagglehub", {"kagglehub": {"dataset_download": lambda *_, **__: KAGGLE_DATASET}})
    _NotebookImporter("import_ipynb", {})
    colab = {
        "google.colab.drive": {"mount": nothing, "flush_and_unmount": nothing},
        "google.colab.files": {"upload": upload, "download": nothing},
        "google.colab.userdata": {"get": lambda _: ""},
    }
    InertPackage("google.colab", colab)  # type: ignore[arg-type]
    if not find_spec("google"):
        sys.modules["google"] = module_from_spec(ModuleSpec("google", None, is_package=True))
    import_module("google.colab")  # notebooks look for it in sys.modules


class _NotebookImporter(InertPackage):
    def exec_module(self, module: ModuleType) -> None:
        """Save each notebook that was handed in as a module."""
        as_python = InteractiveShell.instance().transform_cell
        for path in Path().glob("*.ipynb"):
            if not (saved := path.with_suffix(".py")).exists():
                cells = json.loads(path.read_bytes())["cells"]
                code = ["".join(each["source"]) for each in cells if each["cell_type"] == "code"]
                saved.write_text("\n".join(map(as_python, code)), encoding="utf-8")
        invalidate_caches()


def _forget(package: ModuleType) -> None:
    # Not by a search of sys.modules, which would copy 3 MB of the server's pages.
    del sys.modules[package.__name__]
    for name, member in vars(package).items() if "__path__" in vars(package) else ():
        if getattr(member, "__name__", "") == f"{package.__name__}.{name}":
            _forget(member)
