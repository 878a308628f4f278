#!/usr/bin/env bash
# slurm_test.sh FLES runs deploy/slurm/farm.sbatch on a real Slurm cluster of two nodes, each with a network namespace
# of its own. All of it lives in a PID namespace, so nothing outlives the test.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../checks.sh"
export FLES=$1

if [[ ${2:-} != inside ]]; then
  need munged slurmctld slurmd sbatch curl ip pgrep
  isolated=(unshare --net --mount --uts --pid --fork --kill-child --mount-proc)
  if ((EUID != 0)) || ! "${isolated[@]}" true; then skip "only root may make the namespaces of the cluster"; fi
  "${isolated[@]}" "$BASH" "$root/tests/deploy/slurm_test.sh" "$FLES" inside
  exit
fi
enter_scratch
job_script=$root/deploy/slurm/farm.sbatch

make_network() {
  mount -t tmpfs tmpfs /run
  printf '127.0.0.1 localhost\n10.77.0.1 one\n10.77.0.2 two\n' >hosts
  mount --bind hosts /etc/hosts
  hostname one
  ip netns add two
  ip link add data0 type veth peer name data0 netns two
  ip address add 10.77.0.1/24 dev data0
  ip -netns two address add 10.77.0.2/24 dev data0
  for link in lo data0; do
    ip link set "$link" up
    ip -netns two link set "$link" up
  done
}

start_cluster() {
  mkdir -m 755 /run/munge /run/gpus
  mungekey --create --keyfile=/run/munge/key
  munged --force --key-file=/run/munge/key --log-file="$PWD/munged.txt" --seed-file=/run/munge/seed
  # Slurm deals out any device as a GPU.
  mknod /run/gpus/0 c 1 3
  mknod /run/gpus/1 c 1 5
  echo 'Name=gpu File=/run/gpus/[0-1]' >gres.conf
  export SLURM_CONF=$PWD/slurm.conf
  cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=one
SlurmUser=root
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool-%n
SlurmdPidFile=/run/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0
MessageTimeout=60
GresTypes=gpu
NodeName=one,two CPUs=4 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
END
  mkdir state spool-one spool-two
  slurmctld -D 2>slurmctld.log &
  slurmd -D -N one 2>slurmd-one.log &
  nsenter --net=/run/netns/two slurmd -D -N two 2>slurmd-two.log &
  await nodes_are_idle
}

nodes_are_idle() { [[ $(sinfo --noheader --states=idle --format=%D) == 2 ]]; }
state_of() { squeue --noheader --states=all --jobs="$1" --format=%T; }
has_ended() { [[ ! $(state_of "$1") =~ PENDING|RUNNING|COMPLETING ]]; }
submit() { sbatch --parsable "$@"; }

# ends_as JOB STATE
ends_as() {
  await has_ended "$1"
  [[ $(state_of "$1") == "$2" ]] || fail "job $1 is $(state_of "$1"), not $2"
}

# logged JOB PATTERN [TIMES]
logged() { (($(grep -cE "$2" "fles-$1.log") >= ${3:-1})); }
slices_done() {
  curl --silent --noproxy "*" http://127.0.0.1:9464/metrics | sed -n 's/^fles_slices_total{outcome="done".* //p'
}
has_more_slices_than() { (($(slices_done) + 0 > $1)); }
daemons() { pgrep --full "^[^ ]*/fles $1 "; }
nothing_is_left() { ! pgrep --full "^[^ ]*/fles |slurm_script" >/dev/null; }

# The value of a variable in each worker of a job, sorted.
in_workers() {
  local pid
  for pid in $(daemons worker); do
    if grep -qzx "SLURM_JOB_ID=$1" "/proc/$pid/environ"; then tr '\0' '\n' <"/proc/$pid/environ" | grep "^$2="; fi
  done | sort | xargs
}

