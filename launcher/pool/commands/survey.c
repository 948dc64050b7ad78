#include "launcher/pool/commands/survey.h"

#include <string.h>

#include "base/wire.h"
#include "launcher/pool/canvass.h"
#include "launcher/pool/clusters.h"
#include "launcher/pool/commands/client.h"

struct survey {
    int type;
    json_t *body;
    const struct survey_taker *taker;
    char *cluster; /* whose rows are coming, if there are several */
    int64_t rows;  /* of that one */
    char *reader;  /* a cluster that reaches the central database, or NULL */
};

static void begin(struct survey *survey, const char *cluster)
{
    if (!cluster || (survey->cluster && strcmp(survey->cluster, cluster) == 0))
        return;
    free(survey->cluster);
    survey->cluster = xstrdup(cluster);
    survey->rows = 0;
    if (survey->taker->begin)
        survey->taker->begin(survey->taker->context, cluster);
}

static bool is_full(const struct survey *survey)
{
    return wire_int64(survey->body, "limit") > 0 &&
           survey->rows >= wire_int64(survey->body, "limit");
}

static void take(void *context, json_t *row)
{
    struct survey *survey = context;

    if (survey->cluster && !*wire_name(row, "cluster"))
        json_object_set_new(row, "cluster", json_string(survey->cluster));
    if (survey->cluster)
        begin(survey, wire_name(row, "cluster"));
    if (is_full(survey))
        return;
    survey->rows++;
    survey->taker->take(survey->taker->context, row);
}

/* Takes the reference to the members that it adds to the request. */
static int list(struct survey *survey, int type, json_t *more, struct error *error)
{
    json_object_update_missing(more, survey->body);
    return client_list(type, more, take, survey, error);
}

static int list_cluster(void *context, const char *name, const json_t *status, struct error *error)
{
    struct survey *survey = context;

    begin(survey, name);
    return list(survey, survey->type, json_object(), error);
}

static bool reaches_database(const json_t *status)
{
    return wire_bool(json_object_get(status, "database"), "up");
}

/* A database that fails is not tried again. */
static int list_records(struct survey *survey, json_t *more, struct error *error)
{
    if (list(survey, POOL_RECORDS, more, error) == 0)
        return 0;
    free(survey->reader);
    survey->reader = NULL;
    return -1;
}

/* The two parts are split by the jobs' numbers, so none is missed or repeated as records move. */
static int list_accounts(void *context, const char *name, const json_t *status, struct error *error)
{
    struct survey *survey = context;
    const json_t *database = json_object_get(status, "database");
    json_int_t first_open = wire_int64(database, "first_open");

    begin(survey, name);
    if (!survey->reader || first_open == 0)
        return list(survey, POOL_ACCT, json_object(), error);
    if (list_records(survey,
                     json_pack("{s[s] sI sf}", "clusters", name, "below", first_open, "epoch",
                               wire_real(database, "epoch")),
                     error) == 0)
        return list(survey, POOL_ACCT, json_pack("{sI}", "from", first_open), error);
    return survey->rows > 0 ? -1 : list(survey, POOL_ACCT, json_object(), error);
}

static void note_reader(struct survey *survey, const json_t *answers)
{
    for (size_t i = 0; !survey->reader && i < json_array_size(answers); i++)
        if (reaches_database(json_object_get(json_array_get(answers, i), "reply")))
            survey->reader = wire_text(json_array_get(answers, i), "name");
}

/* Among the clusters with a file here that have not been asked. */
static void seek_reader(struct survey *survey, const json_t *asked)
{
    struct strv files = {0};
    struct strv others = {0};

    charter_list(&files);
    for (size_t i = 0; i < files.count; i++) {
        size_t at = 0;

        while (at < json_array_size(asked) &&
               strcmp(wire_name(json_array_get(asked, at), "name"), files.items[i]) != 0)
            at++;
        if (at == json_array_size(asked))
            strv_add(&others, files.items[i]);
    }
    json_t *answers =
        others.count ? canvass_ask(&others, POOL_STATUS, json_object(), &(struct error){0}) : NULL;
    note_reader(survey, answers);
    json_decref(answers);
    strv_release(&others);
    strv_release(&files);
}

static int stand_in(void *context, const char *name, const json_t *status, struct error *error)
{
    struct survey *survey = context;

    if (!survey->reader)
        return 0;
    fprintf(stderr, "muster: of %s, only the jobs that the central database has are shown\n", name);
    begin(survey, name);
    clusters_enter(survey->reader);
    return list_records(survey, json_pack("{s[s]}", "clusters", name), error);
}

/* The database keeps the records of clusters that the site no longer has. */
static int list_former(struct survey *survey, const json_t *answers, struct error *error)
{
    json_t *present = json_array();

    for (size_t i = 0; i < json_array_size(answers); i++)
        json_array_append(present, json_object_get(json_array_get(answers, i), "name"));
    clusters_enter(survey->reader);
    int result = list_records(survey, json_pack("{so}", "except", present), error);
    clusters_enter("all");
    return result;
}

static bool has_absent(const json_t *answers)
{
    for (size_t i = 0; i < json_array_size(answers); i++)
        if (!json_object_get(json_array_get(answers, i), "reply"))
            return true;
    return false;
}

static int list_site(struct survey *survey, struct error *error)
{
    struct strv names = {0};
    bool is_all = clusters_split(getenv(SITE_CLUSTER_VARIABLE), &names);
    json_t *answers = clusters_call(error);

    strv_release(&names);
    if (!answers)
        return -1;
    note_reader(survey, answers);
    if (!survey->reader && has_absent(answers))
        seek_reader(survey, answers);
    int result = clusters_tour(answers, list_accounts, stand_in, survey, error);
    if (is_all && survey->reader && list_former(survey, answers, error) < 0)
        result = -1;
    json_decref(answers);
    return result;
}

/* The accounts of a cluster that was named are still to be had while it is down. */
static void list_absent(struct survey *survey)
{
    struct strv names = {0};

    clusters_split(getenv(SITE_CLUSTER_VARIABLE), &names);
    if (names.count == 1) {
        json_t *asked = json_pack("[{so}]", "name", wire_from_text(names.items[0]));

        seek_reader(survey, asked);
        if (survey->reader) {
            clusters_enter(survey->reader);
            list_records(survey, json_pack("{s[o]}", "clusters", wire_from_text(names.items[0])),
                         &(struct error){0});
            clusters_enter(names.items[0]);
        }
        json_decref(asked);
    }
    if (survey->rows > 0)
        fprintf(stderr, "muster: only the jobs that the central database has are shown\n");
    strv_release(&names);
}

int survey_list(int type, json_t *body, const struct survey_taker *taker, struct error *error)
{
    struct survey survey = {type, body, taker};
    bool is_site = type == POOL_ACCT && clusters_are_several();
    int result = is_site ? list_site(&survey, error) : clusters_each(list_cluster, &survey, error);

    if (result < 0 && type == POOL_ACCT && !is_site && survey.rows == 0)
        list_absent(&survey);
    free(survey.reader);
    free(survey.cluster);
    json_decref(body);
    return result;
}
