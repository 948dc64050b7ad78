#!/usr/bin/env bats
# The same command lines through Muster and through the real mpirun and mpiexec.
# testbed: 3
# shellcheck disable=SC2016 # ranks expand their own variables
# sanitizers: no

load helpers
load mpirun

export MUSTER_RSH=${TESTBED_RSH:-} HYDRA_LAUNCHER=rsh HYDRA_LAUNCHER_EXEC=${TESTBED_RSH:-}
export OMPI_MCA_plm_rsh_agent=${TESTBED_RSH:-} PRTE_MCA_plm_ssh_agent=${TESTBED_RSH:-}
export OMPI_MCA_odls_base_sigkill_timeout=0 PRTE_MCA_odls_base_sigkill_timeout=0
TOPOLOGY='pack:2 numa:2 l2:2 core:1 pu:2'

make_files() {
    make_probes
    script openmpi 'echo "$rank $(hostname) $OMPI_COMM_WORLD_SIZE $OMPI_COMM_WORLD_LOCAL_RANK" \
        "$OMPI_COMM_WORLD_LOCAL_SIZE $OMPI_COMM_WORLD_NODE_RANK $OMPI_UNIVERSE_SIZE"'
    script hydra 'echo "$rank $(hostname) $PMI_SIZE $MPI_LOCALRANKID $MPI_LOCALNRANKS"'
    script show 'for name; do echo "$rank $name=$(printenv "$name")"; done'
    script folder 'echo "$rank $(pwd -P)"'
    script reads 'echo "$rank $(cat)"'
    script fails '[ "$rank" != "$1" ] || exit "$2"; exit "${3:-0}"'
    script dies '[ "$rank" != 0 ] || kill -TERM $$'
    printf 'n1 slots=2\nn2 slots=3 # a comment\nn3 slots=1\n' >slots
    printf 'n1:2\nn2:3\nn3:1\n' >counts
    printf 'n1\nn2\nn3\n' >bare
    printf 'n2\nn3\nn2\n' >repeats
    printf 'rank 0=n3 slot=0\nrank 1=n2 slot=0\nrank 2=n1 slot=0\n' >ranks
    printf '# two programs\n-n 1 %s/show A\n-n 1 %s/where\n' "$PWD" "$PWD" >programs
    echo words >input
    mkdir sub
}

# What a launcher makes of a line: its status, and its output in the order of the ranks.
outcome() {
    local said status=0 input=/dev/null
    [[ $* != *./reads ]] || input=input
    said=$(timeout -k 2 40 "$@" <"$input" 2>>complaints 3>&-) || status=$?
    echo "status $status: $( ((status)) || sort -V <<<"$said" | paste -s -d '|')"
}

compare_line() {
    local ours theirs
    ours=$(outcome muster "$2" "${@:3}")
    # The real ones now and then crash on a busy machine, and race for a folder that they share.
    for _ in 1 2 3; do
        theirs=$(TMPDIR=$(mktemp -d "$TESTBED_DIR/XXXX") outcome "$(real_launcher "$1")" "${@:3}")
        [[ $ours != "$theirs" ]] || break
    done
    [[ $ours == "$theirs" ]] || printf '%s\n  muster: %s\n  %s: %s\n' "${*:3}" "$ours" "$1" "$theirs"
}

