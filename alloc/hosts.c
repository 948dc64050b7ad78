#include "alloc/hosts.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/rankmap.h"

struct entry {
    struct host host;
    int bare_mentions;
};

struct hosts {
    struct entry *entries;
    size_t count;
    json_t *index; /* of lower-case names */
    struct host_mention *mentions;
    size_t mention_count;
    bool counts_by_repeating;
};

struct hosts *hosts_create(void)
{
    struct hosts *hosts = xcalloc(1, sizeof *hosts);

    hosts->index = json_object();
    return hosts;
}

void hosts_destroy(struct hosts *hosts)
{
    if (!hosts)
        return;
    for (size_t i = 0; i < hosts->count; i++) {
        free(hosts->entries[i].host.name);
        free(hosts->entries[i].host.user);
    }
    for (size_t i = 0; i < hosts->mention_count; i++)
        free(hosts->mentions[i].slot);
    free(hosts->entries);
    free(hosts->mentions);
    json_decref(hosts->index);
    free(hosts);
}

static char *lower_case(const char *name)
{
    char *lower = xstrdup(name);

    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

int hosts_find(const struct hosts *hosts, const char *name)
{
    char *key = lower_case(name);
    json_t *found = json_object_get(hosts->index, key);

    free(key);
    return found ? (int)json_integer_value(found) : -1;
}

/* Nothing that passes can be taken for an option, or mean anything to a shell. */
static bool is_plain_word(const char *word, size_t length, const char *punctuation)
{
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)word[i]) && !strchr(punctuation, word[i]))
            return false;
    return length > 0 && length <= HOSTRANGE_MAX_LENGTH && word[0] != '-';
}

static bool is_ipv6_address(const char *name)
{
    char *address = xstrndup(name, strcspn(name, "%"));
    bool valid = inet_pton(AF_INET6, address, &(struct in6_addr){0}) == 1;

    free(address);
    return valid;
}

static struct entry *find_or_add(struct hosts *hosts, const char *name)
{
    int found = hosts_find(hosts, name);

    if (found >= 0)
        return &hosts->entries[found];
    char *key = lower_case(name);
    json_object_set_new(hosts->index, key, json_integer((json_int_t)hosts->count));
    free(key);
    hosts->entries = xextend(hosts->entries, hosts->count, sizeof *hosts->entries);
    hosts->entries[hosts->count].host.name = xstrdup(name);
    return &hosts->entries[hosts->count++];
}

int hosts_add(struct hosts *hosts, const char *login, int slots, struct error *error)
{
    const char *at = strrchr(login, '@');
    const char *name = at ? at + 1 : login;
    size_t known = hosts->count;

    if (!is_plain_word(name, strlen(name), is_ipv6_address(name) ? "._-:%" : "._-"))
        return error_set(error, "'%.300s' is not a host name or address", name);
    if (at && !is_plain_word(login, (size_t)(at - login), "._-@"))
        return error_set(error, "'%.300s' does not begin with a user name", login);
    if (hosts->mention_count == HOSTRANGE_MAX_NAMES)
        return error_set(error, "the list has more than %d hosts", HOSTRANGE_MAX_NAMES);

    struct entry *entry = find_or_add(hosts, name);
    if (entry->host.slots + entry->bare_mentions + (slots ? slots : 1) > RANKMAP_MAX_PER_NODE)
        return error_set(error, "%s has more than %d slots", name, RANKMAP_MAX_PER_NODE);
    if (at) {
        char *user = xstrndup(login, (size_t)(at - login));
        bool clash = entry->host.user && strcmp(entry->host.user, user) != 0;

        free(entry->host.user);
        entry->host.user = user;
        if (clash)
            return error_set(error, "%s is listed with two different users", name);
    }
    entry->host.slots += slots;
    entry->bare_mentions += slots == 0;
    hosts->counts_by_repeating |= hosts->count == known && entry->bare_mentions > 0;
    hosts->mentions = xextend(hosts->mentions, hosts->mention_count, sizeof *hosts->mentions);
    hosts->mentions[hosts->mention_count++] =
        (struct host_mention){.host = (size_t)(entry - hosts->entries), .ranks = slots ? slots : 1};
    return 0;
}

