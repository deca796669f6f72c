"""Where modules have moved to. Pickles name a class by its module, and must go on opening."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED: dict[str, str] = {}


class _Finder:
    """Imports an old name as a module with the contents of the new one."""

    def find_spec(self, name: str, *_: Any) -> Any:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        contents = vars(importlib.import_module(MOVED[module.__name__]))
        vars(module).update({k: v for k, v in contents.items() if not k.startswith("__")})


def install() -> None:
    sys.meta_path.append(_Finder())
