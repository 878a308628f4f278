#!/usr/bin/env bash
# A farm as a Slurm job. Each task of the allocation is a worker; see docs/how-to/deploy.md.
#
#   sbatch --nodes=4 --ntasks-per-node=2 --cpus-per-task=16 --gpus-per-task=1 --time=8:00:00 farm.sbatch farm.toml
#   sbatch --nodes=2 --exclusive farm.sbatch --join farm.toml
#
#SBATCH --job-name=fles
#SBATCH --output=fles-%j.log
#SBATCH --open-mode=append
#SBATCH --no-kill
#SBATCH --signal=B:USR1@180
set -euo pipefail

usage() {
  cat >&2 <<'END'
Usage: sbatch [SLURM OPTION...] farm.sbatch [OPTION...] CONFIG

  --resume           Finish the run that is in the output folder
  --export FORMATS   Write the tables after the run, such as csv,hdf5
  --join             Only add workers to the job that runs CONFIG

FLES names the program, if it is not on the PATH.
END
  exit 2
}

say() { echo "fles job: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

setting() { "$fles" config "$config" "$1"; }

# Waits for a child and passes SIGUSR1 on to it. Sets `status`, and `draining` once that signal has come.
follow() {
  local child=$1 woken=1
  trap 'draining=1 woken=1; kill -USR1 "$child" 2>/dev/null || true' USR1
  while ((woken)); do
    woken=0 status=0
    wait "$child" || status=$?
  done
  trap 'draining=1' USR1
}

# keep_alive NAME COMMAND... runs a daemon until it ends for good. COMMAND may read `starts`.
keep_alive() {
  local name=$1 most_early_deaths=12 early_s=60 starts early_deaths=0 started status draining=0
  shift
  # SIGTERM would only drain some daemons.
  trap 'kill -KILL $(jobs -p) 2>/dev/null || true; exit 143' TERM
  for ((starts = 0; ; ++starts)); do
    started=$SECONDS
    "$@" &
    follow $!
    # 2 is bad usage, and 3 a run that has failed or has turned this daemon away.
    if ((status == 0 || status == 2 || status == 3)); then return "$status"; fi
    early_deaths=$((SECONDS - started < early_s ? early_deaths + 1 : 0))
    ((draining)) || sleep 1
    # A drain may have been meant to end the job in time.
    if ((draining || early_deaths > most_early_deaths)); then
      say "giving up on $name, which has ended with status $status"
      return "$status"
    fi
    say "restarting $name, which has ended with status $status"
  done
}

# As keep_alive, for what the run cannot do without.
keep_or_fail() { keep_alive "$@" || kill -USR2 $$; }

# on_node PLACE COMMAND... shares a node with its workers. Each start takes the next node, as the last may be down.
on_node() {
  local node=$((($1 + starts) % SLURM_JOB_NUM_NODES))
  shift
  exec srun --job-name="fles-$2" --nodes=1 --ntasks=1 --ntasks-per-node=1 --relative="$node" --overlap --cpu-bind=none \
    --gres=none --quiet "$@"
}

# One task of the workers' step.
work() {
  local threads=${1:-$SLURM_CPUS_ON_NODE}
  shift
  # Where Slurm does not hide the GPUs of other jobs, a task without any would take them all.
  export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES-}
  keep_alive "the worker of task $SLURM_PROCID on $SLURMD_NODENAME" "$@" --threads "$threads"
}

# One step has all workers, so that Slurm deals out the cores and GPUs. Each task restarts its own.
run_workers() {
  local threads=${SLURM_CPUS_PER_TASK:-}
  if [[ -z $threads ]] && ((tasks > SLURM_JOB_NUM_NODES)); then threads=1; fi
  exec srun --job-name=fles-worker --ntasks="$tasks" ${threads:+"--cpus-per-task=$threads"} --no-kill \
    --kill-on-bad-exit=0 --wait=0 bash -c "$(declare -f say follow keep_alive work)"$'\n''work "$@"' fles-worker \
    "$threads" "$fles" worker --config "$config" --scheduler "$address"
}

