#include "base/shell.h"

#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"

char *shell_quote(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-./,:@";
    struct buffer quoted = {0};
    size_t length = strspn(word, plain);

    /* Behind an option's name, the sign means nothing to a shell. */
    while (*word == '-' && word[length] == '=')
        length += 1 + strspn(word + length + 1, plain);
    if (*word && !word[length])
        return xstrdup(word);
    buffer_printf(&quoted, "'");
    for (; *word; word++)
        buffer_printf(&quoted, strchr("'!\\", *word) ? "'\\%c'" : "%c", *word);
    buffer_printf(&quoted, "'");
    return buffer_take(&quoted);
}

const char *shell_skip_space(const char *text)
{
    while (*text == ' ' || *text == '\t' || strncmp(text, "\xc2\xa0", 2) == 0)
        text += *text == '\xc2' ? 2 : 1;
    return text;
}

int shell_split(const char *text, struct strv *words, struct error *error)
{
    for (const char *at = text; !strchr("\n#", *(at = shell_skip_space(at)));) {
        struct buffer word = {0};
        char quote = 0;

        for (; !strchr("\n", *at) && (quote || (*at != '#' && shell_skip_space(at) == at)); at++) {
            if (*at == '\\' && !strchr("\n", at[1]))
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
