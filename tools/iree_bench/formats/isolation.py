"""Runs a framework in a child process, so that a crash of its native code is only an error."""

import faulthandler
import multiprocessing
import resource
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection

from iree_bench.base import process
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError
from iree_bench.formats import refusals
from iree_bench.formats.model import Cases, Inputs

_NEXT_CASE, _OUTPUTS, _REFUSAL, _EXCEPTION = range(4)


def _serve(run: Callable[[Inputs], Cases], parent: Connection) -> None:
    def cases() -> Iterator[list[Array]]:
        while True:
            parent.send((_NEXT_CASE, None))
            if (case := parent.recv()) is None:
                return
            yield case

    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with process.stderr_discarded():
        try:
            parent.send((_OUTPUTS, run(cases())))
        except UserError as error:
            parent.send((_REFUSAL, (error.cause, error.remedy)))
        except Exception as error:
            parent.send((_EXCEPTION, error))
        except KeyboardInterrupt:
            pass  # The parent has had the signal too.


def run_isolated(framework: str, run: Callable[[Inputs], Cases], cases: Inputs) -> Cases:
    """Gives `run(cases)`. The child is a fork, so `run` must not rely on any existing thread.

    Each case is taken here when the child is ready for it, which starts its time limit.
    """
    context, remaining = multiprocessing.get_context("fork"), iter(cases)
    ours, theirs = context.Pipe()
    child = context.Process(target=_serve, args=(run, theirs))
    try:
        with theirs:
            child.start()
        while (message := ours.recv())[0] == _NEXT_CASE:
            ours.send(next(remaining, None))
    except (EOFError, ConnectionError):
        child.join()
        raise process.ToolError(framework, child.exitcode or 0, "", refusals.RUN_REMEDY) from None
    finally:
        ours.close()
        if child.pid:
            child.kill()
            child.join()
    kind, contents = message
    if kind == _REFUSAL:
        raise UserError(*contents)
    if kind == _EXCEPTION:
        raise contents
    outputs: Cases = contents
    return outputs
