"""Numba's compiler, cut down to what kernels need, and without one kind of unrolling.

LLVM 22 can lose the test that guards a loop whose length is known only at run time, if it unrolls
that loop twice over. The loop then runs past its end. Kernels work on whole vectors and gain
nothing from that unrolling; without it they also compile sooner.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import typed_passes, untyped_passes
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.lowering import Lower

from bouton.compute.builtins import with_builtins
from bouton.compute.library import KernelLibrary, RoutineLibrary

_HINTED = "bouton_loop_hints"


class _Lower(Lower):  # type: ignore[misc]
    def post_lower(self) -> None:
        hint = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        # LLVM knows a loop's hints by a node that lists itself first.
        hints = ir.MDValue(self.module, [hint], name=str(len(self.module.metadata)))
        hints.operands = hints, hint
        for block in self.function.blocks:
            if block.terminator is not None and block.terminator.opname == "br":
                block.terminator.set_metadata("llvm.loop", hints)
        self.metadata[_HINTED] = True
        super().post_lower()


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "bouton_lowering"
    lowering_class = _Lower


# Numba's other passes serve closures, `with`, array expressions and the counting of references.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class Compiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = PassManager("bouton")
        for step in _PASSES:
            pipeline.add_pass(step, step.name())
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        library = RoutineLibrary if self.state.flags.no_compile else KernelLibrary
        self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        compiled = super().compile_extra(with_builtins(function))
        # These hooks are private. Were one renamed, it would simply never be called.
        if not compiled.metadata.get(_HINTED):
            raise RuntimeError(
                f"Numba {numba.__version__} compiled {function.__name__} without bouton's guard "
                "against a miscompiled loop, so its results could be wrong. Reinstall bouton "
                "with pip, which picks a version of Numba that it was tested with."
            )
        return compiled
