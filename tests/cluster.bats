#!/usr/bin/env bats
# A cluster for many users: jobs, identity and recovery.
# testbed: 3 with-site
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jobs expand their variables; tests set their own

load helpers
load pool
load site

@test "batch jobs run as those who submit them, from the controller's host and from others" {
    local user
    for user in alice@n1 bob@n2 carol@n3; do
        submit_as $user -o "${user%@*}" --wrap 'echo $(id -un) $(id -Gn) $MUSTER_CLUSTERS'
        must_as $user wait "$id"
    done
    equal "$(cat alice bob carol)" "alice alice physics main
bob bob physics chemistry main
carol carol chemistry main"
    equal "$(stat -c %U alice bob carol | xargs)" "alice bob carol"
}

@test "a launch runs on all nodes as its user" {
    must_as bob@n2 run -N 3 sh -c 'echo $(hostname) $(id -un)'
    printed "n1 bob|n2 bob|n3 bob"
}

no_job_is_left() {
    ! pgrep -u alice,bob,carol && ! compgen -G "$SITE_CGROUP/*/jobs-*"
}

@test "an MPI job spans the nodes, with PMIx as its user" {
    mpi_program openmpi4 world
    share_programs world
    must_as alice run -N 2 -n 4 ./world 4
    printed "world of 4"
    must_as alice run -N 2 sh -c 'ps -o user= -p $PPID'
    printed "alice|alice"
}

@test "a rank is in its job's cgroup on the node that it is submitted from, and so are all steps" {
    must_as alice@n2 run -w n2 grep ^0:: /proc/self/cgroup
    contains "$output" /main.n2/jobs-
    must_as alice batch --wait -N 2 -w n2,n3 -o out --wrap \
        'grep ^0:: /proc/self/cgroup; for step in 1 2; do muster run grep ^0:: /proc/self/cgroup; done'
    equal "$(sort out | uniq -c | sed -E 's/ *(.).*main.(n.).jobs.*/\1 \2/' | xargs)" "3 n2 2 n3"
}

@test "alloc, farm and a job without its user's environment" {
    must_as bob@n3 alloc -N 2 -w n1,n2 sh -c 'muster run hostname; muster run -n 1 id -un'
    printed "bob|n1|n2"
    seq -f 'echo %g $(id -un)' 3 >lines
    must_as carol@n2 farm lines
    printed "1 carol|2 carol|3 carol"
    must_as alice batch --wait --export NONE -o out --wrap "$SITE_DIR/bin/muster run /usr/bin/id -un"
    equal "$(<out)" alice
}

@test "--pty gives a terminal, and much output and input pass a sealed link unharmed" {
    need script
    run as alice timeout 30 script -qec 'muster run -w n2 --pty sh -c "stat -c %U \$(tty)"' /dev/null 3>&-
    contains "$output" alice
    head -c 5M /dev/urandom >sent
    as alice timeout 30 muster run -w n3 --unbuffered cat <sent >back
    cmp sent back
}

@test "nothing of a job survives it, even when it kills or stops its runner" {
    local runner='$(pgrep -u alice -x muster-runner)'
    must_as alice batch --wait -o /dev/null --wrap 'setsid -f sleep 1000'
    eventually no_job_is_left
    try_as alice batch --wait -o /dev/null --wrap "setsid -f sleep 1000; kill -KILL $runner; sleep 1000"
    failed 137 "the process that watched over it was killed"
    run -1 pgrep -u alice -x sleep
    try_as alice batch --wait -o /dev/null -t 0:01 --grace 0 --wrap "kill -STOP $runner; sleep 1000"
    equal "$status" 137
    run -1 pgrep -u alice -x sleep
    eventually no_job_is_left
}

@test "a job's shared memory and IPC objects are its own, and end with it" {
    local left='ls /dev/shm | grep -v ^muster-; ipcs | grep ^0x' leave
    for leave in 'touch /dev/shm/left' 'ipcmk -M 4096' 'ipcmk -S 1' 'ipcmk -Q'; do
        must_as alice batch --wait -w n2 -o out --wrap "$leave >/dev/null; muster run sh -c '$left; :'"
        has_lines 1 out
        run as root@n2 sh -c "$left"
        equal "$output" ""
        must_as alice batch --wait -w n2 -o out --wrap "$left; :"
        equal "$(<out)" ""
    done
}

@test "jobs do not share the warden's session keyring, which systemd gives every service" {
    need keyctl keyutils
    keyctl new_session || lacking "the kernel's keyrings"
    start_cluster keys n1 n2
    export MUSTER_CLUSTERS=keys
    must_as alice run sh -c 'keyctl add user ticket secret @s >/dev/null; keyctl print %user:ticket'
    printed secret
    try_as bob run keyctl print %user:ticket
    remove_cluster keys
    equal "$status $output" "1 "
}

