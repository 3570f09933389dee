"""The one way this package calls Numba. Only this module and `vectors` import it."""

import gc
import hashlib
import logging
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from llvmlite.binding import ffi
from numba import config, njit, types
from numba.core import event, typed_passes, untyped_passes
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile
from numba.core.compiler import CompilerBase, Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import get_cython_function_address as cython_address  # noqa: F401
from numba.extending import lower_builtin

from dualform.errors import InputError

if config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise InputError("Dualform's loops cannot run uncompiled. Unset NUMBA_DISABLE_JIT.")

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_imports: dict[str, set[str]] = {}  # Each module with compiled code, and those that it draws on.
loops: list[Any] = []  # Every `compiled` function of the modules that have been imported.
unsaved: list[OSError] = []  # Why compiled code could not be kept for later runs.


def compiled(function: Function) -> Function:
    """Compile a loop that releases the GIL and keeps the order of its arithmetic."""
    return _cached(njit(**_OPTIONS)(function))


def compiled_sum(function: Function) -> Function:
    """Like `compiled`, but sums may be reordered and fused so that they vectorise.

    The flags are named because `fastmath=True` also assumes that no value is NaN or infinite.
    """
    return _cached(njit(fastmath={"reassoc", "contract"}, **_OPTIONS)(function))


def compiled_lean(function: Function) -> Function:
    """Like `compiled`, and quicker to compile, for a loop that makes no array and no error."""
    options: Any = _OPTIONS | {"pipeline_class": _LeanCompiler, "_nrt": False}
    return _cached(njit(**options)(function))


def inner(function: Function) -> Function:
    """A lean function that only compiled code calls.

    Numba optimises a function and turns it into machine code again inside each of its callers.
    This one stays LLVM code until it is linked into a `compiled` one, which halves the wait.
    A call whose first argument is None does nothing, so a part that is absent is not compiled.
    """

    @cache
    def translate(kinds: tuple[Any, ...]) -> tuple[Any, list[Any]]:
        """The result, and the LLVM code of it and of all that it calls."""
        flags: Any = Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt, flags.error_model = False, "numpy"
        library = _lean_library(function.__name__)
        library.add_ir_module = partial(_add_for_size, library.add_ir_module)
        result = compile_extra(None, None, function, kinds, None, flags, {}, library, _LeanCompiler)
        library._finalized = True
        return result, [library, *dict.fromkeys(library._linking_libraries)]

    class Typing(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, kinds: Any, _: Any) -> Any:
            kinds = tuple(map(types.unliteral, kinds))
            return types.none(*kinds) if kinds[0] == types.none else translate(kinds)[0].signature

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if signature.args[0] == types.none:
            return context.get_dummy_value()
        result, libraries = translate(tuple(signature.args))
        context.add_linking_libs(libraries)
        return context.call_internal_no_propagate(builder, result.fndesc, signature, values)[1]

    return register(function)


class _LeanCompiler(CompilerBase):
    """Numba's compiler, without its passes for closures, exceptions and counted references."""

    def __init__(self, _typing: Any, _target: Any, library: Any, *rest: Any) -> None:
        super().__init__(*_remembering_contexts(), library or _lean_library("loop"), *rest)

    def define_pipelines(self) -> list[Any]:
        pipeline = PassManager("lean")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.AnnotateTypes,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            pipeline.add_pass(step)
        pipeline.finalize()
        return [pipeline]


def _lean_library(name: str) -> Any:
    """Its code is optimised once, as a whole, without the passes for counted references."""
    codegen: Any = cpu_target.target_context.codegen()
    library = codegen.create_library(name)

    def optimise() -> None:
        passes = codegen._module_pass_manager()  # With its builder, from Numba 0.62 on.
        manager, *builder = passes if isinstance(passes, tuple) else [passes]
        manager.run(library._final_module, *builder)

    library._optimize_final_module = optimise
    library.enable_object_caching()
    library._optimize_functions = lambda _: None
    return library


@cache
def _remembering_contexts() -> tuple[Any, Any]:
    """Numba would try every definition of `+` at each use, and ask LLVM each variable's size."""
    typing, target = copy(cpu_target.typing_context), copy(cpu_target.target_context)
    resolve, known = typing.resolve_function_type, {}

    def remember(function: Any, kinds: Any, named: Any) -> Any:
        if (key := (function, *kinds, *dict(named).items())) not in known:
            known[key] = resolve(function, kinds, named)
        return known[key]

    typing.resolve_function_type, target.get_abi_sizeof = remember, cache(target.get_abi_sizeof)
    return typing, target


