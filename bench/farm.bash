# The rows of `muster farm`. See rows.bash.
# shellcheck shell=bash disable=SC2016,SC2154 # the loop has its own variable; bench/run sets mode

farm() {
    local farm="muster farm --record farm-record"
    if [[ $mode == measure ]]; then
        head -n 10000 <(yes /bin/true) >true-lines
        head -n 8 <(yes './job-openmpi4 2') >mpi-lines
        printf '%s\n' '#!/bin/sh' \
            'while read -r line; do mpirun.openmpi -n 2 $line </dev/null || exit; done <"$1"' >mpirun-loop
        chmod +x mpirun-loop
    fi
    BUDGET=0 LEAST_ROUNDS=1 row "Farm of 10,000 /bin/true" "$farm true-lines" \
        "\`xargs -P\`" 1 "xargs -a true-lines -n 1 -P $(nproc) /bin/true"
    BUDGET=0 LEAST_ROUNDS=2 row "Farm of 8 Open MPI 4 jobs of 2 ranks" "$farm -n 2 mpi-lines" \
        "a loop of mpirun" 10 "./mpirun-loop mpi-lines"
}
