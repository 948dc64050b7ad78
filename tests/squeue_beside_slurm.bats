#!/usr/bin/env bats
# squeue, sinfo, scontrol and scancel, against a real Slurm with the same jobs on the same hosts.
# testbed: 3 with-slurm
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; helpers set others
# sanitizers: no

load helpers
load pool

# Runs shell code with Slurm's commands, or with Muster's links.
in_slurm() {
    timeout -k 2 20 bash -o pipefail -c "$1" 3>&-
}

in_pool() {
    PATH=$MUSTER_BUILD/libexec/muster/compat:$PATH in_slurm "$1"
}

in_both() {
    in_slurm "$1"
    in_pool "$1"
}

both_hold() {
    in_slurm "$1" && in_pool "$1"
}

# start_pool CORES OPTION...
start_pool() {
    cat >rsh <<SCRIPT
#!/bin/bash
exec "$TESTBED_RSH" "\$1" "export HWLOC_SYNTHETIC='core:$1 pu:1'; \${*:2}"
SCRIPT
    chmod +x rsh
    HWLOC_SYNTHETIC="core:$1 pu:1" must pool start --rsh "$PWD/rsh" "${@:2}"
}

# Times keep their width, so that the columns are compared too.
masked() {
    sed -E 's/20[0-9-]{8}T[0-9:]{8}/YYYY-MM-DDTHH:MM:SS/g; s/\b0:[0-5][0-9]\b/M:SS/g
        s/^[A-Z][a-z]{2} [A-Z][a-z]{2} [0-9]{2} [0-9:]{8} [0-9]{4}$/DATE/'
}

# Each line of stdin gives the same output and status in both.
agree() {
    local line theirs ours differences=0
    while IFS= read -r line; do
        theirs=$(in_slurm "$line" </dev/null 2>/dev/null; echo "status $?")
        ours=$(in_pool "$line" </dev/null; echo "status $?")
        diff -u --label "Slurm: $line" --label Muster <(masked <<<"$theirs") <(masked <<<"$ours") ||
            differences=$((differences + 1))
    done
    equal "$differences" 0
}

# Both number their jobs from 1. Job 1 has failed, 2 and 3 run, and 4 and 5 wait.
fill() {
    printf '%s\n' '[partition all]' 'Default = yes' >pool.ini
    start_pool 128 --hosts 'n[1-3]' --config pool.ini
    in_both 'sbatch -J done -w n1 --wrap "exit 3"'
    eventually both_hold '[[ $(squeue -ht F -o %i) == 1 ]]'
    in_both 'sbatch -J averylongjobname -w n[1-2] -N2 -n2 -t 90 --wrap "srun -N1 -n1 sleep 100"
        sbatch -J small -w n2 -c 127 -A physics --comment hello -o out --wrap "sleep 100"'
    eventually both_hold '[[ $(squeue -ht R -o %i | wc -l) == 2 && $(squeue -hs -j 2) == *2.0* ]]'
    in_both 'sbatch -J array -a 1-5 -d afterok:2 -t 2-0 --wrap true
        sbatch -J later --begin now+1hour --wrap true'
    eventually both_hold '[[ $(squeue -ht PD -o %r | xargs) == "Dependency BeginTime" ]]'
}

