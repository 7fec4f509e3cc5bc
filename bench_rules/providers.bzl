"""What each stage hands to the next, for use in your own rules. Fields marked opaque may change."""

load(
    "//bench_rules/private:providers.bzl",
    _IreeImportInfo = "IreeImportInfo",
    _IreeModelInfo = "IreeModelInfo",
    _IreeModuleInfo = "IreeModuleInfo",
    _IreePlatformInfo = "IreePlatformInfo",
)

IreeImportInfo = _IreeImportInfo
IreeModelInfo = _IreeModelInfo
IreeModuleInfo = _IreeModuleInfo
IreePlatformInfo = _IreePlatformInfo
