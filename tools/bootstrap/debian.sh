# shellcheck shell=bash
# Gets Debian's packages without root, and without touching the system's own.

# debian_update SUITE: sets up, in the current folder, a private apt on which nothing is installed.
debian_update() {
  local mirror=${IREE_BENCH_DEBIAN_MIRROR:-} keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  # shellcheck disable=SC2016 # apt expands $(REPO_URI).
  [[ -n $mirror ]] || mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' |
    sed -n '\#/debian/$#p' | sed -n 1p)
  if [[ -z $mirror || ! -f $keyring ]]; then
    echo "Install debian-archive-keyring, and set IREE_BENCH_DEBIAN_MIRROR to a Debian mirror's URL." >&2
    return 1
  fi
  mkdir -p lists/partial cache/archives/partial
  : >status
  echo "deb [signed-by=$keyring] $mirror $1 main" >sources.list
  debian_apt --error-on=any update
}

debian_apt() {
  apt-get "-oDir::Etc::SourceList=$PWD/sources.list" -oDir::Etc::SourceParts=/dev/null \
    "-oDir::State::Lists=$PWD/lists" "-oDir::State::status=$PWD/status" "-oDir::Cache=$PWD/cache" \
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
  find "$1" -regex '.*/lib/x86_64-linux-gnu/[^/]*\.so[^/]*' -exec cp --no-dereference -t "$2" {} +
}

# debian_install SUITE FOLDER PACKAGE PROGRAM...: each program runs as FOLDER/bin/NAME.
debian_install() {
  local program name
  debian_update "$1"
  debian_unpack unpacked "$3"
  debian_copy_libraries unpacked "$2/lib"
  mkdir "$2/bin" "$2/libexec"
  for program in "${@:4}"; do
    name=${program##*/}
    cp "unpacked/$program" "$2/libexec"
    printf '#!/bin/sh\nexec %s "$@"\n' "$2/lib/ld-linux-x86-64.so.2 --library-path $2/lib $2/libexec/$name" >"$2/bin/$name"
    chmod +x "$2/bin/$name"
  done
}
