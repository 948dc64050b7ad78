#include "pool/people.h"

#include <ev.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wire.h"
#include "pool/schedule/list.h"

#define KEEP_SECONDS 60.0

struct person {
    uid_t uid;
    double expiry;
    struct strv names; /* the first is the one to show */
    struct strv groups;
};

struct people {
    struct list known; /* by uid */
};

struct people *people_create(void)
{
    return xcalloc(1, sizeof(struct people));
}

static void clear(struct person *person)
{
    strv_release(&person->names);
    strv_release(&person->groups);
}

void people_forget(struct people *people)
{
    for (size_t i = 0; i < people->known.count; i++) {
        clear(people->known.items[i]);
        free(people->known.items[i]);
    }
    list_release(&people->known);
}

void people_destroy(struct people *people)
{
    if (people)
        people_forget(people);
    free(people);
}

static void find_groups(struct person *person, gid_t first)
{
    int count = NGROUPS_MAX;
    gid_t *ids = xreallocarray(NULL, NGROUPS_MAX, sizeof *ids);

    if (getgrouplist(person->names.items[0], first, ids, &count) < 0)
        count = NGROUPS_MAX;
    for (int i = 0; i < count; i++) {
        const struct group *group = getgrgid(ids[i]);

        if (group)
            strv_add(&person->groups, group->gr_name);
        strv_addf(&person->groups, "%u", ids[i]);
    }
    free(ids);
}

static int compare_uids(const void *a, const void *b)
{
    return LIST_COMPARE(((const struct person *)a)->uid, ((const struct person *)b)->uid);
}

static const struct person *find(struct people *people, uid_t uid)
{
    struct person *person = list_find(&people->known, &(struct person){uid}, compare_uids);

    if (!person) {
        person = xmalloc(sizeof *person);
        *person = (struct person){uid};
        list_insert(&people->known, person, compare_uids);
    }
    if (person->expiry > ev_time())
        return person;
    const struct passwd *entry = getpwuid(uid);

    /* While the directory is away, a user keeps the name under which limits are counted. */
    if (entry || !person->names.count) {
        clear(person);
        if (entry) {
            strv_add(&person->names, entry->pw_name);
            find_groups(person, entry->pw_gid);
        }
        strv_addf(&person->names, "%u", uid);
    }
    person->expiry = ev_time() + KEEP_SECONDS;
    return person;
}

const char *people_name(struct people *people, uid_t uid)
{
    return find(people, uid)->names.items[0];
}

static bool meet(const struct strv *a, const struct strv *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (strv_contains(b, a->items[i]))
            return true;
    return false;
}

bool people_among(struct people *people, uid_t uid, const struct config_people *those)
{
    const struct person *person = find(people, uid);

    return meet(&person->names, &those->users) || meet(&person->groups, &those->groups);
}

bool people_admit(struct people *people, uid_t uid, const struct config_people *those)
{
    return (!those->users.count && !those->groups.count) || people_among(people, uid, those);
}

struct config_people people_from_json(const json_t *object)
{
    struct config_people those = {0};

    wire_to_strv(json_object_get(object, "users"), &those.users);
    wire_to_strv(json_object_get(object, "groups"), &those.groups);
    return those;
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

int people_check(const struct config_people *those, struct error *error)
{
    for (size_t i = 0; i < those->users.count; i++)
        if (!is_number(those->users.items[i]) && !getpwnam(those->users.items[i]))
            return error_set(error, "there is no user '%.100s'", those->users.items[i]);
    for (size_t i = 0; i < those->groups.count; i++)
        if (!is_number(those->groups.items[i]) && !getgrnam(those->groups.items[i]))
            return error_set(error, "there is no group '%.100s'", those->groups.items[i]);
    return 0;
}
