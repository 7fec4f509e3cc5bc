"""Where the catalog's files come from. Each is downloaded only when a target needs it."""

load("//bench_rules:repositories.bzl", "iree_huggingface_file", "iree_wheel_file")

# The last release that holds its models.
_MEDIAPIPE = "mediapipe==0.10.21"

def catalog_repositories():
    """Declares a repository for each of the catalog's files."""
    iree_wheel_file(
        name = "iree_bench_blazeface",
        requirement = _MEDIAPIPE,
        path = "mediapipe/modules/face_detection/face_detection_short_range.tflite",
        sha256 = "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
    )
    iree_wheel_file(
        name = "iree_bench_hand_landmarks",
        requirement = _MEDIAPIPE,
        path = "mediapipe/modules/hand_landmark/hand_landmark_lite.tflite",
        sha256 = "048edd3645c9bf7397d19a9f6e3a42957d6e414c9bea6598030a2e9b624156e6",
    )
    iree_huggingface_file(
        name = "iree_bench_minilm_l6",
        repo = "Xenova/all-MiniLM-L6-v2",
        revision = "751bff37182d3f1213fa05d7196b954e230abad9",
        path = "onnx/model.onnx",
        sha256 = "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    )

def _catalog_impl(module_ctx):
    catalog_repositories()
    return module_ctx.extension_metadata(reproducible = True)

catalog = module_extension(implementation = _catalog_impl)
