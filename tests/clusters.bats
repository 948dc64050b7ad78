#!/usr/bin/env bats
# Several clusters: -M, in Muster's own commands and in Slurm's.
# testbed: 3 with-site
# shellcheck disable=SC2016,SC2154 # jobs expand their own variables; helpers set others

load helpers
load pool
load site
load pool_site
load database

# Users work on n1. `main` is there too, and is the default; `new` and `old` have a node each.
start_site() {
    local cluster
    for cluster in main new old; do
        remove_cluster $cluster
    done
    start_cluster main n1 n1 'Default = yes' "$@"
    start_cluster new n2 n2 "$@"
    start_cluster old n3 n3 "$@"
}

start_site_with_database() {
    need initdb postgresql
    need openssl
    start_server
    start_site "${DATABASE[@]}"
}

teardown() {
    [[ ${SITE_DIR:-} ]] || return 0
    touch go
    ip -n hub link set v2 up
    ip -n hub link set v3 up
    [[ ! -e $SERVER/data/postmaster.pid ]] || server stop -m immediate
    end_marked_processes
}

# says USER 'LINES;JOINED' WORDS...
says() {
    must_as "$1" "${@:3}"
    equal "$(paste -s -d ';' <<<"$output")" "$2"
}

knows_all() {
    [[ $(muster pool status -M all --json | jq '.clusters | length') == 3 ]]
}

@test "a job goes to the cluster where it starts first, and its steps stay there" {
    start_site
    says alice main run -M all printenv MUSTER_CLUSTER_NAME
    block_as bob -M main -n 4 -t 20
    equal "$id" "2;main"
    block_as bob -M old -n 4 -t 10
    says alice n2 run -M all hostname
    MUSTER_CLUSTERS=' old, new,new' says alice "new;n2" alloc sh -c 'echo $MUSTER_CLUSTERS; muster run hostname'
    echo hostname >lines
    says alice n2 farm -M main,new --record record lines
    printf '%s\n' '#!/bin/sh' '#MUSTER --clusters=main,old' hostname >script
    says alice "Submitted batch job 2 on cluster old" batch script

    printf '%s\n' '#!/bin/sh -e' 'export MUSTER_CLUSTERS=all' 'muster run hostname' 'muster run -M old,new hostname' \
        'muster srun -M old hostname' '! muster run -M old hostname' 'muster batch -M main --parsable --wrap true' >script
    must_as alice batch -W -M new -o out script
    equal "$(grep -v ^muster: out | xargs)" "n2 n2 n2 3;main"
    contains "$(<out)" "stays in the job's own cluster"

    try_as alice batch -M all -n 5 --wrap true
    failed 125 "none of the clusters can take the job"
    contains "$stderr" "skipping old: "
    try_as alice batch -M all -d afterok:1 --wrap true
    failed 125 "--dependency takes one cluster"
    try_as alice run -M new,nwe true
    failed 125 "there is no cluster 'nwe'"
    try_as alice queue -M ' ,'
    failed 125 "names no cluster"
    MUSTER_POOL=none says alice n2 run -M new hostname
    MUSTER_CONFIG_DIR=$PWD try_as alice run -M all true
    failed 125 "this host knows no cluster"
    MUSTER_CONFIG_DIR=$PWD MUSTER_CLUSTERS=all says alice n1 run hostname
}

