#include "launcher/doctor/mesh.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/wire.h"
#include "launcher/doctor/finding.h"

#define OPEN_PORTS                                                                                 \
    "have the firewall accept TCP between the hosts on all ports, as with 'firewall-cmd "          \
    "--zone=trusted --add-source=SUBNET' or 'ufw allow from SUBNET', and check 'ip route'"

/* A machine that is listed under several names takes part once. */
static size_t list_members(const json_t *dossiers, size_t *members)
{
    json_t *stacks = json_object();
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(dossiers); i++) {
        const json_t *dossier = json_array_get(dossiers, i);
        const char *stack = wire_name(dossier, "stack");

        if (!json_object_get(dossier, "port") || (*stack && json_object_get(stacks, stack)))
            continue;
        json_object_set_new(stacks, stack, json_true());
        members[count++] = i;
    }
    json_decref(stacks);
    return count;
}

/* For each address, the index of its one host, or -1. */
static void claim_addresses(json_t *owners, const json_t *interfaces, int host)
{
    for (size_t i = 0; i < json_array_size(interfaces); i++) {
        const char *address = wire_name(json_array_get(interfaces, i), "address");
        bool is_alone = !json_object_get(owners, address) || wire_int(owners, address) == host;

        json_object_set_new(owners, address, json_integer(is_alone ? host : -1));
    }
}

/* A launch steers around an interface with a shared address, if the host has another. */
static void report_shared(json_t *dossier, const json_t *interface, bool has_another)
{
    const char *name = wire_name(interface, "name");
    json_t *finding = finding_add(dossier, has_another ? FINDING_WARNING : FINDING_PROBLEM,
                                  "addresses", "%s has the address %s, which is on several hosts",
                                  name, wire_name(interface, "address"));

    if (has_another)
        finding_fix(finding,
                    "Muster steers Open MPI, UCX and libfabric around %s; leave it out where you "
                    "choose interfaces yourself",
                    name);
    else
        finding_fix(finding, "give each host an address of its own");
}

/* Returns the addresses that are the host's alone, as a new array. */
static json_t *sort_addresses(json_t *dossier, const json_t *owners)
{
    const json_t *interfaces = json_object_get(dossier, "interfaces");
    json_t *own = json_array();
    size_t index;
    json_t *each;

    json_array_foreach (interfaces, index, each)
        if (wire_int(owners, wire_name(each, "address")) >= 0)
            json_array_append(own, json_object_get(each, "address"));
    json_array_foreach (interfaces, index, each)
        if (wire_int(owners, wire_name(each, "address")) < 0)
            report_shared(dossier, each, json_array_size(own) > 0);
    if (json_array_size(interfaces) == 0)
        finding_fix(finding_add(dossier, FINDING_PROBLEM, "addresses",
                                "no interface has an address that other hosts could call"),
                    "bring one up; 'ip address' lists them");
    finding_mark_checked(dossier, "addresses");
    return own;
}

/* Returns how a member is called, for each that can be, as a new array. */
static json_t *list_doors(const json_t *dossiers)
{
    size_t *members = xcalloc(json_array_size(dossiers) + 1, sizeof *members);
    size_t count = list_members(dossiers, members);
    json_t *owners = json_object();
    json_t *doors = json_array();

    for (size_t i = 0; i < count; i++)
        claim_addresses(owners, json_object_get(json_array_get(dossiers, members[i]), "interfaces"),
                        (int)i);
    for (size_t i = 0; count > 1 && i < count; i++) {
        json_t *dossier = json_array_get(dossiers, members[i]);
        json_t *own = sort_addresses(dossier, owners);

        if (json_array_size(own) > 0)
            json_array_append_new(
                doors, json_pack("{si sO ss ss}", "peer", (int)members[i], "addresses", own, "port",
                                 wire_name(dossier, "port"), "key", wire_name(dossier, "key")));
        json_decref(own);
    }
    json_decref(owners);
    free(members);
    return doors;
}

/* Each calls the next in the list, and others at even distances: these lie behind other switches.
 */