def _add_for_size(add: Callable[[Any], None], module: Any) -> None:
    """Unrolling every scalar loop would take long and gain nothing."""
    for function in module.functions:
        if not function.is_declaration:
            function.attributes.add("optsize")
    add(module)


def register(function: Any) -> Any:
    """Note that saved code goes stale with this function's file, and with those it imports."""
    if (module := function.__module__) not in _imports:
        values = list(vars(sys.modules[module]).values()) if module in sys.modules else []
        names = {getattr(value, "__module__", getattr(value, "__name__", "")) for value in values}
        _imports[module] = {module}.union(*(_imports[name] for name in names & _imports.keys()))
    return function


class _Files(IndexDataCacheFile):
    """Numba's cache files, except that damaged or unwritable ones only cost time.

    Numba would run damaged machine code. After a crash or a race, its index can also name the code
    of an older source or of other types. So each file has a digest, and says what it is for.
    """

    def save(self, key: Any, data: Any) -> None:
        body = self._dump((self._version, self._source_stamp, key, data))
        super().save(key, (hashlib.sha256(body).digest(), body))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # Unpickling a damaged file can raise anything.
            digest, body = super().load(key)
            if hashlib.sha256(body).digest() == digest:
                *made_for, data = pickle.loads(body)
                if made_for == [self._version, self._source_stamp, key]:
                    return data
        return None

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):
            names = dict(super()._load_index())
            return {key: name for key, name in names.items() if self._is_own(name)}
        return {}

    def _is_own(self, name: str) -> bool:
        return bool(name == self._data_name(int(name.split(".")[-2])))


class _Cache(FunctionCache):
    """Numba would use only the first folder that it can write to. This also reads the first of all.

    So the code that an administrator has compiled serves the users of that install.
    """

    def __init__(self, function: Any, stamp: Any) -> None:
        self._impl_class = _Folders
        super().__init__(function)
        first = _FirstFolder.from_function(function, function.__code__.co_filename).get_cache_path()
        folders = dict.fromkeys([first, self._cache_path])
        self._readable = [_Files(folder, self._impl.filename_base, stamp) for folder in folders]
        self._cache_file = self._readable[-1]

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import its whole compiler, which saved code does not need."""
        rtsys.initialize(context)
        for files in self._readable:
            if (data := files.load(self._index_key(signature, context.codegen()))) is not None:
                return self._impl.rebuild(context, data)
        _announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            super().save_overload(signature, result)
        except OSError as error:
            unsaved.append(error)


class _FirstFolder:
    """NUMBA_CACHE_DIR, or else `__pycache__`, whether or not it can be written to."""

    @staticmethod
    def from_function(function: Any, file: str) -> Any:
        given, beside_source, *_ = CompileResultCacheImpl._locator_classes
        return (given if config.CACHE_DIR else beside_source)(function, file)  # type: ignore[attr-defined]


class _Folders(CompileResultCacheImpl):
    _locator_classes = (*CompileResultCacheImpl._locator_classes, _FirstFolder)  # type: ignore[assignment]


@cache
def _announce() -> None:
    """Once in a process. The command line shows it."""
    logging.getLogger("dualform").info(
        "Compiling the inner loops. Later runs will not wait for it."
    )


def timing_compilation(report: Callable[[float], object]) -> Any:
    """A context manager, which ends by reporting the seconds spent compiling or loading loops."""
    return event.install_timer("numba:compiler_lock", report)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The compiler makes millions of objects, and searching them for garbage takes a tenth more."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled and not gc.get_freeze_count():
            gc.freeze()  # These two make all objects old, so that the next search skips them.
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def _cached(dispatcher: Any) -> Any:
    loops.append(dispatcher)
    dispatcher._compiler.compile = _without_collecting()(dispatcher._compiler.compile)
    modules = sorted(_imports[register(dispatcher).__module__] | {__name__})
    with suppress(RuntimeError, OSError):  # The source is not a file: every process compiles.
        # Numba's own stamp covers one file, though the saved code includes all that it calls.
        dispatcher._cache = _Cache(dispatcher.py_func, [_digest(module) for module in modules])
    return dispatcher


@cache
def _digest(module: str) -> bytes:
    return hashlib.sha256(Path(str(sys.modules[module].__file__)).read_bytes()).digest()


if hasattr(os, "register_at_fork"):  # A fork waits until no other thread is compiling.
    for _lock in ffi.lib._lock._lock, global_compiler_lock._lock:  # The last is taken first.
        os.register_at_fork(
            before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
        )
