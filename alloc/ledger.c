/* The file is a header and then sparse slots, each with one holder's record: a digest and a JSON
 * string. A holder writes no other living holder's slot, so one that is stopped or killed can
 * damage nothing. Locks on single bytes, which belong to the open file and so need no process ids,
 * mean:
 *
 *   PRESENCE_BYTE   shared by all who have the file open; exclusive while it is removed
 *   SLOT_BYTES + N  exclusive while slot N's holder lives; shared while a dead one's is emptied
 *   TURN_BYTES + T  a transaction runs, where T is the header's turn. To pass over one that has
 *                   stalled, the turn is set to a number that it has never had.
 *
 * News travels by bells, which are abstract datagram sockets: inotify takes milliseconds to close.
 */
#include "alloc/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/token.h"
#include "base/wire.h"

enum {
    PATIENCE_MICROSECONDS = 500000,
    RINGS_PER_SOCKET = 32,
    PAGE = 4096,
    DIGEST_DIGITS = 16,
    SLOT_SIZE = 256 << 10,
    MAX_SLOTS = 1 << 16,
    MAX_CPUS = 1 << 16,
    PRESENCE_BYTE = 0,
    SLOT_BYTES = 1,
    TURN_BYTES = SLOT_BYTES + MAX_SLOTS,
    /* The header's counters, by offset. */
    TURN = 0,
    TRANSACTIONS = 8,
    HEADER_SIZE = 64,
};

struct ledger {
    struct ledger_setting setting;
    char *path;
    int fd;
    int slot; /* -1 until the first commit */
    off_t turn;
    struct error trouble;
    ev_io bell;
    json_t *record;  /* {"job", "outer", "bell", "entries"} */
    json_t *entry;   /* as committed */
    json_t *draft;   /* of the entry */
    json_t *records; /* of all other living holders */
    json_t *others;
    json_t *everyone;
    hwloc_bitmap_t taken;
    int *loads; /* up to the last CPU taken */
};

static int lock_byte(int fd, short type, off_t byte)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type, .l_start = byte, .l_len = 1});
}

static bool is_alive(int fd, int slot)
{
    struct flock lock = {.l_type = F_RDLCK, .l_start = SLOT_BYTES + slot, .l_len = 1};

    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* Returns false when patience has run out. Only sleep counts, not time spent stopped. */
static bool wait_a_little(int *waited)
{
    int pause = *waited < 16000 ? 50 + *waited / 4 : 4000;

    usleep((useconds_t)pause);
    return (*waited += pause) < PATIENCE_MICROSECONDS;
}

/* Whatever the file holds, the result is fit to be a lock's offset. */
static off_t read_counter(int fd, off_t offset)
{
    off_t value;

    return pread(fd, &value, sizeof value, offset) == sizeof value ? value & (INT64_MAX >> 2) : 0;
}

static int write_counter(int fd, off_t offset, off_t value)
{
    return pwrite(fd, &value, sizeof value, offset) == sizeof value ? 0 : -1;
}

static off_t slot_offset(int slot)
{
    return HEADER_SIZE + (off_t)slot * SLOT_SIZE;
}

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

static int open_file(const char *path, int flags, struct error *error)
{
    int waited = 0;

    do {
        int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0600);
        struct stat status;

        if (fd < 0)
            return error_system(error, "cannot open %s", path);
        bool present = lock_byte(fd, F_RDLCK, PRESENCE_BYTE) == 0;
        bool trusted = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                       status.st_uid == geteuid() && !(status.st_mode & 077) &&
                       status.st_nlink <= 1;
        if (trusted && present && status.st_nlink == 1)
            return fd;
        close(fd);
        if (!trusted)
            return error_set(error, "%s is not a private file of this user", path);
    } while (wait_a_little(&waited));
    return error_set(error, "%s stays locked", path);
}

/* The shared lock goes first, or two who leave together might each wait for the other. */
static void close_file(int fd, const char *path)
{
    struct stat status;

    lock_byte(fd, F_UNLCK, PRESENCE_BYTE);
    if (lock_byte(fd, F_WRLCK, PRESENCE_BYTE) == 0 && fstat(fd, &status) == 0 && status.st_nlink)
        unlink(path);
    close(fd);
}