@test "listings have a block for each cluster, and an ID must not fit on two" {
    start_site
    block_as alice -M new -J one
    block_as alice -M old -J two
    block_as bob -M main -J three
    submit_as alice -M old -J four --wrap 'until [ -e go ]; do sleep 0.05; done; exit 3'
    must_as alice queue -M old,main
    equal "$(awk '{ print $1, $2 }' <<<"$output" | xargs)" "CLUSTER: old ID NAME 1 two 2 four CLUSTER: main ID NAME 1 three"
    shows_as alice "queue -M all" '.jobs[] | .cluster + .id' '"main1" "new1" "old1" "old2"'
    shows_as alice "nodes -M all" '.nodes[] | .cluster + .name' '"mainn1" "newn2" "oldn3"'
    shows_as alice "pool status -M new,old" '.clusters[].cluster' '"new" "old"'
    shows_as alice "acct -M all --by cluster,user" '.totals[] | [.cluster, .user, .jobs]' \
        '["main","bob",1] ["new","alice",1] ["old","alice",2] ["all","all",4]'
    must_as root reserve create later -M new --start now+1d --duration 1 --cores 1
    shows_as alice "reserve -M all" '.reservations[] | .cluster + .name' '"newlater"'
    try_as root nodes -M all drain n1
    failed 125 "this takes one cluster"

    try_as alice cancel -M all 1
    failed 125 "both new and old have a job 1"
    must_as alice cancel -M main,new 1
    shows_as alice "queue -M main,old" '.jobs | length' 3
    try_as alice wait -M all 9
    failed 125 "none of the clusters has a job 9"
    touch go
    try_as alice wait -M all 2
    failed 3 "job 2 on old: failed"
    equal "$(echo muster-*.out)" "muster-1.out muster-new-1.out muster-old-1.out muster-old-2.out"
    rm go
    block_as alice -M new
    block_as alice -M old
    block_as bob -M old
    must_as alice cancel -M all --all
    try_as alice wait -M all
    lacks "$stderr" incomplete
    shows_as alice "queue -M all" '[.jobs[].user] | unique' '["bob"]'
}

@test "Slurm's commands take -M and its variables" {
    start_site
    printf '%s\n' '#!/bin/sh' '#SBATCH -M old -J first' 'echo $SLURM_CLUSTER_NAME' >script
    says alice "Submitted batch job 1 on cluster old" sbatch -W script
    equal "$(<slurm-1.out)" old
    SLURM_CLUSTERS=main SBATCH_CLUSTERS=new says alice "1;new" sbatch --parsable --begin now+1h script
    says alice "2;old" sbatch --parsable --begin now+1h script
    SLURM_CLUSTERS=new says alice new srun printenv SLURM_CLUSTER_NAME
    SALLOC_CLUSTERS=old says alice n3 salloc muster srun -M new hostname
    says alice "CLUSTER: new;JOBID;1;;CLUSTER: old;JOBID;2" squeue -M new,old -o %i
    says alice "CLUSTER: new;JOBID;1" squeue -M new -o %i
    says alice "old" squeue -M all -h -j 2 -t pd -O Cluster:3
    SLURM_CLUSTERS=all says alice "main n1;new n2;old n3" sinfo -h -o '%V %N'
    says alice "new|1;old|1;old|2" sacct -LXnP --name first -o cluster,jobid
    says alice "muster queue --clusters=all" squeue -M all --explain
    must_as alice scontrol -M new show job 1
    contains "$output" JobName=first
    try_as alice scontrol -M new,old show job 1
    failed 1 "this takes one cluster"
    must_as alice scancel --clusters=all 1 2
    says alice "" squeue -M all -h
}

@test "clusters that do not answer cost one wait, and are reported and skipped" {
    local began
    start_site
    block_as alice -M main -n 4
    ip -n hub link set v2 down
    kill -STOP "$(<"$SITE_DIR/pids/old.controller.pid")"
    began=$SECONDS
    as bob muster queue -M all --json >listing 2>complaints 3>&- &
    try_as bob batch -M all --parsable --wrap true
    wait $! || echo $? >status
    kill -CONT "$(<"$SITE_DIR/pids/old.controller.pid")"
    ((SECONDS - began < 8))
    printed "2;main"
    contains "$stderr" "skipping new: "
    contains "$stderr" "skipping old: "
    equal "$(<status) $(jq -r '.jobs[0].cluster' listing)" "125 main"
    contains "$(<complaints)" "incomplete, without new, old"

    stop_controller old
    touch go
    must_as alice batch -W -o out --wrap '! muster batch -M old --wrap true'
    contains "$(<out)" "its controller is not running"
}

