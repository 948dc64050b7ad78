#include "launcher/farm/line.h"

#include <string.h>

#include "base/memory.h"

struct farm_line *farm_line_create(int number, const char *text, size_t length)
{
    struct farm_line *line = xmalloc(sizeof *line + length + 1);

    *line = (struct farm_line){number};
    memcpy(line->text, text, length);
    line->text[length] = '\0';
    return line;
}
