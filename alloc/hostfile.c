#include "alloc/hostfile.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/rankmap.h"

/* What one line says. */
struct line {
    size_t number;
    struct strv names;
    int slots;
    int capacity;
    char *user;
    int rank; /* -1 outside a rank file */
    char *slot;
    bool names_ended; /* by a count or a setting */
};

static void release_line(struct line *line)
{
    strv_release(&line->names);
    free(line->user);
    free(line->slot);
}

/* The words before any comment. Space around `=` and `:` and inside brackets separates nothing. */
static void split_words(const char *text, struct strv *words)
{
    char *tight = xmalloc(strlen(text) + 1);
    size_t length = 0;

    for (bool in_brackets = false; *text && *text != '#'; text++) {
        size_t gap = strspn(text, " \t");

        in_brackets = *text == '[' || (in_brackets && *text != ']');
        if (gap == 0)
            tight[length++] = *text;
        else if (!in_brackets && length > 0 && !strchr("=:", text[gap]) &&
                 !strchr("=:", tight[length - 1]))
            tight[length++] = ' ';
        text += gap ? gap - 1 : 0;
    }
    tight[length] = '\0';
    strv_split(words, tight, " ");
    free(tight);
}

static bool is_key(const char *word, const char *key)
{
    return strncasecmp(word, key, strlen(key)) == 0 && word[strlen(key)] == '=';
}

static int read_count(const char *value, int *count, struct error *error)
{
    if (*count)
        return error_set(error, "the line gives a count twice");
    return quantity_parse_int(value, 1, RANKMAP_MAX_PER_NODE, count, error);
}

static int read_setting(struct line *line, const char *word, struct error *error)
{
    const char *value = strchr(word, '=') + 1;
    char **text = NULL;

    if (is_key(word, "slots") || is_key(word, "cpu") || is_key(word, "count"))
        return read_count(value, &line->slots, error);
    if (is_key(word, "max_slots") || is_key(word, "max-slots"))
        return read_count(value, &line->capacity, error);
    if (is_key(word, "user") || is_key(word, "username"))
        text = &line->user;
    else if (is_key(word, "slot") && line->rank >= 0 && !value[strspn(value, "0123456789,-:*")] &&
             strlen(value) < HOSTRANGE_MAX_LENGTH)
        text = &line->slot;
    else
        return error_set(
            error, "'%.80s' is not understood; a host takes slots=, max_slots= and user=", word);
    if (text == &line->user && strpbrk(value, ",:[]"))
        return error_set(error, "'%.80s' is not a user name", value);
    free(*text);
    *text = xstrdup(value);
    return 0;
}

/* `3=node`, behind the word "rank". */
static int read_rank(struct line *line, char *word, struct error *error)
{
    char *equals = strchr(word, '=');

    *equals = '\0';
    if (hostrange_expand(equals + 1, &line->names, error) < 0)
        return -1;
    return quantity_parse_int(word, 0, RANKMAP_MAX_RANKS, &line->rank, error);
}

static int read_word(struct line *line, const char *word, struct error *error)
{
    bool is_setting = strchr(word, '=');

    if (is_setting || (line->names.count > 0 && !word[strspn(word, "0123456789")])) {
        line->names_ended = line->names.count > 0;
        return is_setting ? read_setting(line, word, error) : read_count(word, &line->slots, error);
    }
    if (line->names_ended)
        return error_set(error, "'%.80s' follows a count or setting; give each host its own line",
                         word);
    return hostrange_expand(word, &line->names, error);
}

static int read_line(struct line *line, const char *text, struct error *error)
{
    struct strv words = {0};
    size_t next = 0;
    int result = 0;

    split_words(text, &words);
    if (words.count > 1 && strcasecmp(words.items[0], "rank") == 0 &&
        isdigit((unsigned char)words.items[1][0]) && strchr(words.items[1], '=')) {
        result = read_rank(line, words.items[1], error);
        next = 2;
    }
    for (; result == 0 && next < words.count; next++)
        result = read_word(line, words.items[next], error);
    if (result == 0 && line->names.count == 0 && (line->slots || line->capacity || line->user))
        result = error_set(error, "the line names no host");
    if (result == 0 && line->rank >= 0 && (line->names.count != 1 || line->slots))
        result = error_set(error, "write a rank as 'rank N=HOST slot=CORES'");
    strv_release(&words);
    return result;
}

