#include "rdma/rails.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

/* Whether the rail is that adapter, or the IP interface on one of its ports. */
static bool runs_on(const struct adapter *rail, const struct adapter *adapter)
{
    for (size_t i = 0; i < adapter->port_count; i++)
        if (adapter->ports[i].interface && strcmp(adapter->ports[i].interface, rail->name) == 0)
            return true;
    return rail == adapter;
}

static bool runs_on_verbs(const struct adapter *rail, const struct adapters *adapters)
{
    for (size_t i = 0; i < adapters->count; i++)
        if (adapters->items[i].kind == ADAPTER_VERBS && runs_on(rail, &adapters->items[i]))
            return true;
    return false;
}

static const struct adapter *find_named(const struct adapters *adapters, const char *name,
                                        struct error *error)
{
    const struct adapter *named = adapters_named(adapters, name);
    struct strv names = {0};

    for (size_t i = 0; !named && i < adapters->count; i++) {
        if (strcasecmp(adapters->items[i].name, name) == 0)
            named = &adapters->items[i];
        strv_add(&names, adapters->items[i].name);
    }
    char *list = strv_join(&names, ", ");
    if (!named)
        error_set(error, "there is no adapter %s; there are: %s", name, list);
    free(list);
    strv_release(&names);
    return named;
}

static enum network_mode settle_mode(const struct network *network, const struct adapters *adapters,
                                     const struct adapter *named)
{
    if (network->mode != NETWORK_UNSAID)
        return network->mode;
    if (named)
        return named->kind == ADAPTER_VERBS ? NETWORK_US : NETWORK_IP;
    for (size_t i = 0; network->single && i < adapters->count; i++)
        if (adapters->items[i].kind == ADAPTER_VERBS && adapter_active_port(&adapters->items[i]))
            return NETWORK_US;
    return network->infiniband ? NETWORK_US : NETWORK_IP;
}

static bool can_serve(const struct adapter *adapter, enum network_mode mode, int family)
{
    return adapter_active_port(adapter) &&
           (mode == NETWORK_US ? adapter->kind == ADAPTER_VERBS
                               : adapter_address(adapter, family) != NULL);
}

static int explain_lack(const struct network *network, enum network_mode mode,
                        const struct adapter *named, struct error *error)
{
    const char *family = network->family == AF_INET    ? "IPv4"
                         : network->family == AF_INET6 ? "IPv6"
                                                       : "IP";

    if (mode == NETWORK_US && named)
        return error_set(error, "%s %s", named->name,
                         named->kind == ADAPTER_IP
                             ? "is an IP interface, and us needs a verbs device"
                             : "has no active port");
    if (mode == NETWORK_US)
        return error_set(error, "us windows need an RDMA adapter with an active port, and there "
                                "is none; ip windows need no hardware");
    return error_set(error, "no interface%s%s%s is up and has an %s address", named ? " of " : "",
                     named ? named->name : "", network->infiniband ? " on an RDMA adapter" : "",
                     family);
}

int rails_find(struct rails *rails, const struct network *network, const struct adapters *adapters,
               struct error *error)
{
    const struct adapter *named = NULL;

    if (network->device && !(named = find_named(adapters, network->device, error)))
        return -1;
    *rails = (struct rails){settle_mode(network, adapters, named),
                            xcalloc(adapters->count, sizeof(struct adapter *))};
    for (int loopback = 0; rails->count == 0 && loopback < 2; loopback++) {
        for (size_t i = 0; i < adapters->count; i++) {
            struct adapter *adapter = &adapters->items[i];

            if (adapter->loopback == loopback && can_serve(adapter, rails->mode, network->family) &&
                (!named || runs_on(adapter, named)) &&
                (!network->infiniband || runs_on_verbs(adapter, adapters)))
                rails->items[rails->count++] = adapter;
        }
    }
    if (rails->count > 0)
        return 0;
    free(rails->items);
    explain_lack(network, rails->mode, named, error);
    return -1;
}

int rails_nearest(const struct rails *rails, const struct adapters *adapters, const char *name)
{
    const struct adapter *nearest = adapters_named(adapters, name);

    for (int i = 0; nearest && i < rails->count; i++)
        if (runs_on(rails->items[i], nearest))
            return i;
    return 0;
}
