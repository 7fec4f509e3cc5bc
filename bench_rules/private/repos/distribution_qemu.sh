#!/bin/sh
# Unpacks the distribution's static qemu-user into the current folder. It needs no root, and installs
# nothing. The package manager checks the signatures.
set -e

has_qemu() { [ -f usr/bin/qemu-riscv64 ] || [ -f usr/bin/qemu-riscv64-static ]; }

# Since QEMU 9.1, Debian's and Ubuntu's qemu-user is static, and qemu-user-static is empty.
unpack_deb() {
  for package in qemu-user-static qemu-user; do
    apt-get "$@" download $package && dpkg-deb --extract "$package"_*.deb . && has_qemu && exit
  done
  return 1
}

if command -v apt-get >/dev/null; then
  mkdir -p lists/partial cache
  set -- "-oAPT::Sandbox::User=$(id -un)" "-oDir::Cache=$PWD/cache" -oDebug::NoLocking=true
  # The system's lists of packages may be stale or, in a container, absent.
  unpack_deb "$@" || {
    apt-get "$@" "-oDir::State::Lists=$PWD/lists" update || true
    unpack_deb "$@" "-oDir::State::Lists=$PWD/lists"
  }
elif command -v dnf >/dev/null; then
  dnf download qemu-user-static-aarch64 qemu-user-static-arm qemu-user-static-riscv qemu-user-static-x86
  for package in *.rpm; do rpm2archive - <"$package" | tar -xz; done
  has_qemu
else
  echo "This machine has neither apt-get nor dnf." >&2
  exit 1
fi
