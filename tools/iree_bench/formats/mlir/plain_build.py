"""How an MLIR model is compiled to be its own reference."""

import os
from pathlib import Path

from iree_bench.tables.architectures import ARCHITECTURES

# No vector extensions and no optimization level: little in common with a tuned build.
_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=generic",
]

# When a reduction's term folds to a constant, as that of sum(x * 0 + 1) does, IREE's vectorizer
# adds it once for each vector and not for each element. Such a kernel gets scalar loops here.
# Modules don't get this spec, since only the pinned compiler is known to read its syntax.
_TUNING_SPEC = """
!op = !transform.any_op

module attributes {
    transform.with_named_sequence, iree_codegen.tuning_spec_with_default_entrypoint} {
  transform.named_sequence @reduces_a_constant(%yield: !op {transform.readonly}) -> !op {
    transform.match.operation_name %yield ["linalg.yield"] : !op
    // The results of fused producers come first.
    %total = transform.get_operand %yield[-1] : (!op) -> !transform.any_value
    %step = transform.get_defining_op %total : (!transform.any_value) -> !op
    transform.match.operation_name %step
        ["arith.addf", "arith.addi", "arith.mulf", "arith.muli", "arith.xori"] : !op
    %term = transform.get_producer_of_operand %step[1] : (!op) -> !op
    transform.match.operation_name %term ["arith.constant"] : !op
    %loops = transform.get_parent_op %yield : (!op) -> !op
    transform.match.structured failures(propagate) %loops : !op {
    ^bb0(%each: !op):
      transform.match.structured.dim %each[-1] reduction : !op
    }
    transform.yield %yield : !op
  }

  transform.named_sequence @use_scalar_loops(%yield: !op {transform.readonly}) {
    %kernel = transform.get_parent_op %yield <op_name = "func.func"> : (!op) -> !op
    %scalar = transform.param.constant #iree_codegen.translation_info<
        pipeline = #iree_cpu.pipeline<Default>> -> !transform.any_param
    transform.annotate %kernel "translation_info" = %scalar : !op, !transform.any_param
    transform.yield
  }

  transform.named_sequence @__kernel_config(%kernels: !op {transform.consumed}) -> !op
      attributes {iree_codegen.tuning_spec_entrypoint} {
    %same = transform.foreach_match in %kernels
        @reduces_a_constant -> @use_scalar_loops : (!op) -> !op
    transform.yield %same : !op
  }
}
"""


def flags(scratch: Path) -> list[str]:
    (spec := scratch / "plain_build.mlir").write_text(_TUNING_SPEC)
    repairs = ARCHITECTURES[os.uname().machine].repair_flags
    # IREE holds a lock as it verifies the spec, and its thread pool can deadlock on that lock.
    spec_flags = [f"--iree-codegen-tuning-spec-path={spec}", "--mlir-disable-threading"]
    return [*_FLAGS, *repairs, *spec_flags]
