"""The decorators for compiled code.

Nothing compiled allocates: Python passes in every array, and kernels return scalars. So Numba's
reference counting is off (`_nrt=False`), which makes passing an array to a helper free, and
compilation much shorter.
"""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import parse_assembly
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.datamodel.models import TupleModel
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import register_model

from subword.errors import OWN_PACKAGES
from subword.native.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_ROUTINE_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True}
_HELPER_OPTIONS = _ROUTINE_OPTIONS | {"forceinline": True}

# A fork waits for a thread that is compiling or loading a kernel. The child would otherwise
# inherit the compiler half way through its work, and locked for good.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


class _KernelCode(JITCodeLibrary):
    """Optimised once. Numba would do so twice more, for reference counts, which no kernel has."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout  # noqa: SLF001

    def _optimize_final_module(self) -> None:
        if numba.version_info.short < (0, 62):  # which runs LLVM's passes in another way
            super()._optimize_final_module()
            return
        passes, builder = self._codegen._module_pass_manager()  # noqa: SLF001
        passes.run(self._final_module, builder)

    def serialize_using_object_code(self) -> Any:
        """With the functions' names in place of their IR, which would double the time to load.

        Numba keeps the IR to link it into other kernels. So a kernel may not call a kernel.
        """
        names = [f'@"{function.name}" = global i8 0' for function in self.get_defined_functions()]
        bitcode = parse_assembly("\n".join(names)).as_bitcode()
        return self.name, "object", (self._get_compiled_object(), bitcode)


class _Unfinished(_KernelCode):
    """Code that is only ever linked into a kernel, and is optimised and made machine code there.

    Numba would do both for each helper by itself as well, which lengthens a first run.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """Numba asks for it only to store a pointer in the machine code, of which there is none."""
        return SimpleNamespace(set_env=lambda *_: None)


class _KernelCompiler(Compiler):
    library_class = _KernelCode

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        library.enable_object_caching()
        self.state.library = library
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        """Without the searches for closures and for sums of whole arrays, which no kernel has."""
        (pipeline,) = super().define_pipelines()
        unneeded = InlineClosureLikes, NopythonRewrites
        pipeline.passes = [step for step in pipeline.passes if step[0] not in unneeded]
        return [pipeline]


class _HelperCompiler(_KernelCompiler):
    library_class = _Unfinished


class _PassedWhole(TupleModel):
    """At each call, Numba would take a tuple of ten arrays apart, and pass seventy values."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


@register_model(numba.types.NamedTuple)
def _model_of_tuple(manager: Any, kind: Any) -> Any:
    """Other programs' tuples are passed as ever, since they may have code cached for that."""
    is_ours = kind.instance_class.__module__.partition(".")[0] in OWN_PACKAGES
    return (_PassedWhole if is_ours else TupleModel)(manager, kind)


def _cached(function: F, nogil: bool) -> F:
    compiled = numba.njit(nogil=nogil, pipeline_class=_KernelCompiler, **_OPTIONS)(function)
    settings = repr((nogil, _OPTIONS, _ROUTINE_OPTIONS, _HELPER_OPTIONS))
    compiled._cache = KernelCache(function, settings)  # noqa: SLF001
    # Before it even looks in the cache, Numba would import every package that extends it.
    compiled._compilation_chain_init_hook = lambda: None  # noqa: SLF001
    return compiled


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    return _cached(function, nogil=True)


def kernel_with_gil(function: F) -> F:
    """Like `kernel`, for one that touches Python objects or is quicker than regaining the GIL."""
    return _cached(function, nogil=False)


class _Helper:
    """Numba is handed the function only when a kernel that calls it has to be compiled."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.py_func = function  # as Numba names it
        self._options = options
        self._compiled: Any = None

    @property
    def _numba_type_(self) -> Any:
        if self._compiled is None:
            compiler = numba.njit(pipeline_class=_HelperCompiler, **self._options)
            self._compiled = _taking_int64(compiler(self.py_func))
        return numba.typeof(self._compiled)


def _taking_int64(compiled: Any) -> Any:
    """Pass it every integer as an int64. Numba would compile it anew for each size and constant."""
    template_for = compiled.get_call_template

    def wide(kind: Any) -> Any:
        return numba.int64 if isinstance(kind, numba.types.Integer) else kind

    def widened(kinds: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return template_for(tuple(map(wide, kinds)), {k: wide(v) for k, v in keywords.items()})

    compiled.get_call_template = widened
    return compiled


def helper(function: F) -> F:
    """Compile a function to be inlined into compiled code, which passes it integers as int64.

    Python cannot call it.
    """
    return cast(F, _Helper(function, _HELPER_OPTIONS))


def routine(function: F) -> F:
    """Like `helper`, for a function that is too long, or too seldom called, to inline."""
    return cast(F, _Helper(function, _ROUTINE_OPTIONS))


def on_first_compile(notify: Callable[[], None]) -> AbstractContextManager[Any]:
    """Call `notify` once, when a kernel is not found in the cache within the block."""

    class Listener(event.Listener):
        notified = False

        def on_start(self, _: Any) -> None:
            if not self.notified:
                self.notified = True
                notify()

        def on_end(self, _: Any) -> None:
            pass

    return event.install_listener("numba:compile", Listener())
