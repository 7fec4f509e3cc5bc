"""What IREE's retired benchmark suites and TVM's tests ran. entry.bzl explains each attribute."""

load(":entry.bzl", "model")

visibility(["//benchmarks/...", "//tests/..."])

_ARTIFACTS = "https://storage.googleapis.com/iree-model-artifacts/"
_MANUAL = _ARTIFACTS + "tensorflow/manual/"
_NIGHTLY = _ARTIFACTS + "tensorflow/tf_models_2.15.0.dev20230817_1692333975j/"
_GPT2 = "https://storage.googleapis.com/iree-shared-files/tf_gpt2/"
_GITHUB = "https://raw.githubusercontent.com/"
_KERAS = "https://storage.googleapis.com/tensorflow/keras-applications/"
_TENSORFLOW = "https://storage.googleapis.com/download.tensorflow.org/models/"

def _checkpoint(repo, revision, sha256):
    return {"path": "model.safetensors", "repo": repo, "revision": revision, "sha256": sha256}

_BERT_WEIGHTS = _checkpoint(
    "google-bert/bert-base-uncased",
    "86b5e0934494bd15c9632b12f734a8a67f723594",
    "68d45e234eb4a928074dfd868cead0219ab85354cc53d20e772753c6bb9169d3",
)
_GPT2_WEIGHTS = _checkpoint(
    "openai-community/gpt2",
    "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "248dfc3911869ec493c76e65bf2fcf7f615828b0254c12b473182f0f81d3a707",
)
_MINILM_WEIGHTS = _checkpoint(
    "sentence-transformers/all-MiniLM-L12-v2",
    "a50ef00143b4d5391434df20ae11632588ac25be",
    "d2d541e5f101695ae495eacd867a8d025ecfe8f9674fb23aa6cf93cdb60a5542",
)
_RESNET_WEIGHTS = _checkpoint(
    "microsoft/resnet-50",
    "34c2154c194f829b11125337b98c8f5f9965ff19",
    "9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e",
)

ANDROID = ["android_arm64", "android_adreno", "android_mali"]

_BERT_IDS = {0: (0, 30521)}

_TILES_TOO_LARGE = {
    variant: "IREE's data tiling makes kernels that are past its own limits on vectors or on the stack."
    for variant in ["tiled", "ukernels"]
}

