"""Labels in messages."""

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
