"""Generates text in one process: the prompt's prefill, and then a step for each further token.

The caller's three functions take the same arguments, which are those of every call in turn.
"""

import dataclasses
from pathlib import Path

from iree_bench.base.arrays import Array
from iree_bench.contracts.workload import DECODE, PREFILL, PREFILL_TOKENS, Generation, Workload
from iree_bench.runtime import callers
from iree_bench.runtime.commands import Invocation
from iree_bench.tables.metrics import LATENCY, TIME_TO_FIRST_TOKEN

# It returns every step's logits, for the check.
CHECKED = "generate"
_FIRST_TOKEN, _LATER_TOKENS = "first_token", "later_tokens"


def caller_source(module: str, generation: Generation) -> str:
    prefill, decode = callers.Callee(module, PREFILL, 3, 1), callers.Callee(module, DECODE, 2, 1)
    calls = [(prefill, 3)] * generation.prefill_calls + [(decode, 2)] * generation.decode_calls
    given = [[f"%x{n}_{i}" for i in range(count)] for n, (_, count) in enumerate(calls)]
    lines = [callee.call(f"%y{n}", given[n]) for n, (callee, _) in enumerate(calls)]
    prompt, steps = lines[: generation.prefill_calls], lines[generation.prefill_calls :]
    takes = callers.arguments([name for each in given for name in each])
    logits = [f"%y{n}" for n in range(generation.prefill_calls - 1, len(calls))]
    returns = callers.buffers(len(logits))
    body = [
        prefill.declaration,
        decode.declaration,
        f"util.func public @{CHECKED}({takes}) -> ({returns}) {{",
        *lines,
        f"util.return {', '.join(logits)} : {returns} }}",
        f"util.func public @{_FIRST_TOKEN}({takes}) {{",
        *prompt,
        "util.return }",
        # Only its first call fills the cache, and that is the warm-up.
        "util.global private mutable @is_filled = 0 : i1",
        f"util.func public @{_LATER_TOKENS}({takes}) {{",
        "%is_filled = util.global.load @is_filled : i1",
        "cf.cond_br %is_filled, ^steps, ^fill",
        "^fill:",
        *prompt,
        "%true = arith.constant true",
        "util.global.store %true, @is_filled : i1",
        "cf.br ^steps",
        "^steps:",
        *steps,
        "util.return }",
    ]
    return callers.source_of(body)


def compile_caller(compiler: Path, vmfb: Path, generation: Generation, output: Path) -> None:
    callers.compile_caller(compiler, caller_source(callers.module_name(vmfb), generation), output)


def inputs(tokens: Array, generation: Generation) -> list[str]:
    """`tokens` are the prompt, and then those that the steps are given."""
    listed, found = tokens.ravel().tolist(), []
    for start in range(0, generation.prompt_tokens, PREFILL_TOKENS):
        real = listed[start : min(start + PREFILL_TOKENS, generation.prompt_tokens)]
        # The steps overwrite what the padding leaves in the cache, before any of them can see it.
        padded = " ".join(map(str, real + [0] * (PREFILL_TOKENS - len(real))))
        found += [f"1x{PREFILL_TOKENS}xi64={padded}", f"1xi64={start}", f"1xi64={len(real) - 1}"]
    for position in range(generation.prompt_tokens, len(listed)):
        found += [f"1x1xi64={listed[position]}", f"1xi64={position}"]
    return found


def checked(bare: Invocation, caller: Path | None, tokens: Array, work: Generation) -> Invocation:
    return dataclasses.replace(bare, function=CHECKED, inputs=inputs(tokens, work), caller=caller)


def timed(checked: Invocation, generation: Workload) -> dict[str, Invocation]:
    """What to time for each metric. When generating, an inference is one step."""
    if not isinstance(generation, Generation):
        return {LATENCY: checked}
    steps = generation.decode_calls
    return {
        LATENCY: dataclasses.replace(checked, function=_LATER_TOKENS, inferences=steps),
        TIME_TO_FIRST_TOKEN: dataclasses.replace(checked, function=_FIRST_TOKEN),
    }
