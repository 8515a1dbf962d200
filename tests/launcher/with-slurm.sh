#!/bin/bash
# Usage: with-slurm.sh PREFIX [COMMAND...]
# Starts a Slurm cluster of two nodes on loopback and checks the Quietus installed in PREFIX under srun, and under
# oshrun in an allocation. With a COMMAND, runs that in an allocation instead.
#
# Needs root and Debian's slurmctld, slurmd and slurm-client. The cluster has no authentication, so it lives in
# network and PID namespaces of its own: nothing outside can reach it, and it ends with this script.
set -euo pipefail

die() {
    echo "with-slurm: $*" >&2
    exit 2
}

if [[ ${1-} != --inside ]]; then
    [[ -x ${1-}/bin/oshrun ]] || die "usage: with-slurm.sh PREFIX [COMMAND...], with Quietus installed in PREFIX"
    ((EUID == 0)) || die "needs root"
    for tool in slurmctld slurmd srun ip; do
        command -v $tool >/dev/null || die "$tool is missing: install slurmctld, slurmd, slurm-client and iproute2"
    done
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    unshare --net --pid --fork --kill-child --mount-proc "$0" --inside "$scratch" "$@"
    exit
fi

scratch=$2
PATH=$(realpath "$3")/bin:$PATH
shift 3
unset "${!SLURM_@}"
export SLURM_CONF=$scratch/slurm.conf UCX_NET_DEVICES=lo

