"""Things that accept any use and do nothing."""

import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Self


def nothing(*_: Any, **__: Any) -> None:
    pass


class Inert:
    """It can be called, indexed, formatted, compared and computed with, and holds no value."""

    def _itself(self, *_: Any, **__: Any) -> Self:
        return self

    def _agree(self, _: object) -> bool:
        return True

    def _blank(self, *_: object) -> str:
        return ""

    __call__ = __getitem__ = __enter__ = __round__ = __abs__ = _itself
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _itself
    __truediv__ = __rtruediv__ = _itself
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = _agree
    __repr__ = __format__ = _blank
    __exit__ = __setitem__ = nothing
    __hash__ = object.__hash__

    def __getattr__(self, name: str) -> Self:
        if name.startswith("_"):  # a library that asks what this is must be told the truth
            raise AttributeError(name)
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter(())


class InertPackage:
    """An import hook for a package in which every module, and every name not given, is inert."""

    def __init__(self, name: str, members: dict[str, dict[str, Any]]) -> None:
        self.name, self.members = name, members  # the members by module
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if f"{name}.".startswith(f"{self.name}."):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        def member(name: str) -> Any:
            if f"{module.__name__}.{name}" in self.members:
                __import__(f"{module.__name__}.{name}")
                return vars(module)[name]
            return getattr(Inert(), name)

        vars(module).update(self.members.get(module.__name__, {}), __getattr__=member)
