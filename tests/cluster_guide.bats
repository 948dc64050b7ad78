#!/usr/bin/env bats
# Follows docs/site.md, on hosts that each have their own /etc and /var. Stand-ins do the work of
# scp and systemctl, and the programs are the build's.
# testbed: 3 with-site
# shellcheck disable=SC2016,SC2154 # the hosts expand their own variables; helpers set others

load helpers
load pool
load site

make_own_host() {
    local folder
    for folder in etc var; do
        mkdir -p "$1/$folder"/{upper,work}
        on "$1" "mount -t overlay -o lowerdir=/$folder,upperdir=$PWD/$1/$folder/upper,workdir=$PWD/$1/$folder/work own /$folder"
    done
    on "$1" "cp $TESTBED_DIR/hosts /etc/hosts && useradd --uid 64101 alice && mkdir -p /run/munge &&
        mount -t tmpfs -o mode=755,uid=\$(id -u munge) tmpfs /run/munge &&
        mungekey --force && chown munge /etc/munge/munge.key"
}

write_stand_ins() {
    local unit
    mkdir tools
    for unit in musterd muster-node; do
        sed "s|@bindir@|$SITE_DIR/bin|; s|@sysconfdir@|/etc|" \
            "$MUSTER_SOURCE/launcher/site/systemd/$unit@.service.in" >"tools/$unit@.service"
    done
    printf '#!/bin/sh\n%s "${2%%:*}" "cat >${2#*:}" <"$1"\n' "$TESTBED_RSH" >tools/scp
    cat >tools/systemctl <<'END'
#!/bin/bash -e
[[ $* != 'restart munge' ]] || exec setpriv --reuid munge --regid munge --init-groups munged --force
name=${3#*@}
setting() { sed -n "s/%i/$name/; s/^$1=//p" "${0%/*}/${unit}@.service"; }
unit=${3%@*}
user=$(setting User)
[[ -z $(setting StateDirectory) ]] ||
    install -d -o "$user" -m "$(setting StateDirectoryMode)" "/var/lib/$(setting StateDirectory)"
if [[ $(setting Delegate) == yes ]]; then
    mkdir "$SITE_CGROUP/guide.$HOSTNAME"
    echo 'RequireControllers = no' >>"/etc/muster/$name.ini" # the testbed's cgroups have none
    enter="echo \$\$ >$SITE_CGROUP/guide.$HOSTNAME/cgroup.procs"
fi
setsid -f setpriv --reuid "${user:-0}" sh -c "${enter:-:}; exec $(setting ExecStart)" >>"$SITE_DIR/log/guide.log" 2>&1
END
    chmod +x tools/{scp,systemctl}
}

@test "the guide leads to a first job" {
    local block where host
    remove_cluster main
    for host in n1 n2 n3; do
        make_own_host $host
    done
    write_stand_ins
    awk '/^```sh/ { file = sprintf("block%02d", ++count); next } /^```/ { file = "" } file { print >file }' \
        "$MUSTER_SOURCE/docs/site.md"
    export MUSTER_CONFIG_DIR=/etc/muster PATH=$PWD/tools:$PATH:/usr/sbin
    contains "$(<block01)" "make install"
    for block in block0[2-9]; do
        where=$(sed '1!d; s/^# on //; s/every host/n1 n2 n3/' "$block")
        if [[ $where == '# as a user' ]]; then
            PATIENCE=10 await_nodes lab
            run as alice@n1 timeout 30 bash -e "$block" 3>&-
            continue
        fi
        for host in $where; do
            as "root@$host" bash -e "$block" 3>&-
        done
    done
    echo "$output"
    equal "$status $(grep -Ex 'n[23]|alice' <<<"$output" | sort | xargs)" "0 alice n2 n3"
    try_as root run true
    failed 125 "it runs no jobs of root's, unless RootJobs is set"
}

@test "systemd accepts the units, and jobs may lock all memory" {
    need systemd-analyze systemd
    write_stand_ins
    run systemd-analyze verify --man=no tools/musterd@lab.service tools/muster-node@lab.service
    lacks "$output" muster
    equal "$status" 0
    grep -x LimitMEMLOCK=infinity tools/muster-node@.service
}