json_t *mesh_plan(const json_t *dossiers)
{
    json_t *doors = list_doors(dossiers);
    json_t *plan = json_array();
    size_t count = json_array_size(doors);

    for (size_t i = 0; i < json_array_size(dossiers); i++)
        json_array_append_new(plan, json_null());
    for (size_t i = 0; count > 1 && i < count; i++) {
        size_t calls = MIN(count - 1, MESH_MAX_PEERS);
        json_t *peers = json_array();

        for (size_t k = 0; k < calls; k++)
            json_array_append(peers,
                              json_array_get(doors, (i + 1 + k * (count - 1) / calls) % count));
        json_array_set_new(plan, (size_t)wire_int(json_array_get(doors, i), "peer"), peers);
    }
    json_decref(doors);
    return plan;
}

struct tally {
    int callers;
    int failed;
    const char *why;
};

/* One host's attempts at one peer. */
struct call {
    size_t peer;
    bool works;
    const json_t *failure; /* the first, or NULL */
};

/* Reads the call that begins at `next`, and moves that on. Returns false at the end. */
static bool read_call(const json_t *dossier, size_t hosts, size_t *next, struct call *call)
{
    const json_t *probes = json_object_get(dossier, "probes");
    const json_t *probe = json_array_get(probes, *next);

    *call = (struct call){(size_t)wire_int(probe, "peer")};
    if (!probe || call->peer >= hosts)
        return false;
    for (; probe && (size_t)wire_int(probe, "peer") == call->peer;
         probe = json_array_get(probes, ++*next)) {
        if (!json_object_get(probe, "why"))
            call->works = true;
        else if (!call->failure)
            call->failure = probe;
    }
    return true;
}

static bool is_closed(const struct tally *tally)
{
    return tally->failed > 1 && tally->failed == tally->callers;
}

static void judge_caller(const json_t *dossiers, json_t *dossier, const struct tally *tallies)
{
    struct strv missed = {0};
    const char *why = "";
    size_t calls = 0;
    struct call call;

    for (size_t next = 0; read_call(dossier, json_array_size(dossiers), &next, &call);) {
        json_t *peer = json_array_get(dossiers, call.peer);

        /* A host that has been lost meanwhile has its finding. */
        if (is_closed(&tallies[call.peer]) || !json_object_get(peer, "port"))
            continue;
        calls++;
        if (!call.works) {
            strv_add(&missed, wire_name(peer, "name"));
            why = wire_name(call.failure, "why");
        } else if (wire_bool(call.failure, "near")) {
            finding_fix(finding_add(dossier, FINDING_WARNING, "connections",
                                    "reaches %s, but not at %s, on a subnet of both: %s",
                                    wire_name(peer, "name"), wire_name(call.failure, "address"),
                                    wire_name(call.failure, "why")),
                        "repair that network, or keep MPI off it with "
                        "OMPI_MCA_btl_tcp_if_include, UCX_NET_DEVICES or FI_TCP_IFACE");
        }
    }
    if (missed.count > 0) {
        char *names = hostrange_compress(&missed);

        finding_fix(finding_add(dossier, FINDING_PROBLEM, "connections", "cannot connect to %s: %s",
                                calls > 1 && missed.count == calls ? "other hosts" : names, why),
                    OPEN_PORTS);
        free(names);
    }
    if (json_object_get(dossier, "probes"))
        finding_mark_checked(dossier, "connections");
    strv_release(&missed);
}

/* A host that nobody can call is blamed, and not its callers. */
void mesh_judge(const json_t *dossiers)
{
    size_t count = json_array_size(dossiers);
    struct tally *tallies = xcalloc(count + 1, sizeof *tallies);
    struct call call;

    for (size_t i = 0; i < count; i++) {
        for (size_t next = 0; read_call(json_array_get(dossiers, i), count, &next, &call);) {
            tallies[call.peer].callers++;
            tallies[call.peer].failed += !call.works;
            tallies[call.peer].why = wire_name(call.failure, "why");
        }
    }
    for (size_t i = 0; i < count; i++) {
        json_t *dossier = json_array_get(dossiers, i);

        if (is_closed(&tallies[i]) && json_object_get(dossier, "port"))
            finding_fix(finding_add(dossier, FINDING_PROBLEM, "connections",
                                    "takes no connection from other hosts: %s", tallies[i].why),
                        OPEN_PORTS);
        judge_caller(dossiers, dossier, tallies);
    }
    free(tallies);
}
