# shellcheck shell=bash disable=SC2016,SC2154 # ranks expand their own variables; ./run sets others
# Checks of binding, memory policy and cgroups, for ./run. The guest's CPUs 0-3 are on NUMA node 0.

masks() {
    "$@" sh -c 'echo $MUSTER_RANK $(grep Cpus_allowed_list /proc/$$/status | cut -f 2)' |
        sort -n | cut -d ' ' -f 2 | xargs
}

check_binding() (
    expect "two ranks" "$(masks muster run -n 2)" "0-3 4-7"
    expect "a core each" "$(masks muster run -n 2 -c 1)" "0-1 4-5"
    expect "without siblings" "$(masks muster run -n 4 --hint nomultithread)" "0 2 4 6"
    expect "in a cgroup of the job's" "$(masks muster run -n 2 --tracker cgroup)" "0-3 4-7"
    make_cgroup
    echo 2-5 >"$group/cpuset.cpus"
    expect "within a cpuset" "$(masks in_cgroup muster run -n 2)" "2-3 4-5"
    echo "100000 100000" >"$group/cpu.max"
    expect "slots under a quota" "$(masks in_cgroup muster run --hosts localhost | wc -w)" 1
)

policies() {
    muster run -n 2 "$@" sh -c 'echo $MUSTER_RANK $(grep -m 1 stack /proc/$$/numa_maps)' |
        sort -n | cut -d ' ' -f 3 | xargs
}

check_memory_policy() (
    expect "by default" "$(policies)" "default default"
    expect "local" "$(policies --mem-bind local)" "bind:0 bind:1"
    expect "a map" "$(policies --mem-bind map_mem:1,0)" "bind:1 bind:0"
    expect "preferred" "$(policies --mem-bind prefer)" "prefer:0 prefer:1"
)

check_memory_limit() (
    hog=(dd if=/dev/zero of=/dev/null bs=200M count=1000)
    muster run --mem 50M --report report "${hog[@]}" 2>err
    expect "root's job" "$? $(jq -r '.nodes[0].tracker, .ranks[0].killed_for_memory' report | xargs)" \
        "137 cgroup true"
    grep "rank 0 .* killed for memory: its peak was" err || exit
    expect "cgroups that are left" "$(compgen -G '/sys/fs/cgroup/muster-*')" ""
    as_user 65536 muster run --mem 50M --report own "${hog[@]}"
    expect "a user's job" "$? $(jq -r '.nodes[0].tracker, .ranks[0].killed_for_memory' own | xargs)" \
        "137 procfs true"
)

check_trackers() (
    for unit in tracker meter affinity; do
        "$MUSTER_BUILD/tests/unit/${unit}_test" || exit
    done
)
