"""What a declaration in catalog.bzl says."""

visibility("private")

def model(
        name,
        family,
        encoding,
        architecture,
        inputs,
        published,
        platforms,
        checkpoint = None,
        slow_on = [],
        large = False,
        batch_sizes = None,
        reference_gib = None,
        dispatch_budgets = {},
        compile_failures = {},
        **kwargs):
    """Declares a model of the catalog.

    Args:
      name: The model's name.
      family: A tag for the models that are like it.
      encoding: Its format and precision: a key of ENCODINGS.
      architecture: What rebuilds it: a network of architectures/, a class of keras.applications, or a script.
      inputs: As in iree_model.
      published: The original file's URL, or None. For Keras, that file is the weights.
      platforms: Those whose suites run it.
      checkpoint: Trained weights for the rebuilt model, as iree_huggingface_file's attributes.
      slow_on: The platforms on which only the `_large` suite runs it.
      large: Whether it is slow on all, and no wildcard builds it.
      batch_sizes: Makes it a family: `<name>_batch<N>` for each. `{batch}` stands for N in `inputs` and `published`.
      reference_gib: For a family, the memory of its reference: a fixed part, and a part for each example of the batch.
        IREE's own run needs less.
      dispatch_budgets: Platform to the most dispatches that its module may have.
      compile_failures: A suite's variant to the reason why IREE can't compile it.
      **kwargs: For iree_model.

    Returns:
      A list of entries, one for each batch size.
    """
    known = ENCODINGS[encoding]
    return [
        struct(
            architecture = architecture,
            attrs = kwargs | {"format": known.format, "inputs": [each.format(batch = batch) for each in inputs]},
            checkpoint = checkpoint,
            compile_failures = compile_failures,
            dispatch_budgets = dispatch_budgets,
            encoding = encoding,
            is_smallest_batch = batch == min(batch_sizes or [1]),
            large = large,
            min_memory_gib = 1 + int(reference_gib[0] + batch * reference_gib[1]) if batch > 1 else None,
            name = "%s_batch%d" % (name, batch) if batch_sizes else name,
            platforms = platforms,
            published = published and published.format(batch = batch),
            slow_on = platforms if large else slow_on,
            suffix = known.suffix,
            tags = [known.precision, known.framework, family, "batch%d" % batch],
        )
        for batch in batch_sizes or [1]
    ]

def _encoding(format, framework, suffix, precision = "fp32"):
    return struct(format = format, framework = framework, precision = precision, suffix = suffix)

ENCODINGS = {
    "keras": _encoding("keras", "keras", ".keras"),
    "pytorch": _encoding("pytorch", "pytorch", ".py"),
    "savedmodel": _encoding("savedmodel", "tensorflow", ".tar"),
    "savedmodel_v1": _encoding("savedmodel", "tensorflow", ".tar"),
    "stablehlo": _encoding("stablehlo", "stablehlo", ".stablehlo"),
    "tflite": _encoding("tflite", "tflite", ".tflite"),
    "tflite_int8": _encoding("tflite", "tflite", ".tflite", "int8"),
    "tflite_uint8": _encoding("tflite", "tflite", ".tflite", "int8"),
}
