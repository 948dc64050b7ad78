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
