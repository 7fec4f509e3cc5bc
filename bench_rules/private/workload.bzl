"""iree_benchmark's `shape` and `generate`, which say what a module that takes many sizes is given."""

load(":importer.bzl", "compute_reference")
load(":labels.bzl", "display", "refuse")
load(":providers.bzl", "IreeModuleInfo")
load(":transitions.bzl", "once_transition")

visibility("private")

# tools/iree_bench/contracts/workload.py has these two as well.
_PREFILL_TOKENS = 32
_MAX_CONTEXT_LENGTH = 1 << 17

# Every token is on a command line, and every step's logits are stored.
_MAX_TOKENS = {"new_tokens": 1024, "prompt_tokens": 8192}
_MAX_SIZE = 1 << 30

_EXAMPLE = 'generate = {"prompt_tokens": 32, "new_tokens": 32}'

def _is_between(value, least, most):
    return type(value) == "int" and least <= value and value <= most

def check_context_length(name, length):
    if length != None and (not _is_between(length, 1, _MAX_CONTEXT_LENGTH) or length % _PREFILL_TOKENS):
        refuse(name, "context_length = %r. Give a multiple of %d, up to %d." % (length, _PREFILL_TOKENS, _MAX_CONTEXT_LENGTH))

def shape_name(name, shape):
    """Checks a shape.

    Args:
      name: The target to name in errors.
      shape: As in iree_benchmark.

    Returns:
      A name for it, such as `128` or `2x128_2x64`.
    """
    if _is_between(shape, 1, _MAX_SIZE):
        return str(shape)
    if type(shape) != "list" or not shape or [each for each in shape if type(each) != "string"]:
        refuse(name, 'the shape is %r. Give a size for every ?, such as 128, or each input\'s type, such as ["2x128xi64"].' % (shape,))
    return "_".join(["x".join([size for size in each.split("x") if size.isdigit()]) for each in shape])

def encode_workload(name, shape, generate):
    """Checks the two attributes.

    Args:
      name: The benchmark's name.
      shape: As in iree_benchmark.
      generate: As in iree_benchmark.

    Returns:
      JSON, or None if neither is given.
    """
    if shape != None:
        shape_name(name, shape)
    if generate != None:
        if shape != None:
            refuse(name, "generate says how many tokens there are. Remove shape.")
        if type(generate) != "dict" or {key: None for key in generate} != {key: None for key in _MAX_TOKENS}:
            refuse(name, "generate = %r. Write it like %s." % (generate, _EXAMPLE))
        for key, least in [("prompt_tokens", 1), ("new_tokens", 2)]:
            if not _is_between(generate[key], least, _MAX_TOKENS[key]):
                refuse(name, "%s is %r. Give a whole number from %d to %d." % (key, generate[key], least, _MAX_TOKENS[key]))
    return json.encode({"generate": generate, "shape": shape}) if shape or generate else None

def decode_workload(text):
    return struct(**json.decode(text)) if text else struct(generate = None, shape = None)

def describe_workload(workload, dataset = None):
    """A Workload of tools/iree_bench/contracts/workload.py, from decode_workload."""
    if workload.generate:
        return workload.generate | {"type": "Generation"}
    return {"shape": workload.shape, "type": "AtShape"} if workload.shape else {"dataset": dataset, "type": "Inference"}

def workload_suffix(label, workload):
    """What tells a benchmark's run configuration from that of another size."""
    if workload.generate:
        return "-{prompt_tokens}+{new_tokens}".format(**workload.generate)
    return "-" + shape_name(label, workload.shape) if workload.shape else ""

def check_workload(label, workload, importer, device):
    """Refuses a workload that doesn't fit the model or the device.

    Args:
      label: The benchmark's.
      workload: From decode_workload.
      importer: IreeModelInfo.importer.
      device: An IreeDeviceInfo.
    """
    model, length = display(importer.label), importer.context_length
    if workload.generate and not length:
        refuse(label, "generate needs a causal language model with a KV cache. Give %s a context_length, such as 256." % model)
    if length and not workload.generate:
        refuse(label, "%s has a context_length, so it generates text. Add %s." % (model, _EXAMPLE))
    if length:
        prompt, new = workload.generate["prompt_tokens"], workload.generate["new_tokens"]
        if prompt + new > length:
            refuse(label, "%d and %d tokens don't fit the context_length of %s, which is %d. Raise that." % (prompt, new, model, length))
        if device.emulator:
            refuse(label, "the emulator counts one inference, and can't generate. Name a real device, or set compile_only.")
    if workload.shape and not importer.is_dynamic:
        refuse(label, 'shape needs a model with a dynamic input. Leave a ? in the inputs of %s, as in ["1x?xi64"].' % model)
    if importer.is_dynamic and not workload.shape:
        refuse(label, "%s has a ? in its inputs. Give the benchmark a shape, such as 128, or its suite shapes." % model)

def _workload_reference_impl(ctx):
    imported = ctx.attr.module[IreeModuleInfo].imported

    # The name is the same for every benchmark of this import and workload, so Bazel runs one action for all.
    key = hash(imported.metadata.path + ctx.attr.workload)
    reference = ctx.actions.declare_directory("%s.%d.reference" % (imported.model.name, key))
    compute_reference(ctx, imported, reference, describe_workload(decode_workload(ctx.attr.workload)))
    return [DefaultInfo(files = depset([reference]))]

workload_reference = rule(
    implementation = _workload_reference_impl,
    cfg = once_transition,
    attrs = {"module": attr.label(providers = [IreeModuleInfo]), "workload": attr.string()},
)