/* An IPv6 address takes a count only in brackets: `[fd00::1]:4`. Changes the item. */
static int add_item(struct hosts *hosts, char *item, struct error *error)
{
    char *open = strchr(item, '[');
    char *close = open ? strchr(open, ']') : NULL;
    char *colon = strrchr(close ? close : item, ':');
    int slots = 0;

    if (colon && (close || colon == strchr(item, ':'))) {
        *colon = '\0';
        if (quantity_parse_int(colon + 1, 1, RANKMAP_MAX_PER_NODE, &slots, error) < 0)
            return error_set(error, "slots of %.300s: %s", item, error->text);
    }
    if (close && !close[1]) {
        *close = '\0';
        memmove(open, open + 1, (size_t)(close - open));
    }
    /* A resolver would read it as an address, 4 as 0.0.0.4. */
    if (*item && !item[strspn(item, "0123456789")])
        return error_set(error, "'%.300s' is a number, not a host; write NAME:SLOTS or n[1-4]",
                         item);
    return hosts_add(hosts, item, slots, error);
}

int hosts_add_list(struct hosts *hosts, const char *list, struct error *error)
{
    struct strv items = {0};
    int result = hostrange_expand(list, &items, error);

    if (result == 0 && items.count == 0)
        result = error_set(error, "the list names no host");
    for (size_t i = 0; result == 0 && i < items.count; i++)
        result = add_item(hosts, items.items[i], error);
    strv_release(&items);
    return result;
}

void hosts_limit_last(struct hosts *hosts, int capacity)
{
    struct host *host = &hosts->entries[hosts->mentions[hosts->mention_count - 1].host].host;

    host->capacity += capacity;
    if (host->capacity > RANKMAP_MAX_PER_NODE)
        host->capacity = RANKMAP_MAX_PER_NODE;
}

void hosts_pin_last(struct hosts *hosts, const char *slot)
{
    hosts->mentions[hosts->mention_count - 1].slot = xstrdup(slot);
}

size_t hosts_count(const struct hosts *hosts)
{
    return hosts->count;
}

struct host hosts_at(const struct hosts *hosts, size_t index)
{
    struct host host = hosts->entries[index].host;

    if (hosts->counts_by_repeating)
        host.slots += hosts->entries[index].bare_mentions;
    return host;
}

const struct host_mention *hosts_mentions(const struct hosts *hosts, size_t *count)
{
    *count = hosts->mention_count;
    return hosts->mentions;
}

struct hosts *hosts_without(const struct hosts *hosts, const struct strv *names)
{
    struct hosts *rest = hosts_create();
    bool *is_named = xcalloc(hosts->count + 1, sizeof *is_named);

    for (size_t i = 0; i < names->count; i++)
        is_named[hosts_find(hosts, names->items[i]) + 1] = true;
    for (size_t i = 0; i < hosts->mention_count; i++) {
        struct host_mention mention = hosts->mentions[i];
        const struct entry *entry = &hosts->entries[mention.host];

        if (is_named[mention.host + 1])
            continue;
        struct entry *copy = find_or_add(rest, entry->host.name);
        if (entry->host.user && !copy->host.user)
            copy->host.user = xstrdup(entry->host.user);
        copy->host.slots = entry->host.slots;
        copy->host.capacity = entry->host.capacity;
        copy->bare_mentions = entry->bare_mentions;
        rest->mentions = xextend(rest->mentions, rest->mention_count, sizeof *rest->mentions);
        rest->mentions[rest->mention_count++] =
            (struct host_mention){(size_t)(copy - rest->entries), mention.ranks,
                                  mention.slot ? xstrdup(mention.slot) : NULL};
    }
    rest->counts_by_repeating = hosts->counts_by_repeating;
    free(is_named);
    return rest;
}
