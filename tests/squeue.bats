#!/usr/bin/env bats
# squeue, sacct, scancel, sinfo and scontrol, on a pool of this machine.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jobs expand their own variables; helpers set others

load helpers
load pool

start() {
    printf '%s\n' '[partition main]' 'Default = yes' >pool.ini
    HWLOC_SYNTHETIC='numa:1(memory=8GB) core:4 pu:1' must pool start --config pool.ini
}

# says EXPECTED COMMAND...: its lines, joined by semicolons.
says() {
    must "${@:2}"
    equal "$(paste -s -d ';' <<<"$output")" "$1"
}

refuses() {
    try "${@:2}"
    failed 1 "$1"
    equal "$output" ""
}

@test "sacct has Slurm's columns, steps and exit codes" {
    start
    submit -J averylongjobname -A physics -t 90 --mem 1500M --wrap 'muster run true; exit 3'
    submit_blocker -J blocked
    eventually is 1 failed
    eventually is 2 running
    must scancel 2
    eventually is 2 cancelled
    must sacct
    diff - <(printf '%s$\n' "${lines[@]}") <<'TEXT'
JobID           JobName  Partition    Account  AllocCPUS      State ExitCode $
------------ ---------- ---------- ---------- ---------- ---------- -------- $
1            averylong+       main    physics          1     FAILED      3:0 $
1.batch           batch               physics          1     FAILED      3:0 $
1.0                true               physics          1  COMPLETED      0:0 $
2               blocked       main                     1  CANCELLED      0:0 $
2.batch           batch                                1  CANCELLED     0:15 $
TEXT
    says 'JobID|State|ExitCode|;1|FAILED|3:0|' sacct -bXp -j 1
    says '1,01:30:00,90,1500M' sacct -nXP --delimiter , -j 1 -o jobi,timelimit -o timelimitraw,reqmem
    says '1.46G' sacct -nXP -j 1 -o reqmem --units g
    says '1   av+ ' sacct -nX -j 1 -o 'jobid%-3,jobname%3'
    says '1.batch;1.0' sacct -nP -o jobid -j 1.batch,1.0
    says '1;1.batch;1.0' sacct -nP -o jobid --name averylongjobname
    says '2;2.batch' sacct -nP -o jobid -s CA -S now-1hour -E now
    says '1;1.batch;1.0' sacct -nP -o jobid -r main -A physics -u "$(id -un)"
    says '' sacct -nP -S now+1day
    says '' sacct -nP -j 99
    SACCT_FORMAT=jobname says 'blocked' sacct -nXP -j 2
    SACCT_FORMAT=jobname says '2' sacct -nXP -j 2 -o jobid
    SLURM_TIME_FORMAT=year-%Y must sacct -nP -j 1.batch -o maxrss,totalcpu,end
    [[ $output =~ ^[0-9.]+[KM]\|00:0[0-9][.:][0-9]+\|year-2...$ ]]
}

@test "the calls of Snakemake, Nextflow, Parsl and submitit are answered" {
    start
    submit -W -J run-7 --comment rule --wrap true
    submit -J run-7 -a 0-3 --begin now+1h --wrap true
    says '1|COMPLETED;2|PENDING' sacct -X --parsable2 --clusters all --noheader \
        --format=JobIdRaw,State --starttime "$(date -d '2 days ago' +%Y-%m-%dT%H:00)" \
        --endtime now --name run-7
    must sacct --name=run-7 --parsable2 --noheader \
        --format=JobID,JobName,Comment,Elapsed,TotalCPU,NNodes,NCPUS,MaxRSS,ReqMem
    contains "$output" '1|run-7|rule|00:00:'
    must sinfo -o %P
    contains "$output" $'PARTITION\nmain*'
    must scontrol show config
    [[ $output =~ MinJobAge\ +=\ 300 && $output =~ MaxArraySize\ +=\ 1000000 ]]
    says '2_[0-3] PD;1 CD' squeue --noheader -o '%i %t' -t all -u "$(id -un)"
    must sacct -X --noheader --format=jobid,state%20 --job 1
    equal "$(xargs <<<"$output")" '1 COMPLETED'
    says 'JobID|State|NodeList;1|COMPLETED|'"$HOSTNAME;1.batch|COMPLETED|$HOSTNAME"';2_[0-3]|PENDING|None assigned' \
        sacct -o JobID,State,NodeList --parsable2 -j 1 -j 2
    must scancel 1 2 --clusters=all
    is 2 cancelled
}

@test "an array's tasks have their own numbers, in input and output" {
    start
    submit -a 1-7:2 --begin now+1h --wrap true
    says '1_[1-7:2] 1 1-7:2' squeue -h -o '%i %A %K'
    says '10000000001;10000000003;10000000005;10000000007' squeue -hr -o %.8A
    says '1_3' squeue -h -o %i -j 10000000003
    must scontrol -o show job 10000000003
    contains "$output" 'JobId=10000000003 ArrayJobId=1 ArrayTaskId=3 '
    must scancel 10000000003 '1_[5-7:2%4]'
    says '1_1|10000000001' sacct -nP -s PD -o jobid,jobidraw
    says '1_3;1_5;1_7' sacct -nP -s CA --array -o jobid
}

