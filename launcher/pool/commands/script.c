#include "launcher/pool/commands/script.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/shell.h"

enum {
    MAX_SCRIPT = 4 << 20
};

static size_t prefix_length(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
}

int script_clean(struct buffer *script, const char *name, struct error *error)
{
    if (script->size > 0 && strlen(script->data) != script->size)
        return error_set(
            error, "%s " FILE_NOT_TEXT ", and if it is a program, submit it with --wrap", name);
    const char *text = script->size ? script->data : "";
    const char *ends = strchr(text, '\n') ? "\n" : "\r";
    struct buffer clean = {0};

    while (*(text += file_measure_mark(text))) {
        size_t length = strcspn(text, ends);
        const char *next = text + length + (text[length] != '\0');

        while (length > 0 && text[length - 1] == '\r')
            length--;
        buffer_append(&clean, text, length);
        buffer_append(&clean, "\n", 1);
        text = next;
    }
    buffer_release(script);
    *script = clean;
    return clean.size > 0 && clean.data[strspn(clean.data, " \t\n")]
               ? 0
               : error_set(error, "%s is empty", name);
}

int script_load(const char *path, struct buffer *script, struct error *error)
{
    bool is_file = path && strcmp(path, "-") != 0;
    const char *name = is_file ? path : "stdin";

    if (!path && isatty(STDIN_FILENO))
        return error_set(error, "no script: name a file, pipe one in, or use --wrap");
    if (is_file && file_read(path, MAX_SCRIPT + 1, script, error) < 0)
        return -1;
    if (!is_file && file_read_fd(STDIN_FILENO, MAX_SCRIPT + 1, script) < 0)
        return error_system(error, "cannot read stdin");
    if (script->size > MAX_SCRIPT)
        return error_set(error, "%s is larger than %d MiB", name, MAX_SCRIPT >> 20);
    return script_clean(script, name, error);
}

int script_read_directives(const char *script, const char *name,
                           int (*take)(void *context, int line, const struct strv *words,
                                       struct error *error),
                           void *context, struct error *error)
{
    for (int line = 1; *script && strchr("#\n", *shell_skip_space(script));
         line++, script = strchr(script, '\n') + 1) {
        size_t length = prefix_length(script, "#MUSTER") + prefix_length(script, "#SBATCH");
        struct strv words = {0};

        if (!length ||
            !(shell_skip_space(script + length) != script + length || script[length] == '-'))
            continue;
        strv_adopt(&words, xstrndup(script, length));
        bool has_failed = shell_split(script + length, &words, error) < 0 ||
                          take(context, line, &words, error) < 0;
        strv_release(&words);
        if (has_failed)
            return error_set(error, "%s:%d: %s", name, line, error->text);
    }
    return 0;
}