make_network
start_cluster
"$FLES" keygen farm
for event in {0..199}; do printf 'event %d 3\n211 0.3 0.2 3\n-211 -0.4 0.1 2\n2212 0.1 -0.6 4\n' "$event"; done >particles.txt
"$FLES" simulate --setup "$root/config/setup.toml" --collisions particles.txt --noise-hz 0 --threads 1 --out set
cat >farm.toml <<'END'
input = { from = "set" }
output = { folder = "the result" }
access = { key = "farm.key" }
farm = { interface = "data0", sources = 2, builders = 2, workers = 2, slice_ns = 1 }
builder = { slots = 2 }
worker = { backend = "scalar", slots = 1 }
monitor = { linger_s = 1 }
END

step "Mistakes end the job with their cause"
sed 's/"data0"/"127.0.0.1"/' farm.toml >loopback.toml
sed 's/sources/surces/' farm.toml >typo.toml
sed 's|from = "set"|setup = "set/setup.toml", from = "missing.csv"|' farm.toml >missing.toml
loopback=$(submit --nodes=2 "$job_script" loopback.toml)
typo=$(submit "$job_script" typo.toml)
missing=$(submit "$job_script" missing.toml)
for job in "$loopback" "$typo" "$missing"; do ends_as "$job" FAILED; done
check logged "$loopback" 'on several nodes it must name an interface'
check logged "$typo" 'surces'
check logged "$missing" 'missing.csv'
await nothing_is_left

step "Workers take their cores and GPUs from the allocation"
# The delay makes the run outlast all that is done to it.
export FLES_DRILL=delay_ms=4000
submitted=$SECONDS
farm=$(submit --nodes=2 --ntasks-per-node=1 --cpus-per-task=2 --gpus-per-task=1 --time=60 "$job_script" \
  --export csv farm.toml)
await has_more_slices_than 0
check logged "$farm" 'the scheduler is at 10.77.0.1:5550'
check logged "$farm" 'Back end: .*threads: 2' 2
check test "$(in_workers "$farm" SLURMD_NODENAME)" = "SLURMD_NODENAME=one SLURMD_NODENAME=two"
check test "$(in_workers "$farm" CUDA_VISIBLE_DEVICES)" = "CUDA_VISIBLE_DEVICES=0 CUDA_VISIBLE_DEVICES=0"

step "A second job adds a worker, and takes it away again"
twin=$(submit "$job_script" farm.toml)
extra=$(submit --nodelist=two --gpus=1 "$job_script" --join farm.toml)
await logged "$farm" 'worker [0-9]+ has joined' 3
check test "$(in_workers "$extra" CUDA_VISIBLE_DEVICES)" = CUDA_VISIBLE_DEVICES=1
scancel --batch --signal=USR1 "$extra"
ends_as "$extra" COMPLETED
ends_as "$twin" FAILED
check logged "$twin" "job $farm is writing to .* already"

step "Dead daemons are restarted"
for role in worker source builder store monitor scheduler; do
  kill -KILL "$(daemons "$role" | sed -n 1p)"
  await logged "$farm" "restarting (the )?$role"
done
await logged "$farm" 'Starting run .* again'
await has_more_slices_than 0
await has_more_slices_than "$(slices_done)"

step "The time limit drains the run"
# That leaves two to three minutes, so the signal is due.
scontrol update JobId="$farm" TimeLimit=$(((SECONDS - submitted) / 60 + 3))
ends_as "$farm" COMPLETED
check grep -q '"ending": "drained"' "the result/summary.json"
check test ! -e "the result/slurm-job"

step "A third job finishes it, with the tables of fles reco"
unset FLES_DRILL
rest=$(submit --nodes=2 "$job_script" --resume --export csv farm.toml)
ends_as "$rest" COMPLETED
"$FLES" reco set --out reco --backend scalar --threads 1
check test "$(wc -l <reco/tracks.csv)" -gt 150
for table in tracks events candidates; do check cmp "reco/$table.csv" "the result/$table.csv"; done
