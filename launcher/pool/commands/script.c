#include "launcher/pool/commands/script.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static size_t prefix_length(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
}

int script_clean(struct buffer *script, const char *name, struct error *error)
{
    if (script->size > 0 && strlen(script->data) != script->size)
        return error_set(error,
                         "%s is not plain text; if it is UTF-16, save it as UTF-8, and if it is "
                         "a program, submit it with --wrap",
                         name);
    const char *text = script->size ? script->data : "";
    const char *ends = strchr(text, '\n') ? "\n" : "\r";
    struct buffer clean = {0};

    while (*(text += prefix_length(text, BYTE_ORDER_MARK))) {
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

static size_t space_length(const char *text)
{
    return *text == ' ' || *text == '\t' ? 1 : prefix_length(text, NO_BREAK_SPACE);
}

static const char *skip_space(const char *text)
{
    while (space_length(text))
        text += space_length(text);
    return text;
}

/* As sbatch does: quotes of either kind group, a backslash escapes, and # starts a comment. */
static int split_words(const char *at, struct strv *words, struct error *error)
{
    while (*(at = skip_space(at)) != '\n' && *at != '#') {
        struct buffer word = {0};
        char quote = 0;

        for (; *at != '\n' && (quote || (*at != '#' && !space_length(at))); at++) {
            if (*at == '\\' && at[1] != '\n')
                buffer_append(&word, ++at, 1);
            else if (quote ? *at == quote : *at == '"' || *at == '\'')
                quote = (char)(quote ? 0 : *at);
            else
                buffer_append(&word, at, 1);
        }
        strv_adopt(words, buffer_take(&word));
        if (quote)
            return error_set(error, "the quote %c is not closed", quote);
    }
    return 0;
}

int script_read_directives(const char *script, const char *name,
                           int (*take)(void *context, int line, const struct strv *words,
                                       struct error *error),
                           void *context, struct error *error)
{
    for (int line = 1; *script && strchr("#\n", *skip_space(script));
         line++, script = strchr(script, '\n') + 1) {
        size_t length = prefix_length(script, "#MUSTER") + prefix_length(script, "#SBATCH");
        struct strv words = {0};

        if (!length || !(space_length(script + length) || script[length] == '-'))
            continue;
        strv_adopt(&words, xstrndup(script, length));
        bool has_failed = split_words(script + length, &words, error) < 0 ||
                          take(context, line, &words, error) < 0;
        strv_release(&words);
        if (has_failed)
            return error_set(error, "%s:%d: %s", name, line, error->text);
    }
    return 0;
}