_TFLITE = [
    model(
        name = "deeplab_v3",
        family = "deeplab",
        encoding = "tflite",
        architecture = "deeplab_v3",
        inputs = ["1x257x257x3xf32"],
        published = _ARTIFACTS + "deeplabv3.tflite",
        platforms = ["x86_64", "arm64", "riscv64", "vulkan"] + ANDROID,
        slow_on = ["x86_64", "arm64", "riscv64", "vulkan"] + ANDROID,
    ),
    model(
        name = "mobile_ssd",
        family = "ssd",
        encoding = "tflite",
        architecture = "mobile_ssd",
        inputs = ["1x320x320x3xf32"],
        published = _ARTIFACTS + "mobile_ssd_v2_float_coco.tflite",
        platforms = ["x86_64", "arm64", "vulkan"] + ANDROID,
        slow_on = ["x86_64", "arm64", "vulkan"] + ANDROID,
    ),
    model(
        name = "posenet",
        family = "posenet",
        encoding = "tflite",
        architecture = "posenet",
        inputs = ["1x353x257x3xf32"],
        published = _ARTIFACTS + "posenet.tflite",
        platforms = ["x86_64", "arm64", "vulkan"] + ANDROID,
        slow_on = ["x86_64", "arm64", "vulkan"] + ANDROID,
    ),
    model(
        name = "efficientnet_int8",
        family = "efficientnet",
        encoding = "tflite_int8",
        architecture = "efficientnet_lite0",
        inputs = ["1x224x224x3xui8"],
        published = _ARTIFACTS + "efficientnet_lite0_int8_2.tflite",
        platforms = ["x86_64", "riscv64", "riscv32"],
        slow_on = ["x86_64", "riscv64", "riscv32"],
    ),
    model(
        name = "mobilebert",
        family = "bert",
        encoding = "tflite",
        architecture = "mobilebert",
        inputs = ["1x384xi32"] * 3,
        published = _ARTIFACTS + "mobilebert-baseline-tf2-float.tflite",
        platforms = ["x86_64", "arm64", "riscv64"],
        large = True,
        compile_failures = _TILES_TOO_LARGE,
        memory_gib = 4,
        input_ranges = _BERT_IDS,
    ),
    model(
        name = "mobilebert_int8",
        family = "bert",
        encoding = "tflite_int8",
        architecture = "mobilebert",
        inputs = ["1x384xi32"] * 3,
        published = _ARTIFACTS + "mobilebert-baseline-tf2-quant.tflite",
        platforms = ["x86_64", "arm64", "riscv64", "riscv32_zve64x"],
        large = True,
        compile_failures = _TILES_TOO_LARGE,
        memory_gib = 4,
        input_ranges = _BERT_IDS,
    ),
    model(
        name = "mobilenet_v1",
        family = "mobilenet",
        encoding = "tflite",
        architecture = "mobilenet_v1",
        inputs = ["1x224x224x3xf32"],
        published = _ARTIFACTS + "mobilenet_v1_224_1.0_float.tflite",
        platforms = ["x86_64", "riscv64"],
        slow_on = ["riscv64"],
    ),
    model(
        name = "mobilenet_v2_int8",
        family = "mobilenet",
        encoding = "tflite_uint8",
        architecture = "mobilenet_v2",
        inputs = ["1x224x224x3xui8"],
        published = _GITHUB + "google-coral/test_data/104342d2d3480b3e66203073dac24f4e2dbb4c41/mobilenet_v2_1.0_224_quant.tflite",
        platforms = ["x86_64", "riscv64", "riscv32"],
        slow_on = ["riscv64", "riscv32"],
    ),
    model(
        name = "person_detect",
        family = "mobilenet",
        encoding = "tflite_int8",
        architecture = "person_detect",
        inputs = ["1x96x96x1xi8"],
        published = _GITHUB + "tensorflow/tflite-micro/90b983c2b3f1480642e040bbd2ddb37b998f3424/tensorflow/lite/micro/models/person_detect.tflite",
        platforms = ["x86_64", "riscv64", "riscv32"],
    ),
]

_SAVED_MODELS = [
    model(
        name = "minilm_l12",
        family = "bert",
        encoding = "savedmodel",
        architecture = "minilm_l12",
        inputs = ["1x128xi32"] * 3,
        published = _ARTIFACTS + "minilm-l12-h384-uncased-seqlen128-tf-model.tar.gz",
        platforms = ["x86_64", "cuda", "riscv64"],
        checkpoint = _MINILM_WEIGHTS,
        slow_on = ["x86_64", "riscv64"],
        entry_function = "predict",
        input_ranges = _BERT_IDS,
    ),
    model(
        name = "resnet50",
        family = "resnet",
        encoding = "savedmodel",
        architecture = "resnet50",
        inputs = ["1x224x224x3xf32"],
        published = _ARTIFACTS + "resnet50-tf-model.tar.gz",
        platforms = ["x86_64", "cuda"],
        checkpoint = _RESNET_WEIGHTS,
        large = True,
        entry_function = "forward",
    ),
    model(
        name = "bert_masked_lm",
        family = "bert",
        encoding = "savedmodel",
        architecture = "bert_masked_lm",
        inputs = ["1x512xi32"] * 2,
        published = _ARTIFACTS + "bert-for-masked-lm-seq512-tf-model.tar.gz",
        platforms = ["x86_64", "cuda"],
        checkpoint = _BERT_WEIGHTS,
        large = True,
        memory_gib = 4,
        entry_function = "forward",
        input_ranges = _BERT_IDS,
    ),
    model(
        name = "bert_large",
        family = "bert",
        encoding = "savedmodel_v1",
        architecture = "bert_large_squad",
        inputs = ["1x384xi32"] * 3,
        published = _ARTIFACTS + "bert-large-seq384-tf-model.tar.gz",
        platforms = ["x86_64", "cuda"],
        large = True,
        memory_gib = 9,
        entry_function = "serving_default",
        input_ranges = _BERT_IDS,
    ),
    model(
        name = "efficientnet_v2_s",
        family = "efficientnet",
        encoding = "savedmodel",
        architecture = "efficientnet_v2_s",
        inputs = ["1x384x384x3xf32"],
        published = _ARTIFACTS + "efficientnet-v2-s-tf-model.tar.gz",
        platforms = ["x86_64", "cuda"],
        large = True,
        compile_failures = _TILES_TOO_LARGE,
        entry_function = "forward",
    ),
]

