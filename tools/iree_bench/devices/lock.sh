# shellcheck shell=sh
# Runs on a device for as long as a benchmark has it: sh lock.sh FOLDER SILENCE_SECONDS
# It answers each byte of its input with a line. When the input ends or falls silent, it cleans up,
# so that the device needs no further word from a host that was killed or cut off.
silence=$2

fail() {
  echo "$1" >&2
  exit 1
}

hear() {
  [ -n "$(timeout "$silence" dd bs=1 count=1 2>/dev/null)" ]
}

# Commands start in the run's folder, which tells them and their children from all else.
kill_those_in() {
  found=false
  for process in /proc/[0-9]*; do
    # shellcheck disable=SC3013 # Every shell has -ef.
    [ "$process/cwd" -ef "$1" ] && kill -9 "${process#/proc/}" && found=true
  done
  $found
}

clean() {
  for run in "$folder"/run.*; do
    mv "$run" "$run.ended" || continue # No late command can start in it now.
    for _ in 1 2 3 4 5; do kill_those_in "$run.ended" || break; done
    while read -r governor file; do echo "$governor" >"$file"; done <"$run.ended/governors"
    rm -rf "$run.ended"
  done 2>/dev/null
}

for tool in dd flock sha256sum timeout; do
  command -v "$tool" >/dev/null || fail "It has no $tool program."
done
folder=$1/rules_iree_bench # Nothing else in FOLDER is ours to remove.
folder=$(mkdir -p -- "$folder/files" && CDPATH='' cd -- "$folder" && pwd) || exit

# One lock for all users, sandboxes and folders, which the kernel frees. Android's shell passes on
# only the standard descriptors.
exec 9</sys/devices/system/cpu
if ! flock -n 0 <&9; then
  while echo busy; hear || exit; do
    timeout 2 flock 0 <&9
    case $? in
      0) break ;;
      124 | 142 | 143) ;;
      *) fail "It can't be locked." ;;
    esac
  done
fi

trap '' PIPE
trap exit HUP INT TERM
trap clean EXIT
clean # An earlier holder of the lock may have been killed.
run=$folder/run.$$
mkdir "$run" && : >"$run/governors" || exit
while echo "ready $run"; hear; do :; done
