#include "topo/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostrange.h"
#include "base/memory.h"
#include "base/size.h"
#include "topo/indexes.h"
#include "topo/topology.h"

enum {
    MOST_LINES = 64, /* a longer table keeps only its two ends */
    FIRST_LINES = 12,
    LAST_LINES = 4,
};

/* Takes and returns the text. Names come from files, and may hold anything. */
static char *make_printable(char *text)
{
    json_t *valid = json_string(text);

    for (unsigned char *at = (unsigned char *)text; *at; at++)
        if (*at < ' ' || *at == 0x7f || (*at > 0x7f && !valid))
            *at = '?';
    json_decref(valid);
    return text;
}

static const char *plural(int count)
{
    return count == 1 ? "" : "s";
}

static void list_facts(const struct picture *picture, struct strv *facts)
{
    static const char *const nouns[] = {"socket", "NUMA node", "core",   "CPU",
                                        "GPU",    "MIC card",  "adapter"};
    hwloc_topology_t topology = picture->topology;
    const struct devices *devices = picture->devices ? picture->devices : &(struct devices){0};
    const int counts[] = {hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE),
                          hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE),
                          hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE),
                          hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU),
                          devices_count(devices, DEVICE_GPU),
                          devices_count(devices, DEVICE_MIC),
                          devices_count(devices, DEVICE_ADAPTER)};
    char *ranks = xasprintf("%d rank%s on ", picture->rank_count, plural(picture->rank_count));

    for (size_t i = 0; i < LENGTH(counts); i++)
        if (counts[i] > 0)
            strv_addf(facts, "%s%d %s%s", facts->count ? "" : ranks, counts[i], nouns[i],
                      plural(counts[i]));
    free(ranks);
}

static void mark_spots(struct scene *scene)
{
    const struct picture *picture = scene->picture;
    hwloc_const_bitmap_t all = hwloc_topology_get_topology_cpuset(picture->topology);
    hwloc_bitmap_t slow = xcheck(hwloc_bitmap_alloc()), claimed = xcheck(hwloc_bitmap_alloc());

    scene->spots = xcalloc((size_t)hwloc_bitmap_last(all) + 1, sizeof *scene->spots);
    for (int rank = picture->rank_count - 1; rank >= 0; rank--) {
        const struct seat *seat = placement_seat(picture->placement, rank);

        hwloc_bitmap_or(claimed, claimed, seat->borrows ? seat->claim : seat->share);
        for (int cpu = -1; (cpu = hwloc_bitmap_next(seat->share, cpu)) >= 0;) {
            scene->spots[cpu].rank = rank;
            scene->spots[cpu].ranks++;
        }
    }
    topology_find_slow(picture->topology, slow);
    for (int cpu = -1; (cpu = hwloc_bitmap_next(all, cpu)) >= 0;) {
        struct spot *spot = &scene->spots[cpu];
        int width = 0;

        if (spot->ranks) {
            spot->state = hwloc_bitmap_isset(claimed, (unsigned)cpu) ? SPOT_CLAIMED : SPOT_BORROWED;
            width = snprintf(spot->label, sizeof spot->label, spot->ranks > 1 ? "%d+%d" : "%d",
                             picture->ranks[spot->rank], spot->ranks - 1);
        } else if (hwloc_bitmap_isset(picture->usable, (unsigned)cpu)) {
            spot->state = SPOT_IDLE;
        }
        spot->slow = hwloc_bitmap_isset(slow, (unsigned)cpu);
        scene->states[spot->state] = true;
        scene->any_slow |= spot->slow;
        scene->any_shared |= spot->ranks > 1;
        if (width > scene->label_width)
            scene->label_width = width;
    }
    hwloc_bitmap_free(slow);
    hwloc_bitmap_free(claimed);
}

