#!/usr/bin/env bash
# old_cpu_test.sh FLES SET... runs the program on an emulated CPU that has nothing after SSE3.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../checks.sh"
fles=$1
[[ " ${*:2} " == *" sse2 "* ]] || skip "the build has no code for SSE2"
need qemu-x86_64
enter_scratch
export CUDA_VISIBLE_DEVICES=
old=(qemu-x86_64 -cpu qemu64 "$fles")

"$fles" simulate --setup "$root/config/cbm-electron.toml" --events 1 --embed lambda,jpsi-ee --format slices --out set
"$fles" reco set --out here --threads 1
"${old[@]}" reco set --out there --threads 1 &>old.log || fail "it does not run there"
check grep -qi 'Back end: .*sse2' old.log
check test "$(wc -l <here/tracks.csv)" -gt 4
for table in here/*.csv; do check cmp "$table" "there/${table#here/}"; done

"${old[@]}" reco set --out there --backend simd --instruction-set avx2 &>refusal.log && fail "it has taken AVX2"
check grep -q '^fles: .*avx2' refusal.log
