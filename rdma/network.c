#include "rdma/network.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "base/size.h"
#include "base/token.h"

enum {
    MAX_PROTOCOLS = 20,
    MAX_PROTOCOL_LENGTH = 31,
    MAX_COUNT = 1 << 20,
    KEY_BITS = 53,
};

/* The words that take no value, and what others leave to check at the end. */
enum said {
    SAID_IP = 1 << 0,
    SAID_IPV4 = 1 << 1,
    SAID_IPV6 = 1 << 2,
    SAID_US = 1 << 3,
    SAID_ALL = 1 << 4,
    SAID_SINGLE = 1 << 5,
    SAID_DEDICATED = 1 << 6,
    SAID_SHARED = 1 << 7,
    SAID_BULK = 1 << 8,
    SAID_IB = 1 << 9,
    SAID_IP_ONLY = 1 << 10,
};

struct parser {
    struct network *network;
    unsigned said;
};

static int parse_count(const char *text, int least, int *count, struct error *error)
{
    size_t digits = strspn(text, "0123456789");
    int unit = digits > 0 && strcasecmp(text + digits, "k") == 0 ? 1024 : 1;
    char *number = xstrndup(text, unit > 1 ? digits : strlen(text));
    int result = quantity_parse_int(number, least, MAX_COUNT / unit, count, error);

    free(number);
    if (result == 0)
        *count *= unit;
    return result;
}

static int set_device(struct parser *parser, const char *value, struct error *error)
{
    struct network *network = parser->network;

    if (network->device && strcasecmp(network->device, value) != 0)
        return error_set(error, "only one adapter can be named; sn_all takes them all");
    free(network->device);
    network->device = xstrdup(value);
    return 0;
}

static int set_type(struct parser *parser, const char *value, struct error *error)
{
    if (strcasecmp(value, "ib") == 0)
        parser->said |= SAID_IB;
    else if (strcasecmp(value, "iponly") == 0)
        parser->said |= SAID_IP_ONLY;
    else if (strcasecmp(value, "hfi") == 0 || strcasecmp(value, "hpce") == 0 ||
             strcasecmp(value, "kmux") == 0)
        return error_set(error, "Muster drives no IBM %s adapters; there are ib and iponly", value);
    else
        return error_set(error, "'%s' is none of ib, iponly, hfi, hpce and kmux", value);
    return 0;
}

static int set_instances(struct parser *parser, const char *value, struct error *error)
{
    return parse_count(value, 1, &parser->network->instances, error);
}

static int set_bulk(struct parser *parser, const char *value, struct error *error)
{
    return size_parse(value, 1, &parser->network->bulk_bytes, error);
}

static int set_hfi_units(struct parser *parser, const char *value, struct error *error)
{
    int count;

    if (parse_count(value, 0, &count, error) < 0)
        return -1;
    return count == 0 ? 0 : error_set(error, "only IBM's HFI adapters have these");
}

/* A word that has `said` may stand without a value. */
static const struct word {
    const char *name;
    unsigned said;
    int (*set)(struct parser *parser, const char *value, struct error *error);
} words[] = {
    {"ip", SAID_IP},
    {"ipv4", SAID_IP | SAID_IPV4},
    {"ipv6", SAID_IP | SAID_IPV6},
    {"us", SAID_US},
    {"sn_all", SAID_ALL},
    {"sn_single", SAID_SINGLE},
    {"dedicated", SAID_DEDICATED},
    {"shared", SAID_SHARED},
    {"bulk_xfer", SAID_BULK, set_bulk},
    {"devname", 0, set_device},
    {"devtype", 0, set_type},
    {"instances", 0, set_instances},
    {"cau", 0, set_hfi_units},
    {"immed", 0, set_hfi_units},
};

/* Protocols are matched by prefix, so that mpi_lapi is one. */
static bool is_protocol(const char *name)
{
    static const char *const known[] = {"mpi", "lapi", "pami", "pgas", "shmem", "upc", "test"};
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");

    for (size_t i = 0; !name[length] && length <= MAX_PROTOCOL_LENGTH && i < LENGTH(known); i++)
        if (strncmp(name, known[i], strlen(known[i])) == 0)
            return true;
    return false;
}

