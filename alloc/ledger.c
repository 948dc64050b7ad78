#include "alloc/ledger.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alloc/bell.h"
#include "alloc/slots.h"
#include "base/memory.h"
#include "base/token.h"
#include "base/wire.h"

enum {
    MAX_CPUS = 1 << 16
};

struct ledger {
    char *path;
    int fd;
    int slot; /* -1 until the first commit */
    off_t turn;
    struct error trouble;
    struct bell *bell;
    json_t *record;  /* {"job", "outer", "bell", "entries"} */
    json_t *entry;   /* as committed */
    json_t *draft;   /* of the entry */
    json_t *records; /* of all other living holders */
    json_t *others;
    json_t *everyone;
    hwloc_bitmap_t taken;
    int *loads; /* up to the last CPU taken */
};

static char *path_for(const char *host)
{
    char own[HOST_NAME_MAX + 1] = "";

    if (!host)
        gethostname(own, sizeof own - 1);
    const char *apart = getenv("MUSTER_LEDGER");
    char *path = xasprintf("/dev/shm/muster-ledger-%u-%.100s%s%.100s", geteuid(), host ? host : own,
                           apart ? "-" : "", apart ? apart : "");
    for (char *slash = path + strlen("/dev/shm/"); (slash = strchr(slash, '/'));)
        *slash = '_';
    return path;
}

struct ledger *ledger_create(const struct ledger_setting *setting)
{
    struct ledger *ledger = xmalloc(sizeof *ledger);
    char *bell = token_create(16);

    *ledger = (struct ledger){path_for(setting->host), .slot = -1};
    ledger->record = json_pack("{so so ss}", "job", wire_from_text(setting->job), "outer",
                               wire_from_text(setting->outer), "bell", bell);
    ledger->entry = json_object();
    ledger->draft = json_object();
    ledger->others = json_array();
    ledger->everyone = json_array();
    ledger->taken = xcheck(hwloc_bitmap_alloc());
    ledger->fd = slots_open(ledger->path, O_CREAT, &ledger->trouble);
    if (ledger->fd >= 0 && setting->changed)
        ledger->bell = bell_create(setting->loop, bell, setting->changed, setting->context);
    free(bell);
    return ledger;
}

/* Needs no transaction: a claim that is seen a moment too long harms nobody. */
static void leave(int fd, const char *path, int slot, const json_t *earlier)
{
    bool lapsed = slot >= 0;

    if (slot >= 0)
        slots_give_up(fd, slot);
    json_t *records = slots_read(fd, -1, earlier, &lapsed);
    if (lapsed)
        bell_ring_all(records);
    json_decref(records);
    slots_close(fd, path);
}

void ledger_destroy(struct ledger *ledger)
{
    if (!ledger)
        return;
    if (ledger->fd >= 0)
        leave(ledger->fd, ledger->path, ledger->slot, ledger->records);
    bell_destroy(ledger->bell);
    json_decref(ledger->record);
    json_decref(ledger->entry);
    json_decref(ledger->draft);
    json_decref(ledger->records);
    json_decref(ledger->others);
    json_decref(ledger->everyone);
    hwloc_bitmap_free(ledger->taken);
    free(ledger->loads);
    free(ledger->path);
    free(ledger);
}

void ledger_tidy(const char *host)
{
    struct error ignored;
    char *path = path_for(host);
    int fd = slots_open(path, 0, &ignored);

    if (fd >= 0)
        leave(fd, path, -1, NULL);
    free(path);
}

const char *ledger_trouble(const struct ledger *ledger)
{
    return ledger->fd < 0 ? ledger->trouble.text : NULL;
}

static void give_up(struct ledger *ledger)
{
    error_system(&ledger->trouble, "cannot write %s", ledger->path);
    leave(ledger->fd, ledger->path, ledger->slot, NULL);
    ledger->fd = -1;
}

static bool is_nested_in(const json_t *inner, const json_t *outer, const json_t *records)
{
    size_t count = json_array_size(records);

    for (size_t depth = 0; inner && depth <= count; depth++) {
        const json_t *name = json_object_get(inner, "outer");

        if (!json_is_string(name))
            return false;
        if (json_equal(name, json_object_get(outer, "job")))
            return true;
        inner = NULL;
        for (size_t i = 0; i < count && !inner; i++)
            if (json_equal(name, json_object_get(json_array_get(records, i), "job")))
                inner = json_array_get(records, i);
    }
    return false;
}

static void read_cpus(const json_t *entry, hwloc_bitmap_t cpus)
{
    if (hwloc_bitmap_list_sscanf(cpus, wire_name(entry, "cpus")) < 0)
        hwloc_bitmap_zero(cpus);
    hwloc_bitmap_clr_range(cpus, MAX_CPUS, -1);
}

static void count_cpus(struct ledger *ledger)
{
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());

    hwloc_bitmap_zero(ledger->taken);
    for (size_t i = 0; i < json_array_size(ledger->others); i++) {
        read_cpus(json_array_get(ledger->others, i), cpus);
        hwloc_bitmap_or(ledger->taken, ledger->taken, cpus);
    }
    int size = hwloc_bitmap_last(ledger->taken) + 1;
    free(ledger->loads);
    ledger->loads = xcalloc((size_t)size, sizeof *ledger->loads);
    for (size_t i = 0; i < json_array_size(ledger->others); i++) {
        read_cpus(json_array_get(ledger->others, i), cpus);
        for (int cpu = -1; (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0;)
            ledger->loads[cpu]++;
    }
    hwloc_bitmap_free(cpus);
}