/* Returns false beyond the last slot. */
static bool read_slot(int fd, int slot, struct buffer *text)
{
    ssize_t got;

    buffer_drop(text, text->size);
    while ((got = pread(fd, buffer_reserve(text, PAGE), PAGE,
                        slot_offset(slot) + (off_t)text->size)) > 0) {
        buffer_commit(text, (size_t)got);
        if (strlen(text->data) < text->size || text->size >= SLOT_SIZE)
            break;
    }
    return text->size > 0;
}

/* NULL for a record that is being written, which is not kept apart from reading. Parsing is most of
 * the ledger's cost, so one that is unchanged from `earlier` is taken from there. */
static json_t *parse_record(const char *text, json_t *earlier)
{
    char *json;
    uint64_t digest = strtoull(text, &json, 16);

    if (earlier && (uint64_t)wire_int64(earlier, "digest") == digest)
        return json_incref(earlier);
    json_t *record = digest == token_digest(json) ? json_loads(json, 0, NULL) : NULL;
    json_object_set_new(record, "digest", json_integer((json_int_t)digest));
    return record;
}

/* Returns the records of the living holders; `earlier` is such a result, or NULL. Where `lapsed`
 * is given, empties the slots of dead holders, and sets it if there were any. */
static json_t *read_records(int fd, int own_slot, const json_t *earlier, bool *lapsed)
{
    json_t *records = json_array();
    struct buffer text = {0};

    for (int slot = 0, waited = 0; slot < MAX_SLOTS && read_slot(fd, slot, &text); slot++) {
        if (slot == own_slot || !*text.data)
            continue;
        if (is_alive(fd, slot)) {
            json_t *record =
                parse_record(text.data, json_array_get(earlier, json_array_size(records)));

            if (record)
                json_array_append_new(records, record);
            else if (wait_a_little(&waited))
                slot--;
        } else if (lapsed && lock_byte(fd, F_RDLCK, SLOT_BYTES + slot) == 0) {
            *lapsed |= pwrite(fd, "", 1, slot_offset(slot)) == 1;
            lock_byte(fd, F_UNLCK, SLOT_BYTES + slot);
        }
    }
    buffer_release(&text);
    return records;
}

static socklen_t bell_address(const json_t *record, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "muster-%.32s",
                          wire_name(record, "bell"));
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Unread datagrams count against their sender, so a socket serves only a few. */
static void ring_bells(const json_t *records)
{
    size_t count = json_array_size(records);

    for (size_t i = 0; i < count;) {
        int fd = open_socket();

        if (fd < 0)
            return;
        do {
            struct sockaddr_un address;
            socklen_t size = bell_address(json_array_get(records, i), &address);

            sendto(fd, "", 1, MSG_NOSIGNAL, (struct sockaddr *)&address, size);
        } while (++i < count && i % RINGS_PER_SOCKET != 0);
        close(fd);
    }
}

static void on_bell(struct ev_loop *loop, ev_io *watcher, int events)
{
    struct ledger *ledger = watcher->data;
    char byte;

    for (int i = 0; i < 1024 && recv(watcher->fd, &byte, 1, 0) >= 0; i++)
        continue;
    ledger->setting.changed(ledger->setting.context);
}

static void hang_bell(struct ledger *ledger)
{
    struct sockaddr_un address;
    socklen_t size = bell_address(ledger->record, &address);
    int fd = open_socket();

    if (fd < 0)
        return;
    if (bind(fd, (struct sockaddr *)&address, size) < 0) {
        close(fd);
        return;
    }
    ev_io_init(&ledger->bell, on_bell, fd, EV_READ);
    ledger->bell.data = ledger;
    ev_io_start(ledger->setting.loop, &ledger->bell);
}

struct ledger *ledger_create(const struct ledger_setting *setting)
{
    struct ledger *ledger = xmalloc(sizeof *ledger);
    char *bell = token_create(16);

    *ledger = (struct ledger){*setting, path_for(setting->host), .slot = -1};
    ledger->record = json_pack("{so so ss}", "job", wire_from_text(setting->job), "outer",
                               wire_from_text(setting->outer), "bell", bell);
    ledger->entry = json_object();
    ledger->draft = json_object();
    ledger->others = json_array();
    ledger->everyone = json_array();
    ledger->taken = xcheck(hwloc_bitmap_alloc());
    ledger->fd = open_file(ledger->path, O_CREAT, &ledger->trouble);
    if (ledger->fd >= 0 && setting->changed)
        hang_bell(ledger);
    free(bell);
    return ledger;
}

