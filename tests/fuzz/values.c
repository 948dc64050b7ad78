/* What stands behind an option or in a variable: a word for the kind, a space, and the value. */

#include <math.h>

#include "alloc/card.h"
#include "alloc/site.h"
#include "base/hostrange.h"
#include "base/quantity.h"
#include "base/shell.h"
#include "base/size.h"
#include "launcher/dialect/slurm/id.h"
#include "launcher/dialect/slurm/queries/times.h"
#include "launcher/farm/words.h"
#include "launcher/label.h"
#include "launcher/pattern.h"
#include "launcher/pool/commands/moment.h"
#include "launcher/usage/speed.h"
#include "pool/dependency.h"
#include "pool/tasks.h"
#include "rdma/adapters.h"
#include "rdma/network.h"
#include "tests/fuzz/fuzz.h"
#include "topo/devices.h"
#include "topo/indexes.h"

#define NOW 1.9e9

static struct error error;

static void read_quantity(const char *text)
{
    double seconds;
    int64_t bytes;
    int number;

    if (quantity_parse_int(text, -5, 99, &number, &error) == 0)
        require(number >= -5 && number <= 99);
    if (quantity_parse_seconds(text, &seconds, &error) == 0)
        require(seconds >= 0 && seconds < 1e9);
    if (quantity_parse_time_limit(text, &seconds, &error) == 0)
        require(seconds >= 0 && seconds < 1e9);
    if (quantity_parse_signal(text, &number, &error) == 0)
        free(quantity_signal_name(number));
    if (size_parse(text, SIZE_MIB, &bytes, &error) == 0) {
        require(bytes >= 0);
        free(size_format(bytes));
    }
}

static void read_moment(const char *text)
{
    double moment;

    if (moment_parse(text, NOW, &moment, &error) == 0)
        require(isfinite(moment));
    if (times_parse(text, NOW, &moment, &error) == 0)
        free(times_spell(moment));
}

/* NAME=VALUE, with spaces between several. */
static void read_wishes(const char *text)
{
    struct strv wishes = {0};
    struct wish wish = {0};

    strv_split(&wishes, text, " ");
    request_read_wishes(&wishes, &wish, &error);
    wish_release(&wish);
    strv_release(&wishes);
}

static void read_indexes(const char *text)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    hwloc_bitmap_t again = hwloc_bitmap_alloc();

    if (indexes_parse(text, set, &error) == 0) {
        char *list = indexes_format(set);

        require(indexes_parse(list, again, &error) == 0 && hwloc_bitmap_isequal(set, again));
        free(list);
    }
    hwloc_bitmap_free(set);
    hwloc_bitmap_free(again);
}

static void read_network(const char *text)
{
    struct network *network = network_parse(text, &error);

    require(!network || network_windows_per_adapter(network) > 0);
    network_destroy(network);
}

static void read_windows(const char *text)
{
    struct adapter adapter = {"mlx5_0"};

    if (adapters_set_windows(&(struct adapters){&adapter, 1}, text, &error) == 0)
        require(adapter.windows >= 0 && adapter.windows <= ADAPTERS_MAX_WINDOWS);
}

static void read_speed(const char *text)
{
    static const int64_t steps[] = {800000, 1600000, 2400000};
    struct speed_request request;

    if (speed_parse(text, &request, &error) == 0 && request.fixed)
        require(speed_resolve(request.fixed, steps, LENGTH(steps)) % steps[0] == 0);
}

static void read_pattern(const char *text)
{
    if (pattern_check(text, &error) == 0) {
        pattern_is_per_node(text);
        free(pattern_expand(text, (struct pattern_values){"12.3", "n1", 1, 2}));
    }
    if (pattern_check_batch(text, &error) == 0)
        free(pattern_expand(text, (struct pattern_values){"12_3", "n1", 1, 2, "name"}));
    if (label_check(text, &error) == 0) {
        struct frame *output =
            frame_create(1, 0, 0, json_pack("{si si}", "rank", 7, "fd", 1), "a\nb", 3);
        struct buffer out = {0};

        label_append(&(struct label_state){0}, text, 2, output, &out);
        buffer_release(&out);
        frame_unref(output);
    }
}

