#include "launcher/farm/score.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    LONGEST_QUOTE = 200,
    MINUTE = 60,
    HOUR = 60 * MINUTE
};

struct failure {
    int number;
    char *text;
};

struct score {
    int skipped;
    int succeeded;
    int failed;
    struct failure *failures;
    int first_number;
    int first_status;
};

struct score *score_create(void)
{
    return xcalloc(1, sizeof(struct score));
}

void score_destroy(struct score *score)
{
    if (!score)
        return;
    for (int i = 0; i < score->failed; i++)
        free(score->failures[i].text);
    free(score->failures);
    free(score);
}

void score_skip(struct score *score)
{
    score->skipped++;
}

/* The caller frees the result. */
static char *describe(const struct farm_line *line, int status, const char *why)
{
    size_t length = strnlen(line->text, LONGEST_QUOTE);
    char *code = xasprintf("status %d", status);

    while (length > 0 && (line->text[length] & 0xc0) == 0x80) /* inside a character */
        length--;
    bool says_status = strstr(why, code);
    char *text =
        xasprintf("%s%s%s%s: %.*s%s", why, says_status ? "" : " (", says_status ? "" : code,
                  says_status ? "" : ")", (int)length, line->text, line->text[length] ? "..." : "");
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' && *at != '\t')
            *at = '?';
    free(code);
    return text;
}

void score_add(struct score *score, const struct farm_line *line, int status, const char *why)
{
    if (status == 0) {
        score->succeeded++;
        return;
    }
    if (score->failed == 0 || line->number < score->first_number) {
        score->first_number = line->number;
        score->first_status = status;
    }
    score->failures = xextend(score->failures, (size_t)score->failed, sizeof *score->failures);
    score->failures[score->failed++] = (struct failure){line->number, describe(line, status, why)};
}

int score_count(const struct score *score)
{
    return score->skipped + score->succeeded + score->failed;
}

int score_status(const struct score *score)
{
    return score->first_status;
}

bool score_is_flawless(const struct score *score, struct score_outlook outlook)
{
    return outlook.is_final && score->succeeded == outlook.lines;
}

static void print_duration(double seconds, struct buffer *text)
{
    long long whole = (long long)(seconds + 0.5);

    if (whole >= HOUR)
        buffer_printf(text, "%lld h %lld min", whole / HOUR, whole % HOUR / MINUTE);
    else if (whole >= MINUTE)
        buffer_printf(text, "%lld min %lld s", whole / MINUTE, whole % MINUTE);
    else
        buffer_printf(text, "%.*f s", seconds < 10, seconds);
}

void score_print_progress(const struct score *score, struct score_outlook outlook,
                          struct buffer *text)
{
    int done = score_count(score);
    int ran = done - score->skipped;

    buffer_printf(text, "%d of %d%s lines done, ", done, outlook.lines,
                  outlook.is_final ? "" : "+");
    if (score->failed)
        buffer_printf(text, "%d failed, ", score->failed);
    buffer_printf(text, "%d running", outlook.running);
    if (ran == 0 || !outlook.is_final)
        return;
    buffer_printf(text, ", about ");
    print_duration(outlook.seconds / ran * (outlook.lines - done), text);
    buffer_printf(text, " left");
}

static int compare_failures(const void *a, const void *b)
{
    return ((const struct failure *)a)->number - ((const struct failure *)b)->number;
}

void score_print_summary(struct score *score, struct score_outlook outlook, struct buffer *text)
{
    int unfinished = outlook.lines - score_count(score);

    if (score->failed > 0)
        qsort(score->failures, (size_t)score->failed, sizeof *score->failures, compare_failures);
    for (int i = 0; i < score->failed; i++)
        buffer_printf(text, "muster: line %d %s\n", score->failures[i].number,
                      score->failures[i].text);
    buffer_printf(text, "muster: %d of %d%s line%s succeeded in ", score->succeeded, outlook.lines,
                  outlook.is_final ? "" : "+", outlook.lines == 1 ? "" : "s");
    print_duration(outlook.seconds, text);
    if (score->skipped)
        buffer_printf(text, ", %d had before", score->skipped);
    if (score->failed)
        buffer_printf(text, ", %d failed", score->failed);
    if (unfinished > 0)
        buffer_printf(text, ", %d did not finish", unfinished);
    buffer_printf(text, "\n");
}