@test "an array's tasks share runners, and two users never do" {
    local user
    for user in alice bob; do
        must_as $user batch --wait -w n2 --array 1-40 -o "$user.%a" --wrap 'echo $PPID $(id -un)'
    done
    equal "$(cat alice.* bob.* | cut -d ' ' -f 2 | uniq -c | xargs)" "40 alice 40 bob"
    (($(sort -u alice.* | wc -l) < 20))
}

@test "jobs, launches and steps outlast the controller" {
    local wait='touch $0; until [ -e go ]; do sleep 0.05; done'
    submit_as alice -w n2 -o out --wrap "sh -c '$wait' batch; muster run id -un"
    as bob@n3 muster run -w n3 sh -c "$wait; exit 7" launch 2>err 3>&- &
    eventually test -e batch -a -e launch
    stop_controller main KILL
    try_as carol@n2 queue
    failed 125 "cannot reach the cluster main at n1:7001: its controller is not running"
    touch go
    eventually grep -q "waiting up to" err
    eventually grep -q "trying again" out
    start_controller main
    status=0
    wait $! || status=$?
    equal "$status" 7
    must_as alice wait "$id"
    equal "$(tail -n 1 out)" alice
    shows "acct $((id + 1))" '.jobs[] | [.state, .exit_status]' '["failed",7]'
    await_nodes main
}

@test "the result of a launch that has given up on the controller still arrives" {
    as bob muster run -J late sh -c 'echo >began; until [ -e go ]; do sleep 0.05; done' 2>err 3>&- &
    eventually test -s began
    stop_controller main KILL
    touch go
    eventually grep -q "waiting up to" err
    kill -TERM "$(pgrep -o -u bob -f '^muster run -J late')"
    eventually has_ended $!
    wait $!
    start_controller main
    await_nodes main
    eventually eval '! pgrep -u bob -f "^muster run -J late"'
    shows "acct -n late" '.jobs[].state' '"completed"'
}

@test "a node whose warden or daemon is killed ends its jobs, and comes back" {
    local victim
    for victim in muster-warden muster-node; do
        rm -f began
        submit_as alice -w n3 -o /dev/null --wrap 'setsid -f sleep 1000; touch began; sleep 1000'
        eventually test -e began
        kill -KILL "$(pgrep -x $victim --ns "$(<"$TESTBED_DIR/n3.pid")" --nslist net)"
        stop_node main n3 0
        eventually eval '! pgrep -u alice'
        start_node main n3
        eventually is "$id" node_failed
        await_nodes main
    done
    eventually no_job_is_left
}

@test "the prolog and the epilog run once on each node, and a failing one drains it" {
    local kind
    for kind in prolog epilog; do
        printf '#!/bin/sh\necho %s $MUSTER_JOB_ID $MUSTER_JOB_USER $(id -u) >>%s/$MUSTER_NODE\n[ ! -e %s ]\n' \
            $kind "$PWD" "$PWD/$kind.fails" >"$SITE_DIR/$kind"
        chmod 755 "$SITE_DIR/$kind"
    done
    start_cluster hooks n2 n2,n3 "Prolog = $SITE_DIR/prolog" "Epilog = $SITE_DIR/epilog"
    export MUSTER_CLUSTERS=hooks
    must_as alice batch --wait -N 2 -o /dev/null --wrap 'muster run true; muster run true'
    equal "$(xargs <n2), $(xargs <n3)" "prolog 1 alice 0 epilog 1 alice 0, prolog 1 alice 0 epilog 1 alice 0"

    touch prolog.fails
    try_as bob run -w n2 touch ran
    failed 125 "the prolog of job 2 has failed: it exited with status 1"
    [[ ! -e ran ]]
    mv prolog.fails epilog.fails
    must_as bob batch --wait -w n3 -o /dev/null --wrap true
    shows nodes '.nodes[] | [.state, .why[:19]]' '["drained","the prolog of job 2"] ["drained","the epilog of job 3"]'

    rm epilog.fails
    must nodes resume n2
    submit_as bob -o /dev/null --wrap 'touch began; sleep 1000'
    eventually test -e began
    kill -KILL "$(pgrep -n -x muster-guard -P "$(<"$SITE_DIR/pids/hooks.n2.pid")")"
    eventually is "$id" failed
    shows nodes '.nodes[0] | [.state, .why[-22:]]' '["drained","its epilog has not run"]'

    must nodes resume n2
    chmod 777 "$SITE_DIR/prolog"
    try_as bob batch --wait -o /dev/null --wrap true
    failed 125 "unsafe permissions"
    remove_cluster hooks
}

