# How time and memory grow: each row runs a line of shell with $N at a usual size, and at ten times
# that. See rows.bash.
# shellcheck shell=bash disable=SC2016,SC2034,SC2154 # the lines expand their own variables

MOST_GROWTH=13 # ten, and room for noise

growth_heading() {
    table_line Work N 'ms at N' 'ms at 10 N' 'MiB at N' 'MiB at 10 N' 'No faster than the work'
    echo '|---|--:|--:|--:|--:|--:|---|'
}

# Prints the milliseconds of one run, and the peak MiB of its largest process.
weigh_once() {
    local time
    time=$(time_once "/usr/bin/time -f %M -o $work/peak $1") && echo "$time $(($(<"$work/peak") / 1024))"
}

# grows TITLE N LINE
grows() {
    local title="Growth: $1" met=
    chosen "$title" || return 0
    printf '#!/bin/bash\nset -eo pipefail\nN=$2\n%s\n' "$3" >line
    chmod +x line
    BUDGET=0 take_turns weigh_once "./line muster $2" "./line muster $(($2 * 10))"
    [[ ${trouble[0]}${trouble[1]} ]] || met=$(echo "$(median 1 <<<"${samples[0]}") $(median 1 <<<"${samples[1]}")" \
        "$(median 2 <<<"${samples[0]}") $(median 2 <<<"${samples[1]}")" |
        awk -v most="$MOST_GROWTH" '{ print $2 <= most * $1 && $4 <= most * $3 ? "yes" : "no" }')
    table_line "$1" "$2" "$(figure 0 1)" "$(figure 1 1)" "$(figure 0 2)" "$(figure 1 2)" "$met"
}

growth_on_one_node() {
    local dialect
    for dialect in "run -n" "srun -n" "mpirun -n" "poe -procs"; do
        grows "\`${dialect% *}\`, ranks" 100 "muster $dialect \$N /bin/true"
    done
    grows '`srun --multi-prog`, programs' 100 'echo "* /bin/true %t" >programs; muster srun -n $N --multi-prog programs'
    grows 'Labelled output, MB' 15 'muster run -l -n 2 head -c ${N}MB 150MB'
    grows 'Ordered output, MB' 15 'muster poe -procs 2 -stdoutmode ordered head -c ${N}MB 150MB'
    grows 'Folded output, lines' 100000 'muster run --fold -n 2 seq $N'
    grows 'Input for all, MB' 15 'head -c ${N}MB 150MB | muster srun -n 2 wc -c'
    for dialect in run srun mpirun; do
        grows "\`$dialect\`, variables" 500 "export \$(seq -f SLURM_V%g=x \$N); muster $dialect -n 2 /bin/true"
    done
    grows '`plan`, lines of a host file' 10000 'seq -f n%g $N >hosts; muster plan -F hosts --topology "core:4 pu:1" --json'
    grows '`scontrol show hostnames`, hosts' 50000 'muster scontrol show hostnames "n[1-$N]"'
    grows '`farm`, lines' 300 'seq -f "/bin/true %g" $N | muster farm --record farm-record'
}

# A pool for each size, in which the command has been run.
two_pools() {
    local size
    [[ $mode == measure ]] || return 0
    for size in "$1" $(($1 * 10)); do
        MUSTER_POOL=$work/pool-$size N=$size bash -c "$2" >&2 || touch "$work/failed"
    done
}

growth_of_a_queue() {
    local pool='export MUSTER_POOL=$PWD/pool-$N;' command
    [[ $1 || $(mode=list growth_of_a_queue listing) ]] || return 0
    two_pools 5000 'muster pool start && muster nodes drain "$HOSTNAME" && "$MUSTER_BUILD/bench/flood" $N'
    for command in queue squeue "batch --wrap true" "sbatch --wrap true"; do
        grows "\`${command%% *}\`, queued jobs" 5000 "$pool muster $command"
    done
    two_pools 5000 'muster cancel --all'
    for command in acct "acct --json" "acct --by user" sacct; do
        grows "\`$command\`, ended jobs" 5000 "$pool muster $command"
    done
    two_pools 5000 'muster pool stop --force'
}

growth_over_hosts() {
    local pool='export MUSTER_POOL=$PWD/pool-$N;' rsh="export MUSTER_RSH=${TESTBED_RSH:-};" command
    for command in "run -N \$N -w" "srun -w" "mpirun -H" "doctor -w"; do
        grows "\`${command%% *}\`, hosts" 6 "$rsh muster $command \$(seq -s , -f n%g \$N) /bin/true"
    done
    grows '`net adapters`, hosts' 6 "$rsh"' muster net adapters --hosts "n[1-$N]"'
    grows '`run` inside Slurm, hosts' 6 'salloc -Q -N $N muster run /bin/true'
    two_pools 6 'muster pool start --hosts "n[1-$N]" --rsh "$TESTBED_RSH"'
    for command in "run -N \$N /bin/true" "salloc -N \$N srun /bin/true" nodes sinfo; do
        grows "\`${command%% *}\` in a pool, hosts" 6 "$pool muster $command"
    done
    two_pools 6 'muster pool stop --force'
}

growth() {
    growth_on_one_node
    growth_of_a_queue ''
    on_hosts growth_over_hosts 60 with-slurm
}
