"""Runs the compiler for a module or a library."""

load(":requests.bzl", "send_request")
load(":resources.bzl", "resources")
load(":toolchain.bzl", "TOOLCHAIN_TYPE")

visibility("private")

def run_compiler(ctx, module, tool, kind, request, **kwargs):
    """Sends a request to a stage that starts the module's compiler, with the module's flags.

    Args:
      ctx: The rule's context.
      module: An IreeModuleInfo.
      tool: As in send_request.
      kind: As in send_request.
      request: The fields that say what to read and to write.
      **kwargs: For send_request.
    """
    send_request(
        ctx,
        tool,
        kind,
        request | {"compiler": module.iree.compiler, "flags": module.flags, "metadata": module.imported.metadata, "repairs": module.imported.repairs},
        tools = [module.iree.compiler_files],
        resource_set = resources(module.imported.model.importer.memory_gib),
        toolchain = TOOLCHAIN_TYPE,
        **kwargs
    )

def reporting(ctx, module):
    """The fields of the request that writes the module and its report."""
    return {
        "cpu_limit": getattr(ctx.attr, "cpu_limit", None),
        "may_fail": hasattr(ctx.attr, "_may_fail"),
        "output": module.vmfb,
        "report": module.report,
    }
