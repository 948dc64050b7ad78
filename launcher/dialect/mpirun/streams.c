/* Labels, and files for the ranks' output. */
#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/env.h"
#include "launcher/dialect/mpirun/call.h"

#define OPEN_MPI_TAG "[1,%1t]<%s>: "

/* Gives an option one of Hydra's patterns. `fields` has each letter, and then what it becomes. */
static int set_pattern(struct call *call, const char *note, const char *option,
                       const char *const *fields, struct error *error)
{
    const char *text = env_get(&call->notes, note);
    struct buffer pattern = {0};

    for (const char *at = text; at && *at; at++) {
        const char *const *field = fields;

        if (*at != '%') {
            buffer_append(&pattern, at, 1);
            continue;
        }
        while (*field && **field != at[1])
            field++;
        if (!*field) {
            buffer_release(&pattern);
            return error_set(error, "%.2s is not supported in the pattern '%s'", at, text);
        }
        buffer_printf(&pattern, "%s", *field + 1);
        at++;
    }
    if (pattern.size > 0)
        line_set(call->line, option, pattern.data);
    buffer_release(&pattern);
    return 0;
}

/* The files are PATH, `before`, the rank, and an ending for each stream. */
static void set_files(struct call *call, const char *path, const char *before, const char *out,
                      const char *err)
{
    int width = snprintf(NULL, 0, "%lld", berths_count_ranks(call));
    struct buffer start = {0};

    for (const char *at = path; *at; at++)
        buffer_append(&start, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    buffer_printf(&start, "%s%%%dt", before, width);
    line_setf(call->line, "output", "%s%s", start.data, out);
    line_setf(call->line, "error", "%s%s", start.data, err);
    buffer_release(&start);
}

static void set_folder(struct call *call, const char *path)
{
    set_files(call, path, "/1/rank.", "/stdout", "/stderr");
}

static int read_directive(struct call *call, const char *word, struct error *error)
{
    const char *value = strchr(word, '=');

    if (strcasecmp(word, "tag") == 0)
        line_set(call->line, "label-format", OPEN_MPI_TAG);
    else if (strcasecmp(word, "raw") == 0)
        line_set(call->line, "unbuffered", NULL);
    else if (value && value[1] && strncasecmp(word, "dir", strlen("dir")) == 0)
        set_folder(call, value + 1);
    else if (value && value[1] && strncasecmp(word, "file", strlen("file")) == 0)
        set_files(call, value + 1, ".", ".out", ".err");
    else if (strcasecmp(word, "nocopy") != 0)
        return error_set(error, "'%s' is not supported", word);
    return 0;
}

static int read_directives(struct call *call, struct error *error)
{
    const char *folder = env_get(&call->notes, "output-folder");
    struct strv words = {0};
    int result = 0;

    strv_split(&words, folder, ":");
    if (words.count > 0)
        set_folder(call, words.items[0]);
    size_t first = words.count > 0;
    strv_split(&words, env_get(&call->notes, "output"), ":,");
    for (size_t i = first; result == 0 && i < words.count; i++)
        result = read_directive(call, words.items[i], error);
    strv_release(&words);
    return result < 0 ? error_set(error, "--output: %s", error->text) : 0;
}

int streams_translate(struct call *call, struct error *error)
{
    static const char *const in_label[] = {"r%1t", "g0", NULL};
    static const char *const in_name[] = {"r%t", "h%N", "p%n", "g0", "%%%", NULL};

    if (env_get(&call->notes, "tag"))
        line_set(call->line, "label-format", OPEN_MPI_TAG);
    if (env_get(&call->notes, "rank-label"))
        line_set(call->line, "label-format", "[%1t] ");
    if (set_pattern(call, "label", "label-format", in_label, error) < 0 ||
        set_pattern(call, "outfile", "output", in_name, error) < 0 ||
        set_pattern(call, "errfile", "error", in_name, error) < 0)
        return -1;
    return read_directives(call, error);
}
