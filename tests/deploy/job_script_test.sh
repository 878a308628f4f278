#!/usr/bin/env bash
# Runs deploy/slurm/farm.sbatch among stand-ins, which put a second failure into the middle of its cleaning up.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../checks.sh"
need ps
enter_scratch

mkdir bin
cat >bin/fles <<'END'
#!/usr/bin/env bash
case $* in
  *output.folder) echo result ;;
  *farm.interface) echo 127.0.0.1 ;;
  config*) echo 1 ;;
  scheduler*) exec sleep 200 ;;
  *fles-source*) until [[ -s builder.pid ]]; do sleep 0.1; done && exit 3 ;;
  *fles-builder*) echo $$ >builder.pid && exec sleep 200 ;;
esac
END
cat >bin/rm <<'END'
#!/usr/bin/env bash
touch has_cleaned_up
kill -USR2 "$PPID"
END
ln -s fles bin/srun
chmod +x bin/fles bin/rm

status=0
PATH=$PWD/bin:$PATH FLES=fles SLURM_JOB_ID=1 SLURM_JOB_NUM_NODES=1 SLURMD_NODENAME=one \
  bash "$root/deploy/slurm/farm.sbatch" farm.toml >log 2>&1 || status=$?
check test "$status" = 1
check test -e has_cleaned_up
check test "$(grep -c 'the run has failed' log)" = 1
builder_has_ended() { [[ ! $(ps -o state= -p "$(<builder.pid)") =~ [RSD] ]]; }
await builder_has_ended
