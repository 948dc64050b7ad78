#include "pool/members.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc/roster.h"
#include "alloc/site.h"
#include "base/memory.h"
#include "base/wire.h"
#include "pool/batch.h"
#include "pool/journal.h"
#include "pool/store.h"

struct members {
    struct pool *pool;
    struct queue all;
    json_t *by_name;        /* their addresses; a dismissed node is not among them */
    json_t *unsaved;        /* by name, true for all that have changed or gone */
    struct queue reporters; /* those with ends to confirm */
    struct queue removed;   /* those that still have jobs */
    struct queue dismissed;
};

struct members *members_create(struct pool *pool)
{
    struct members *members = xmalloc(sizeof *members);

    *members = (struct members){pool, .by_name = json_object(), .unsaved = json_object()};
    return members;
}

void members_destroy(struct members *members)
{
    if (!members)
        return;
    while (members->all.count > 0)
        member_destroy(queue_pop(&members->all));
    queue_release(&members->all);
    queue_release(&members->reporters);
    queue_release(&members->removed);
    queue_release(&members->dismissed);
    json_decref(members->by_name);
    json_decref(members->unsaved);
    free(members);
}

struct member *members_find(const struct members *members, const char *name)
{
    return (struct member *)(intptr_t)wire_int64(members->by_name, name);
}

struct member *members_find_up(const struct members *members, const char *name)
{
    struct member *member = members_find(members, name);

    return member && member_is_up(member) ? member : NULL;
}

bool members_is_joining(const struct members *members, const char *name)
{
    return members_find(members, name) && member_is_joining(members_find(members, name));
}

static bool is_removed(const struct member *member)
{
    return wire_bool(member_settings(member), "removed");
}

struct members_tally members_count(const struct members *members)
{
    struct members_tally tally = {0};

    for (size_t i = 0; i < members->all.count; i++) {
        const struct member *member = queue_at(&members->all, i);

        tally.present += !member_has_left(member);
        if (is_removed(member))
            continue;
        tally.all++;
        tally.up += member_is_up(member);
        tally.joining += member_is_joining(member);
    }
    return tally;
}

void members_note_change(struct members *members, struct member *member)
{
    json_object_set_new(members->unsaved, member_name(member), json_true());
}

void members_note_report(struct members *members, struct member *member)
{
    queue_push(&members->reporters, member);
}

void members_save(struct members *members)
{
    const char *name;
    json_t *unused;

    json_object_foreach (members->unsaved, name, unused) {
        const struct member *member = members_find(members, name);

        if (member)
            store_write(members->pool->store,
                        "INSERT INTO nodes (name, settings, instance)"
                        " VALUES (:name, :settings, :instance) ON CONFLICT (name)"
                        " DO UPDATE SET settings = :settings, instance = :instance",
                        json_pack("{ss sO ss}", "name", name, "settings", member_settings(member),
                                  "instance", member_instance(member)));
        else
            store_write(members->pool->store, "DELETE FROM nodes WHERE name = :name",
                        json_pack("{ss}", "name", name));
    }
}

void members_confirm(struct members *members)
{
    json_object_clear(members->unsaved);
    while (members->reporters.count > 0)
        member_confirm(queue_pop(&members->reporters));
}

static struct member *add(struct members *members, const char *name, json_t *settings,
                          const char *instance)
{
    struct member *member = member_create(members->pool, name, settings, instance);

    queue_push(&members->all, member);
    json_object_set_new(members->by_name, name, json_integer((intptr_t)member));
    if (is_removed(member))
        queue_push(&members->removed, member);
    return member;
}

/* Takes the reference to the value. NULL deletes the setting. */
static void change(struct members *members, struct member *member, const char *setting,
                   json_t *value)
{
    if (value)
        json_object_set_new(member_settings(member), setting, value);
    else
        json_object_del(member_settings(member), setting);
    queue_remove(&members->removed, member);
    if (is_removed(member))
        queue_push(&members->removed, member);
    member_apply_settings(member);
    members_note_change(members, member);
}