/* Adds one name of the line, which may have a count of its own. */
static int add_name(struct hosts *hosts, const struct line *line, const char *name,
                    struct error *error)
{
    const char *close = strchr(name, ']');
    const char *colon = strchr(close ? close : name, ':');
    bool is_bare_address = colon && colon != strrchr(name, ':');
    bool has_count = colon && !is_bare_address;
    int slots = line->rank >= 0 ? 1 : line->slots;
    struct buffer item = {0};
    size_t count;

    if (has_count && slots)
        return error_set(error, "'%.80s' cannot have a count of its own on this line", name);
    if (!has_count && !slots)
        slots = line->capacity;
    buffer_printf(&item, "%s%s%s", line->user ? line->user : "", line->user ? "@" : "", name);
    if (slots && !is_bare_address)
        buffer_printf(&item, ":%d", slots);
    int result = is_bare_address ? hosts_add(hosts, item.data, slots, error)
                                 : hosts_add_list(hosts, item.data, error);
    buffer_release(&item);
    if (result < 0)
        return -1;
    const struct host_mention *mentions = hosts_mentions(hosts, &count);
    if (line->capacity && mentions[count - 1].ranks > line->capacity)
        return error_set(error, "%d slots are more than max_slots=%d", mentions[count - 1].ranks,
                         line->capacity);
    return 0;
}

static int add_line(struct hosts *hosts, const struct line *line, struct error *error)
{
    for (size_t i = 0; i < line->names.count; i++) {
        if (add_name(hosts, line, line->names.items[i], error) < 0)
            return -1;
        hosts_limit_last(hosts, line->capacity);
        if (line->slot)
            hosts_pin_last(hosts, line->slot);
    }
    return 0;
}

static int compare_ranks(const void *a, const void *b)
{
    return ((const struct line *)a)->rank - ((const struct line *)b)->rank;
}

static int add_ranks(struct hosts *hosts, const char *path, struct line *ranks, size_t count,
                     struct error *error)
{
    qsort(ranks, count, sizeof *ranks, compare_ranks);
    for (size_t i = 0; i < count; i++) {
        if (ranks[i].rank < (int)i)
            error_set(error, "rank %d is listed twice", ranks[i].rank);
        else if (ranks[i].rank > (int)i)
            error_set(error, "rank %d is listed, but rank %zu is not", ranks[i].rank, i);
        else if (add_line(hosts, &ranks[i], error) == 0)
            continue;
        return error_set(error, "%s:%zu: %s", path, ranks[i].number, error->text);
    }
    return 0;
}

int hostfile_parse(struct hosts *hosts, const char *path, const struct strv *lines,
                   bool *names_ranks, struct error *error)
{
    struct line *ranks = NULL;
    size_t rank_count = 0;
    size_t host_lines = 0;
    int result = 0;

    for (size_t i = 0; result == 0 && i < lines->count; i++) {
        struct line line = {.number = i + 1, .rank = -1};

        result = read_line(&line, lines->items[i], error);
        if (line.rank >= 0) {
            ranks = xextend(ranks, rank_count, sizeof *ranks);
            ranks[rank_count++] = line;
        } else {
            host_lines += line.names.count > 0;
            result = result < 0 ? -1 : add_line(hosts, &line, error);
            release_line(&line);
        }
        if (result == 0 && rank_count > 0 && host_lines > 0)
            result = error_set(error, "the file mixes 'rank' lines with plain hosts");
        if (result < 0)
            error_set(error, "%s:%zu: %s", path, i + 1, error->text);
    }
    if (result == 0 && rank_count > 0)
        result = add_ranks(hosts, path, ranks, rank_count, error);
    else if (result == 0 && host_lines == 0)
        result = error_set(error, "%s names no host", path);
    *names_ranks = rank_count > 0;
    for (size_t i = 0; i < rank_count; i++)
        release_line(&ranks[i]);
    free(ranks);
    return result;
}

int hostfile_read(struct hosts *hosts, const char *path, bool *names_ranks, struct error *error)
{
    struct strv lines = {0};
    int result = file_read_lines(path, &lines, error);

    if (result == 0)
        result = hostfile_parse(hosts, path, &lines, names_ranks, error);
    strv_release(&lines);
    return result;
}