@test "a submission whose reply is lost makes one job" {
    need python3
    start_site
    mkdir -m 755 etc
    cp "$MUSTER_CONFIG_DIR"/{new,old}.ini etc
    sed -i 's/^Controller = .*/Controller = 127.0.0.1/' etc/new.ini
    python3 "$MUSTER_SOURCE/tests/programs/drop_reply.py" "$(sed -n 's/^Port = //p' etc/new.ini)" n2 >relay 3>&- &
    disown
    eventually has_lines 1 relay
    BALLAST=$(printf %010000d 0) MUSTER_CONFIG_DIR=$PWD/etc block_as alice -M new,old -n 4
    equal "$id $(xargs <relay)" "1;new ready dropped"
    shows_as alice "acct -M all" '.jobs[] | .cluster + .id' '"new1"'
}

@test "the site's accounts have each job once, whatever is down" {
    local all='"main1" "new1" "new2" "new3" "old1"'
    start_site_with_database
    must_as alice run -M main -A lab true
    MUSTER_CLUSTERS=old ask_as bob hold '{"token": "t", "demand": {}, "account": "lab"}' \
        release '{"id": "1", "token": "t", "outcome": {"exit_status": 0, "energy_joules": 5}}'
    must_as alice run -M new true
    block_as alice -M new
    must_as bob run -M new true
    all_is_sent main && all_is_sent new && all_is_sent old
    shows_as root "acct -M all" '.jobs[] | .cluster + .id' "$all"
    shows_as root "acct -M all --by account" '.totals[] | [.account, .jobs, .energy_joules]' '[null,3,null] ["lab",2,5] ["all",5,5]'
    shows_as root "acct -M all --limit 1" '.jobs[] | .cluster + .id' '"main1" "new1" "old1"'
    sql "UPDATE muster.jobs SET name = 'central'"
    shows_as root "acct -M all --name central" '.jobs[] | .cluster + .id' '"main1" "new1" "old1"'

    # A host with one file finds the other clusters, with or without the database.
    mkdir -m 755 etc
    cp "$MUSTER_CONFIG_DIR/main.ini" etc
    MUSTER_CONFIG_DIR=$PWD/etc eventually knows_all
    server stop -m immediate
    MUSTER_CONFIG_DIR=$PWD/etc says alice n3 alloc -M old muster run hostname
    MUSTER_CONFIG_DIR=$PWD/etc shows_as root "acct -M all" '.jobs[] | .cluster + .id' "$all"' "old2"'
    MUSTER_CONFIG_DIR=$PWD/etc try_as alice queue -M odl
    failed 125 "the site also has new, old"
    server start
    all_is_sent main && all_is_sent new && all_is_sent old

    stop_controller old
    try_as root acct -M all --json
    failed 125 "of old, only the jobs that the central database has"
    equal "$(jq -c '.jobs[] | .cluster + .id' <<<"$output" | paste -s -d ' ')" "$all"' "old2"'
    try_as root acct -M old --json
    equal "$status $(jq '.jobs | length' <<<"$output")" "125 2"

    # Neither a cluster's lost state, nor its end, takes its past from the accounts.
    remove_cluster old
    start_cluster old n3 n3 "${DATABASE[@]}"
    block_as alice -M old
    all_is_sent old
    shows_as root "acct -M old,main" '.jobs[] | .cluster + .id' '"old1" "old2" "old1" "main1"'
    remove_cluster old
    sql "DELETE FROM muster.clusters WHERE name = 'old'"
    eventually muster queue -M all
    shows_as root "acct -M all" '[.jobs[].cluster] | unique' '["main","new","old"]'
}

@test "run and alloc record their command and directory, and alloc learns its partition" {
    start_site '[partition short]' 'Default = yes'
    says alice short alloc printenv MUSTER_PARTITION
    must_as alice run /bin/true
    shows_as alice acct '.jobs[] | [.command, .directory]' "[\"printenv\",\"$PWD\"] [\"/bin/true\",\"$PWD\"]"
}
