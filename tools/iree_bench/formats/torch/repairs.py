"""PyTorch's operators that IREE accepts and gets wrong, mostly on large or negative inputs."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.fx.node import map_arg

from iree_bench.formats import formulas, repairing
from iree_bench.formats.repairing import Repair, always

_aten = torch.ops.aten


def _repair(build: Callable[..., Any], is_needed: Callable[..., object] = always) -> Repair:
    """Both take the operator's own arguments. A node is those, and its keyword arguments."""
    return Repair(lambda x: build(*x[0], **x[1]), lambda x: is_needed(*x[0], **x[1]))


def _apply(function: str, /, *operands: Any) -> Any:
    return getattr(torch, "eq" if function == "equal" else function)(*operands)


def _in_wide_floats(formula: Callable[..., Any]) -> Callable[..., Any]:
    """Computes a function of one tensor in at least float32."""

    def build(x: Any, *arguments: Any, **keywords: Any) -> Any:
        dtype = torch.result_type(x, 1.0)
        wide = x.to(torch.promote_types(dtype, torch.float32))
        return formula(wide, *arguments, **keywords).to(dtype)

    return build


def _log_sigmoid(x: Any) -> Any:
    return x.clamp(max=0) - torch.log1p(torch.exp(-x.abs()))


def _finite(x: Any) -> Any:
    return torch.where(x.abs() < math.inf, x, 0)


def _log_sum_exp(x: Any, dim: list[int], keepdim: bool = False) -> Any:
    axes = dim or [*range(x.ndim)]
    total = torch.exp(x - _finite(x.amax(axes, True))).sum(axes, keepdim)
    return torch.log(total) + _finite(x.amax(axes, keepdim))


def _cumulative_log_sum_exp(x: Any, dim: int) -> Any:
    size = x.shape[dim]
    for shift in (2**power for power in range((size - 1).bit_length())):
        earlier, later = x.narrow(dim, 0, size - shift), x.narrow(dim, shift, size - shift)
        largest = _finite(torch.maximum(earlier, later))
        joined = torch.log(torch.exp(earlier - largest) + torch.exp(later - largest)) + largest
        x = torch.cat([x.narrow(dim, 0, shift), joined], dim)
    return x


def _has_static_axis(x: Any, dim: int) -> bool:
    if x.ndim and not isinstance(x.shape[dim], int):
        raise repairing.NotRepairable("the length of its axis isn't static")
    return bool(x.ndim)


def _power(x: Any, y: Any) -> Any:
    dtype = torch.result_type(x, y)
    wide = torch.promote_types(dtype, torch.float32)
    base = x.to(wide) if torch.is_tensor(x) else torch.full_like(y, x, dtype=wide)
    return formulas.power(_apply, base, y.to(wide)).to(dtype)


def _is_wrong_power(x: Any, y: Any) -> bool:
    return bool(torch.result_type(x, y).is_floating_point and (torch.is_tensor(x) or x <= 0))


def _are_wide_integers(x: Any, y: Any = 0) -> bool:
    """IREE computes some operators on them in float32, which can't hold them."""
    other = 0 if isinstance(y, torch.SymInt) else y
    return torch.result_type(x, other) in (torch.int32, torch.int64)


def _floored_quotient(x: Any, y: Any, rounding_mode: str = "floor") -> Any:
    truncated = torch.div(x, y, rounding_mode="trunc")
    return truncated - (torch.remainder(x, y) != x - truncated * y).to(truncated.dtype)


def _is_floored(x: Any, y: Any, rounding_mode: str | None = "floor") -> bool:
    return rounding_mode == "floor" and _are_wide_integers(x, y)


def _sampling_pool(rank: int) -> Repair:
    """With windows of one, IREE computes only the sampled values of the input, for every reader."""

    def only_samples(_x: Any, kernel_size: list[int], stride: Any = (), *_: Any, **__: Any) -> bool:
        return max(kernel_size) == 1 and max(stride, default=1) > 1

    def sample(x: Any, _kernel_size: list[int], stride: list[int], *rest: Any, **_: Any) -> Any:
        steps = [*stride] * rank if len(stride) == 1 else stride
        sampled = x[(..., *(slice(None, None, step) for step in steps))]
        divisor = rest[3] if len(rest) > 3 else None  # An average's divisor_override.
        return sampled / divisor if divisor else sampled.clone()

    return _repair(sample, only_samples)


_LOSS = _aten.binary_cross_entropy_with_logits.default
_DIVISIONS = _aten.div.Scalar_mode, _aten.div.Tensor_mode, _aten.floor_divide.default

REPAIRS = {
    **dict.fromkeys(_DIVISIONS, _repair(_floored_quotient, _is_floored)),
    **dict.fromkeys((_aten.pow.Scalar, _aten.pow.Tensor_Tensor), _repair(_power, _is_wrong_power)),
    **{
        getattr(_aten, f"{kind}_pool{rank}d").default: _sampling_pool(rank)
        for kind in ("avg", "max")
        for rank in (1, 2, 3)
    },
    _LOSS: _repair(decomposition_table[_LOSS]),
    _aten.asinh.default: _repair(_in_wide_floats(functools.partial(formulas.arcsinh, _apply))),
    _aten.log_sigmoid.default: _repair(_in_wide_floats(_log_sigmoid)),
    _aten.logcumsumexp.default: _repair(_in_wide_floats(_cumulative_log_sum_exp), _has_static_axis),
    _aten.logsumexp.default: _repair(_in_wide_floats(_log_sum_exp)),
    _aten.neg.default: _repair(lambda x: x * -1, _are_wide_integers),
}


def _decomposition(operator: Any, driver: repairing.Driver) -> Callable[..., Any]:
    def decompose(*arguments: Any, **keywords: Any) -> Any:
        node, built = (arguments, keywords), [NotImplemented]
        name = str(operator.overloadpacket)
        driver.offer(name, node, [REPAIRS[operator]], lambda x: built.append(x.build(node)))
        return built[-1]

    return decompose


def repair(program: Any, usual: dict[Any, Any]) -> tuple[Any, list[str]]:
    """The repaired program, and what a result lists. `usual` has Turbine's decompositions."""
    # Decomposing takes seconds, so this first finds whether any node needs it.
    driver = repairing.Driver()
    for each in (x for x in program.graph.nodes if x.target in REPAIRS):
        driver.name, node = each.name, map_arg((each.args, each.kwargs), lambda x: x.meta["val"])
        driver.offer(str(each.target.overloadpacket), node, [REPAIRS[each.target]], lambda _: None)
    if driver.applied:
        ours = {each: _decomposition(each, repairing.Driver()) for each in REPAIRS}
        program = program.run_decompositions(usual | ours)
    return program, driver.summaries()