/* Takes the title. */
static struct panel *add_panel(struct scene *scene, char *title)
{
    scene->panels = xextend(scene->panels, (size_t)scene->panel_count, sizeof *scene->panels);
    scene->panels[scene->panel_count] =
        (struct panel){.title = title, .cpus = xcheck(hwloc_bitmap_alloc())};
    return &scene->panels[scene->panel_count++];
}

/* `part` counts the panels of one socket. */
static char *name_panel(hwloc_obj_t core, int part)
{
    hwloc_obj_t package = topology_package(core);
    struct buffer title = {0};

    if (package->type == HWLOC_OBJ_PACKAGE)
        buffer_printf(&title, "Socket %u", package->logical_index);
    else
        buffer_printf(&title, "Cores");
    if (!hwloc_bitmap_isincluded(package->cpuset, topology_home(core)->cpuset))
        buffer_printf(&title, ", part %d", part);
    return buffer_take(&title);
}

static void add_cores(struct scene *scene)
{
    hwloc_topology_t topology = scene->picture->topology;
    hwloc_obj_type_t type = topology_core_type(topology);
    struct panel *panel = NULL;
    int part = 0;

    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_type(topology, type, core));) {
        if (!panel || topology_package(core) != topology_package(panel->cores[0]))
            part = 0;
        if (part == 0 || topology_home(core) != topology_home(panel->cores[0]))
            panel = add_panel(scene, name_panel(core, part++));
        panel->cores = xextend(panel->cores, (size_t)panel->core_count, sizeof(hwloc_obj_t));
        panel->cores[panel->core_count++] = core;
        hwloc_bitmap_or(panel->cpus, panel->cpus, core->cpuset);
        if (hwloc_bitmap_weight(core->cpuset) > panel->threads)
            panel->threads = hwloc_bitmap_weight(core->cpuset);
    }
}

static char *name_place(hwloc_topology_t topology, hwloc_const_bitmap_t cpus)
{
    hwloc_obj_t cover = hwloc_get_obj_covering_cpuset(topology, cpus);

    if (!cover)
        return xstrdup("Away from these CPUs");
    if (hwloc_bitmap_isequal(cpus, hwloc_topology_get_topology_cpuset(topology)))
        return xstrdup("Whole node");
    if (topology_package(cover)->type == HWLOC_OBJ_PACKAGE)
        return xasprintf("Across socket %u", topology_package(cover)->logical_index);
    return xstrdup("Across sockets");
}

/* The first panel whose CPUs cover those of a fitting; else one for what is placed alike. */
static struct panel *find_panel(struct scene *scene, hwloc_const_bitmap_t beside)
{
    hwloc_topology_t topology = scene->picture->topology;
    hwloc_bitmap_t cpus = xcheck(hwloc_bitmap_alloc());
    struct panel *found = NULL;

    hwloc_bitmap_and(cpus, beside, hwloc_topology_get_topology_cpuset(topology));
    for (int i = 0; !found && i < scene->panel_count; i++) {
        struct panel *panel = &scene->panels[i];

        if (panel->core_count && !hwloc_bitmap_iszero(cpus)
                ? hwloc_bitmap_isincluded(cpus, panel->cpus)
                : hwloc_bitmap_isequal(cpus, panel->cpus))
            found = panel;
    }
    if (!found) {
        found = add_panel(scene, name_place(topology, cpus));
        hwloc_bitmap_copy(found->cpus, cpus);
    }
    hwloc_bitmap_free(cpus);
    return found;
}

/* Takes both texts, and returns the set for the fitting's ranks. */
static hwloc_bitmap_t add_fitting(struct scene *scene, hwloc_const_bitmap_t beside, char *name,
                                  char *detail)
{
    struct panel *panel = find_panel(scene, beside);
    struct fitting fitting = {make_printable(name), make_printable(detail),
                              xcheck(hwloc_bitmap_alloc())};

    panel->fittings = xextend(panel->fittings, (size_t)panel->fitting_count, sizeof fitting);
    panel->fittings[panel->fitting_count++] = fitting;
    if ((int)strlen(name) > scene->name_width)
        scene->name_width = (int)strlen(name);
    if ((int)strlen(detail) > scene->detail_width)
        scene->detail_width = (int)strlen(detail);
    return fitting.ranks;
}

