#include "rdma/interfaces.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include "base/wire.h"

bool interfaces_format_address(const struct sockaddr *address, char text[INET6_ADDRSTRLEN])
{
    if (address && address->sa_family == AF_INET)
        return inet_ntop(AF_INET, &((const struct sockaddr_in *)address)->sin_addr, text,
                         INET6_ADDRSTRLEN);
    if (!address || address->sa_family != AF_INET6)
        return false;
    const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return !IN6_IS_ADDR_LINKLOCAL(six) && inet_ntop(AF_INET6, six, text, INET6_ADDRSTRLEN);
}

json_t *interfaces_list(void)
{
    json_t *list = json_array();
    struct ifaddrs *all;

    if (getifaddrs(&all) < 0)
        return list;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        char text[INET6_ADDRSTRLEN];

        if ((each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP &&
            interfaces_format_address(each->ifa_addr, text))
            json_array_append_new(list, json_pack("{so ss}", "name", wire_from_text(each->ifa_name),
                                                  "address", text));
    }
    freeifaddrs(all);
    return list;
}
