#include "base/ini.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"

/* Ends the text there, and returns it without the blanks around it. */
static char *trim(char *text, char *end)
{
    while (end > text && isblank((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return text + strspn(text, " \t");
}

static char *cut_comment(char *text)
{
    char *end = text;

    while (*end && !(strchr(";#", *end) && (end == text || isblank((unsigned char)end[-1]))))
        end++;
    return trim(text, end);
}

/* Some editors curl the quotes. */
static const char *unquote(char *value)
{
    static const char *const quotes[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};
    size_t length = strlen(value);

    for (size_t i = 0; i < LENGTH(quotes); i++) {
        size_t size = strlen(quotes[i][0]);

        if (length >= 2 * size && strncmp(value, quotes[i][0], size) == 0 &&
            strcmp(value + length - size, quotes[i][1]) == 0) {
            value[length - size] = '\0';
            return value + size;
        }
    }
    return value;
}

int ini_split(char *text, struct ini_line *line, struct error *error)
{
    *line = (struct ini_line){0};
    if (!*(text = cut_comment(text)))
        return 0;
    bool is_heading = *text == '[';
    char *mark = strpbrk(text, is_heading ? "]" : "=:");

    if (!mark || (is_heading && mark[1]))
        return error_set(error, "'%.60s' is neither [SECTION] nor NAME = VALUE", text);
    if (is_heading) {
        line->heading = trim(text + 1, mark);
    } else {
        line->value = unquote(mark + 1 + strspn(mark + 1, " \t"));
        line->key = trim(text, mark);
    }
    return 0;
}

bool ini_spells(const char *text, const char *name)
{
    for (;; text++, name++) {
        text += strspn(text, "_- \t");
        if (!*text || tolower((unsigned char)*text) != tolower((unsigned char)*name))
            return !*text && !*name;
    }
}

int ini_parse_flag(const char *text, bool *flag, struct error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};

    for (size_t i = 0; i < LENGTH(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *flag = i % 2;
            return 0;
        }
    return error_set(error, "'%.60s' is neither yes nor no", text);
}