static void add_memory(struct scene *scene, hwloc_obj_t node)
{
    const struct picture *picture = scene->picture;
    int64_t bytes = (int64_t)node->attr->numanode.local_memory;
    char *size = bytes > 0 ? size_format(bytes) : NULL;
    const char *kind = node->subtype ? node->subtype : "memory";
    hwloc_bitmap_t ranks = add_fitting(scene, node->cpuset, xasprintf("NUMA %u", node->os_index),
                                       size ? xasprintf("%s %s", size, kind) : xstrdup(kind));

    for (int rank = 0; rank < picture->rank_count; rank++)
        if (hwloc_bitmap_isset(placement_seat(picture->placement, rank)->mems, node->os_index))
            hwloc_bitmap_set(ranks, (unsigned)rank);
    free(size);
}

static void add_device(struct scene *scene, const struct device *device)
{
    static const char *const kinds[DEVICE_KINDS] = {"GPU", "MIC card", "adapter"};
    const struct picture *picture = scene->picture;
    hwloc_bitmap_t ranks = add_fitting(
        scene, device->cpus, xstrdup(device->name),
        xasprintf("%s%s%s", kinds[device->kind], *device->model ? " " : "", device->model));
    const struct device *own;

    for (int rank = 0; rank < picture->rank_count; rank++)
        for (int i = 0; (own = placement_device(picture->placement, rank, device->kind, i)); i++)
            if (own == device)
                hwloc_bitmap_set(ranks, (unsigned)rank);
}

static char *name_devices(const struct picture *picture, int rank, int first_kind, int last_kind)
{
    struct strv names = {0};
    const struct device *device;

    for (int kind = first_kind; kind <= last_kind; kind++)
        for (int i = 0; (device = placement_device(picture->placement, rank, kind, i)); i++)
            strv_add(&names, device->name);
    char *text = strv_join(&names, ",");
    strv_release(&names);
    return make_printable(text);
}

static struct line describe_rank(const struct picture *picture, int rank)
{
    static const char *const policies[] = {"", " only", " preferred"};
    const struct seat *seat = placement_seat(picture->placement, rank);
    char *mems = indexes_format(seat->mems);
    struct line line = {rank,
                        {xasprintf("%d", picture->ranks[rank]), indexes_format(seat->share),
                         xasprintf("%s%s", mems, policies[seat->policy]),
                         name_devices(picture, rank, DEVICE_GPU, DEVICE_MIC),
                         name_devices(picture, rank, DEVICE_ADAPTER, DEVICE_ADAPTER)}};

    free(mems);
    return line;
}

static struct line make_remark(const char *const *cells)
{
    struct line line = {.rank = -1};

    for (int i = 0; i < SCENE_COLUMNS; i++)
        line.cells[i] = xstrdup(cells[i] ? cells[i] : "");
    return line;
}

static void fill_table(struct scene *scene)
{
    static const char *const heading[] = {"rank", "CPUs", "NUMA", "devices", "adapters"};
    int count = scene->picture->rank_count;

    if (count == 0)
        return;
    scene->lines = xcalloc(MOST_LINES + 1, sizeof *scene->lines);
    scene->lines[scene->line_count++] = make_remark(heading);
    for (int rank = 0; rank < count; rank++) {
        if (count > MOST_LINES && rank == FIRST_LINES) {
            char more[32];

            rank = count - LAST_LINES;
            snprintf(more, sizeof more, "%d more", rank - FIRST_LINES);
            scene->lines[scene->line_count++] =
                make_remark((const char *[SCENE_COLUMNS]){"...", more});
        }
        scene->lines[scene->line_count++] = describe_rank(scene->picture, rank);
    }
    for (int column = 0; column < SCENE_COLUMNS; column++) {
        /* The heading comes last, and counts only above something. */
        for (int i = scene->line_count - 1; i >= 0; i--) {
            int width = (int)strlen(scene->lines[i].cells[column]);

            if (width > scene->widths[column] && (i > 0 || scene->widths[column]))
                scene->widths[column] = width;
        }
    }
}

