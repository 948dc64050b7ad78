/* The files that no command line of ./commands names: a word for the kind, a space, and the
 * content.
 */

#include "alloc/site.h"
#include "launcher/farm/list.h"
#include "launcher/farm/logbook.h"
#include "launcher/site/charter.h"
#include "pool/schedule/config.h"
#include "tests/fuzz/fuzz.h"

#define PATH "fuzzed.ini"

static struct error error;

static void read_configuration(void)
{
    struct config *config = config_load(PATH, &error);

    require(config || strstr(error.text, PATH));
    for (size_t i = 0; config && i < config->users.count; i++)
        require(config_user(config, config->users.items[i].name) == &config->users.items[i]);
    config_destroy(config);
    struct charter *charter = charter_load(PATH, &error);
    require(charter ? charter->port > 0 && *charter->state == '/'
                    : strstr(error.text, PATH) != NULL);
    charter_destroy(charter);
}

static void read_list(void)
{
    struct list *list = list_open(PATH, &error);
    int taken = 0;
    int last = 0;

    if (!list)
        return;
    int count = list_count(list);
    for (struct farm_line *line; (line = list_take(list)); taken++) {
        require(line->number > last && !strchr("# \t", *line->text) && !strchr(line->text, '\n'));
        last = line->number;
        free(line);
    }
    require(taken == count && list_is_exhausted(list));
    list_close(list);
}

static void read_record(void)
{
    struct logbook *logbook = logbook_open(&(struct logbook_setting){"record", PATH}, &error);
    struct farm_line *line = farm_line_create(1, "true", 4);

    if (logbook)
        logbook_has(logbook, line);
    logbook_close(logbook);
    free(line);
}

static void read_nodes(void)
{
    setenv("PE_HOSTFILE", PATH, 1);
    hosts_destroy(site_hosts(SITE_GRID_ENGINE, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *word;
        void (*read)(void);
    } kinds[] = {{"ini", read_configuration},
                 {"list", read_list},
                 {"record", read_record},
                 {"nodes", read_nodes}};
    char *whole = xstrndup((const char *)bytes, size);
    const char *text = whole;

    fuzz_enter("files.scratch");
    for (size_t i = 0; i < LENGTH(kinds) && text == whole && !fuzz_is_costly(bytes, size); i++)
        if (fuzz_take(&text, kinds[i].word)) {
            fuzz_put(PATH, bytes + (text - whole), size - (size_t)(text - whole));
            kinds[i].read();
        }
    free(whole);
    return 0;
}
