#!/usr/bin/env bash
# usage: lint.sh lint|format [FILE...]
# ./dev calls this with the compiler and the linters on PATH, and build/ configured.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
stamps=build/lint

# The folders that each folder may include from, besides itself. `tenon` is the public API.
library="interface backend patterns kernels passes partition"
declare -A may_include=(
  [interface]=""
  [backend]="interface"
  [patterns]="interface backend"
  [kernels]="interface backend"
  [passes]="interface backend patterns kernels"
  [partition]="$library"
  [benchmarks]="interface"
  [tools]="$library benchmarks integrations"
  [tests]="$library benchmarks tools integrations"
  [examples]="tenon"
  [integrations]="tenon"
)

# Prints the project headers that file $1 includes, as paths from the root.
includes_of() {
  local name path
  sed -nE 's/^\s*#\s*include\s*["<]([^">]+\.hpp)[">].*/\1/p' "$1" | while read -r name; do
    for path in "${1%/*}/$name" "$name" */include/"$name"; do
      if [[ -f $path ]]; then realpath --relative-to=. "$path" && break; fi
    done
  done
}

check_includes() {
  local file folder allowed header status=0
  for file; do
    folder=${file%%/*}
    allowed=" $folder ${may_include[$folder]:-} "
    for header in $(includes_of "$file"); do
      [[ $allowed == *" ${header%%/*} "* ]] && continue
      [[ $allowed == *" tenon "* && $header == */include/tenon/* ]] && continue
      echo "$file: error: $folder/ may not include $header" && status=1
    done
    # Asking which targets the processor has needs no vector code.
    if [[ $file != kernels/simd/* ]] &&
      grep -E '^\s*#\s*include\s*["<](hwy/|kernels/simd/.*-inl)' "$file" | grep -v hwy/targets.h; then
      echo "$file: error: vector code belongs in kernels/simd/" && status=1
    fi
  done
  return $status
}

# Prints the build folder that knows how to compile source $1.
build_of() {
  if [[ $1 == integrations/python/* ]]; then echo build-python; else echo build; fi
}

# Prints a hash of source $1, of every project header that it reaches, and of the settings.
fingerprint() {
  local queue=("$1") header i
  for ((i = 0; i < ${#queue[@]}; ++i)); do
    for header in ${included[${queue[i]}]:-}; do
      [[ " ${queue[*]} " == *" $header "* ]] || queue+=("$header")
    done
  done
  grep -F -- "/$1\"" "$(build_of "$1")/compile_commands.json" |
    cat - "${queue[@]}" .clang-tidy environment*.yml cmake/lint.sh | sha256sum | cut -d ' ' -f 1
}

# Runs clang-tidy on the sources that are among the files or include one that is, and which have
# not passed as they are now.
tidy() {
  local file stamp pending=()
  declare -A included
  for file in $(all_files '*.cpp' '*.hpp'); do included[$file]=$(includes_of "$file"); done
  mkdir -p $stamps
  for file in $(sources_for "$@"); do
    stamp=$stamps/$(fingerprint "$file")
    [[ -f $stamp ]] || pending+=("-p=$(build_of "$file")" "$file" "$stamp")
  done
  echo "clang-tidy: $((${#pending[@]} / 3)) files to check"

  # Clang has to be shown the headers that g++ finds by itself. One Highway target stands for all.
  printf '%s\n' "${pending[@]}" | xargs -r -n 3 -P "$(nproc)" bash -c \
    'clang-tidy "${@:1:$#-1}" && touch "${@: -1}"' clang-tidy --quiet \
    --extra-arg={--target="$(g++ -dumpmachine)",--sysroot="$(g++ -print-sysroot)"} \
    --extra-arg={--gcc-toolchain="$CONDA_PREFIX",-idirafter"$(g++ -print-file-name=include)"} \
    --extra-arg={-idirafter"$CONDA_PREFIX/include",-w,-fno-caret-diagnostics,-DHWY_COMPILE_ONLY_STATIC}
}

sources_for() {
  local file source
  for file; do
    if [[ $file == *.cpp ]]; then echo "$file" && continue; fi
    for source in "${!included[@]}"; do
      if [[ $source == *.cpp && ${included[$source]} == *"$file"* ]]; then echo "$source"; fi
    done
  done | sort -u
}

all_files() {
  local pattern folder
  for folder in "${!may_include[@]}"; do
    for pattern; do [[ ! -d $folder ]] || find "$folder" -name "$pattern"; done
  done | sort
}

mode=$1
shift
files=()
for file; do files+=("$(realpath -e --relative-to="$root" "$file")"); done
cd "$root"
[[ $# -gt 0 ]] || mapfile -t files < <(all_files '*.cpp' '*.hpp' '*.py')
mapfile -t cpp < <(printf '%s\n' "${files[@]}" | grep -E '\.[ch]pp$')
mapfile -t python < <(printf '%s\n' "${files[@]}" | grep -E '\.py$')

status=0
if [[ $mode == format ]]; then
  [[ ${#cpp[@]} -eq 0 ]] || clang-format -i "${cpp[@]}"
  [[ ${#python[@]} -eq 0 ]] || ruff format --quiet "${python[@]}"
  exit
fi
if [[ ${#python[@]} -gt 0 ]]; then
  ruff format --quiet --diff "${python[@]}" || status=1
  ruff check --quiet "${python[@]}" || status=1
  mapfile -t typed < <(printf '%s\n' "${python[@]}" | grep -E '^(benchmarks|examples)/')
  # The installed package is the source together with the extension's stub.
  .env-python/bin/mypy --no-error-summary --package tenon || status=1
  [[ ${#typed[@]} -eq 0 ]] || .env-python/bin/mypy --no-error-summary "${typed[@]}" || status=1
fi
if [[ ${#cpp[@]} -gt 0 ]]; then
  clang-format --dry-run --Werror "${cpp[@]}" || status=1
  check_includes "${cpp[@]}" || status=1
  # New sources reach the compile database only when CMake runs again.
  cmake --build build --target build.ninja >/dev/null
  tidy "${cpp[@]}" || status=1
fi
exit $status
