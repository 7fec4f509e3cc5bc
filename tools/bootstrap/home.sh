# shellcheck shell=bash
# Where all that is installed goes.

IREE_BENCH_HOME=$(realpath -m "${IREE_BENCH_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/rules_iree_bench}")
export IREE_BENCH_HOME