void members_drain(struct members *members, struct member *member, const char *why)
{
    change(members, member, "drained", json_string(why));
}

/* Adds the hosts, or gives new settings to those that are there. */
static void enlist(struct members *members, const struct hosts *hosts, bool borrowed)
{
    for (size_t i = 0; i < hosts_count(hosts); i++) {
        struct host host = hosts_at(hosts, i);
        json_t *settings = json_pack("{ss si sb}", "user", host.user ? host.user : "", "cores",
                                     borrowed ? host.capacity : host.slots, "borrowed", borrowed);
        struct member *member = members_find(members, host.name);

        if (member) {
            json_object_update_new(member_settings(member), settings);
            change(members, member, "removed", NULL);
            member_call_again(member);
        } else {
            members_note_change(members, add(members, host.name, settings, ""));
        }
    }
}

static struct hosts *parse_hosts(const char *list, struct error *error)
{
    struct hosts *hosts = hosts_create();

    if (hosts_add_list(hosts, list, error) == 0 &&
        (hosts_count(hosts) > 0 || error_set(error, "no node is named") == 0))
        return hosts;
    hosts_destroy(hosts);
    return NULL;
}

static int load_stored(struct members *members, const struct hosts *wanted, struct error *error)
{
    json_t *rows = store_read(
        members->pool->store,
        "SELECT name, settings AS settings_json, instance FROM nodes ORDER BY place", NULL, error);

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *name = wire_name(row, "name");
        json_t *settings = json_incref(json_object_get(row, "settings"));
        int index = wanted ? hosts_find(wanted, name) : -1;
        const char *user = index < 0 ? NULL : hosts_at(wanted, (size_t)index).user;

        if (index >= 0)
            json_object_set_new(settings, "user", json_string(user ? user : ""));
        struct member *member = add(members, name, settings, wire_name(row, "instance"));
        if (wanted)
            change(members, member, "removed", json_true());
    }
    json_decref(rows);
    return rows ? 0 : -1;
}

static int enlist_surroundings(struct members *members, struct error *error)
{
    enum site_kind site = site_detect();
    char name[HOST_NAME_MAX + 1] = "";

    gethostname(name, sizeof name - 1);
    struct hosts *hosts = site == SITE_NONE ? parse_hosts(name, error) : site_hosts(site, error);
    if (!hosts)
        return -1;
    enlist(members, hosts, site != SITE_NONE);
    hosts_destroy(hosts);
    return 0;
}

/* The allocation that they came from may have ended along with the last musterd. */
static bool remove_borrowed(struct members *members)
{
    bool found = false;

    for (size_t i = 0; i < members->all.count; i++) {
        struct member *member = queue_at(&members->all, i);

        if (wire_bool(member_settings(member), "borrowed")) {
            change(members, member, "removed", json_true());
            found = true;
        }
    }
    return found;
}

/* Two names for this machine would give its cores out twice. `members` may be NULL. */
static int check_aliases(const struct members *members, const struct hosts *hosts,
                         struct error *error)
{
    size_t present = members ? members->all.count : 0;
    char hostname[HOST_NAME_MAX + 1] = "";
    const char *first = NULL;

    gethostname(hostname, sizeof hostname - 1);
    for (size_t i = 0; i < present + hosts_count(hosts); i++) {
        const struct member *member = i < present ? queue_at(&members->all, i) : NULL;
        const char *name = member ? member_name(member) : hosts_at(hosts, i - present).name;

        if ((member && is_removed(member)) || !roster_is_this_machine(name, hostname))
            continue;
        if (first)
            return error_set(error, "%s and %s are the same machine", first, name);
        first = name;
    }
    return 0;
}

