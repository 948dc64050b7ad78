#include "pool/dependency.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/strv.h"

enum {
    DESCRIBED_BYTES = 200
};

enum kind {
    AFTER,
    AFTER_OK,
    AFTER_NOT_OK,
    AFTER_ANY,
    SINGLETON
};

static const char *const kind_names[] = {"after", "afterok", "afternotok", "afterany", "singleton"};

struct term {
    enum kind kind;
    enum dependency_verdict verdict;
    struct id id; /* a singleton's is the namesake that it waits for */
};

struct dependency {
    struct term *terms;
    size_t count;
    bool any; /* one term is enough */
};

static struct term *add_term(struct dependency *dependency, enum kind kind)
{
    dependency->terms = xextend(dependency->terms, dependency->count, sizeof(struct term));
    dependency->terms[dependency->count].kind = kind;
    return &dependency->terms[dependency->count++];
}

/* A bare ID means afterany, as it does to sbatch. */
static int parse_clause(struct dependency *dependency, const char *clause, struct error *error)
{
    struct strv words = {0};
    bool bare = isdigit((unsigned char)*clause);
    size_t kind = bare ? AFTER_ANY : AFTER;
    int result = 0;

    strv_split(&words, clause, ":");
    while (!bare && words.count > 0 && kind <= SINGLETON &&
           strcmp(kind_names[kind], words.items[0]) != 0)
        kind++;
    if (kind > SINGLETON || (!bare && (kind == SINGLETON) != (words.count == 1)) || !words.count)
        result = error_set(error,
                           "'%.100s' is not a dependency: use after:ID, afterok:ID, "
                           "afternotok:ID, afterany:ID or singleton",
                           clause);
    else if (kind == SINGLETON)
        add_term(dependency, SINGLETON);
    for (size_t i = !bare; result == 0 && i < words.count; i++)
        result = id_parse(words.items[i], &add_term(dependency, (enum kind)kind)->id, error);
    strv_release(&words);
    return result;
}

struct dependency *dependency_parse(const char *text, struct error *error)
{
    struct dependency *dependency = xcalloc(1, sizeof *dependency);
    struct strv clauses = {0};
    int result = 0;

    dependency->any = strchr(text, '?');
    strv_split(&clauses, text, ",?");
    if (dependency->any && strchr(text, ','))
        result = error_set(error, "a dependency cannot have both ',' for all and '?' for any");
    else if (clauses.count == 0)
        result = parse_clause(dependency, text, error);
    for (size_t i = 0; result == 0 && i < clauses.count; i++)
        result = parse_clause(dependency, clauses.items[i], error);
    strv_release(&clauses);
    if (result == 0)
        return dependency;
    dependency_destroy(dependency);
    return NULL;
}

void dependency_destroy(struct dependency *dependency)
{
    if (dependency)
        free(dependency->terms);
    free(dependency);
}

static enum dependency_verdict judge_term(struct term *term, const struct dependency_source *source,
                                          struct error *why)
{
    struct progress progress;

    if (term->kind == SINGLETON) {
        term->id = (struct id){source->namesake(source->context), ID_NONE, ID_NONE};
        return term->id.number ? DEPENDENCY_WAITS : DEPENDENCY_MET;
    }
    if (source->look(source->context, term->id, &progress, why) < 0)
        return DEPENDENCY_UNKNOWN_JOB;
    if (!(term->kind == AFTER ? progress.started : progress.ended))
        return DEPENDENCY_WAITS;
    if (term->kind != (progress.succeeded ? AFTER_NOT_OK : AFTER_OK))
        return DEPENDENCY_MET;
    error_set(why, "its dependency %s:%s can never be met", kind_names[term->kind],
              id_format(term->id).text);
    return DEPENDENCY_NEVER;
}

enum dependency_verdict dependency_judge(struct dependency *dependency, int64_t number,
                                         const struct dependency_source *source, struct error *why)
{
    size_t tally[DEPENDENCY_UNKNOWN_JOB + 1] = {0};

    for (size_t i = 0; i < dependency->count; i++) {
        struct term *term = &dependency->terms[i];

        if (term->verdict == DEPENDENCY_WAITS && (!number || term->id.number == number)) {
            term->verdict = judge_term(term, source, why);
            if (term->verdict == DEPENDENCY_UNKNOWN_JOB)
                return DEPENDENCY_UNKNOWN_JOB;
            if (term->verdict == DEPENDENCY_WAITS && term->id.number != number)
                source->watch(source->context, term->id.number);
        }
        tally[term->verdict]++;
    }
    enum dependency_verdict decisive = dependency->any ? DEPENDENCY_MET : DEPENDENCY_NEVER;
    if (tally[decisive] > 0)
        return decisive;
    if (tally[DEPENDENCY_WAITS] > 0)
        return DEPENDENCY_WAITS;
    return dependency->any ? DEPENDENCY_NEVER : DEPENDENCY_MET;
}

char *dependency_describe(const struct dependency *dependency)
{
    struct buffer text = {0};

    for (size_t i = 0; i < dependency->count; i++) {
        const struct term *term = &dependency->terms[i];

        if (term->verdict != DEPENDENCY_WAITS)
            continue;
        if (text.size > 0)
            buffer_printf(&text, dependency->any ? "?" : ",");
        if (text.size > DESCRIBED_BYTES) {
            buffer_printf(&text, "...");
            break;
        }
        buffer_printf(&text, term->kind == SINGLETON ? "%s (job %s)" : "%s:%s",
                      kind_names[term->kind], id_format(term->id).text);
    }
    return buffer_take(&text);
}