static void read_id(const char *text)
{
    struct id id;
    struct id again;

    free(slurm_id_to_pool(text));
    if (id_parse(text, &id, &error) < 0)
        return;
    require(id_parse(id_format(id).text, &again, &error) == 0 && id_compare(&id, &again) == 0);
    free(slurm_id_from_pool(text));
}

static void read_array(const char *text)
{
    bool is_costly = fuzz_has_costly_number((const uint8_t *)text, strlen(text));
    struct tasks *tasks = is_costly ? NULL : tasks_parse(text, &(int){0}, &error);

    if (!tasks)
        return;
    char *list = tasks_format(tasks);
    struct tasks *again = tasks_parse(list, NULL, &error);

    require(tasks_count(again) == tasks_count(tasks));
    for (int i = 0; i < 100 && tasks_count(tasks) > 0; i++) {
        int index = tasks_take_first(tasks);

        require(tasks_contain(again, index) && !tasks_contain(tasks, index));
    }
    free(list);
    tasks_destroy(again);
    tasks_destroy(tasks);
}

static void read_dependency(const char *text)
{
    struct dependency *dependency = dependency_parse(text, &error);

    if (dependency)
        free(dependency_describe(dependency));
    dependency_destroy(dependency);
}

static void read_words(const char *text)
{
    struct strv words = {0};

    shell_split(text, &words, &error);
    words_split(text, &words);
    strv_release(&words);
    char *quoted = shell_quote(text);

    /* shell_split() lets a backslash escape inside quotes too, which shell_quote() never needs. */
    if (!strchr(text, '\n'))
        require(shell_split(quoted, &words, &error) == 0 && words.count == 1 &&
                strcmp(words.items[0], text) == 0);
    free(quoted);
    strv_release(&words);
}

static void read_card(const char *text)
{
    char *host;
    char *card;

    if (card_parse_name(text, &host, &card)) {
        free(host);
        free(card);
    }
}

static void read_visible(const char *text)
{
    struct devices devices = {0};
    struct strv env = {0};
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    for (int i = 0; i < 9; i++)
        devices_add_gpu(&devices, (struct device){.runtime = DEVICE_CUDA + i % 3,
                                                  .uuid = i % 2 ? "GPU-a1" : "GPU-b2",
                                                  .cpus = cpus});
    strv_split(&env, text, " ");
    devices_narrow(&devices, &env);
    devices_release(&devices);
    hwloc_bitmap_free(cpus);
    strv_release(&env);
}

/* Slurm's list of nodes, then `;` and its counts. It is LSF's list too. */
static void read_allocation(const char *text)
{
    char *counts = xstrdup(text);
    char *nodes = strsep(&counts, ";");

    setenv("SLURM_JOB_NODELIST", nodes, 1);
    setenv("LSB_MCPU_HOSTS", nodes, 1);
    setenv("SLURM_TASKS_PER_NODE", counts ? counts : "", 1);
    hosts_destroy(site_hosts(SITE_SLURM, &error));
    hosts_destroy(site_hosts(SITE_LSF, &error));
    free(nodes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *word;
        void (*read)(const char *text);
    } kinds[] = {
        {"quantity", read_quantity}, {"moment", read_moment},    {"wishes", read_wishes},
        {"indexes", read_indexes},   {"network", read_network},  {"windows", read_windows},
        {"speed", read_speed},       {"pattern", read_pattern},  {"id", read_id},
        {"array", read_array},       {"after", read_dependency}, {"words", read_words},
        {"card", read_card},         {"visible", read_visible},  {"allocation", read_allocation},
    };
    char *whole = xstrndup((const char *)bytes, size);
    const char *text = whole;

    for (size_t i = 0; i < LENGTH(kinds) && text == whole && !fuzz_is_costly(bytes, size); i++)
        if (fuzz_take(&text, kinds[i].word))
            kinds[i].read(text);
    free(whole);
    return 0;
}
