#!/usr/bin/env bash
# files_test.sh CHECK FLES checks files that the tests cannot run.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../checks.sh"
fles=$2
enter_scratch

check_units() {
  need systemd-analyze
  local unit words names=()
  cp "$root"/deploy/systemd/fles*.{service,target} .
  for unit in *.service; do
    # systemd only looks for the program, so fles itself must judge its arguments.
    read -ra words < <(sed -n 's/%i/0/; s/[$]{FLES_RUN}/1/; s|/etc/fles/||; s/^ExecStart=fles //p' "$unit")
    "$fles" "${words[@]}" 2>said && fail "$unit has run without a configuration"
    grep -q '^fles: farm.toml' said || fail "$unit: $(<said)"
    sed -i "s|^ExecStart=fles|ExecStart=\"$fles\"|" "$unit"
    names+=("./${unit/@/@0}")
  done
  # An unknown key is only a warning.
  systemd-analyze verify --man=no ./fles.target "${names[@]}" &>verify.log || fail "systemd refuses the units"
  if grep fles verify.log; then fail "systemd warns"; fi
}

check_scripts() {
  need shellcheck
  "$fles" completion bash >completion.bash
  check shellcheck --external-sources completion.bash "$root"/{dev,.ci/run,deploy/slurm/*.sbatch,tests/sanitize,tests/*.sh,tests/*/*.sh}
}

check_container() {
  local folder=$root/deploy/container path role count
  for role in source builder store worker; do
    count=$(grep -c "command: .*\[$role," "$folder/compose.yaml")
    check test "$("$fles" config "$folder/farm.toml" "farm.${role}s")" = "$count"
  done
  while read -r path; do
    check test -e "$folder/$path"
  done < <(sed -n 's/^ *- \(\.[^:]*\):.*/\1/p' "$folder/compose.yaml")
}

"check_$1"
