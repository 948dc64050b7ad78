/* simulate [NODES]...: prints the simulation's table in Markdown. */

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/quantity.h"
#include "base/size.h"
#include "bench/simulation.h"

enum {
    MOST_NODES = 4096
};

static const struct simulation_setting figures = {
    .ranks_per_node = 64,
    .bytes_per_rank = 64,
    .latency = 50e-6,
    .bandwidth = 10e9 / 8,
    .handling = 10e-6,
    .login = 0.15,
    .login_gap = 0.005,
};

static void print_heading(void)
{
    printf("Simulated: %d ranks on each node, with %zu bytes each in the fence. Links of %g Gbit/s "
           "and %g µs,\n%g µs to handle a frame, and %g ms for a login, of which a node begins one "
           "every %g ms.\n\n",
           figures.ranks_per_node, figures.bytes_per_rank, figures.bandwidth * 8 / 1e9,
           figures.latency * 1e6, figures.handling * 1e6, figures.login * 1e3,
           figures.login_gap * 1e3);
    puts("| Nodes | Ranks | Depth | Rounds: reach, start, fence | Most sent | Most held "
         "| Reach, ms | Start, ms | Fence, ms | In all, ms |\n"
         "|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
}

static int print_row(const char *nodes, struct error *error)
{
    struct simulation_setting setting = figures;
    struct simulation_result result;
    double total = 0;

    if (quantity_parse_int(nodes, 1, MOST_NODES, &setting.nodes, error) < 0 ||
        simulation_run(&setting, &result, error) < 0)
        return -1;
    char *sent = size_format((int64_t)result.most_sent);
    char *held = size_format((int64_t)result.most_held);
    printf("| %d | %d | %d | %d, %d, %d | %s | %s |", setting.nodes,
           setting.nodes * setting.ranks_per_node, result.depth, result.rounds[SIMULATION_REACH],
           result.rounds[SIMULATION_START], result.rounds[SIMULATION_FENCE], sent, held);
    for (int phase = 0; phase < SIMULATION_PHASES; phase++) {
        printf(" %.1f |", result.seconds[phase] * 1e3);
        total += result.seconds[phase];
    }
    printf(" %.0f |\n", total * 1e3);
    free(sent);
    free(held);
    return 0;
}

int main(int argc, char **argv)
{
    char *usual[] = {"16", "256", "1024", "4096", NULL};
    struct error error;

    print_heading();
    for (char **nodes = argc > 1 ? argv + 1 : usual; *nodes; nodes++) {
        if (print_row(*nodes, &error) < 0) {
            fprintf(stderr, "simulate: %s\n", error.text);
            return 1;
        }
    }
    return 0;
}