/* Needs no transaction: a claim that is seen a moment too long harms nobody. */
static void leave(int fd, const char *path, int slot, const json_t *earlier)
{
    bool lapsed = slot >= 0;

    if (slot >= 0)
        lock_byte(fd, F_UNLCK, SLOT_BYTES + slot);
    json_t *records = read_records(fd, -1, earlier, &lapsed);
    if (lapsed)
        ring_bells(records);
    json_decref(records);
    close_file(fd, path);
}

void ledger_destroy(struct ledger *ledger)
{
    if (!ledger)
        return;
    if (ledger->fd >= 0)
        leave(ledger->fd, ledger->path, ledger->slot, ledger->records);
    if (ev_is_active(&ledger->bell)) {
        ev_io_stop(ledger->setting.loop, &ledger->bell);
        close(ledger->bell.fd);
    }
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
    int fd = open_file(path, 0, &ignored);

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

static int pass_over(int fd)
{
    char *token = token_create(15);
    int result = write_counter(fd, TURN, strtoll(token, NULL, 16));

    free(token);
    return result;
}

/* Patience starts afresh with each transaction of another. */
static int take_turn(struct ledger *ledger)
{
    int fd = ledger->fd;
    off_t progress = 0;

    for (int waited = 0;;) {
        off_t turn = ledger->turn = read_counter(fd, TURN);

        if (lock_byte(fd, F_WRLCK, TURN_BYTES + turn) == 0) {
            if (read_counter(fd, TURN) == turn)
                return write_counter(fd, TRANSACTIONS, read_counter(fd, TRANSACTIONS) + 1);
            lock_byte(fd, F_UNLCK, TURN_BYTES + turn);
            continue;
        }
        if (errno != EAGAIN && errno != EACCES)
            return -1;
        off_t latest = turn + read_counter(fd, TRANSACTIONS);
        waited = latest == progress ? waited : 0;
        progress = latest;
        if (!wait_a_little(&waited) && read_counter(fd, TURN) == turn && pass_over(fd) < 0)
            return -1;
    }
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
    if (ledger->fd >= 0 && take_turn(ledger) < 0)
        give_up(ledger);
    json_t *earlier = ledger->records;
    ledger->records =
        ledger->fd >= 0 ? read_records(ledger->fd, ledger->slot, earlier, NULL) : NULL;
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
    if (ledger->fd < 0)
        return;
    for (int slot = 0; ledger->slot < 0 && slot < MAX_SLOTS; slot++)
        if (lock_byte(ledger->fd, F_WRLCK, SLOT_BYTES + slot) == 0)
            ledger->slot = slot;
    char *json = xcheck(json_dumps(ledger->record, JSON_COMPACT));
    char *text = xasprintf("%0*" PRIx64 "%s", DIGEST_DIGITS, token_digest(json), json);
    size_t size = strlen(text) + 1;

    errno = ENOSPC;
    if (ledger->slot < 0 || size > SLOT_SIZE ||
        pwrite(ledger->fd, text, size, slot_offset(ledger->slot)) != (ssize_t)size)
        give_up(ledger);
    free(text);
    free(json);
}

/* One who left during the transaction may have found no record of this launch to ring. */
static void announce(const struct ledger *ledger)
{
    json_t *records = read_records(ledger->fd, ledger->slot, ledger->records, NULL);

    if (!json_equal(records, ledger->records))
        json_array_append(records, ledger->record);
    ring_bells(records);
    json_decref(records);
}

/* This process can be stopped and passed over at any point. So it shows both its old and its new
 * claims, then checks its turn, and only then gives up either. */
bool ledger_commit(struct ledger *ledger)
{
    bool changes = ledger->slot < 0 || !json_equal(ledger->entry, ledger->draft);

    if (changes)
        publish(ledger, json_pack("[OO]", ledger->entry, ledger->draft));
    bool in_turn = ledger->fd < 0 || read_counter(ledger->fd, TURN) == ledger->turn;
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
        lock_byte(ledger->fd, F_UNLCK, TURN_BYTES + ledger->turn);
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

void ledger_own_cpus(const struct ledger *ledger, hwloc_bitmap_t cpus)
{
    read_cpus(ledger->draft, cpus);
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
