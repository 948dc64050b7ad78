/* The file is a header and then sparse slots, each with one holder's record: a digest and a JSON
 * string. A holder writes no other living holder's slot, so one that is stopped or killed can
 * damage nothing. Locks on single bytes, which belong to the open file and so need no process ids,
 * mean:
 *
 *   PRESENCE_BYTE   shared by all who have the file open; exclusive while it is removed
 *   SLOT_BYTES + N  exclusive while slot N's holder lives; shared while a dead one's is emptied
 *   TURN_BYTES + T  a transaction runs, where T is the header's turn. To pass over one that has
 *                   stalled, the turn is set to a number that it has never had.
 */
#include "alloc/slots.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/token.h"
#include "base/wire.h"

enum {
    PATIENCE_MICROSECONDS = 500000,
    PAGE = 4096,
    DIGEST_DIGITS = 16,
    SLOT_SIZE = 256 << 10,
    MAX_SLOTS = 1 << 16,
    PRESENCE_BYTE = 0,
    SLOT_BYTES = 1,
    TURN_BYTES = SLOT_BYTES + MAX_SLOTS,
    /* The header's counters, by offset. */
    TURN = 0,
    TRANSACTIONS = 8,
    HEADER_SIZE = 64,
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

int slots_open(const char *path, int flags, struct error *error)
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
void slots_close(int fd, const char *path)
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
 * a ledger's cost, so one that is unchanged from `earlier` is taken from there. */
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

json_t *slots_read(int fd, int own_slot, const json_t *earlier, bool *lapsed)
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

static int pass_over(int fd)
{
    char *token = token_create(15);
    int result = write_counter(fd, TURN, strtoll(token, NULL, 16));

    free(token);
    return result;
}

/* Patience starts afresh with each transaction of another. */
int slots_take_turn(int fd, off_t *taken)
{
    off_t progress = 0;

    for (int waited = 0;;) {
        off_t turn = *taken = read_counter(fd, TURN);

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

bool slots_is_in_turn(int fd, off_t turn)
{
    return read_counter(fd, TURN) == turn;
}

void slots_end_turn(int fd, off_t turn)
{
    lock_byte(fd, F_UNLCK, TURN_BYTES + turn);
}

int slots_write(int fd, int *own, const json_t *record)
{
    for (int slot = 0; *own < 0 && slot < MAX_SLOTS; slot++)
        if (lock_byte(fd, F_WRLCK, SLOT_BYTES + slot) == 0)
            *own = slot;
    char *json = xcheck(json_dumps(record, JSON_COMPACT));
    char *text = xasprintf("%0*" PRIx64 "%s", DIGEST_DIGITS, token_digest(json), json);
    size_t size = strlen(text) + 1;

    errno = ENOSPC;
    bool is_written = *own >= 0 && size <= SLOT_SIZE &&
                      pwrite(fd, text, size, slot_offset(*own)) == (ssize_t)size;
    free(text);
    free(json);
    return is_written ? 0 : -1;
}

void slots_give_up(int fd, int own)
{
    lock_byte(fd, F_UNLCK, SLOT_BYTES + own);
}
