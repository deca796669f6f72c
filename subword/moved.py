"""Where modules have moved to. Pickles name a class by its module, and must go on opening."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "subword.encoding.batch": "subword.encoding.calls.batch",
    "subword.encoding.ragged": "subword.encoding.engine.ragged",
    "subword.encoding.template": "subword.encoding.calls.template",
    "subword.encoding.whole_word": "subword.encoding.engine.word_level",
    # Pickles name functions too, such as one that was given to `datasets.map`.
    "subword.encoding.alignment": "subword.encoding.calls.alignment",
    "subword.text": "subword.pipeline",
    "subword.text.added": "subword.pipeline.added",
    "subword.text.basic": "subword.pipeline.presets.basic",
    "subword.text.bytelevel": "subword.pipeline.presets.byte_level",
    "subword.text.corpus": "subword.reading.corpus",
    "subword.text.pattern": "subword.pipeline.presets.pattern",
    "subword.text.sources": "subword.reading.sources",
}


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
