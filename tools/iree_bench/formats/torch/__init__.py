"""The formats that PyTorch exports.

A script may import transformers or timm too. Importing this package keeps those off the network.
"""

import os
import sys
import types

os.environ |= {
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "TRANSFORMERS_VERBOSITY": "critical",
    "USE_HUB_KERNELS": "0",
}

# timm imports torchvision, whose wheel has operators only for PyTorch's CUDA build. No model that
# can be exported uses them, and this module is the one that fails without them.
_NEEDS_CUDA = "torchvision._meta_registrations"
sys.modules[_NEEDS_CUDA] = types.ModuleType(_NEEDS_CUDA)
