#include "launcher/commands/chart.h"

#include <stdlib.h>
#include <string.h>

#include "alloc/card.h"
#include "alloc/saved_plan.h"
#include "base/hostrange.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/rankmap.h"
#include "base/wire.h"
#include "topo/picture.h"
#include "topo/topology.h"

/* The placement that some nodes have in common. */
struct solution {
    const struct hardware *hardware;
    struct allotment *allotment;
    int first_node;
    struct strv hosts;
};

struct chart {
    const struct request *request;
    const struct atlas *atlas;
    struct deal deal;
    struct rankmap *map;
    struct strv hosts; /* by node */
    struct queue solutions;
    size_t *solution_of; /* by node */
};

static int deal_ranks(struct chart *chart, struct request *request, const struct roster *roster,
                      struct error *error)
{
    size_t count = hosts_count(roster->hosts);
    json_t **summaries = xcalloc(count, sizeof(json_t *));
    json_t *by_hardware = json_object();

    for (size_t i = 0; i < count; i++) {
        const struct hardware *hardware = atlas_find(chart->atlas, hosts_at(roster->hosts, i).name);
        char *key = xasprintf("%p", (const void *)hardware);

        if (hardware && !json_object_get(by_hardware, key))
            json_object_set_new(by_hardware, key, hardware_summarize(hardware, &request->wish));
        summaries[i] = json_object_get(by_hardware, key);
        free(key);
    }
    int result = roster_deal(roster, request, summaries, (int)count, &chart->deal, error);
    json_decref(by_hardware);
    free(summaries);
    return result;
}

static void map_ranks(struct chart *chart, const struct roster *roster)
{
    int *positions;
    size_t count;
    int *used = rankmap_renumber(chart->deal.host_of_rank, chart->deal.size,
                                 (int)hosts_count(roster->hosts), &positions, &count);

    chart->map = rankmap_create(positions, chart->deal.size);
    for (size_t i = 0; i < count; i++)
        strv_add(&chart->hosts, hosts_at(roster->hosts, (size_t)used[i]).name);
    free(used);
}

/* The cards that have ranks, as a new object of arrays by host. */
static json_t *find_native_cards(const struct chart *chart)
{
    json_t *cards = json_object();

    for (size_t node = 0; node < chart->hosts.count; node++) {
        const char *name = chart->hosts.items[node];
        char *host;
        char *card;

        if (!card_parse_name(name, &host, &card))
            continue;
        if (!json_object_get(cards, host))
            json_object_set_new(cards, host, json_array());
        if (topology_is_card(atlas_find(chart->atlas, name)->topology))
            json_array_append_new(json_object_get(cards, host), json_string(card));
        free(card);
        free(host);
    }
    return cards;
}

/* A text that is the same for orders with the same outcome. The caller frees it. */
static char *sign(const struct allotment_order *order)
{
    const struct part *part = order->parts;
    struct buffer text = {0};

    buffer_printf(&text, "%p %d", (const void *)order->hardware, order->count);
    for (size_t i = 0; i < order->withheld->count; i++)
        buffer_printf(&text, " %s", order->withheld->items[i]);
    for (int i = 0, end = part->ranks; i < order->count; i++) {
        const struct part *before = part;

        while (order->ranks[i] >= end)
            end += (++part)->ranks;
        if (part != before)
            buffer_printf(&text, " %d:%td", i, part - order->parts);
        if (order->slots && order->slots[order->ranks[i]])
            buffer_printf(&text, " %d=%s", i, order->slots[order->ranks[i]]);
    }
    return buffer_take(&text);
}

static int solve_node(struct chart *chart, int node, const struct allotment_order *order,
                      json_t *solved, struct error *error)
{
    char *signature = sign(order);
    struct allotment *allotment = NULL;

    if (!json_object_get(solved, signature) && (allotment = allotment_create(order, error))) {
        struct solution *solution = xmalloc(sizeof *solution);

        *solution = (struct solution){order->hardware, allotment, node};
        json_object_set_new_nocheck(solved, signature,
                                    json_integer((json_int_t)chart->solutions.count));
        queue_push(&chart->solutions, solution);
    }
    const json_t *index = json_object_get(solved, signature);
    free(signature);
    if (!index)
        return error_set(error, "%s (on %s)", error->text, chart->hosts.items[node]);
    chart->solution_of[node] = (size_t)json_integer_value(index);
    strv_add(&((struct solution *)queue_at(&chart->solutions, chart->solution_of[node]))->hosts,
             chart->hosts.items[node]);
    return 0;
}

