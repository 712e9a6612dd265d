"""Compiling a function that is always inlined into its callers.

Numba would optimise it and make its machine code, and then do both again for each function up
the chain of callers. That is a third of all the time that it takes.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _InlinedLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and b"alwaysinline" in b" ".join(function.attributes):
                function.linkage = "available_externally"  # LLVM makes no code for these


class InliningCompiler(Compiler):  # type: ignore[misc]
    """Leaves both to the function at the top."""

    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _InlinedLibrary(codegen, function.__qualname__)
        return super().compile_extra(function)