# The address of this node on the farm's interface.
own_address() {
  local interface found
  interface=$(setting farm.interface) || return
  if [[ $interface == lo || $interface =~ ^[0-9.]+$ ]] && ((SLURM_JOB_NUM_NODES > 1)); then
    fail "farm.interface is $interface; on several nodes it must name an interface that all have, such as \"ib0\""
  fi
  if [[ $interface =~ ^[0-9.]+$ ]]; then
    echo "$interface"
  else
    read -r _ _ _ found _ < <(PATH=$PATH:/usr/sbin:/sbin ip -4 -oneline address show dev "$interface") ||
      fail "$SLURMD_NODENAME has no IPv4 address on $interface, which is farm.interface"
    echo "${found%/*}"
  fi
}

# Sets `farm_job`, `farm_node` and `address` if a job is running this configuration.
find_farm() {
  [[ -f $notice ]] && read -r farm_job farm_node address <"$notice" &&
    [[ $(squeue --noheader --jobs="$farm_job" --format=%T 2>/dev/null) == RUNNING ]]
}

join_farm() {
  local patience status
  patience=$(setting farm.give_up_s)
  until find_farm; do
    ((SECONDS < patience)) || fail "no job has run $config in $patience s, so there is no farm to join"
    sleep 2
  done
  if [[ $address == 127.* && $SLURM_JOB_NODELIST != "$farm_node" ]]; then
    fail "job $farm_job listens on the loopback of $farm_node, so only that node can join; see farm.interface"
  fi
  say "adding $tasks workers to job $farm_job at $address"
  run_workers &
  follow $!
  return "$status"
}

fail_run() {
  # Daemons often give up together, and a second exit would cut the cleaning up short.
  trap '' USR1 USR2
  fail "the run has failed; --resume goes on with it"
}

run_farm() {
  local role count id place=0 status
  if find_farm && [[ $farm_job != "$SLURM_JOB_ID" ]]; then
    fail "job $farm_job is writing to $folder already; --join adds workers to it"
  fi
  address=$(own_address)
  address+=:$(setting scheduler.port)
  local daemon=(--config "$config" --scheduler "$address")
  count=$(setting farm.workers)
  ((tasks >= count)) || say "farm.workers is $count and this job has $tasks, so the run waits for a job with --join"

  mkdir -p "$folder"
  # Without cgroups, Slurm loses track of what outlives this script.
  trap 'rm -f "$notice"; kill $(jobs -p) 2>/dev/null || true' EXIT
  trap fail_run USR2
  echo "$SLURM_JOB_ID $SLURMD_NODENAME $address" >"$notice"
  say "the scheduler is at $address"

  keep_alive "the scheduler" "$fles" scheduler "${daemon[@]}" "$which_run" &
  local scheduler=$!
  keep_alive "the monitor" "$fles" monitor "${daemon[@]}" &
  { (run_workers) || kill -USR2 $$; } &
  for role in store source builder; do
    count=$(setting "farm.${role}s")
    for ((id = 0; id < count; ++id, ++place)); do
      keep_or_fail "$role $id" on_node "$place" "$fles" "$role" "${daemon[@]}" --id "$id" &
    done
  done

  follow "$scheduler"
  trap '' USR1 USR2
  if ((status != 0)); then
    # A run whose input was cut off has a result all the same.
    [[ -z $formats || $status != 3 ]] || "$fles" export --format "$formats" -- "$folder" || true
    fail_run
  fi
  [[ -z $formats ]] || "$fles" export --format "$formats" -- "$folder"
  # The monitor serves its last figures. What is left after that, such as a daemon that came too late, is ended.
  sleep "$(setting monitor.linger_s)"
  say "the run has ended; its result is in $folder"
}

# A scheduler that knows the run's name goes on with the stores' files, also after the job has been requeued.
which_run=--run=${SLURM_JOB_ID:-}
mode=run_farm formats=
while (($# > 1)); do
  case $1 in
    --resume) which_run=--resume ;;
    --join) mode=join_farm ;;
    --export) formats=$2 && shift ;;
    *) usage ;;
  esac
  shift
done
[[ $# == 1 && $1 != -* && -n ${SLURM_JOB_ID:-} ]] || usage
[[ -z $formats || $formats =~ ^(csv|hdf5)(,(csv|hdf5))*$ ]] || fail "--export takes csv, hdf5 or csv,hdf5, not $formats"

fles=$(command -v "${FLES:-fles}") || fail "there is no program ${FLES:-fles}; set FLES to its path"
config=$1
tasks=${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES}
folder=$(setting output.folder)
notice=$folder/slurm-job
"$mode"
