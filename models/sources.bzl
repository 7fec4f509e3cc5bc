"""Where the catalog's files come from. Each is downloaded only when a target needs it."""

load("//bench_rules:repositories.bzl", "iree_huggingface_file", "iree_url_file", "iree_wheel_file")
load(":catalog.bzl", "CATALOG")
load(":pins.bzl", "PINS")

# The last release that holds its models.
_MEDIAPIPE = "mediapipe==0.10.21"

_TRAINED = {
    "blazeface": (iree_wheel_file, {
        "path": "mediapipe/modules/face_detection/face_detection_short_range.tflite",
        "requirement": _MEDIAPIPE,
        "sha256": "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
    }),
    "hand_landmarks": (iree_wheel_file, {
        "path": "mediapipe/modules/hand_landmark/hand_landmark_lite.tflite",
        "requirement": _MEDIAPIPE,
        "sha256": "048edd3645c9bf7397d19a9f6e3a42957d6e414c9bea6598030a2e9b624156e6",
    }),
    "minilm_l6": (iree_huggingface_file, {
        "path": "onnx/model.onnx",
        "repo": "Xenova/all-MiniLM-L6-v2",
        "revision": "751bff37182d3f1213fa05d7196b954e230abad9",
        "sha256": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    }),
}

def checkpoint_name(checkpoint):
    """Its target in @iree_bench_catalog. A published file's is its model's name."""
    return checkpoint["repo"].replace("/", "_")

def _hub_impl(rctx):
    alias = 'alias(name = "{0}", actual = "@iree_bench_{0}", visibility = ["//visibility:public"])\n'
    rctx.file("BUILD.bazel", "".join([alias.format(name) for name in rctx.attr.files]))

# One name for MODULE.bazel to know, so that a new model needs no line there.
_hub = repository_rule(implementation = _hub_impl, attrs = {"files": attr.string_list()})

def catalog_repositories():
    """Declares a repository for each of the catalog's files, and @iree_bench_catalog for them all."""
    sources = dict(_TRAINED)
    for entry in CATALOG:
        if entry.checkpoint:
            sources[checkpoint_name(entry.checkpoint)] = (iree_huggingface_file, entry.checkpoint)
        if entry.published in PINS:
            sources[entry.name] = (iree_url_file, {"sha256": PINS[entry.published], "url": entry.published})
    for name, (repository, attrs) in sources.items():
        repository(name = "iree_bench_" + name, **attrs)
    _hub(name = "iree_bench_catalog", files = sources.keys())

def _catalog_impl(module_ctx):
    catalog_repositories()
    return module_ctx.extension_metadata(reproducible = True)

catalog = module_extension(implementation = _catalog_impl)
