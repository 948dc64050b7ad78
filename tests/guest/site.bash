# shellcheck shell=bash disable=SC2016 # jobs expand their own variables
# A cluster of one node with all of cgroup v2's controllers, for ./run. Two stand-in GPUs have the
# device numbers of /dev/full and /dev/random.

make_up_gpus() {
    local minor
    mkdir -p driver/nvidia/gpus/0000:0{0,1}:00.0
    for minor in 0 1; do
        echo "Device Minor: $minor" >"driver/nvidia/gpus/0000:0$minor:00.0/information"
        mknod -m 666 /dev/nvidia$minor c 1 $((7 + minor))
    done
    mount --bind driver /proc/driver
}

start_guest_cluster() {
    local file=$MUSTER_CONFIG_DIR/guest.ini
    install -d "$MUSTER_CONFIG_DIR" /run/site/bin "$group"
    install "$MUSTER_BUILD"/{muster,musterd,muster-warden} /run/site/bin
    install -d -m 700 -o daemon /run/site/state
    mungekey --create --keyfile /run/site/key
    munged --force --key-file /run/site/key --socket /run/site/munge --pid-file /run/site/pid \
        --log-file /run/site/log --seed-file /run/site/seed
    printf '%s\n' '[cluster]' 'Controller = localhost' 'Nodes = localhost' 'User = daemon' \
        'State = /run/site/state' 'MungeSocket = /run/site/munge' >"$file"
    setpriv --reuid daemon musterd --cluster "$file" &
    controller=$!
    sh -c 'echo $$ >"$0/cgroup.procs" && exec muster-warden --cluster "$1"' "$group" "$file" &
    warden=$!
    for _ in $(seq 200); do
        [[ $(muster pool status) != *"1 of 1 up"* ]] || return 0
        sleep 0.2
    done
    exit 1
}

stop_guest_cluster() {
    kill "$warden" "$controller" "$(</run/site/pid)"
    wait
    umount /proc/driver
    rm /dev/nvidia[01]
    rmdir "$group/daemon" "$group"
}

check_cluster() (
    export MUSTER_CONFIG_DIR=/run/site/etc PATH=/run/site/bin:$PATH
    group=/sys/fs/cgroup/site
    user=(as_user 65536 timeout 100 muster)
    own='cd /sys/fs/cgroup$(cut -d : -f 3 /proc/$$/cgroup)'
    hog=(dd if=/dev/zero of=/dev/null bs=200M count=1000)
    make_up_gpus
    trap stop_guest_cluster EXIT
    start_guest_cluster

    expect "a rank that asks for all CPUs" \
        "$("${user[@]}" run -n 1 taskset -c 0-7 nproc)" 2
    expect "a rank that tries to leave or lift its limits" "$("${user[@]}" run -n 1 --mem 100M sh -c "$own
        echo max >memory.max || echo \$\$ >../daemon/cgroup.procs || cat memory.max")" $((100 << 20))
    expect "a quarter of the node's RDMA objects" \
        "$("${user[@]}" run -n 1 sh -c "$own; grep rxe0 rdma.max" | sed 's/.*hca_object=//' | xargs)" \
        "$(ibv_devinfo -v -d rxe0 | awk '/max_(qp|mr):/ { sum += $2 } END { print int(sum / 4) }')"

    opens='for minor in 0 1; do head -c 0 /dev/nvidia$minor && echo $minor; done 2>/dev/null; echo "<$CUDA_VISIBLE_DEVICES>"'
    expect "no GPU" "$("${user[@]}" run -n 1 sh -c "$opens")" "<>"
    "${user[@]}" batch --gres gpu:1 -o first --wrap "$opens; setsid -f sleep 1000; until [ -e go ]; do sleep 0.2; done"
    expect "the second GPU" "$("${user[@]}" run -n 1 --gres gpu:1 sh -c "$opens" | xargs)" "1 <0>"
    touch go
    "${user[@]}" wait
    expect "the first GPU, and what its job has left" "$(xargs <first) $(pgrep -u 65534 -c -x sleep)" "0 <0> 0"

    "${user[@]}" run -J hog -n 1 --mem 50M "${hog[@]}" 2>err
    expect "a launch past its memory" "$? $(grep -c 'killed for memory' err)" "137 1"
    "${user[@]}" batch -J hog --wait --mem 50M -o /dev/null --wrap "${hog[*]}"
    expect "the accounts" "$(muster acct --json | jq -r '.jobs[] | select(.name == "hog") | .state' | xargs)" \
        "out_of_memory out_of_memory"
)
