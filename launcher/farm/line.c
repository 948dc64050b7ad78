#include "launcher/farm/line.h"

#include <string.h>

#include "base/memory.h"

struct line *line_create(int number, const char *text, size_t length)
{
    struct line *line = xmalloc(sizeof *line + length + 1);

    *line = (struct line){number};
    memcpy(line->text, text, length);
    line->text[length] = '\0';
    return line;
}
