#include "launcher/commands/atlas.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/wire.h"
#include "launcher/job/job.h"
#include "launcher/protocol.h"

struct atlas {
    struct queue kinds; /* of hardware */
    struct hardware *common;
    struct hosts *known;
    struct hardware **of_known;
};

struct atlas *atlas_create(void)
{
    struct atlas *atlas = xcalloc(1, sizeof *atlas);

    atlas->known = hosts_create();
    return atlas;
}

void atlas_destroy(struct atlas *atlas)
{
    if (!atlas)
        return;
    while (atlas->kinds.count > 0)
        hardware_destroy(queue_pop(&atlas->kinds));
    queue_release(&atlas->kinds);
    hosts_destroy(atlas->known);
    free(atlas->of_known);
    free(atlas);
}

/* Takes the hardware, for all hosts from `first` on. NULL is a failure. */
static int assign(struct atlas *atlas, size_t first, struct hardware *hardware)
{
    if (!hardware)
        return -1;
    queue_push(&atlas->kinds, hardware);
    atlas->of_known =
        xreallocarray(atlas->of_known, hosts_count(atlas->known) + 1, sizeof(struct hardware *));
    for (size_t i = first; i < hosts_count(atlas->known); i++)
        atlas->of_known[i] = hardware;
    return 0;
}

int atlas_add(struct atlas *atlas, const char *value, struct error *error)
{
    /* A synthetic description has an = only inside parentheses. */
    size_t length = strcspn(value, "=(/");
    size_t first = hosts_count(atlas->known);
    size_t mentions_before;
    size_t mentions;

    if (value[length] != '=' || access(value, F_OK) == 0) {
        if (atlas->common)
            return error_set(error,
                             "only one is for all nodes; name the others' hosts, as in n1=FILE");
        return assign(atlas, first, atlas->common = hardware_load(value, error));
    }
    char *list = xstrndup(value, length);
    hosts_mentions(atlas->known, &mentions_before);
    int result = hosts_add_list(atlas->known, list, error);
    hosts_mentions(atlas->known, &mentions);
    if (result == 0 && mentions - mentions_before != hosts_count(atlas->known) - first)
        result = error_set(error, "a host of %s has two topologies", list);
    free(list);
    return result < 0 ? -1 : assign(atlas, first, hardware_load(value + length + 1, error));
}

int atlas_suggest_hosts(const struct atlas *atlas, struct request *request, struct error *error)
{
    const struct shape *shape = &request->shape;
    int count = shape->most_nodes;
    int result = 0;

    if (!count && shape->ranks_per_node)
        count = (shape->ranks + shape->ranks_per_node - 1) / shape->ranks_per_node;
    if (request->hosts || site_detect() != SITE_NONE ||
        (hosts_count(atlas->known) == 0 && (!atlas->common || count < 2)))
        return 0;
    request->hosts = hosts_create();
    for (size_t i = 0; result == 0 && i < hosts_count(atlas->known); i++)
        result = hosts_add(request->hosts, hosts_at(atlas->known, i).name, 0, error);
    for (int i = (int)hosts_count(atlas->known); result == 0 && atlas->common && i < count; i++) {
        char *name = xasprintf("node%d", i + 1);

        result = hosts_add(request->hosts, name, 0, error);
        free(name);
    }
    return result;
}

const struct hardware *atlas_find(const struct atlas *atlas, const char *host)
{
    int index = hosts_find(atlas->known, host);

    return index >= 0 ? atlas->of_known[index] : atlas->common;
}

static int take_findings(struct atlas *atlas, const json_t *findings, struct error *error)
{
    const char *kind;
    json_t *description;

    json_object_foreach (json_object_get(findings, "kinds"), kind, description) {
        size_t first = hosts_count(atlas->known);
        const char *host;
        json_t *its_kind;

        json_object_foreach (json_object_get(findings, "hosts"), host, its_kind) {
            if (strcmp(json_string_value(its_kind), kind) == 0 &&
                hosts_add(atlas->known, host, 0, error) < 0)
                return -1;
        }
        if (assign(atlas, first, hardware_from_json(description, error)) < 0)
            return -1;
    }
    return 0;
}

/* A request that reaches the hosts of which nothing is known, as the user's own would. */
static struct request *make_survey(const struct atlas *atlas, const struct request *request,
                                   const struct roster *roster)
{
    struct request *survey = request_create();
    struct error already_checked;

    request_add_part(survey);
    survey->hosts = hosts_create();
    for (int i = 0;
         i < roster->wanted + request->spare_nodes && i < (int)hosts_count(roster->hosts); i++) {
        struct host host = hosts_at(roster->hosts, (size_t)i);
        char *login =
            xasprintf("%s%s%s", host.user ? host.user : "", host.user ? "@" : "", host.name);

        if (!atlas_find(atlas, host.name))
            hosts_add(survey->hosts, login, 0, &already_checked);
        free(login);
    }
    strv_add_all(&survey->rsh, request->rsh.items);
    survey->spare_nodes = request->spare_nodes;
    survey->node_timeout = request->node_timeout;
    survey->fanout = request->fanout;
    survey->stage = request->stage;
    survey->card_agent = request->card_agent ? xstrdup(request->card_agent) : NULL;
    return survey;
}

bool atlas_complete(struct atlas *atlas, const struct request *request, const struct roster *roster,
                    const char *hostname, int *status)
{
    struct request *survey = make_survey(atlas, request, roster);
    size_t unknown = hosts_count(survey->hosts);
    json_t *findings = NULL;
    struct error error;
    int result = 0;
    bool goes_on = true;

    if (unknown == 1 && roster->site == SITE_NONE &&
        roster_is_this_machine(hosts_at(survey->hosts, 0).name, hostname))
        result = assign(atlas, hosts_count(atlas->known),
                        atlas->common = hardware_discover(false, &error));
    else if (unknown > 0 && (goes_on = (*status = job_survey(survey, &findings)) == 0 && findings))
        result = take_findings(atlas, findings, &error);
    if (result < 0) {
        fprintf(stderr, "muster: %s\n", error.text);
        *status = STATUS_ERROR;
    }
    json_decref(findings);
    request_destroy(survey);
    return goes_on && result == 0;
}