_STABLEHLO = [
    model(
        name = "minilm_l12_stablehlo",
        family = "bert",
        encoding = "stablehlo",
        architecture = "minilm_l12",
        inputs = ["1x128xi32"] * 3,
        published = _MANUAL + "MiniLML12H384Uncased_5aed9c3c3dfe8247ce76b74d518fa570b94dc0c3732631734d02ad70e4c74867.mlirbc",
        platforms = ["x86_64", "cuda"],
        checkpoint = _MINILM_WEIGHTS,
        large = True,
        entry_function = "predict",
        input_ranges = _BERT_IDS,
    ),
    model(
        name = "bert_masked_lm_stablehlo",
        family = "bert",
        encoding = "stablehlo",
        architecture = "bert_masked_lm",
        inputs = ["1x512xi32"] * 2,
        published = _MANUAL + "BertForMaskedLMTF_e757a10b24f6ff83aaae0ceb5bb05d4efe9ff3e9931f8e9a29f12bc5c2e42b5e.mlirbc",
        platforms = ["x86_64", "cuda"],
        checkpoint = _BERT_WEIGHTS,
        large = True,
        memory_gib = 4,
        entry_function = "forward",
        input_ranges = _BERT_IDS,
    ),
    model(
        name = "efficientnet_v2_s_stablehlo",
        family = "efficientnet",
        encoding = "stablehlo",
        architecture = "efficientnet_v2_s",
        inputs = ["1x384x384x3xf32"],
        published = _MANUAL + "EfficientNetV2STF_1af8c88f4e64e388a0c87bbeddcfb888084059df30cd631340d51794a0796e0f.mlirbc",
        platforms = ["x86_64", "cuda"],
        large = True,
        compile_failures = _TILES_TOO_LARGE,
        entry_function = "forward",
    ),
    model(
        name = "bert_large_stablehlo",
        family = "bert",
        encoding = "stablehlo",
        architecture = "bert_large_squad",
        inputs = ["1x384xi32"] * 3,
        published = _MANUAL + "BertLargeTF_000793afb016fb3afc559304bcb3ba6cdb2df1825e8976ca236c07c12e4f65fa.mlirbc",
        platforms = ["x86_64", "cuda"],
        large = True,
        memory_gib = 8,
        entry_function = "serving_default",
        input_ranges = _BERT_IDS,
    ),
    model(
        name = "gpt2_prompt",
        family = "gpt2",
        encoding = "stablehlo",
        architecture = "gpt2_prompt",
        inputs = ["1x4xi32"] * 2,
        published = _GPT2 + "static_input_seqlen5/stablehlo.mlir",
        platforms = ["x86_64", "cuda", "arm64"],
        checkpoint = _GPT2_WEIGHTS,
        large = True,
        memory_gib = 4,
        entry_function = "forward",
        input_ranges = {0: (0, 50256), 1: (1, 1)},
    ),
    model(
        name = "gpt2_next_token",
        family = "gpt2",
        encoding = "stablehlo",
        architecture = "gpt2_next_token",
        inputs = ["1x1xi32", "12x2x1x12x4x64xf32"],
        published = _GPT2 + "static_input_seqlen1/stablehlo.mlir",
        platforms = ["x86_64", "cuda", "arm64"],
        checkpoint = _GPT2_WEIGHTS,
        large = True,
        memory_gib = 4,
        entry_function = "forward",
        input_ranges = {0: (0, 50256)},
    ),
    model(
        name = "bert_large",
        family = "bert",
        encoding = "stablehlo",
        architecture = "bert_large",
        inputs = ["{batch}x384xi32"] * 2,
        published = _NIGHTLY + "BERT_LARGE_FP32_TF_384XI32_BATCH{batch}/stablehlo.mlirbc",
        platforms = ["x86_64", "cuda"],
        batch_sizes = [1, 16, 24, 32, 48, 64, 512, 1024, 1280],
        reference_gib = (4.5, 0.13),
        large = True,
        memory_gib = 8,
        entry_function = "forward",
        input_ranges = _BERT_IDS,
    ),
    model(
        name = "resnet50",
        family = "resnet",
        encoding = "stablehlo",
        architecture = "resnet50_channels_first",
        inputs = ["{batch}x3x224x224xf32"],
        published = _NIGHTLY + "RESNET50_FP32_TF_224X224X3XF32_BATCH{batch}/stablehlo.mlirbc",
        platforms = ["x86_64", "cuda"],
        batch_sizes = [1, 8, 64, 128, 256, 2048],
        reference_gib = (1, 0.016),
        checkpoint = _RESNET_WEIGHTS,
        large = True,
        entry_function = "forward",
    ),
    model(
        name = "t5_large",
        family = "t5",
        encoding = "stablehlo",
        architecture = "t5_large",
        inputs = ["{batch}x512xi32"] * 2,
        published = _NIGHTLY + "T5_LARGE_FP32_TF_512XI32_BATCH{batch}/stablehlo.mlirbc",
        platforms = ["x86_64", "cuda"],
        batch_sizes = [1, 16, 24, 32, 48, 64, 512],
        reference_gib = (10, 0.43),
        large = True,
        memory_gib = 16,
        entry_function = "forward",
        input_ranges = {0: (0, 32099), 1: (0, 32099)},
    ),
]

