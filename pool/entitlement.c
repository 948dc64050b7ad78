#include "pool/entitlement.h"

#include "base/wire.h"
#include "pool/access.h"
#include "pool/jobs.h"
#include "pool/people.h"
#include "pool/requests.h"

/* In a cluster, these keep one user from taking musterd's memory. */
enum {
    DEFAULT_MAX_SUBMIT_JOBS = 20000,
    MOST_ACTIVE_STEPS = 10000,
};

static bool admits(const struct job *job, const struct config_people *those)
{
    return people_admit(requests_people(job->pool->requests), job->uid, those);
}

static bool may_use(const struct job *job, const struct config_people *those)
{
    return admits(job, those) || access_is_administrator(job->pool, job->uid);
}

static const char *find_default_account(const struct job *job, const struct config *config,
                                        const char *user)
{
    const char *chosen = config_user(config, user)->default_account;

    if (chosen && admits(job, &config_find(&config->accounts, chosen)->people))
        return chosen;
    for (size_t i = 0; i < config->accounts.count; i++)
        if (admits(job, &config->accounts.items[i].people))
            return config->accounts.items[i].name;
    return NULL;
}

/* Where the configuration has no accounts, a job's is only a label. */
static int settle_account(const struct job *job, json_t *terms, struct error *error)
{
    const struct config *config = scheduler_config(job->pool->scheduler);
    const char *user = wire_name(terms, "user");
    const char *name = wire_name(terms, "account");
    const struct config_section *account = config_find(&config->accounts, name);

    if (!*name) {
        name = find_default_account(job, config, user);
        if (!name && config->requires_account)
            return error_set(error, "a job needs an account, and user '%s' has none", user);
        return json_object_set_new(terms, "account", wire_from_text(name));
    }
    if (!account && config->accounts.count)
        return error_set(error, "there is no account '%.100s'", name);
    if (account && !may_use(job, &account->people))
        return error_set(error, "permission denied: user '%s' is not in account '%s'", user, name);
    return 0;
}

int entitlement_complete(const struct job *job, json_t *terms, struct error *error)
{
    json_object_set_new(
        terms, "user", wire_from_text(people_name(requests_people(job->pool->requests), job->uid)));
    if (!job->parent)
        return settle_account(job, terms, error);
    json_t *above = job_terms(job->parent);

    json_object_set_new(terms, "account", json_string(wire_name(above, "account")));
    json_decref(above);
    return 0;
}

/* Automatic partitions, and none at all, would lead around the rules of those that are configured.
 */
static int check_partition(const struct job *job, const json_t *terms, struct error *error)
{
    const struct config_sections *all = &scheduler_config(job->pool->scheduler)->partitions;
    const struct config_section *partition = config_find(all, job->partition ? job->partition : "");

    if (partition && !admits(job, &partition->people))
        return error_set(error, "permission denied: partition '%s' is not open to user '%s'",
                         job->partition, wire_name(terms, "user"));
    if (partition || !all->count || (!job->partition && *wire_name(terms, "reservation")))
        return 0;
    error_set(error, "name one of the partitions of %s:", job->pool->cluster);
    for (size_t i = 0; i < all->count; i++)
        error_set(error, "%s %s", error->text, all->items[i].name);
    return -1;
}

static int check_reservation(const struct job *job, const json_t *terms, struct error *error)
{
    const char *name = wire_name(terms, "reservation");
    struct config_people allowed =
        people_from_json(scheduler_reserved_for(job->pool->scheduler, name));
    bool is_allowed = admits(job, &allowed);

    config_release_people(&allowed);
    return is_allowed
               ? 0
               : error_set(error, "permission denied: reservation '%s' is not open to user '%s'",
                           name, wire_name(terms, "user"));
}

static int check_count(const struct job *job, const char *user, struct error *error)
{
    int most = config_user(scheduler_config(job->pool->scheduler), user)->max_submit_jobs;

    if (!most && job->pool->cluster)
        most = DEFAULT_MAX_SUBMIT_JOBS;
    if (most && jobs_count_of(job->pool->jobs, job->uid) > most)
        return error_set(
            error,
            "user '%s' has MaxSubmitJobs=%d, and so many in the queue; an array counts as one",
            user, most);
    return 0;
}

int entitlement_check(const struct job *job, const json_t *terms, struct error *error)
{
    if (job->parent && job->pool->cluster && job->parent->active > MOST_ACTIVE_STEPS)
        return error_set(error, "a job can have at most %d launches at a time", MOST_ACTIVE_STEPS);
    if (job->parent)
        return 0;
    if (check_count(job, wire_name(terms, "user"), error) < 0)
        return -1;
    if (access_is_administrator(job->pool, job->uid))
        return 0;
    if (wire_int(terms, "priority") > 0)
        return error_set(error, "permission denied: a priority above 0 is for administrators");
    return check_partition(job, terms, error) < 0 ? -1 : check_reservation(job, terms, error);
}
