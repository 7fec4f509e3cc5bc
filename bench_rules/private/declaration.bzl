"""What `bench tune` reads, to declare the same module and benchmark with other flags."""

visibility("private")

def label_of(target):
    """In the form that means the same in any repository."""
    return str(target.label) if target else None

def declaration(ctx, content, *dependencies):
    """Writes a target's part of tools/iree_bench/tune/subject.py's Subject.

    Args:
      ctx: The rule's context.
      content: A dict of that part.
      *dependencies: The targets that have the rest.

    Returns:
      The `iree_declaration` output group.
    """
    file = ctx.actions.declare_file(ctx.label.name + ".declared.json")
    ctx.actions.write(file, json.encode(content))
    return depset([file], transitive = [each[OutputGroupInfo].iree_declaration for each in dependencies])
