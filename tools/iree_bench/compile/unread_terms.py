"""Works around a fault in a reduction whose term reads no tensor, as that of sum(x * 0 + 1).

IREE's vectorizer adds such a term once for each vector, and not once for each element.
"""

import re

from iree_bench.compile import reductions

DESCRIPTION = (
    "Gave scalar loops to each reduction whose term reads no tensor, since IREE gets that wrong"
)
_VALUE = re.compile(r"%[\w#]+")
_ARGUMENT = re.compile(r"(%\w+): ")
_OPERATION = re.compile(
    r'(?P<result>%\w+)(?::\d+)? = "(?P<name>[\w.]+)"\((?P<operands>.*?)\)(?P<rest>.*)'
)
_YIELD = re.compile(r'"linalg\.yield"\((.*?)\)')
_RESULT_TYPE = re.compile(r"-> (\w+)")


def _in_several_steps(operation: re.Match[str], term: str) -> str:
    """Passes the result through operations that leave it unchanged. IREE can't vectorize that."""
    result, type_ = operation["result"], _RESULT_TYPE.findall(operation["rest"])[0]
    total, less = f"%total_{result[1:]}", f"%less_{result[1:]}"
    if type_.startswith("i"):
        steps = f"{less} = arith.minsi {total}, {term}", f"{result} = arith.maxsi {total}, {less}"
    else:
        steps = f"{less} = arith.negf {total}", f"{result} = math.copysign {less}, {total}"
    # Without a location of its own, an operation would put its file's path into the module.
    added = (f"{step} : {type_} loc(unknown)" for step in steps)
    return "\n".join([operation[0].replace(result, total, 1), *added])


def _with_scalar_loops(reduction: str) -> str:
    body = reduction.partition("\n")[2]
    arguments = _ARGUMENT.findall(body.partition("\n")[0])
    yielded = _VALUE.findall(_YIELD.findall(body)[-1])
    totals = dict(zip(yielded, arguments[-len(yielded) :], strict=True))
    read = set(arguments)
    for operation in _OPERATION.finditer(body):
        operands = _VALUE.findall(operation["operands"])
        unread = [each for each in operands if each.partition("#")[0] not in read]
        # An operation with a region may read anything.
        is_reader = operation["name"] == "tensor.extract" or operation["rest"].endswith("({")
        if is_reader or len(unread) < len(operands):
            read.add(operation["result"])
        if unread and len(operands) == 2 and totals.get(operation["result"]) in operands:
            reduction = reduction.replace(operation[0], _in_several_steps(operation, unread[0]))
    return reduction


def repaired(source: str) -> str:
    return reductions.edit_each(source, _with_scalar_loops)
