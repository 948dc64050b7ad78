# What the tests of mpirun and mpiexec load, after helpers.
# shellcheck disable=SC2016,SC2034 # ranks expand their own variables; the tests read these

# The real launcher of one of: openmpi4 mpich4 openmpi5 mpich5.
real_launcher() {
    case $1 in
    openmpi4) echo mpirun.openmpi ;;
    mpich4) echo mpiexec.hydra ;;
    openmpi5) echo "$LIBRARIES/$1/bin/mpirun" ;;
    *) echo "$LIBRARIES/$1/bin/mpiexec" ;;
    esac
}

need_launcher() {
    need "$(real_launcher "$1")" "$1 (scripts/fetch-test-libraries brings the newer ones)"
}

# script NAME TEXT: makes a program, in which $rank is its rank under any launcher.
script() {
    printf '#!/bin/sh\nrank=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

# Makes ./where, which prints its rank and host, and ./cpus, which adds its CPUs.
make_probes() {
    script where 'echo "$rank $(hostname)"'
    script cpus 'echo "$rank $(hostname) $(sed -n "s/^Cpus_allowed_list:\s*//p" /proc/$$/status)"'
}
