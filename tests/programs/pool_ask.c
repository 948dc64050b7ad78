/* pool_ask [REQUEST BODY]...
 *
 * Makes any requests of a pool over one link, by their names below or their numbers, and prints
 * each frame of the answers as a line of JSON.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "launcher/pool/link.h"

static const struct {
    const char *name;
    enum pool_message type;
} names[] = {
    {"submit", POOL_SUBMIT},     {"hold", POOL_HOLD},       {"resume", POOL_RESUME},
    {"open", POOL_OPEN},         {"release", POOL_RELEASE}, {"wait", POOL_WAIT},
    {"cancel", POOL_CANCEL},     {"queue", POOL_QUEUE},     {"estimate", POOL_ESTIMATE},
    {"clusters", POOL_CLUSTERS}, {"records", POOL_RECORDS},
};

static int find_type(const char *word)
{
    for (size_t i = 0; i < LENGTH(names); i++)
        if (strcmp(word, names[i].name) == 0)
            return names[i].type;
    return (int)strtol(word, NULL, 10);
}

static void print(const json_t *body)
{
    json_dumpf(body, stdout, JSON_COMPACT);
    puts("");
}

static void print_frame(void *context, struct frame *frame)
{
    print(frame_body(frame));
}

int main(int argc, char **argv)
{
    struct error error;
    struct pool_link *link = pool_link_open(&error);
    bool works = link;

    for (int i = 1; works && i + 1 < argc; i += 2) {
        json_t *body = json_loads(argv[i + 1], JSON_ALLOW_NUL, NULL);
        json_t *reply =
            pool_link_ask(link, find_type(argv[i]), body, "true", 4, print_frame, NULL, &error);

        if ((works = reply))
            print(reply);
        json_decref(reply);
    }
    if (!works)
        fprintf(stderr, "%s\n", error.text);
    pool_link_close(link);
    return works ? 0 : 125;
}