@test "a prolog that hangs is killed" {
    printf '#!/bin/sh\nsleep 1001\n' | install /dev/stdin "$SITE_DIR/slow"
    start_cluster slow n1 n2 "Prolog = $SITE_DIR/slow" "ScriptTimeout = 0.2"
    MUSTER_CLUSTERS=slow try_as bob run true
    failed 125 "it has not ended in 0.2 s"
    eventually eval '! pgrep -fx "sleep 1001"'
    remove_cluster slow
}

@test "two users' jobs on a node get different windows" {
    local user
    for user in alice bob; do
        as $user muster run -w n2 -n 2 --network ip,devname=eth0 sh -c \
            'jq ".tables[].rows[$MUSTER_RANK].window" "$MUSTER_NETWORK_TABLE" >>$USER; until [ -e go ]; do sleep 0.05; done' 3>&- &
        eventually has_lines 2 $user
    done
    touch go
    wait $!
    equal "$(sort -u alice bob | xargs)" "0 1 2 3"
}

@test "the warden sets the frequency and reads the energy for a user, and ignores MUSTER_SYSROOT" {
    local cpu=sys/devices/system/cpu/cpu0/cpufreq zone=sys/class/powercap/intel-rapl:0
    put $cpu/scaling_governor ondemand
    put $cpu/scaling_available_governors "ondemand powersave"
    put $zone/name package-0
    put $zone/max_energy_range_uj 262143328850
    put $zone/energy_uj 1000000
    put proc/loadavg "77.00 77.00 77.00 1/1 1"
    chmod 600 root/$zone/energy_uj
    on n3 "mount --bind $PWD/root/sys/class /sys/class && mount --bind $PWD/root/${cpu%/*} /${cpu%/*}"
    start_cluster tuned n1 n3
    unset MUSTER_SYSROOT
    export MUSTER_CLUSTERS=tuned
    must_as alice batch --wait --cpu-freq powersave -o out --wrap "cat /$cpu/scaling_governor"
    equal "$(<out) $(<root/$cpu/scaling_governor)" "powersave ondemand"

    as alice muster run --cpu-freq powersave sh -c "cat /$cpu/scaling_governor
        until grep -qx 5000000 /run/muster/tuned-n3/energy_uj; do sleep 0.05; done" >launch 2>&1 3>&- &
    eventually has_lines 1 launch
    echo 6000000 1<>root/$zone/energy_uj
    wait $!
    equal "$(<launch) $(<root/$cpu/scaling_governor)" "powersave ondemand"
    shows "acct 2" '.jobs[].energy_joules' 5
    shows nodes '.nodes[].load == 77' false

    submit_as alice --cpu-freq powersave -o held --wrap "cat /$cpu/scaling_governor; sleep 1000"
    eventually grep -qs powersave held
    pgrep -x muster-guard -P "$(<"$SITE_DIR/pids/tuned.n3.pid")" | xargs kill -KILL
    eventually grep -qx ondemand root/$cpu/scaling_governor
    remove_cluster tuned
    on n3 "umount /sys/class /${cpu%/*}"
}

@test "commands go to the named cluster, else to the user's own pool, else to the default cluster" {
    local where='echo ${MUSTER_CLUSTERS:-none}'
    start_cluster other n2 n3
    try_as alice queue
    failed 125 "set MUSTER_CLUSTERS to one of: main, other"
    must_as alice run sh -c "$where"
    printed none
    MUSTER_CLUSTERS=third try_as alice queue
    failed 125 "there is no cluster 'third'"
    echo "Default = yes" >>"$MUSTER_CONFIG_DIR/other.ini"
    must_as alice run sh -c "$where"
    printed other

    must_as alice pool start
    must_as alice run sh -c "$where \$MUSTER_ALLOCATION"
    printed "none 1"
    MUSTER_CLUSTERS=main must_as alice run sh -c "$where"
    printed main
    must_as alice pool stop
    must pool stop
    contains "$stderr" "no pool is running"
    await_nodes other
    remove_cluster other
}

@test "a stopped cluster keeps its queue, and its nodes come back by themselves" {
    start_cluster brief n2 n3
    export MUSTER_CLUSTERS=brief
    must nodes drain n3
    submit_as alice -o out --wrap hostname
    must pool stop
    stop_controller brief 0
    start_controller brief
    must nodes resume n3
    must_as alice wait "$id"
    equal "$(<out)" n3
    remove_cluster brief
}

@test "ps and doctor reach the nodes from another host" {
    submit_as alice -w n3 -o /dev/null --wrap 'muster run sh -c "touch began; sleep 1000"'
    eventually test -e began
    must_as alice@n2 ps "$id"
    contains "$output" sleeping
    must_as alice cancel "$id"
    eventually is "$id" cancelled
    must_as alice@n2 doctor
    contains "$output" "3 of 3 hosts examined"
}