void ledger_begin(struct ledger *ledger)
{
    json_array_clear(ledger->others);
    json_array_clear(ledger->everyone);
    if (ledger->fd >= 0 && slots_take_turn(ledger->fd, &ledger->turn) < 0)
        give_up(ledger);
    json_t *earlier = ledger->records;
    ledger->records = ledger->fd >= 0 ? slots_read(ledger->fd, ledger->slot, earlier, NULL) : NULL;
    json_decref(earlier);
    for (size_t i = 0; i < json_array_size(ledger->records); i++) {
        json_t *record = json_array_get(ledger->records, i);

        json_array_extend(ledger->everyone, json_object_get(record, "entries"));
        if (!is_nested_in(ledger->record, record, ledger->records) &&
            !is_nested_in(record, ledger->record, ledger->records))
            json_array_extend(ledger->others, json_object_get(record, "entries"));
    }
    count_cpus(ledger);
}

/* Takes the reference to the entries. */
static void publish(struct ledger *ledger, json_t *entries)
{
    json_object_set_new(ledger->record, "entries", entries);
    if (ledger->fd >= 0 && slots_write(ledger->fd, &ledger->slot, ledger->record) < 0)
        give_up(ledger);
}

/* One who left during the transaction may have found no record of this launch to ring. */
static void announce(const struct ledger *ledger)
{
    json_t *records = slots_read(ledger->fd, ledger->slot, ledger->records, NULL);

    if (!json_equal(records, ledger->records))
        json_array_append(records, ledger->record);
    bell_ring_all(records);
    json_decref(records);
}

/* This process can be stopped and passed over at any point. So it shows both its old and its new
 * claims, then checks its turn, and only then gives up either. */
bool ledger_commit(struct ledger *ledger)
{
    bool changes = ledger->slot < 0 || !json_equal(ledger->entry, ledger->draft);

    if (changes)
        publish(ledger, json_pack("[OO]", ledger->entry, ledger->draft));
    bool in_turn = ledger->fd < 0 || slots_is_in_turn(ledger->fd, ledger->turn);
    if (in_turn) {
        json_decref(ledger->entry);
        ledger->entry = json_deep_copy(ledger->draft);
    }
    if (changes)
        publish(ledger, json_pack("[O]", ledger->entry));
    ledger_cancel(ledger);
    if (changes && ledger->fd >= 0)
        announce(ledger);
    return in_turn;
}

void ledger_cancel(struct ledger *ledger)
{
    if (ledger->fd >= 0)
        slots_end_turn(ledger->fd, ledger->turn);
    json_decref(ledger->draft);
    ledger->draft = json_deep_copy(ledger->entry);
}

const json_t *ledger_others(const struct ledger *ledger)
{
    return ledger->others;
}

const json_t *ledger_everyone(const struct ledger *ledger)
{
    return ledger->everyone;
}

json_t *ledger_own(struct ledger *ledger)
{
    return ledger->draft;
}

void ledger_claim_cpus(struct ledger *ledger, hwloc_const_bitmap_t cpus)
{
    hwloc_bitmap_t all = xcheck(hwloc_bitmap_alloc());
    char *text = NULL;

    read_cpus(ledger->draft, all);
    hwloc_bitmap_or(all, all, cpus);
    hwloc_bitmap_list_asprintf(&text, all);
    json_object_set_new(ledger->draft, "cpus", json_string(xcheck(text)));
    free(text);
    hwloc_bitmap_free(all);
}

hwloc_const_bitmap_t ledger_taken_cpus(const struct ledger *ledger)
{
    return ledger->taken;
}

int ledger_cpu_load(const struct ledger *ledger, unsigned cpu)
{
    return hwloc_bitmap_isset(ledger->taken, cpu) ? ledger->loads[cpu] : 0;
}

static const char *use_by(const struct ledger *ledger, size_t other, const char *name)
{
    return wire_name(json_object_get(json_array_get(ledger->others, other), "resources"), name);
}

bool ledger_is_available(const struct ledger *ledger, const char *name, const char *use)
{
    for (size_t i = 0; i < json_array_size(ledger->others); i++) {
        const char *theirs = use_by(ledger, i, name);

        if (*theirs && (strcmp(theirs, use) != 0 || strcmp(use, LEDGER_EXCLUSIVE) == 0))
            return false;
    }
    return true;
}

int ledger_resource_load(const struct ledger *ledger, const char *name)
{
    int load = 0;

    for (size_t i = 0; i < json_array_size(ledger->others); i++)
        load += *use_by(ledger, i, name) != '\0';
    return load;
}

void ledger_claim_resource(struct ledger *ledger, const char *name, const char *use)
{
    if (!json_object_get(ledger->draft, "resources"))
        json_object_set_new(ledger->draft, "resources", json_object());
    json_t *resources = json_object_get(ledger->draft, "resources");
    const char *earlier = wire_name(resources, name);

    /* Held for two uses, it can be shared with neither. */
    json_object_set_new(
        resources, name,
        json_string(*earlier && strcmp(earlier, use) != 0 ? LEDGER_EXCLUSIVE : use));
}
