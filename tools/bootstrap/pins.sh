# shellcheck shell=bash disable=SC2034
# What the packages route installs.

BAZEL_VERSION=7.7.1 # The newest that Debian's Bazel modules work with.
PYTHON_VERSION=3.11.17
BAZELISK_VERSION=1.28.1
BAZELISK_SHA256=77f7c13dbf204458e671ef05775089e9be95cfe894ec167bc8dadc72994c6734

QEMU_SUITE=bookworm # It has 7.2. Later suites build qemu-user without plugins, so it can't count.
NGINX_SUITE=bookworm

DEBIAN_SUITE=forky
# Module, Debian package, its folder under /usr/share/bazel, and the versions that work.
# Debian keeps only a suite's latest build, so an exact pin would soon be gone.
DEBIAN_MODULES=(
  "bazel_skylib bazel-skylib tools/skylib 1.*"
  "platforms bazel-platforms tools/platforms [01].*"
  "rules_cc bazel-rules-cc rules/cc 0.0.*"
  "rules_license bazel-rules-license rules/license [01].*"
  "rules_python bazel-rules-python rules/python 0.22.*"
)
# Bazel depends on these, but nothing here loads them, so empty modules do.
UNUSED_MODULES=(apple_support buildozer protobuf rules_java rules_proto zlib)
