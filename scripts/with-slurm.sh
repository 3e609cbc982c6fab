#!/usr/bin/env bash
# Runs COMMAND... beside a private Slurm controller and two nodes, from Debian's slurm-wlm and munge.
# All of it lives in network and process namespaces of its own, and ends with the command. Needs root.
set -euo pipefail

if [ $# -eq 0 ]; then
  echo "usage: $0 COMMAND..." >&2
  exit 2
fi
if [ $$ -ne 1 ]; then
  exec unshare --net --pid --fork --kill-child --mount-proc "$0" "$@"
fi

ip link set lo up
# Name look-up fails on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

state=$(mktemp -d)
trap 'kill $(jobs -p); wait; rm -rf "$state"' EXIT
chmod 755 "$state"
mkdir "$state"/{controller,node1,node2}

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=private
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/controller/pid
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n/pid
TmpFS=$state/%n
NodeName=node1 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=17001 CPUs=1
NodeName=node2 NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=17002 CPUs=1
PartitionName=all Nodes=ALL Default=YES State=UP
CONF

await() {
  for _ in {1..600}; do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.1
  done
  echo "$0: Slurm did not start" >&2
  cat "$state"/*.log >&2
  return 1
}
both_nodes_idle() { [ "$(sinfo --noheader --format '%D %t')" = "2 idle" ]; }

mungekey --create --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
  --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" >"$state/munge.log" 2>&1 &
await test -S "$state/munge.socket"
slurmctld -D >"$state/controller.log" 2>&1 &
for node in node1 node2; do
  slurmd -D -N $node >"$state/$node.log" 2>&1 &
done
await both_nodes_idle

"$@"
