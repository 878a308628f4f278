#!/usr/bin/env bash
# subproject_test.sh configure|build COMPILER gives the last commit to a project that fetches it from a git URL.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../checks.sh"
[[ $1 == configure || -n ${FLES_SLOW_TESTS:-} ]] || skip "it compiles the library again; set FLES_SLOW_TESTS=1"
need git ninja
[[ -e $root/.git ]] || skip "the source is not a git repository"
commit=$(git -C "$root" rev-parse HEAD) || skip "git cannot read the source"
enter_scratch

cmake -S "$root/tests/install/downstream" -B build -G Ninja -DCMAKE_CXX_COMPILER="$2" \
  -DFLES_URL="file://$root" -DFLES_TAG="$commit" -DFLES_INSTRUCTION_SETS=sse2 -DFLES_CUDA=OFF -DFLES_OPENCL=OFF \
  &>configure.log || fail "configuring"

# Each search for a package leaves one of these in the cache.
if grep -iE '^(CLI11|CPPZMQ|GTest|HDF5|Protobuf|PKG_CONFIG|spdlog|tomlplusplus|zstd)_' build/CMakeCache.txt; then
  fail "it has looked for what only the program needs"
fi
check test "$(cd build/_deps/fles-build && echo */)" = "CMakeFiles/ package/ reco/"

if [[ $1 == build ]]; then
  cmake --build build --parallel "${FLES_JOBS:-2}" &>build.log || fail "building"
  check build/downstream
else
  check ninja -C build CMakeFiles/downstream.dir/main.cpp.o
fi
