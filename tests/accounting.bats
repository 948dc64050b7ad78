#!/usr/bin/env bats
# Memory limits, frequency, energy and reports.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # ranks expand their own variables; helpers set others

load helpers

hog=(dd if=/dev/zero of=/dev/null bs=300M count=1000)

reported() {
    need jq
    equal "$(jq -c "$1" report | paste -s -d ' ')" "$2"
}

# One cpufreq policy for each CPU.
record_cpufreq() {
    local cpu policy
    for cpu in /sys/devices/system/cpu/cpu[0-9]*; do
        policy=sys/devices/system/cpu/cpufreq/policy${cpu##*cpu}
        put "$policy/affected_cpus" "${cpu##*cpu}"
        put "$policy/scaling_available_frequencies" "2400000 1600000 1200000"
        put "$policy/scaling_available_governors" "ondemand userspace performance"
        put "$policy/scaling_governor" ondemand
        put "$policy/scaling_setspeed" -
        put "$policy/scaling_min_freq" 1200000
        put "$policy/scaling_max_freq" 2400000
        put "$policy/scaling_cur_freq" 1600000
        mkdir -p "root$cpu"
        ln -s "../cpufreq/${policy##*/}" "root$cpu/cpufreq"
    done
}

changed_governors() {
    cat root/sys/devices/system/cpu/cpufreq/*/scaling_governor | grep -v ondemand | xargs
}

@test "the report has each rank's status, times and memory, detached work included" {
    launch -n 2 --keep-going --report report --summary sh -c '
        [ $MUSTER_RANK = 0 ] || exit 3
        (dd if=/dev/zero of=/dev/null bs=50M count=20 2>/dev/null && touch done &)
        until [ -e done ]; do sleep 0.1; done'
    failed 3 "max/mean"
    reported '.status, [.ranks[] | [.rank, .node, .status]]' "3 [[0,\"$HOSTNAME\",0],[1,\"$HOSTNAME\",3]]"
    reported '.ranks[0] | .peak_memory_bytes > 50e6, .user_seconds + .system_seconds > 0.02' "true true"
    reported '.energy_joules != 0' true
}

@test "a report that cannot be written is known at once, or fails the job" {
    launch --report absent/report touch started
    failed 125 "cannot write absent/report"
    [[ ! -e started ]]
    launch --report /dev/full true
    failed 125 "cannot write /dev/full"
}

@test "a rank over the limit is killed, and told as that" {
    for tracker in procfs auto; do
        launch --tracker "$tracker" --mem-per-cpu 40M --report report sleep 100 : "${hog[@]}"
        failed 137 "rank 1 on $HOSTNAME was killed for memory: its peak was"
        contains "$stderr" "limit on the node is 80 MiB"
        reported '[.ranks[].killed_for_memory]' "[false,true]"
    done
    no_process_is_left
}

@test "neither a detached process nor one whose first thread has ended escapes the limit" {
    launch --tracker procfs --mem 50M sh -c '(setsid "$@" &); sleep 100' - "${hog[@]}"
    failed 137 "was killed for memory"
    build_once headless gcc -pthread "$MUSTER_SOURCE/tests/programs/headless.c"
    launch --tracker procfs --mem 50M ./headless
    failed 137 "was killed for memory"
}

@test "forks that share their pages stay within the limit" {
    launch --mem 120M bash -c 'printf -v big "%30000000s" ""; for i in 1 2 3 4 5 6; do (sleep 1.5; :) & done; wait; echo ${#big}'
    printed 30000000
}

@test "the frequency is set on the job's CPUs, and restored however it ends" {
    record_cpufreq
    for victim in none launcher agent; do
        rm -f go
        launch_in_background -c 1 --hint nomultithread --cpu-freq low --report report sh -c 'echo $PPID; until [ -e go ]; do sleep 0.1; done'
        eventually has_lines 1 out
        equal "$(changed_governors)" userspace
        case $victim in
        none) touch go ;;
        launcher) kill -KILL "$launcher" ;;
        agent) kill -KILL "$(<out)" ;;
        esac
        eventually no_process_is_left
        equal "$(changed_governors)" ""
        [[ $victim != none ]] || reported '.ranks[0].frequency_khz' 1600000
    done
}

@test "a borrowed CPU's frequency goes with it to the launch that claims it" {
    (($(nproc) > 1)) || lacking "needs two CPUs"
    record_cpufreq
    launch_in_background --hint multithread --cpu-freq low sh -c 'echo; sleep 100'
    eventually has_lines 1 out
    launch -c 1 --hint multithread --cpu-freq Performance sh -c \
        'cat "root/sys/devices/system/cpu/cpu$(grep Cpus_allowed_list /proc/$$/status | cut -f 2)/cpufreq/scaling_governor"'
    printed performance
    equal "$stderr" ""
}

@test "a frequency that cannot be set costs one line" {
    put proc/meminfo ""
    launch -n 2 --cpu-bind none --cpu-freq high echo ran
    printed "ran|ran"
    equal "$(grep -c frequency <<<"$stderr")" 1
    launch --cpu-freq quick true
    failed 125 "--cpu-freq"
}

@test "energy is counted across a wrap, and unknown where a counter cannot be read" {
    zone=sys/class/powercap/intel-rapl:0
    put $zone/name package-0
    put $zone/max_energy_range_uj 10000000
    put $zone/energy_uj 9000000
    launch --report report sh -c "echo 2000000 >root/$zone/energy_uj"
    reported '.energy_joules | round' 3
    rm root/$zone/energy_uj
    launch --report report --summary true
    reported .energy_joules null
    contains "$stderr" "energy: unknown"
}