static int solve(struct chart *chart, struct error *error)
{
    const struct request *request = chart->request;
    json_t *solved = json_object();
    json_t *cards = find_native_cards(chart);
    struct strv env = {0};
    int result = 0;

    request_visible_env(request, request->parts, &env);
    chart->solution_of = xcalloc(chart->hosts.count, sizeof *chart->solution_of);
    for (int node = 0; result == 0 && node < (int)chart->hosts.count; node++) {
        const char *host = chart->hosts.items[node];
        struct strv withheld = {0};
        struct allotment_order order = {request,
                                        atlas_find(chart->atlas, host),
                                        request->parts,
                                        .world_size = chart->deal.size,
                                        .slots = chart->deal.slots,
                                        .env = &env,
                                        .withheld = &withheld};

        order.ranks = rankmap_ranks_on(chart->map, node, &order.count);
        wire_to_strv(json_object_get(cards, host), &withheld);
        result = order.hardware ? solve_node(chart, node, &order, solved, error)
                                : error_set(error, "cannot reach %s", host);
        strv_release(&withheld);
    }
    strv_release(&env);
    json_decref(cards);
    json_decref(solved);
    return result;
}

struct chart *chart_create(struct request *request, const struct roster *roster,
                           const struct atlas *atlas, struct error *error)
{
    struct chart *chart = xmalloc(sizeof *chart);

    *chart = (struct chart){request, atlas};
    if (deal_ranks(chart, request, roster, error) == 0) {
        map_ranks(chart, roster);
        if (solve(chart, error) == 0)
            return chart;
    }
    chart_destroy(chart);
    return NULL;
}

void chart_destroy(struct chart *chart)
{
    if (!chart)
        return;
    for (struct solution *solution; (solution = queue_pop(&chart->solutions));) {
        allotment_destroy(solution->allotment);
        strv_release(&solution->hosts);
        free(solution);
    }
    queue_release(&chart->solutions);
    free(chart->solution_of);
    strv_release(&chart->hosts);
    rankmap_destroy(chart->map);
    deal_release(&chart->deal);
    free(chart);
}

void chart_write_json(const struct chart *chart, FILE *out)
{
    struct strv *seats = xcalloc(chart->solutions.count, sizeof *seats);
    struct buffer head = {0};

    saved_plan_begin(chart->request, &head);
    fputs(head.data, out);
    for (int rank = 0; rank < chart->deal.size; rank++) {
        int node = rankmap_node_of(chart->map, rank);
        int local = rankmap_local_rank(chart->map, rank);
        const struct solution *solution = queue_at(&chart->solutions, chart->solution_of[node]);
        struct strv *known = &seats[chart->solution_of[node]];

        if ((size_t)local == known->count)
            strv_adopt(known, saved_plan_seat(solution->allotment, local));
        /* A host's name has no character that JSON would escape. */
        fprintf(out, "  {\"rank\": %d, \"node\": \"%s\", %s%s\n", rank, chart->hosts.items[node],
                known->items[local], rank + 1 < chart->deal.size ? "," : "");
    }
    fputs("]}\n", out);
    for (size_t i = 0; i < chart->solutions.count; i++)
        strv_release(&seats[i]);
    free(seats);
    buffer_release(&head);
}

/* The pictures point into `titles`. The caller frees them. */
static struct picture *list_pictures(const struct chart *chart, struct strv *titles)
{
    struct picture *pictures = xcalloc(chart->solutions.count, sizeof *pictures);
    const struct solution *solution;

    for (size_t i = 0; (solution = queue_at(&chart->solutions, i)); i++) {
        char *others = hostrange_compress(
            &(struct strv){solution->hosts.items + 1, solution->hosts.count - 1});

        strv_addf(titles, *others ? "%s (and likewise %s)" : "%s", solution->hosts.items[0],
                  others);
        pictures[i] = (struct picture){titles->items[i], solution->hardware->topology,
                                       solution->hardware->usable, &solution->allotment->devices,
                                       solution->allotment->placement};
        pictures[i].ranks =
            rankmap_ranks_on(chart->map, solution->first_node, &pictures[i].rank_count);
        free(others);
    }
    return pictures;
}

void chart_draw_text(const struct chart *chart, int columns, bool colour, struct buffer *out)
{
    struct strv titles = {0};
    struct picture *pictures = list_pictures(chart, &titles);

    for (size_t i = 0; i < titles.count; i++) {
        buffer_append(out, "\n", i > 0);
        picture_draw_text(&pictures[i], columns, colour, out);
    }
    free(pictures);
    strv_release(&titles);
}

void chart_draw_svg(const struct chart *chart, struct buffer *out)
{
    struct strv titles = {0};
    struct picture *pictures = list_pictures(chart, &titles);

    picture_draw_svg(pictures, titles.count, out);
    free(pictures);
    strv_release(&titles);
}