start_cluster() {
    ip link set lo up
    # Slurm resolves no IPv4 address, not even a numeric one, on a host that has only 127.0.0.1.
    ip address add 127.0.0.2/8 dev lo
    mkdir "$scratch"/{state,one,two}
    cat >"$SLURM_CONF" <<CONF
ClusterName=quietus
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/%n
TmpFS=$scratch/%n
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/%n.pid
SlurmctldLogFile=$scratch/slurmctld.log
SlurmdLogFile=$scratch/%n.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
KillWait=5
SrunPortRange=61000-61099
NodeName=one NodeHostname=one NodeAddr=127.0.0.1 Port=6821 CPUs=2
NodeName=two NodeHostname=two NodeAddr=127.0.0.1 Port=6822 CPUs=2
PartitionName=all Nodes=one,two Default=YES
CONF
    slurmctld
    slurmd -N one
    slurmd -N two
    for _ in {1..60}; do
        [[ $(sinfo --noheader --format='%D %t') == "2 idle" ]] && return
        sleep 0.5
    done
    tail "$scratch"/*.log >&2
    die "the cluster did not start"
}

allocate() { salloc --quiet --nodes=2 --ntasks=4 "$@"; }

passed=0 failed=0
# expect STATUS PATTERN COMMAND...: STATUS is a pattern too.
expect() {
    local status=0 output
    output=$(timeout -k 10 60 "${@:3}" 2>&1 </dev/null) || status=$?
    if [[ $status =~ ^($1)$ && $output =~ $2 ]]; then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        printf '%s: status %s, wanted %s and /%s/\n%s\n' "${*:3}" "$status" "$1" "$2" "$output"
    fi
}

# shellcheck disable=SC2016 # the inner shells expand these
check_supervision() {
    local site=$scratch/site inside=(env "SLURM_MPI_TYPE=$1" salloc --quiet --nodes=2 --ntasks=4)
    local driver='import subprocess, sys; sys.exit(subprocess.run(sys.argv[1:]).returncode)'
    # Runs its first argument once the four PEs of the rest are ready.
    local when_ready=(bash -c ': >"$0"; oshrun "${@:2}" >"$0" &
        until (($(grep -c ready "$0") == 4)); do sleep 0.1; done
        eval "$1"; wait $!; status=$?; echo "$(grep -c saved "$0") saved"; exit $status' "$scratch/out")
    expect 143 '4 saved' "${inside[@]}" "${when_ready[@]}" 'kill $!' "$site" checkpoint-once 1
    expect 143 'run out.*0 saved' "${inside[@]}" "${when_ready[@]}" 'kill $!' --grace 1 "$site" checkpoint 100
    expect 143 '4 saved' "${inside[@]}" "${when_ready[@]}" 'scancel -s TERM $SLURM_JOB_ID.0' "$site" checkpoint-once 1
    expect 0 '4 saved' "${inside[@]}" "${when_ready[@]}" 'scancel -s USR1 $SLURM_JOB_ID.0' "$site" checkpoint 0
    expect 0 '4 saved' "${inside[@]}" "${when_ready[@]}" 'kill -TSTP $!; sleep 0.5; kill -CONT $!; kill -USR1 $!' \
        "$site" checkpoint 0
    expect 0 '^(done.){11}done$' "${inside[@]}" oshrun sh -ec '"$0"; python3 -c "$1" "$0"; "$0"' "$site" "$driver"
    expect 124 'waiting for PEs 2-3' "${inside[@]}" oshrun -x SHMEM_TIMEOUT=1 \
        sh -c '[ "$SLURM_PROCID" -lt 2 ] || sleep 100; exec "$0"' "$site"
    expect 3 'PE 3 exited with status 3' "${inside[@]}" oshrun "$scratch/job" exit3
    expect 137 'PE 3 was killed' "${inside[@]}" oshrun "$scratch/job" killed
    expect 0 '^$' "${inside[@]}" oshrun "$scratch/job" global_exit0
    expect 0 '^300000$' "${inside[@]}" sh -c 'seq 300000 | oshrun cat | wc -l'
}

check_quietus() {
    local here job=$scratch/job inside=(salloc --quiet --nodes=2 --ntasks=4)
    here=$(dirname "$0")
    oshcc -I"$here/../programs" "$here/job.c" -o "$job"
    oshcc -I"$here/../programs" "$here/job.c" -o "$job-static" -static 2>/dev/null
    oshcc -I"$here/../programs" -D_GNU_SOURCE "$here/site.c" -o "$scratch/site" -pthread -lm
    mpicc.mpich "$here/mpi_sum.c" -o "$scratch/mpich_sum"
    mpicc.openmpi "$here/mpi_sum.c" -o "$scratch/open_mpi_sum"
    export EXPECTED_PES=4
    expect 0 'done 3' srun --mpi=pmi2 -n 4 "$job"
    expect 0 'done 3' srun --mpi=pmi2 -n 4 "$job-static"
    expect 0 'done 3' srun --mpi=pmix -n 4 "$job"
    expect 0 'done 3' env SHMEM_DIRECT=off UCX_TLS=tcp,self srun --mpi=pmi2 -n 4 "$job"
    expect 1 'SLURM_STEP_NUM_TASKS=4.*--mpi=pmi2' srun --mpi=none -n 4 "$job"
    expect 0 'done 3' "${inside[@]}" oshrun "$job"
    expect 0 '^a,b$' "${inside[@]}" oshrun -n 1 -x LIST=a,b printenv LIST
    expect 0 '^two.two$' "${inside[@]}" oshrun --host two:2 printenv SLURMD_NODENAME
    expect 0 'done 5' "${inside[@]}" oshrun -n 6 -x EXPECTED_PES=6 "$job"
    expect 0 '^(one.two|two.one)$' "${inside[@]}" oshrun -ppn 1 printenv SLURMD_NODENAME
    expect 0 'done 3' salloc --quiet --nodes=2 --exclusive oshrun "$job"
    expect 0 'done 3' env SLURM_MPI_TYPE=pmix "${inside[@]}" oshrun "$job"
    # shellcheck disable=SC2016 # the tasks' shell expands it
    expect 0 'done 3' srun --mpi=pmix -n 4 sh -ec '"$0"; sleep "0.$SLURM_PROCID"; "$0"' "$job"
    expect 0 'done 3' oshrun --launcher srun -n 4 "$job"
    EXPECTED_PES=2 expect 0 'done 1' env SLURM_JOB_NUM_NODES=2 oshrun --launcher srun "$job"
    expect 0 '(sum 6.){3}sum 6' "${inside[@]}" oshrun "$scratch/mpich_sum"
    expect 0 '(sum 6.){3}sum 6' env SLURM_MPI_TYPE=pmix OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo \
        "${inside[@]}" oshrun "$scratch/open_mpi_sum"
    check_supervision pmi2
    check_supervision pmix
    EXPECTED_PES=1 expect 0 'done 0' "${inside[@]}" "$job"
    echo "slurm: $passed passed, $failed failed"
    ((failed == 0))
}

start_cluster
if (($#)); then allocate "$@"; else check_quietus; fi