static int add_protocol(struct strv *protocols, const char *name, struct error *error)
{
    if (!strv_contains(protocols, name))
        strv_add(protocols, name);
    return protocols->count <= MAX_PROTOCOLS
               ? 0
               : error_set(error, "there are more than %d protocols", MAX_PROTOCOLS);
}

static int parse_word(struct parser *parser, char *value, struct error *error)
{
    char *name = strsep(&value, "=");

    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    for (const struct word *word = words; word < words + LENGTH(words); word++) {
        if (strcmp(word->name, name) != 0)
            continue;
        parser->said |= word->said;
        if (!value && word->said)
            return 0;
        if (!word->set)
            return error_set(error, "%s takes no value", name);
        if (!value || !*value)
            return error_set(error, "%s needs a value", name);
        return word->set(parser, value, error) == 0 ? 0
                                                    : error_set(error, "%s: %s", name, error->text);
    }
    if (!value && is_protocol(name))
        return add_protocol(&parser->network->protocols, name, error);
    return error_set(error,
                     "'%s%s' is none of ip, ipv4, ipv6, us, sn_all, sn_single, devname=, devtype=, "
                     "instances=, bulk_xfer, dedicated, shared and the protocols, such as mpi",
                     name, value ? "=" : "");
}

static int conclude(const struct parser *parser, struct error *error)
{
    static const struct {
        unsigned both;
        const char *names;
    } conflicts[] = {
        {SAID_IPV4 | SAID_IPV6, "ipv4 and ipv6"},
        {SAID_ALL | SAID_SINGLE, "sn_all and sn_single"},
        {SAID_DEDICATED | SAID_SHARED, "dedicated and shared"},
        {SAID_IB | SAID_IP_ONLY, "devtype=ib and devtype=iponly"},
        {SAID_US | SAID_IP_ONLY, "us and devtype=iponly"},
    };
    struct network *network = parser->network;
    unsigned said = parser->said;

    for (size_t i = 0; i < LENGTH(conflicts); i++)
        if ((said & conflicts[i].both) == conflicts[i].both)
            return error_set(error, "%s exclude each other", conflicts[i].names);
    if ((said & SAID_BULK) && !(said & SAID_US))
        return error_set(error, "bulk_xfer is RDMA, so it needs us");
    network->mode = said & SAID_US                    ? NETWORK_US
                    : said & (SAID_IP | SAID_IP_ONLY) ? NETWORK_IP
                                                      : NETWORK_UNSAID;
    network->family = said & SAID_IPV4 ? AF_INET : said & SAID_IPV6 ? AF_INET6 : AF_UNSPEC;
    network->single = said & SAID_SINGLE;
    network->infiniband = said & SAID_IB;
    network->dedicated = said & SAID_DEDICATED;
    if (network->protocols.count == 0)
        strv_add(&network->protocols, "mpi");
    return 0;
}

struct network *network_parse(const char *text, struct error *error)
{
    struct parser parser = {xcalloc(1, sizeof *parser.network)};
    struct strv items = {0};

    parser.network->instances = 1;
    strv_split(&items, text, ", ");
    int result = items.count > 0 ? 0 : error_set(error, "it needs a word, such as ip or us");
    for (size_t i = 0; result == 0 && i < items.count; i++)
        result = parse_word(&parser, items.items[i], error);
    strv_release(&items);
    if (result == 0 && conclude(&parser, error) == 0)
        return parser.network;
    network_destroy(parser.network);
    return NULL;
}

void network_destroy(struct network *network)
{
    if (!network)
        return;
    strv_release(&network->protocols);
    free(network->device);
    free(network);
}

const char *network_mode_name(enum network_mode mode)
{
    return mode == NETWORK_US ? "us" : "ip";
}

int network_windows_per_adapter(const struct network *network)
{
    return network->instances * (int)network->protocols.count;
}

int64_t network_create_key(void)
{
    int64_t key = 0;

    while (network_qkey(key) == 0) {
        char *digits = token_create(16);

        key = (int64_t)(strtoull(digits, NULL, 16) >> (64 - KEY_BITS));
        free(digits);
    }
    return key;
}

/* A Q_Key with its top bit set is a privileged one. */
uint32_t network_qkey(int64_t key)
{
    return (uint32_t)(key & INT32_MAX);
}
