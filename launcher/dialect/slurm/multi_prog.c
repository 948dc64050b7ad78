#include "launcher/dialect/slurm/multi_prog.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/rankmap.h"
#include "base/shell.h"

/* %t and %o can make a short file stand for far more than a job can carry. */
enum {
    MOST_RUNS = 1 << 18,
    MOST_BYTES = 32 << 20
};

struct role {
    size_t line; /* its index in `lines`, plus 1; 0 while the rank has none */
    int offset;
};

struct reader {
    struct strv *lines; /* their words */
    size_t line_count;
    struct role *roles; /* by rank */
    size_t ranks;
    int size;
    size_t others; /* the line with the star, plus 1 */
};

static int assign(struct reader *reader, char *range, int *offset, struct error *error)
{
    const char *first_text = strsep(&range, "-");
    int first;
    int last;

    if (quantity_parse_int(first_text, 0, RANKMAP_MAX_RANKS - 1, &first, error) < 0 ||
        quantity_parse_int(range ? range : first_text, first, RANKMAP_MAX_RANKS - 1, &last, error) <
            0)
        return -1;
    if (reader->size && last >= reader->size)
        return error_set(error, "it names rank %d, but the job has %d", last, reader->size);
    while (!reader->roles || reader->ranks <= (size_t)last)
        reader->roles = xextend(reader->roles, reader->ranks++, sizeof *reader->roles);
    for (int rank = first; rank <= last; rank++) {
        if (reader->roles[rank].line)
            return error_set(error, "rank %d has a program already", rank);
        reader->roles[rank] = (struct role){reader->line_count, (*offset)++};
    }
    return 0;
}

static int read_line(struct reader *reader, const char *text, struct error *error)
{
    reader->lines = xextend(reader->lines, reader->line_count++, sizeof *reader->lines);
    struct strv *words = &reader->lines[reader->line_count - 1];
    int offset = 0;

    if (shell_split(text, words, error) < 0)
        return -1;
    if (words->count == 0)
        return 0;
    if (words->count == 1)
        return error_set(error, "no program follows the ranks");
    if (strcmp(words->items[0], "*") == 0) {
        if (reader->others)
            return error_set(error, "only one line can be for *");
        reader->others = reader->line_count;
        return 0;
    }
    for (char *ranges = words->items[0]; ranges;)
        if (assign(reader, strsep(&ranges, ","), &offset, error) < 0)
            return -1;
    return 0;
}

static int read_lines(struct reader *reader, const char *path, struct error *error)
{
    struct strv lines = {0};
    struct buffer whole = {0};
    int result = file_read_lines(path, &lines, error);

    for (size_t i = 0; result == 0 && i < lines.count; i++) {
        size_t length = strlen(lines.items[i]);
        bool goes_on = length > 0 && lines.items[i][length - 1] == '\\' &&
                       lines.items[i][0] != '#' && i + 1 < lines.count;

        buffer_printf(&whole, "%.*s ", (int)(length - goes_on), lines.items[i]);
        if (goes_on)
            continue;
        if ((result = read_line(reader, whole.data, error)) < 0)
            error_set(error, "%s:%zu: %s", path, i + 1, error->text);
        buffer_release(&whole);
    }
    strv_release(&lines);
    return result;
}

/* Returns whether the words depend on the rank. */
static bool fill_in(const struct strv *line, int rank, int offset, struct strv *words)
{
    bool varies = false;

    for (size_t i = 1; i < line->count; i++) {
        struct buffer word = {0};

        for (const char *at = line->items[i]; *at; at++) {
            if (*at == '%' && (at[1] == 't' || at[1] == 'o')) {
                buffer_printf(&word, "%d", *++at == 't' ? rank : offset);
                varies = true;
            } else {
                buffer_append(&word, at, 1);
            }
        }
        strv_adopt(words, buffer_take(&word));
    }
    return varies;
}

static int complete(struct reader *reader, const char *path, struct error *error)
{
    while (reader->ranks < (size_t)MAX(reader->size, 1))
        reader->roles = xextend(reader->roles, reader->ranks++, sizeof *reader->roles);
    for (size_t rank = 0; rank < reader->ranks; rank++) {
        if (!reader->roles[rank].line && !reader->others)
            return error_set(error, "%s has no program for rank %zu", path, rank);
        if (!reader->roles[rank].line)
            reader->roles[rank] = (struct role){reader->others, (int)rank};
    }
    return 0;
}

int multi_prog_read(const char *path, int size, char *const *extra, multi_prog_fn *take,
                    void *context, struct error *error)
{
    struct reader reader = {.size = size};
    int result = read_lines(&reader, path, error) < 0 ? -1 : complete(&reader, path, error);
    size_t runs = 0;
    size_t bytes = 0;

    for (size_t first = 0, end; result == 0 && reader.lines && first < reader.ranks; first = end) {
        struct role role = reader.roles[first];
        struct strv words = {0};
        bool varies = fill_in(&reader.lines[role.line - 1], (int)first, role.offset, &words);

        for (end = first + 1; !varies && end < reader.ranks && reader.roles[end].line == role.line;)
            end++;
        strv_add_all(&words, extra);
        for (size_t i = 0; i < words.count; i++)
            bytes += sizeof(char *) + strlen(words.items[i]);
        if (++runs > MOST_RUNS)
            result = error_set(error, "%s makes more than %d command lines", path, MOST_RUNS);
        else if (bytes > MOST_BYTES)
            result = error_set(error, "%s makes more than %d MiB of command lines", path,
                               MOST_BYTES >> 20);
        else
            take(context, &words, (int)(end - first));
        strv_release(&words);
    }
    for (size_t i = 0; i < reader.line_count; i++)
        strv_release(&reader.lines[i]);
    free(reader.lines);
    free(reader.roles);
    return result;
}