@test "scancel signals the steps, the script, or both" {
    start
    cat >listen <<'SCRIPT'
#!/bin/bash
for name in USR1 USR2 HUP; do
    trap "echo $name >>$1" $name
done
: >"$1"
if [[ $1 == script ]]; then
    muster srun -n 1 ./listen step &
fi
until [[ -e go ]]; do sleep 0.05; done
wait
SCRIPT
    chmod +x listen
    submit listen script
    eventually test -e step
    must scancel 1 --signal USR1
    eventually has_lines 1 step
    must scancel -b -s USR2 1
    eventually has_lines 1 script
    must scancel -f -s HUP 1
    eventually grep -q HUP script
    eventually grep -q HUP step
    equal "$(xargs <script), $(xargs <step)" "USR2 HUP, USR1 HUP"
}

@test "scancel never takes an empty or impossible choice for every job" {
    start
    submit --begin now+1h --wrap true
    local option
    for option in -u -A -n -p -t -w; do
        try scancel "$option" ''
        equal "$status" 1
    done
    refuses 'a job id is empty' scancel ''
    refuses 'No job identification' scancel -s TERM
    must scancel 99
    must scancel -t SUSPENDED
    must scancel -u nobody
    must scancel -n other 1
    says 'muster cancel --jobs=1' scancel --explain 1
    is 1 pending
    must scancel 99 1
    is 1 cancelled
}

@test "a job's name cannot forge a line or a column" {
    start
    submit -J $'é|x\n9 R\e[0m' --begin now+1h --wrap true
    says 'é|x\x0a9 R\x1b[0m' squeue -h -o %j
    says 'é|.' squeue -h -o %2j.
    says 'é\x7cx\x0a9 R\x1b[0m|PENDING' sacct -nP -o jobname,state
}

@test "a hundred thousand tasks are listed, and sorted" {
    start
    submit -a 1-100000 --begin now+1h --wrap true
    equal "$(timeout 20 muster squeue -hr | wc -l)" 100000
    equal "$(timeout 20 muster squeue -hr -S -i -o %i | sed -n '1p; $p' | xargs)" "1_100000 1_1"
}

@test "scontrol drains nodes and reserves cores" {
    start
    must scontrol update "NodeName=$HOSTNAME" state=drain 'reason=bad fan'
    says 'drained 0/0/4/4 bad fan' sinfo -h -o '%T %C %E'
    must scontrol update "node=$HOSTNAME" State=RESUME
    says 'idle 0/4/0/4' sinfo -h -o '%T %C'
    says 'Reservation created: demo' scontrol create res ReservationName=demo CoreCnt=2 \
        StartTime=2037-01-31T14:00 EndTime=2037-01-31T16:30
    must scontrol -o show reservation
    contains "$output" "Duration=02:30:00 Nodes=$HOSTNAME NodeCnt=1 CoreCnt=2 "
    submit --reservation demo --wrap true
    submit --begin now+1h --wrap true
    says '1 Reservation' squeue -h -R demo -o '%i %r'
    must scancel --me
    must scontrol delete reservation demo
    says 'No reservations in the system' scontrol show res
}

@test "host lists need no pool" {
    says 'n08;n09;n10;gpu' scontrol show hostnames 'n[08-10],gpu'
    SLURM_JOB_NODELIST='a[1-2]' says 'a1;a2' scontrol show hostnames
    printf '\xef\xbb\xbfn1\r\n\r\n n2 \r\n' >hosts
    says 'n[1-2]' scontrol show hostlist "$PWD/hosts"
    refuses 'host list is empty' scontrol show hostnames ''
    try scontrol show hostnames 'a[1-'
    equal "$status $output" "1 "
    refuses 'pool' squeue
}

@test "what is not supported is refused by name" {
    refuses '%J is not supported' squeue -o '%i %J'
    refuses '%all is not supported' sinfo -o %all
    refuses "'Wckey' is not supported" squeue -O JobID,Wckey
    refuses "'McsLabel' is not supported" sacct -o JobID,McsLabel
    refuses '%z is not supported' squeue -S z
    refuses 'at most' squeue -o %99999999999i
    refuses "there is no cluster 'other'" squeue -M other
    refuses "there is no cluster 'other'" sacct --clusters other
    refuses '--iterate: not supported' sinfo --iterate 5
    SCANCEL_QOS=low refuses 'SCANCEL_QOS: not supported' scancel --me
    refuses "'asleep' is not a node's state" sinfo -t asleep
    refuses "'yesteryear' is not a time" sacct -S yesteryear
    refuses 'requeue is not supported' scontrol requeue 1
    refuses 'show licenses is not supported' scontrol show licenses
    refuses 'JobId is not supported' scontrol update JobId=1 TimeLimit=5
    refuses 'Flags is not supported' scontrol create reservation Nodes=n1 Duration=5 Flags=daily
}

@test "--explain prints a command that works" {
    says 'muster queue --name=a --jobs=12_3 --state=pending' squeue --explain -j 120000000003 -t PD -n a
    says "muster nodes drain n1 --reason 'bad fan'" scontrol --explain update nodename=n1 state=drain \
        'reason=bad fan'
    start
    local line
    for line in 'squeue -t all --me' 'sacct -S 01/31/20 -E now -s F' 'scancel -n a -s USR1' sinfo \
        'scontrol create res reservation=r Nodes=ALL Duration=5' 'scontrol delete reservation=r'; do
        # shellcheck disable=SC2086 # the line is words
        must $line --explain
        eval "timeout 20 $output"
    done
}

@test "the manual names every option" {
    local command option
    for command in squeue scancel sinfo sacct scontrol; do
        must $command --help
        while read -r option; do
            grep -qE -- "[ -]${option#--}\\b" "$MUSTER_SOURCE/man/muster-squeue.1" ||
                equal "$command $option" documented
        done < <(grep -oE -- ' --[A-Za-z0-9-]+' <<<"$output")
    done
}
