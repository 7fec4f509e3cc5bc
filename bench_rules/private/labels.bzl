"""Labels in messages and in files' names."""

visibility("private")

def display(label):
    """The label as one would type it."""
    text = str(label)
    return text.lstrip("@") if text.lstrip("@").startswith("//") else text

def refuse(label, message):
    """Stops with an error about the target, given as a Label or, in a macro, as a name."""
    if type(label) == "string":
        label = native.package_relative_label(":" + label)
    fail("%s: %s" % (display(label), message))

def script_name(label, suffix):
    """A name for the target's script. Bazel's test runner and IREE both pass it to a shell unquoted."""
    plain = "".join([each if each.isalnum() or each in "+-./_" else "_" for each in label.name.elems()])
    return (plain if plain == label.name else "%s.%d" % (plain, hash(label.name))) + suffix
