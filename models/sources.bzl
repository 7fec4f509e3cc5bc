"""Where the catalog's files come from. Each is downloaded only when a target needs it."""

load("//bench_rules:repositories.bzl", "iree_huggingface_file", "iree_huggingface_model", "iree_url_file", "iree_wheel_file")
load("//models/hub:pins.bzl", "HUB_MODELS")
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

def _from_mediapipe(module, sha256):
    return (iree_wheel_file, {"path": "mediapipe/modules/%s.tflite" % module, "requirement": _MEDIAPIPE, "sha256": sha256})

def _from_github(repo, commit, path, sha256):
    return (iree_url_file, {"sha256": sha256, "url": "/".join(["https://raw.githubusercontent.com", repo, commit, path])})

# Only //tools/calibration uses these.
_FOR_CALIBRATION = {
    "face_landmarks": _from_mediapipe("face_landmark/face_landmark", "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"),
    "hand_recrop": _from_mediapipe("holistic_landmark/hand_recrop", "67d996ce96f9d36fe17d2693022c6da93168026ab2f028f9e2365398d8ac7d5d"),
    "iris_landmarks": _from_mediapipe("iris_landmark/iris_landmark", "d1744d2a09c25f501d39eba4faff47e53ecca8852c5ce19bce8eeac39357521f"),
    "kws_int8": _from_github(
        "mlcommons/tiny",
        "1afd2c9820f795965a6134facd0b4dfae41ef23f",
        "benchmark/training/keyword_spotting/trained_models/kws_ref_model.tflite",
        "aeea436800704fce17b17292e4412630ad856e9d777c044c64ef748a880bd0ae",
    ),
    "minilm_l6_int8": (iree_huggingface_file, _TRAINED["minilm_l6"][1] | {
        "path": "onnx/model_quantized.onnx",
        "sha256": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    }),
    "mobilenet_v1_uint8": _from_github(
        "google-coral/test_data",
        "104342d2d3480b3e66203073dac24f4e2dbb4c41",
        "mobilenet_v1_0.25_128_quant.tflite",
        "cb273c23ee76374b05b9583177e28aa19744858a7679c56a250e83d0333da785",
    ),
    "selfie_segmentation": _from_mediapipe("selfie_segmentation/selfie_segmentation_landscape", "a77d03f4659b9f6b6c1f5106947bf40e99d7655094b6527f214ea7d451106edd"),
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
    sources = _TRAINED | _FOR_CALIBRATION | {name: (iree_huggingface_model, attrs) for name, attrs in HUB_MODELS.items()}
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
