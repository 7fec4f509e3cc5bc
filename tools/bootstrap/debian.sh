# shellcheck shell=bash
# Gets Debian's packages without root, and without touching the system's own.

# debian_update SUITE: sets up, in the current folder, a private apt on which nothing is installed.
# The suite `own` is this machine's own distribution, which may be Ubuntu.
debian_update() {
  mkdir -p lists/partial cache/archives/partial
  : >status
  if [[ $1 == own ]]; then
    debian_apt update
  else
    debian_source "$1" >sources.list && debian_apt --error-on=any update
  fi
}

debian_source() {
  local mirror=${IREE_BENCH_DEBIAN_MIRROR:-} keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  # shellcheck disable=SC2016 # apt expands $(REPO_URI).
  [[ -n $mirror ]] || mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' |
    sed -n '\#/debian/$#p' | sed -n 1p)
  if [[ -z $mirror || ! -f $keyring ]]; then
    echo "Install debian-archive-keyring, and set IREE_BENCH_DEBIAN_MIRROR to a Debian mirror's URL." >&2
    return 1
  fi
  echo "deb [signed-by=$keyring] $mirror $1 main"
}

debian_apt() {
  [[ ! -f sources.list ]] || set -- "-oDir::Etc::SourceList=$PWD/sources.list" -oDir::Etc::SourceParts=/dev/null "$@"
  apt-get "-oDir::State::Lists=$PWD/lists" "-oDir::State::status=$PWD/status" "-oDir::Cache=$PWD/cache" \
    "-oAPT::Sandbox::User=$(id -un)" -oDebug::NoLocking=true "$@"
}

# debian_unpack FOLDER PACKAGE...: with all that they depend on.
debian_unpack() {
  local package
  debian_apt install --yes --download-only --no-install-recommends "${@:2}"
  for package in cache/archives/*.deb; do dpkg-deb --extract "$package" "$1"; done
}

# debian_copy_libraries UNPACKED FOLDER: with the suite's own C library and loader, a program runs on any Linux.
debian_copy_libraries() {
  mkdir -p "$2"
  find "$1" -regex ".*/lib/$(uname -m)-linux-gnu/[^/]*\.so[^/]*" -exec cp --no-dereference -t "$2" {} +
}

# debian_install FOLDER PACKAGE PROGRAM...: each program runs as FOLDER/bin/NAME.
debian_install() {
  local program name
  debian_unpack unpacked "$2"
  debian_copy_libraries unpacked "$1/lib"
  mkdir "$1/bin" "$1/libexec"
  for program in "${@:3}"; do
    name=${program##*/}
    cp "unpacked/$program" "$1/libexec"
    printf '#!/bin/sh\nexec %s "$@"\n' "$(echo "$1"/lib/ld-linux-*) --library-path $1/lib $1/libexec/$name" >"$1/bin/$name"
    chmod +x "$1/bin/$name"
  done
}
