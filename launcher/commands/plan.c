#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "launcher/commands/chart.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/run_options.h"
#include "launcher/protocol.h"

enum {
    USUAL_COLUMNS = 100
};

struct plan_options {
    struct atlas *atlas;
    bool json;
    char *svg;
};

OPTION_SWITCH(set_json, plan_options, json, true)
OPTION_TEXT(set_svg, plan_options, svg)

static int set_topology(void *options, const char *value, struct error *error)
{
    return atlas_add(((struct plan_options *)options)->atlas, value, error);
}

static const struct option_table table = {
    "muster plan [OPTIONS] [PROGRAM] [: [OPTIONS] [PROGRAM]]...",
    "Shows where 'muster run' would put each rank on idle nodes, and starts none.",
    (const struct option_row[]){
        {.help = "The plan"},
        {"topology", 0, "[HOSTS=]WHAT", "assume an hwloc XML file, or 'pack:2 core:8 pu:2'",
         set_topology},
        {"json", 0, NULL, "print JSON, which 'muster run --plan' takes", set_json},
        {"svg", 0, "FILE", "draw it there too", set_svg},
        {0},
    },
};

static int write_svg(const struct chart *chart, const char *path, struct error *error)
{
    FILE *file = fopen(path, "we");
    struct buffer svg = {0};

    if (!file)
        return error_system(error, "cannot write %s", path);
    chart_draw_svg(chart, &svg);
    bool written = fputs(svg.data, file) >= 0;
    buffer_release(&svg);
    return fclose(file) == 0 && written ? 0 : error_system(error, "cannot write %s", path);
}

static void print_text(const struct chart *chart)
{
    struct winsize window = {0};
    bool is_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0;
    const char *plain = getenv("NO_COLOR");
    struct buffer text = {0};

    chart_draw_text(chart, window.ws_col ? window.ws_col : USUAL_COLUMNS,
                    is_terminal && !(plain && *plain), &text);
    fputs(text.data, stdout);
    buffer_release(&text);
}

static void tell_what_is_not_saved(const struct request *request)
{
    const struct {
        bool given;
        const char *name;
    } options[] = {{request->memory, "--mem"},
                   {request->memory_per_core, "--mem-per-cpu"},
                   {request->network, "--network"},
                   {request->registered_memory, "--reg-mem"},
                   {request->frequency, "--cpu-freq"},
                   {request->card_prefix, "--mic-prefix"},
                   {request->card_postfix, "--mic-postfix"}};

    for (size_t i = 0; i < LENGTH(options); i++)
        if (options[i].given)
            fprintf(stderr,
                    "muster: a plan holds only the placement; give %s to 'muster run' too\n",
                    options[i].name);
}

static int show(struct request *request, const struct roster *roster,
                const struct plan_options *options, struct error *error)
{
    struct chart *chart = chart_create(request, roster, options->atlas, error);
    int result = !chart ? -1 : options->svg ? write_svg(chart, options->svg, error) : 0;

    if (result == 0 && options->json) {
        tell_what_is_not_saved(request);
        chart_write_json(chart, stdout);
    } else if (result == 0) {
        print_text(chart);
    }
    chart_destroy(chart);
    return result;
}

static int make_plan(struct request *request, const struct plan_options *options)
{
    char hostname[HOST_NAME_MAX + 1] = "";
    struct roster roster = {0};
    struct error error;
    int status = 0;

    gethostname(hostname, sizeof hostname - 1);
    if (atlas_suggest_hosts(options->atlas, request, &error) < 0 ||
        roster_init(&roster, request, hostname, &error) < 0 ||
        (atlas_complete(options->atlas, request, &roster, hostname, &status) &&
         show(request, &roster, options, &error) < 0)) {
        fprintf(stderr, "muster: %s\n", error.text);
        status = STATUS_ERROR;
    }
    roster_release(&roster);
    return status;
}

int command_plan(int argc, char **argv)
{
    struct request *request = request_create();
    struct plan_options options = {atlas_create()};
    struct error error;
    int parsed = run_options_parse_for(&table, &options, request, argc, argv, &error);

    if (parsed == 0 && (request->partition || request->reservation))
        parsed = error_set(&error, "plan does not ask a pool; name the nodes with -w");
    int status =
        parsed < 0 ? options_status(parsed, argv[0], &error) : make_plan(request, &options);

    atlas_destroy(options.atlas);
    free(options.svg);
    request_destroy(request);
    return status;
}
