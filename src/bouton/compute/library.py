"""LLVM's part of a compile: a kernel is optimised once, whole, with all the routines that it calls.

Left to itself, Numba optimises each function twice and makes machine code of it, and then does the
same to a copy in each caller, and in each of theirs. That takes four times as long.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.runtime import rtsys


class RoutineLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A function as it was lowered, which becomes machine code only as part of a caller."""

    def add_linking_library(self, library: Any) -> None:
        if library is not rtsys.library:  # Nothing here counts references.
            self._linking_libraries.append(library)

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _link_callees(self, module: Any) -> None:
        """Add one copy of each function that this one can reach. Those left uncalled may go."""
        own = {function.name for function in _defined(module)}
        reached = list(dict.fromkeys(self._linking_libraries))
        for library in reached:
            if isinstance(library, RoutineLibrary):
                module.link_in(library._final_module, preserve=True)
                reached += dict.fromkeys(o for o in library._linking_libraries if o not in reached)
            else:
                module.link_in(library._get_module_for_linking(), preserve=True)
        for function in _defined(module):
            if function.name not in own and function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr

    def finalize(self) -> None:
        """Reached only from a caller that Numba's own compiler made."""
        self._shared_module = module = self._final_module.clone()
        self._link_callees(module)
        for function in _defined(module):
            function.linkage = Linkage.linkonce_odr
        self._finalized = True


class KernelLibrary(RoutineLibrary):
    def finalize(self) -> None:
        module = self._final_module
        self._link_callees(module)
        # Level 3 takes longer, and made no kernel faster.
        passes, builder = self._codegen._module_pass_manager(opt=2)
        passes.run(module, builder)
        # Not sooner, or LLVM would copy even the longest routine into its only caller.
        for function in _defined(module):
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        self._finalize_final_module()


def _defined(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]
