#include "rdma/interfaces.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include "base/wire.h"

static const void *routable_address(const struct ifaddrs *interface)
{
    const struct sockaddr *address = interface->ifa_addr;

    if (!address || !(interface->ifa_flags & IFF_UP) || (interface->ifa_flags & IFF_LOOPBACK))
        return NULL;
    if (address->sa_family == AF_INET)
        return &((const struct sockaddr_in *)address)->sin_addr;
    if (address->sa_family != AF_INET6)
        return NULL;
    const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LINKLOCAL(six) ? NULL : six;
}

json_t *interfaces_list(void)
{
    json_t *list = json_array();
    struct ifaddrs *all;

    if (getifaddrs(&all) < 0)
        return list;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        const void *address = routable_address(each);
        char text[INET6_ADDRSTRLEN];

        if (address && inet_ntop(each->ifa_addr->sa_family, address, text, sizeof text))
            json_array_append_new(list, json_pack("{so ss}", "name", wire_from_text(each->ifa_name),
                                                  "address", text));
    }
    freeifaddrs(all);
    return list;
}