@test "the same command lines give the same output and status" {
    fill
    agree <<'LINES'
squeue
squeue -l
squeue -h
squeue --me
squeue -r
squeue -s -S i
squeue -j 2,3
squeue -j 4_2
squeue -h -r -j 4_2,4_3
squeue --start -j 4
squeue -t PD
squeue -t running,CG -o '%i %T'
squeue -t S
squeue -n small,array
squeue -w n1
squeue -p all -u root
squeue -p nowhere
squeue -u nobody
squeue -A physics -o '%i %a %k'
squeue -S -i
squeue -t all -S j -o '%j|%i|%t|%T|%r|%R|%N|%B|%C|%D|%F|%K|%l|%P|%u|%U|%v|%V|%Z|%f|%b|%m'
squeue -o 'id %5j|%.3j|%.j|%20i|'
squeue -O JobID,Name,State
squeue -O 'jobid:4,arrayjobid:.5,arraytaskid:6x,name:,state:|,numtasks,reasonlist'
squeue -h -j 3 -O stdout:200,stderr:200
SQUEUE_FORMAT='%i:%t' squeue
SQUEUE_FORMAT='%i:%t' squeue -o %j
SQUEUE_FORMAT='%i:%t' squeue -l
SQUEUE_FORMAT2=jobid,name squeue
SQUEUE_STATES=PD SQUEUE_SORT=-i squeue
squeue --noheader -o '%i %t' -t all -p all -u root | sort
squeue --noheader --format='%i %t' --job '2,5' | sort
squeue '--format=%i|%T' --states=all --noheader --name done
squeue -j 1
squeue -j 99
squeue -j 98,99
squeue -j x
squeue -t bad
squeue --nonsense
sinfo -p all
sinfo -p all -l
sinfo -p all -N
sinfo -p all -s
sinfo -p all -h -t idle -o %N
sinfo -p all -n 'n[1-2]' -o '%n %t %T'
sinfo -p all -o '%P|%R|%a|%A|%c|%C|%D|%F|%l|%G|%f|%E'
sinfo -p all -O partition,nodelist:10,statelong:.12
sinfo -h -o '%D %N'
sinfo -p nowhere
sinfo -R
SINFO_FORMAT='%N %a' sinfo
scontrol show hostnames 'a[08-11],b,c[1-2]d[3-4]'
SLURM_NODELIST='n[1-3]' scontrol show hostname
scontrol show hostlist b2,b3,b1,c
scontrol show hostlistsorted b10,b2,b3,b1
scontrol show job 3 | grep -oE '\b(JobId|JobName|UserId|Account|JobState|Reason|ExitCode|TimeLimit|Partition|NodeList|BatchHost|NumNodes|NumCPUs|NumTasks|WorkDir|Comment|StdErr|StdOut)=\S*'
scontrol -o show job 4 | grep -oE '\b(JobId|Array\w*Id|JobState|Reason|TimeLimit|StartTime)=\S*'
scontrol show jobid=1 | grep -oE '\b(JobState|Reason|ExitCode)=\S*'
scontrol show job 2 | grep -E 'JobId|JobState|SubmitTime|StartTime| NodeList|WorkDir'
scontrol show job 99
scontrol show node 'n[1-3]' | grep -oE '\b(NodeName|CPUAlloc|CPUTot|State|Gres)=\S*'
scontrol show node nowhere
scontrol show partition all | grep -oE '\b(PartitionName|Default|MaxTime|Nodes|State|TotalNodes)=\S*'
scontrol show partition nowhere
scontrol show config | grep MinJobAge
scontrol ping
scontrol show reservation
scontrol update nodename=n3 state=drain
scontrol update NodeName=n3 State=DRAIN Reason='bad fan'
sinfo -p all
sinfo -R -o '%E %N %T'
scontrol update nodename=n3 state=resume
scontrol create reservation ReservationName=demo StartTime=now+1day Duration=60 Nodes=n3 Users=root
scontrol show res demo | grep -oE '\b(ReservationName|\w+Time|Duration|Nodes|NodeCnt|Users|State)=\S*'
sinfo -T
scontrol delete reservation=demo
scontrol delete reservation=demo
scancel
scancel x
scancel 1
scancel -s USR1 99
scancel 99 4_2
scancel '4_[4-5]'
scancel -n later
squeue -r -t PD
scancel -t PD -u root
squeue
LINES
    scancel --me
}

@test "Dask-jobqueue completes a run on a pool, through the links" {
    need "$LIBRARIES/dask/bin/python" "Dask (scripts/fetch-test-libraries brings it)"
    start_pool 1 --hosts 'n[2-3]'
    eval "$(muster env)"
    run --separate-stderr timeout -k 2 100 "$LIBRARIES/dask/bin/python" \
        "$MUSTER_SOURCE/tests/programs/dask_workflow.py" 3>&-
    echo "$stderr"
    tail logs/*
    equal "$status $(xargs <<<"$output")" "0 328350 n2 n3"
    eventually in_pool '[[ -z $(squeue -h) ]]'
    equal "$(sacct -nXP -o JobName,ReqMem,Timelimit | uniq -c | xargs)" "2 dask-worker|954M|00:05:00"
}
