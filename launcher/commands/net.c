#include "launcher/commands/net.h"

#include <string.h>

#include "alloc/ledger.h"
#include "base/memory.h"
#include "launcher/commands/commands.h"
#include "launcher/protocol.h"
#include "rdma/claims.h"

int net_set_json(void *options, const char *value, struct error *error)
{
    ((struct net_options *)options)->json = true;
    return 0;
}

int net_parse(const struct option_table *table, int argc, char **argv, void *options,
              struct error *error)
{
    int word = options_parse(table, argc, argv, options, error);

    return word >= 0 && word < argc ? error_set(error, "unexpected word '%s'", argv[word]) : word;
}

void net_print_json(const json_t *listing)
{
    json_dumpf(listing, stdout, 0);
    putchar('\n');
}

int net_fail(const struct error *error)
{
    fprintf(stderr, "muster: %s\n", error->text);
    return STATUS_ERROR;
}

/* The entries of this node's ledger, as a new array. */
static json_t *read_ledger(void)
{
    struct ledger *ledger = ledger_create(&(struct ledger_setting){.job = ""});

    ledger_begin(ledger);
    ledger_cancel(ledger);
    json_t *entries = json_deep_copy(ledger_everyone(ledger));
    ledger_destroy(ledger);
    return entries;
}

static const struct option_table tables_table = {
    "muster net tables [OPTIONS]",
    "Shows your jobs that hold windows on this node, with their keys and states.\n",
    (const struct option_row[]){{"json", 0, NULL, "print JSON", net_set_json}, {0}},
};

static int net_tables(int argc, char **argv, const json_t *entries)
{
    struct net_options options = {0};
    struct error error;
    int parsed = net_parse(&tables_table, argc, argv, &options, &error);

    if (parsed < 0)
        return options_status(parsed, "net tables", &error);
    if (options.json) {
        json_t *listing = claims_list(entries);

        net_print_json(listing);
        json_decref(listing);
    } else {
        struct buffer text = {0};

        claims_print(entries, &text);
        fputs(text.data, stdout);
        buffer_release(&text);
    }
    return 0;
}

static const struct subcommand {
    const char *name;
    int (*run)(int argc, char **argv, const json_t *entries);
} subcommands[] = {
    {"adapters", net_adapters},
    {"limits", net_limits},
    {"tables", net_tables},
};

static const struct option_table table = {
    "muster net COMMAND [OPTIONS]",
    "Looks at the interconnect.\n\n"
    "Commands:\n"
    "  adapters  list verbs devices and IP interfaces, here or on other hosts\n"
    "  limits    say how much memory a rank can register, and what would lift that\n"
    "  tables    show the jobs that hold windows\n\n"
    "Each command has its own --help, and 'man muster-net' tells all.",
    (const struct option_row[]){{0}},
};

int command_net(int argc, char **argv)
{
    struct error error;
    int word = options_parse(&table, argc, argv, NULL, &error);

    if (word < 0)
        return options_status(word, "net", &error);
    for (size_t i = 0; word < argc && i < LENGTH(subcommands); i++) {
        if (strcmp(subcommands[i].name, argv[word]) == 0) {
            json_t *entries = read_ledger();
            int status = subcommands[i].run(argc - word, argv + word, entries);

            json_decref(entries);
            return status;
        }
    }
    if (word < argc)
        error_set(&error, "'%s' is none of adapters, limits and tables", argv[word]);
    else
        error_set(&error, "net needs a command: adapters, limits or tables");
    return options_status(-1, "net", &error);
}
