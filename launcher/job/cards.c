#include "launcher/job/cards.h"

#include <stdlib.h>

#include "alloc/card.h"
#include "base/wire.h"

static bool parse(const struct nodes *nodes, int address, char **host, char **card)
{
    return wire_bool(nodes_at(nodes, address)->hello, "card") &&
           card_parse_name(nodes_host(nodes, address).name, host, card);
}

json_t *cards_find_uncalled_hosts(struct nodes *nodes)
{
    json_t *uncalled = json_array();

    for (int address = 0, count = nodes_count(nodes); address < count; address++) {
        struct error outside_allocation;
        char *host;
        char *card;

        if (!parse(nodes, address, &host, &card))
            continue;
        int found = nodes_is_this_machine(nodes, host)
                        ? -1
                        : nodes_find_or_add(nodes, host, &outside_allocation);
        if (found >= 0 && nodes_at(nodes, found)->state == NODE_UNCALLED) {
            nodes_at(nodes, found)->state = NODE_CALLED;
            json_array_append_new(uncalled, json_integer(found));
        }
        free(card);
        free(host);
    }
    return uncalled;
}

json_t *cards_describe(const struct nodes *nodes, const json_t *addresses)
{
    json_t *cards = json_array();

    for (size_t i = 0; i < json_array_size(addresses); i++) {
        char *host;
        char *card;

        if (!parse(nodes, wire_int_at(addresses, i), &host, &card))
            continue;
        int found = hosts_find(nodes_roster(nodes)->hosts, host);
        bool is_up = found >= 0 && nodes_at(nodes, found)->state == NODE_UP;
        if (is_up || nodes_is_this_machine(nodes, host))
            json_array_append_new(
                cards,
                json_pack("{si ss}", "node", is_up ? found : nodes_local(nodes), "card", card));
        free(card);
        free(host);
    }
    return cards;
}
