#!/usr/bin/env bash
# shell_test.sh CHECK FLES checks what a user meets at a shell.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../checks.sh"
PATH=$(dirname "$2"):$PATH
enter_scratch
mapfile -t commands < <(fles --help | sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p')
check test ${#commands[@]} -ge 20

# gives EXPECTED COMMAND...
gives() {
  local got
  got=$("${@:2}") || fail "${*:2}"
  [[ $got == "$1" ]] || fail "${*:2} gives '$got', not '$1'"
}

options_of() { fles "$1" --help | sed -n 's/^  \(-[a-z],\)\?\(--[a-z0-9-]*\).*/\2/p'; }

check_help() {
  local command examples option
  for command in "${commands[@]}"; do
    examples=$(fles "$command" --help | sed -n '/^Example/,$p' | grep "^  fles $command\b") ||
      fail "$command has no example"
    options_of "$command" >options
    while read -r option; do
      grep -qxe "$option" options || fail "the example of $command has the unknown $option"
    done < <(grep -oE ' --[a-z0-9-]+' <<<"$examples")
  done
}

# The last word is the one to complete.
bash_offers() {
  COMP_WORDS=(fles "$@") COMP_CWORD=$#
  _fles fles "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  echo "${COMPREPLY[*]}"
}

check_bash() {
  local command
  # shellcheck source=/dev/null
  source <(fles completion bash)
  mkdir my-folder
  touch "my setup.toml"
  gives "$(printf '%s\n' "${commands[@]}" | sort)" eval 'bash_offers "" | tr " " "\n" | sort'
  for command in "${commands[@]}"; do
    gives "$(options_of "$command" | sort)" eval "bash_offers $command -- | tr ' ' '\n' | sort"
  done
  gives simulate bash_offers sim
  gives "ca ckf" bash_offers reco --finder ""
  gives ckf bash_offers reco --finder = ck
  gives my-folder bash_offers reco --out my
  gives "my setup.toml" bash_offers reco --setup "my "
  gives my-folder bash_offers reco --no-pin my-
  gives "" bash_offers reco --threads ""
  gives zsh bash_offers completion z
}

# What a line has become after a tab, in an interactive zsh.
zsh_completes() {
  zsh -f -s "$1" <<'END'
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; bindkey -e; fles() { print -r -- $@ >line }'
zpty -w shell "$1"$'\t'
zpty -w shell exit
while zpty -r shell line; do :; done
END
  cat line
}

check_zsh() {
  need zsh
  fles completion zsh >_fles
  mkdir my-folder
  gives simulate zsh_completes "fles simu"
  gives "reco --finder=ckf" zsh_completes "fles reco --finder=ck"
  gives "farm --out my-folder" zsh_completes "fles farm --out my"
}

# shows_progress PATTERN ARGUMENTS
shows_progress() {
  SHELL=$BASH script --quiet --return --command "fles $2" /dev/null >terminal.log </dev/null || fail "fles $2"
  check grep -qE $'\r\e\\[K'" *[0-9.]+ s: $1"$'\r\e\\[K' terminal.log
  eval "fles $2" >out.log 2>error.log
  check test ! -s error.log
  if grep -q $'\r' out.log; then fail "fles $2 rewrites lines in a file"; fi
}

check_progress() {
  need script
  cp "$root"/config/{setup.toml,field.csv.zst} .
  shows_progress '[0-9]+ of 2 collisions' "simulate --setup setup.toml --events 2 --out set"
  shows_progress '1 slices, [0-9]+ hits, [0-9]+ tracks, [0-9]+ events, [0-9]+ selected' "reco set --out out --backend scalar"
  shows_progress '[0-9]+ hits' "convert set --out hits.slices"
}

check_config() {
  printf 'input = { setup = "a.toml", from = "b.csv" }\noutput.folder = "my out"\nfarm.sources = 3\n' >farm.toml
  gives 3 fles config farm.toml farm.sources
  gives 5550 fles config farm.toml scheduler.port
  gives "$(pwd -P)/my out" fles config farm.toml output.folder
  fles config farm.toml >full.toml
  gives "$(<full.toml)" fles config full.toml
  fles config farm.toml farm.surces 2>error.log && fail "it knows farm.surces"
  check grep -q 'farm.surces is unset or no key' error.log
}

"check_$1"
