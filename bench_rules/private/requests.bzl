"""Tells the Python tools what to do, in JSON whose keys are the fields in tools/iree_bench/contracts.

That JSON is made from dicts that hold Files, which become paths when it is written. A list may hold Files too, but
nothing within a list may.
"""

load(":labels.bzl", "display")

visibility("private")

_MOST_DICTS = 100

def _path(value, for_runfiles):
    if type(value) != "File":
        return value
    return value.short_path if for_runfiles else value.path

def _resolved(fields, for_runfiles = False):
    """Returns a copy that has paths, and the Files."""
    copies, files = [dict(fields)], []

    # Starlark has no recursion, so each inner dict is added to the end.
    for position in range(_MOST_DICTS):
        if position == len(copies):
            break
        copy = copies[position]
        for key, value in copy.items():
            if type(value) == "dict":
                copy[key] = dict(value)
                copies.append(copy[key])
            elif type(value) == "list":
                copy[key] = [_path(each, for_runfiles) for each in value]
                files += [each for each in value if type(each) == "File"]
            elif type(value) == "File":
                copy[key] = _path(value, for_runfiles)
                files.append(value)
    return copies[0], files

def files_in(fields):
    return _resolved(fields)[1]

def write_description(ctx, suffix, description, for_runfiles = False):
    """Writes `<name><suffix>`.

    Args:
      ctx: The rule's context.
      suffix: The end of the file's name.
      description: A Module, a Run, a Benchmark or a Subject.
      for_runfiles: Whether its paths are for a test, and not from the execution root.

    Returns:
      The File.
    """
    file = ctx.actions.declare_file(ctx.label.name + suffix)
    ctx.actions.write(file, json.encode(_resolved(description, for_runfiles)[0]))
    return file

def send_request(ctx, tool, kind, request, *, outputs, inputs = [], label = None, **kwargs):
    """Runs a stage on one request. The action reads each File in it that isn't an output.

    Args:
      ctx: The rule's context.
      tool: The stage's program, from tools/iree_bench/stages.
      kind: The name of the request's class.
      request: Its fields.
      outputs: The Files that it writes.
      inputs: What it reads without being told.
      label: The target to name in errors, if it isn't the rule's own.
      **kwargs: For ctx.actions.run.
    """
    content, files = _resolved(request | {"target": display(label or ctx.label), "type": kind})
    file = ctx.actions.declare_file(outputs[0].basename + ".request.json", sibling = outputs[0])
    ctx.actions.write(file, json.encode(content))
    ctx.actions.run(
        executable = tool,
        arguments = [ctx.actions.args().add(file)],
        inputs = [file] + [each for each in files if each not in outputs] + inputs,
        outputs = outputs,
        **kwargs
    )
