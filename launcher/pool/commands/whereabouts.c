#include "launcher/pool/commands/whereabouts.h"

#include <string.h>
#include <unistd.h>

#include "base/wire.h"
#include "launcher/pool/clusters.h"
#include "launcher/pool/commands/client.h"

struct search {
    json_t *filter;
    int type;
    json_t *numbers; /* by cluster, an object with those of its jobs as keys */
    whereabouts_fn *act;
    void *context;
};

static void note_job(void *numbers, json_t *row)
{
    const char *id = wire_name(row, "id");

    json_object_setn_new(numbers, id, strcspn(id, "_."), json_true());
}

static int look(void *context, const char *name, const json_t *status, struct error *error)
{
    struct search *search = context;
    json_t *numbers = json_object();
    json_t *body = json_pack("{s[o]}", "users", json_sprintf("%u", geteuid()));

    json_object_update(body, search->filter);
    json_object_set_new(search->numbers, name, numbers);
    return client_list(search->type, body, note_job, numbers, error);
}

static bool has_job(const json_t *numbers, const char *id)
{
    id += strspn(id, "0");
    return json_object_getn(numbers, id, strcspn(id, "_."));
}

static int check_id(const struct search *search, const char *id, bool must_exist,
                    struct error *error)
{
    const char *found = NULL;
    const char *name;
    json_t *numbers;

    json_object_foreach (search->numbers, name, numbers) {
        if (has_job(numbers, id) && found)
            return error_set(error, "both %s and %s have a job %s; say which with -M", found, name,
                             id);
        if (has_job(numbers, id))
            found = name;
    }
    return found || !must_exist
               ? 0
               : error_set(error, "none of the clusters has a job %s of yours", id);
}

static int act_there(void *context, const char *name, const json_t *status, struct error *error)
{
    const struct search *search = context;
    const json_t *given = json_object_get(search->filter, "ids");
    json_t *numbers = json_object_get(search->numbers, name);
    json_t *ids = json_array();
    json_t *filter = json_copy(search->filter);

    for (size_t i = 0; i < json_array_size(given); i++)
        if (has_job(numbers, json_string_value(json_array_get(given, i))))
            json_array_append(ids, json_array_get(given, i));
    for (void *at = json_object_iter(numbers); !given && at;
         at = json_object_iter_next(numbers, at))
        json_array_append_new(ids, json_string(json_object_iter_key(at)));
    json_object_set_new(filter, "ids", ids);
    int result = json_array_size(ids) ? search->act(search->context, filter, error) : 0;
    json_decref(filter);
    return result;
}

static int search_and_act(struct search *search, json_t *answers, struct error *error)
{
    const json_t *ids = json_object_get(search->filter, "ids");
    int result = clusters_tour(answers, look, NULL, search, error);

    for (size_t i = 0; i < json_array_size(ids); i++)
        if (check_id(search, json_string_value(json_array_get(ids, i)),
                     search->type == POOL_ACCT && result == 0, error) < 0)
            return -1;
    /* Those that have not answered are reported already. */
    for (size_t i = json_array_size(answers); i-- > 0;)
        if (!json_object_get(json_array_get(answers, i), "reply"))
            json_array_remove(answers, i);
    struct error first = *error;
    if (clusters_tour(answers, act_there, NULL, search, error) < 0)
        return -1;
    *error = first;
    return result;
}

int whereabouts_each(json_t *filter, bool with_ended, whereabouts_fn *act, void *context,
                     struct error *error)
{
    if (!clusters_are_several())
        return act(context, filter, error);
    struct search search = {filter, with_ended ? POOL_ACCT : POOL_QUEUE, json_object(), act,
                            context};
    json_t *answers = clusters_call(error);
    int result = answers ? search_and_act(&search, answers, error) : -1;

    json_decref(answers);
    json_decref(search.numbers);
    return result;
}