# each COMMAND...: runs it with the words of each line of the input, four at a time. None may print.
each() {
    local words pids=()
    while read -r -a words; do
        "$@" "${words[@]}" >"difference.${#pids[@]}" 2>&1 </dev/null &
        pids+=($!)
        ((${#pids[@]} < 4)) || wait "${pids[-4]}"
    done
    wait "${pids[@]: -3}"
    equal "$(cat difference.*)" ""
}

# compare LIBRARY COMMAND <LINES
compare() {
    need_launcher "$1"
    make_files
    each compare_line "$@"
}

@test "hosts, variables and statuses are those of Open MPI 4" {
    compare openmpi4 mpirun <<'LINES'
./where
-np 2 ./openmpi
-H n2,n3,n2 ./where
--hostfile slots ./openmpi
-machinefile bare ./where
--hostfile slots -n 8 --oversubscribe ./where
--hostfile slots -n 5 --map-by node ./where
--hostfile slots -n 4 --rank-by node ./where
--hostfile slots -npernode 2 -np 3 ./where
--hostfile slots --pernode ./where
--hostfile slots -n 3 -bynode ./where
--hostfile slots -H n3,n2 -n 2 ./where
--hostfile bare -n 3 -nolocal ./where
--hostfile bare -rf ranks ./where
-n 1 -H n3 ./where : -n 2 -H n2:2 ./where
-n 1 -x A=1 -x B=a,b=c ./show A B : -n 1 -x B=2 ./show A B
-n 1 --mca btl self,tcp -gmca pml ob1 ./show OMPI_MCA_btl OMPI_MCA_pml
-n 1 --mca mca_base_env_list A=1;B=2 ./show A B
-n 1 -wdir sub ../folder : -n 1 ./folder
--app programs
-n 1 where
-n 2 --stdin 1 ./reads
-n 2 ./fails 1 3
-n 2 ./dies
-n 1 --timeout 1 sleep 20
--no-such-option ./where
LINES
}

@test "hosts, variables, labels and statuses are those of Open MPI 5" {
    compare openmpi5 mpirun <<'LINES'
./openmpi
-H n2:2,n1:2 -n 3 ./openmpi
--hostfile bare -n 3 ./where
--hostfile slots -n 4 --map-by node --rank-by slot ./where
--hostfile slots -N 1 ./where
--hostfile bare --map-by ppr:2:node ./where
--hostfile bare --map-by ppr:1:package ./where
--hostfile repeats --map-by seq ./where
--hostfile bare --map-by rankfile:file=ranks ./where
-n 3 --map-by :OVERSUBSCRIBE --bind-to none ./where
-n 2 --tag-output ./where
-n 2 --output tag ./where
-n 2 ./reads
-n 2 ./fails 0 200
LINES
}

hydra_lines() {
    cat <<'LINES'
./hydra
-hosts n2,n3,n2 -n 5 ./where
-f counts ./hydra
-f counts -n 10 ./where
-f repeats -ppn 2 -n 7 ./where
-f counts -skip-launch-node ./where
-f counts -n 1 ./where : -n 2 ./hydra
-genv A 1 -genv B=2 -n 1 -env B 3 ./show A B : -n 1 ./show A B
-l -n 2 ./where
-n 2 ./fails 0 1 2
LINES
}

@test "hosts, variables, labels and statuses are those of Hydra 4" {
    A=caller B=caller compare mpich4 mpiexec < <(
        hydra_lines
        cat <<'LINES'
-ppn 2 ./hydra
-machinefile bare -ppn 2 ./where
-f counts -ppn 1 -np 4 ./where
-hosts n2 -genvlist A,PATH ./show A B
-hosts n2 -n 1 -envlist B,PATH ./show A B : -n 1 ./show A B
-n 1 -wdir /tmp pwd : -n 1 pwd
-configfile programs
-prepend-pattern r%r: -n 11 ./where
-n 2 ./fails 0 200 1
-n 1 ./missing
-no-such-option ./where
LINES
    )
}

@test "hosts, variables, labels and statuses are those of Hydra 5" {
    compare mpich5 mpiexec < <(hydra_lines)
}

# Each of these prints a line for each rank: its number, and a character for each CPU.
masks_of_muster() {
    local words
    read -r -a words < <(muster "$@" --explain true | tr -d "'")
    muster plan --topology "$TOPOLOGY" --json "${words[@]:2}" | jq -r '.ranks[] |
        [.cpus | split(",")[] | split("-") | map(tonumber) | range(.[0]; .[-1] + 1)] as $cpus |
        "\(.rank) \([range(16) | if IN($cpus[]) then 1 else 0 end] | join(""))"'
}

masks_of_mpich4() {
    HWLOC_SYNTHETIC=$TOPOLOGY HYDRA_TOPO_DEBUG=1 mpiexec.hydra "$@" sleep 0.2 | cut -d ' ' -f 2,4
}

masks_of_openmpi4() {
    mpirun.openmpi --mca ras simulator --mca ras_simulator_num_nodes 1 \
        --mca ras_simulator_topo_files topology.xml --display-map "$@" true 2>&1 |
        sed -n 's/.*rank: \([0-9]*\) Bound:.*:\(\[[B.].*\)/\1 \2/p' | tr -d '[]/' | tr B. 10
}

masks_of_openmpi5() {
    HWLOC_SYNTHETIC=$TOPOLOGY "$(real_launcher openmpi5)" --do-not-launch --display map "$@" true 2>&1 |
        sed -n 's/.*rank: \([0-9]*\) Bound: package\[.\]\[\(.*\):L\(.*\)\]/\1 \2 \3/p' |
        awk '{ n = split($3, ends, "-"); width = $2 == "core" ? 2 : 1; mask = ""
               for (i = 0; i < 16; i++) mask = mask (i >= ends[1] * width && i < (ends[n] + 1) * width)
               print $1, mask }'
}

compare_masks() {
    local ours theirs
    ours=$(masks_of_muster "$2" "${@:3}" | xargs)
    for _ in 1 2 3; do
        theirs=$(TMPDIR=$(mktemp -d "$TESTBED_DIR/XXXX") "masks_of_$1" "${@:3}" </dev/null | sort -n | xargs)
        [[ ! $theirs ]] || break
    done
    [[ $ours && $ours == "$theirs" ]] ||
        printf '%s\n  muster: %s\n%8s: %s\n' "${*:3}" "$ours" "$1" "$theirs"
}

compare_binding() {
    need jq
    need_launcher "$1"
    each compare_masks "$@"
}

@test "binding is that of Open MPI 5" {
    compare_binding openmpi5 mpirun <<'LINES'
-n 5 --bind-to core
-n 5 --bind-to package
-n 5 --bind-to numa
-n 3 --map-by l2cache
-n 5 --map-by socket
-n 5 --map-by hwthread
-n 5 --map-by socket --bind-to core
-n 5 --map-by socket --bind-to core --rank-by slot
-n 5 --map-by slot --bind-to socket
-n 3 --map-by slot:PE=2
-n 3 --map-by socket:PE=2
-n 3 --use-hwthread-cpus --map-by slot:PE=2
--map-by ppr:2:socket:PE=2
--map-by ppr:3:node --bind-to core
--map-by ppr:1:numa
--npersocket 2
LINES
}

@test "binding is that of Open MPI 4, where only it has the form" {
    need lstopo-no-graphics hwloc
    lstopo-no-graphics -i "$TOPOLOGY" topology.xml
    compare_binding openmpi4 mpirun <<'LINES'
-n 5 --map-by core --bind-to socket
-n 5 --map-by core --bind-to hwthread
-n 5 --map-by socket --bind-to core --rank-by core
-n 2 --map-by slot:PE=3
-n 3 --map-by ppr:2:socket --bind-to core
--map-by ppr:2:socket --bind-to core --rank-by socket
LINES
}

@test "binding is that of Hydra" {
    compare_binding mpich4 mpiexec <<'LINES'
-n 9 -bind-to core
-n 4 -bind-to core:2
-n 5 -bind-to socket
-n 5 -bind-to numa
-n 5 -bind-to hwthread
-n 5 -bind-to rr
-n 3 -bind-to user:0+2,1+4,3
-n 5 -bind-to socket -map-by core
-n 5 -bind-to core -map-by numa
-n 5 -bind-to core -map-by hwthread
-n 5 -bind-to hwthread -map-by socket
-n 4 -bind-to core:2 -map-by socket
LINES
}
