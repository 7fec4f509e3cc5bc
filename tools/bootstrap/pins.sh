# shellcheck shell=bash disable=SC2034
# What bazelw installs.

BAZELISK_URL=https://github.com/bazelbuild/bazelisk/releases/download
BAZELISK_VERSION=1.28.1
# The file and its checksum, by `uname -m`.
declare -A BAZELISK_FILES=(
  [aarch64]="bazelisk-linux-arm64 8ded44b58a0d9425a4178af26cf17693feac3b87bdcfef0a2a0898fcd1afc9f2"
  [x86_64]="bazelisk-linux-amd64 22e7d3a188699982f661cf4687137ee52d1f24fec1ec893d91a6c4d791a75de8"
)

# The rest is for the packages route.

BAZEL_VERSION=7.7.1 # The newest that Debian's Bazel modules work with.

# The exact build of each package that the interpreter loads, since their bytes are in every cache key.
PYTHON_PACKAGES=(
  python=3.11.17=h5f976f7_2_cpython libpython=3.11.17=ha57cdbe_2_cpython bzip2=1.0.8=hda65f42_10
  libexpat=2.8.5=hd2095e1_0 libffi=3.7.0=h81df57d_1 libgcc=16.2.0=ha9f2e26_7 liblzma=5.8.3=hb03c661_1
  libnsl=2.0.1=hb9d3cd8_1 libsqlite=3.54.1=h0737f62_100 libuuid=2.42.4=hcfc3c73_0
  libxcrypt=4.4.38=h280c20c_0 libzlib=1.3.2=h25fd6f3_3 ncurses=6.6=hdb14827_1
  openssl=3.6.5=h781a0a9_0 readline=8.3=hd6e31c0_1
)

# Debian keeps only a suite's latest build, so this pins QEMU 10.0 but not its patch release.
QEMU_SUITE=trixie
QEMU_PROGRAMS=(qemu-{aarch64,arm,riscv32,riscv64,x86_64})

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