_PYTORCH = [
    model(
        name = "clip_text",
        family = "clip",
        encoding = "pytorch",
        architecture = "clip_text",
        inputs = ["1x77xi64"] * 2,
        published = None,
        platforms = ["cuda"],
        large = True,
        memory_gib = 4,
        input_ranges = {1: (1, 1)},
    ),
]

# TVM counts the operators that each compiles to. These budgets are IREE 3.14's dispatches.
_FROM_TVM = [
    model(
        name = "squeezenet",
        family = "squeezenet",
        encoding = "tflite",
        architecture = "squeezenet",
        inputs = ["1x224x224x3xf32"],
        published = _TENSORFLOW + "tflite/model_zoo/upload_20180427/squeezenet_2018_04_27.tgz",
        platforms = ["arm64"],
        slow_on = ["arm64"],
        dispatch_budgets = {"arm64": 57},
    ),
    model(
        name = "vgg16",
        family = "vgg",
        encoding = "keras",
        architecture = "VGG16",
        inputs = ["1x224x224x3xf32"],
        published = _KERAS + "vgg16/vgg16_weights_tf_dim_ordering_tf_kernels.h5",
        platforms = ["arm64"],
        large = True,
        memory_gib = 4,
        dispatch_budgets = {"arm64": 23},
    ),
    model(
        name = "mobilenet_keras",
        family = "mobilenet",
        encoding = "keras",
        architecture = "MobileNet",
        inputs = ["1x224x224x3xf32"],
        published = _KERAS + "mobilenet/mobilenet_1_0_224_tf.h5",
        platforms = ["arm64"],
        slow_on = ["arm64"],
        dispatch_budgets = {"arm64": 31},
    ),
    model(
        name = "mobilenet_v1_int8",
        family = "mobilenet",
        encoding = "tflite_uint8",
        architecture = "mobilenet_v1",
        inputs = ["1x224x224x3xui8"],
        published = _TENSORFLOW + "mobilenet_v1_2018_08_02/mobilenet_v1_1.0_224_quant.tgz",
        platforms = ["arm64"],
        dispatch_budgets = {"arm64": 32},
    ),
]

CATALOG = [entry for entries in _TFLITE + _SAVED_MODELS + _STABLEHLO + _PYTORCH + _FROM_TVM for entry in entries]
