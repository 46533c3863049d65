#!/usr/bin/env bash
# usage: run.sh NAME SECONDS [FLAG...]
# ./dev calls this in the environment, with fuzz_seeds built and .env-fuzz/ made.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
build=$root/build-fuzz
name=$1 seconds=$2
shift 2

"$root/build/bin/fuzz_seeds" "$name" "$build/$name"
[[ -f $build/build.ninja ]] ||
  cmake -S "$root/tests/fuzz" -B "$build" -G Ninja --log-level=WARNING \
    -DCMAKE_CXX_COMPILER="$root/.env-fuzz/bin/clang++" -DCMAKE_PREFIX_PATH="$CONDA_PREFIX"
cmake --build "$build" --parallel "$(nproc)"

cd "$build/$name"
export TENON_FUZZ_TARGET=$name PATH=$root/.env-fuzz/bin:$PATH UBSAN_OPTIONS=print_stacktrace=1
exec "$build/fuzzer" corpus -dict=dictionary -max_total_time="$seconds" -max_len=4096 -timeout=30 \
  -artifact_prefix="$PWD/" -print_final_stats=1 "$@"