void scene_init(struct scene *scene, const struct picture *picture)
{
    *scene = (struct scene){.picture = picture, .title = make_printable(xstrdup(picture->title))};
    list_facts(picture, &scene->facts);
    mark_spots(scene);
    add_cores(scene);
    for (hwloc_obj_t node = NULL;
         (node = hwloc_get_next_obj_by_type(picture->topology, HWLOC_OBJ_NUMANODE, node));)
        add_memory(scene, node);
    for (int i = 0; picture->devices && i < picture->devices->count; i++)
        add_device(scene, &picture->devices->items[i]);
    fill_table(scene);
}

void scene_release(struct scene *scene)
{
    for (int i = 0; i < scene->panel_count; i++) {
        struct panel *panel = &scene->panels[i];

        for (int k = 0; k < panel->fitting_count; k++) {
            free(panel->fittings[k].name);
            free(panel->fittings[k].detail);
            hwloc_bitmap_free(panel->fittings[k].ranks);
        }
        free(panel->fittings);
        free(panel->cores);
        free(panel->title);
        hwloc_bitmap_free(panel->cpus);
    }
    for (int i = 0; i < scene->line_count; i++)
        for (int column = 0; column < SCENE_COLUMNS; column++)
            free(scene->lines[i].cells[column]);
    free(scene->lines);
    free(scene->panels);
    free(scene->spots);
    free(scene->title);
    strv_release(&scene->facts);
}

int scene_across(const struct scene *scene, int most)
{
    int cores = 1;

    for (int i = 0; i < scene->panel_count; i++)
        if (scene->panels[i].core_count > cores)
            cores = scene->panels[i].core_count;
    if (cores <= most || most < 2)
        return cores <= most ? cores : 1;
    int rows = (cores - 1) / (most - most % 2) + 1, across = (cores - 1) / rows + 1;
    return across + across % 2;
}

int scene_cpu(hwloc_obj_t core, int thread)
{
    return thread < hwloc_bitmap_weight(core->cpuset) ? (int)indexes_at(core->cpuset, thread) : -1;
}

int scene_colour(int rank)
{
    static const int colours[SCENE_COLOURS] = {75, 215, 114, 211, 141, 221, 80, 209, 149, 177, 180};

    return colours[rank % SCENE_COLOURS];
}

const char *scene_meaning(enum spot_state state)
{
    static const char *const meanings[SPOT_STATES] = {"off limits", "idle", "borrowed while free",
                                                      "claimed"};

    return meanings[state];
}

char *scene_name_ranks(const struct scene *scene, hwloc_const_bitmap_t ranks, int room)
{
    int count = hwloc_bitmap_weight(ranks);
    struct buffer text = {0};

    if (count == 0)
        return xstrdup("");
    int *numbers = xcalloc((size_t)count, sizeof *numbers);
    for (int i = 0, rank = -1; i < count; i++)
        numbers[i] = scene->picture->ranks[rank = hwloc_bitmap_next(ranks, rank)];
    buffer_printf(&text, "rank%s ", plural(count));
    hostrange_print_numbers(&text, numbers, (size_t)count);
    free(numbers);
    if (count == 1 || (int)text.size <= room)
        return buffer_take(&text);
    buffer_release(&text);
    return xasprintf("%d ranks", count);
}

char *scene_clip(const char *text, int room)
{
    int kept = room - 3;

    if ((int)strlen(text) <= room)
        return xstrdup(text);
    while (kept > 0 && (text[kept] & 0xc0) == 0x80)
        kept--;
    return kept < 0 ? xstrdup("") : xasprintf("%.*s...", kept, text);
}
