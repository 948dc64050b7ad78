#!/usr/bin/env bats
# What a cluster's daemons and commands refuse: see docs/trust.md.
# testbed: 2 with-site
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jobs expand their variables; tests set their own

load helpers
load pool
load site

# refuses USER PROGRAM TEXT: that daemon of the cluster `odd` does not start, and says so.
refuses() {
    run --separate-stderr as "$1" timeout 10 "$2" --cluster "$MUSTER_CONFIG_DIR/odd.ini" 3>&-
    failed 125 "$3"
}

# Gives this test's commands a copy of the cluster's file, changed by sed.
change_file() {
    mkdir -p etc
    sed "$1" "$SITE_DIR/etc/main.ini" >etc/main.ini
    export MUSTER_CONFIG_DIR=$PWD/etc
}

@test "unsafe permissions, the wrong user or a missing munged stop a daemon" {
    export MUSTER_CONFIG_DIR=$SITE_DIR/odd
    local file=$MUSTER_CONFIG_DIR/odd.ini
    mkdir -m 755 "$MUSTER_CONFIG_DIR"
    write_cluster odd n1 n1 "Epilog = $MUSTER_CONFIG_DIR/epilog"
    refuses root musterd "must run as the user 'muster'"
    refuses alice muster-warden "it is for root to run"
    install -d -m 750 -o muster "$SITE_DIR/state/odd"
    refuses muster musterd "state/odd is open to others"
    install -o alice /bin/true "$MUSTER_CONFIG_DIR/epilog"
    refuses root muster-warden "epilog belongs to user 64101"
    chown root "$MUSTER_CONFIG_DIR/epilog"
    refuses root muster-warden "it needs a cgroup of its own"
    ln -s /bin/true "$SITE_DIR/home/alice/between"
    ln -sf ../home/alice/between "$MUSTER_CONFIG_DIR/epilog"
    refuses root muster-warden "alice belongs to user 64101"
    chown muster "$file"
    refuses root muster-warden "odd.ini belongs to user 64100"
    chmod 664 "$file"
    refuses muster musterd "others than its owner can write $file"
    chmod 644 "$file"
    chmod 777 "$MUSTER_CONFIG_DIR"
    refuses muster musterd "others than its owner can write $MUSTER_CONFIG_DIR"
    chmod 755 "$MUSTER_CONFIG_DIR"
    sed -i "s|^MungeSocket.*|MungeSocket = $PWD/socket|" "$file"
    refuses muster musterd "munged is not running"
    touch socket
    refuses muster musterd "others than its owner can write $PWD"
}

@test "a host with another MUNGE key is refused" {
    start_munged "$SITE_DIR/foreign"
    change_file "s|/munge/|/foreign/|"
    try_as alice@n2 queue
    failed 125 "the same cluster file, MUNGE key and time"
    grep "refused a caller from .*10.77.0.2: MUNGE refuses its credential" "$SITE_DIR/log/main.log"
}

@test "a command does not talk to a controller that is another user, or of another cluster" {
    local file=$MUSTER_CONFIG_DIR/main.ini
    change_file '$a User = bob'
    try_as alice@n1 queue
    failed 125 "cannot reach the cluster main"
    cp "$file" etc/twin.ini
    MUSTER_CLUSTERS=twin try_as alice@n2 queue
    failed 125 "it has hung up"
}

@test "only the cluster's user speaks for a node, and only for a known one" {
    mkfifo -m 666 warden
    as alice@n2 muster node --cluster "$MUSTER_CONFIG_DIR/main.ini" --name n2 <>warden 2>first 3>&- &
    as muster@n2 muster node --cluster "$MUSTER_CONFIG_DIR/main.ini" --name n9 <>warden 2>second 3>&- &
    eventually grep -q "only the cluster's own user speaks for a node" first
    eventually grep -q "it has no node of this name" second
    run -1 grep "n2 is down" "$SITE_DIR/log/main.log"
}

@test "a recorded link shows nothing of a job, and cannot be played again" {
    need python3
    cat >tap.py <<'END'
import select, socket, sys
server = socket.create_server(("127.0.0.1", 7900))
print(flush=True)
near, far, sent = server.accept()[0], socket.create_connection(("n1", 7001)), b""
while data := (ready := select.select([near, far], [], [])[0][0]).recv(65536):
    (far if ready is near else near).sendall(data)
    sent += data if ready is near else b""
again = socket.create_connection(("n1", 7001))
again.sendall(sent)
try:
    answer = again.recv(65536)
except ConnectionResetError:
    answer = b""
print(len(sent) > 1000, b"secret" in sent, len(answer))
END
    timeout 30 python3 tap.py >tap 3>&- &
    eventually has_lines 1 tap
    change_file 's/^Controller.*/Controller = 127.0.0.1/; s/^Port.*/Port = 7900/'
    submit_as alice -J secret -o /dev/null --wrap 'echo secret'
    wait $!
    equal "$(xargs <tap)" "True False 0"
    MUSTER_CONFIG_DIR=$SITE_DIR/etc shows acct '[.jobs[] | select(.name == "secret")] | length' 1
}

@test "callers that prove nothing keep nobody out, and are closed; a stopped controller is reported" {
    need python3
    write_cluster stuck n2 n2
    start_controller stuck
    kill -STOP "$(<"$SITE_DIR/pids/stuck.controller.pid")"
    MUSTER_CLUSTERS=stuck as alice timeout 30 muster queue 2>err 3>&- &
    local asker=$!
    export MUSTER_CLUSTERS=main
    timeout 30 python3 -c '
import socket
links = [socket.create_connection(("n1", 7001)) for _ in range(600)]
for link in links:
    link.send(b"x")
print(flush=True)
def is_closed(link):
    try:
        return link.recv(1) == b""
    except ConnectionResetError:
        return True
print(sum(map(is_closed, links)))' >count 3>&- &
    eventually has_lines 1 count
    must_as bob@n2 run true
    wait $!
    equal "$(xargs <count)" 600
    wait $asker || status=$?
    stop_controller stuck KILL
    remove_cluster stuck
    stderr=$(<err) failed 125 "it does not answer"
}

@test "one user's links and unfinished messages are bounded, and others go on" {
    need python3
    stop_controller main
    (ulimit -n 200 && start_controller main)
    as alice@n1 timeout 30 /usr/bin/python3 -c '
import select, socket, struct, time
links = [socket.socket(socket.AF_UNIX) for _ in range(51)]
for link in links:
    link.connect("\0musterd-cluster-main-7001")
    refusal = link.recv(999)
for link in links[:3]:
    link.send(b"Mu\1A" + struct.pack(">4I", 1, 0, 60 << 20, 0))
print(refusal[20:].decode(), select.select(links[:3], [], [])[0][0].recv(1), flush=True)
time.sleep(30)' >said 3>&- &
    eventually has_lines 1 said
    contains "$(<said)" "you have 50 links to it already, which is the limit\"} b''"
    must_as bob@n1 queue
}
