# shellcheck shell=bash
# What the tests that are shell scripts share.
set -euo pipefail
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin

# shellcheck disable=SC2034
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

step() { echo "== $* (at $SECONDS s)"; }

skip() {
  echo "Skipped: $*"
  exit 77
}

# Shows the logs of the scratch folder too.
fail() {
  [[ -z ${scratch:-} ]] || tail -n 60 "$scratch"/*.log 2>/dev/null || true
  echo "FAILED: $*" >&2
  exit 1
}

need() {
  local program
  for program in "$@"; do
    command -v "$program" >/dev/null || skip "there is no $program"
  done
}

check() { "$@" || fail "$*"; }

await() {
  local deadline=$((SECONDS + 150))
  until "$@" 2>/dev/null; do
    ((SECONDS < deadline)) || fail "waited in vain for: $*"
    sleep 0.5
  done
}

# Goes to a new folder that every user may read, and that is removed at the end.
enter_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  chmod 755 "$scratch"
  cd "$scratch"
}