int members_load(struct members *members, const char *hosts, struct error *error)
{
    struct hosts *wanted = hosts ? parse_hosts(hosts, error) : NULL;
    int result = hosts && (!wanted || check_aliases(NULL, wanted, error) < 0)
                     ? -1
                     : load_stored(members, wanted, error);

    if (result == 0 && wanted)
        enlist(members, wanted, false);
    else if (result == 0 && ((site_detect() != SITE_NONE && remove_borrowed(members)) ||
                             members_count(members).all == 0))
        result = enlist_surroundings(members, error);
    hosts_destroy(wanted);
    return result;
}

static int check_membership(const struct members *members, const struct hosts *hosts, bool wanted,
                            struct error *error)
{
    for (size_t i = 0; i < hosts_count(hosts); i++) {
        const char *name = hosts_at(hosts, i).name;
        const struct member *member = members_find(members, name);

        if ((member && !is_removed(member)) != wanted)
            return error_set(error, "%s is %s the pool", name, wanted ? "not in" : "already in");
    }
    return 0;
}

static int act(struct members *members, const json_t *body, const struct hosts *hosts,
               struct error *error)
{
    const char *action = wire_name(body, "action");
    bool adds = strcmp(action, "add") == 0;
    bool drains = strcmp(action, "drain") == 0;
    bool removes = strcmp(action, "remove") == 0;

    if (!adds && !drains && !removes && strcmp(action, "resume") != 0)
        return error_set(error, "nodes cannot '%.50s'", action);
    if (check_membership(members, hosts, !adds, error) < 0 ||
        (adds && check_aliases(members, hosts, error) < 0))
        return -1;
    if (adds)
        enlist(members, hosts, false);
    for (size_t i = 0; !adds && i < hosts_count(hosts); i++) {
        struct member *member = members_find(members, hosts_at(hosts, i).name);

        if (removes)
            change(members, member, "removed", json_true());
        else
            change(members, member, "drained", drains ? json_string(wire_name(body, "why")) : NULL);
    }
    return 0;
}

int members_change(struct pool *pool, struct call *call, struct error *error)
{
    const json_t *named = json_object_get(call_body(call), "hosts");
    struct strv items = {0};

    wire_to_strv(named, &items);
    char *list = json_is_string(named) ? wire_to_text(named) : strv_join(&items, ",");
    struct hosts *hosts = parse_hosts(list, error);
    int result = hosts ? act(pool->members, call_body(call), hosts, error) : -1;
    if (result == 0)
        journal_reply(pool->journal, call, NULL);
    hosts_destroy(hosts);
    strv_release(&items);
    free(list);
    return result;
}

static void forget(struct members *members, struct member *member)
{
    json_object_del(members->by_name, member_name(member));
    members_note_change(members, member);
}

void members_dismiss_removed(struct members *members)
{
    for (size_t left = members->dismissed.count; left > 0; left--) {
        struct member *member = queue_pop(&members->dismissed);

        if (!member_has_left(member)) {
            queue_push(&members->dismissed, member);
            continue;
        }
        queue_remove(&members->all, member);
        queue_remove(&members->reporters, member);
        member_destroy(member);
    }
    for (size_t left = members->removed.count; left > 0; left--) {
        struct member *member = queue_pop(&members->removed);

        if (journal_trouble(members->pool->journal) ||
            scheduler_node_busy(members->pool->scheduler, member_name(member))) {
            queue_push(&members->removed, member);
            continue;
        }
        member_apply_settings(member);
        forget(members, member);
        member_dismiss(member);
        queue_push(&members->dismissed, member);
    }
}

void members_lose_absent(struct members *members)
{
    for (size_t i = 0; i < members->all.count; i++) {
        const struct member *member = queue_at(&members->all, i);

        if (!member_is_up(member) && !member_is_joining(member))
            batch_lose_node(members->pool, member_name(member));
    }
}

/* The next pool in this folder may be in another allocation. */
void members_dismiss_all(struct members *members)
{
    for (size_t i = 0; i < members->all.count; i++) {
        struct member *member = queue_at(&members->all, i);

        if (wire_bool(member_settings(member), "borrowed"))
            forget(members, member);
        member_dismiss(member);
    }
}
