"""Numba's compiler, without the unrolling of loops whose length is known only at run time.

Numba optimises a routine again in each caller, so LLVM unrolls such a loop twice over. LLVM 22 can
then lose the test that guards it, and the loop runs past its end. Kernels work on whole vectors
and gain nothing from that unrolling; without it they also compile sooner.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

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
class _Lowering(NativeLowering):  # type: ignore[misc]
    _name = "bouton_lowering"
    lowering_class = _Lower


class Compiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, purpose)
            for step, purpose in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        compiled = super().compile_extra(function)
        # These hooks are private. Were one renamed, it would simply never be called.
        if not compiled.metadata.get(_HINTED):
            raise RuntimeError(
                f"Numba {numba.__version__} compiled {function.__name__} without bouton's guard "
                "against a miscompiled loop, so its results could be wrong. Reinstall bouton "
                "with pip, which picks a version of Numba that it was tested with."
            )
        return compiled
