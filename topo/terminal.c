/* A picture in ASCII: a box for each panel, in which a rank is a bar over its cores. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "topo/scene.h"

enum {
    LEAST_COLUMNS = 40,
    FRAME = 4,       /* a box's two sides, each with a space */
    RANKS_ROOM = 13, /* kept beside a fitting's name for its ranks */
    DETAIL_ROOM = 28,
};

static const char fills[SPOT_STATES] = {'x', '.', '-', '='};

struct screen {
    const struct scene *scene;
    int columns;
    bool colour;
    bool by_thread; /* some core's threads differ, so each has a row */
    int cell;       /* the width of a core */
    int across;     /* cores in a row */
    int inside;     /* the width of a box's content */
    int name_width;
};

static int larger(int one, int other)
{
    return one > other ? one : other;
}

static int smaller(int one, int other)
{
    return one < other ? one : other;
}

static void repeat(struct buffer *out, char character, int count)
{
    while (count-- > 0)
        buffer_append(out, &character, 1);
}

/* Starts the colour of a local rank in a state. */
static void paint(const struct screen *screen, enum spot_state state, int rank, struct buffer *out)
{
    if (screen->colour && state == SPOT_CLAIMED)
        buffer_printf(out, "\033[38;5;16;48;5;%dm", scene_colour(rank));
    else if (screen->colour && state == SPOT_BORROWED)
        buffer_printf(out, "\033[38;5;%dm", scene_colour(rank));
    else if (screen->colour)
        buffer_printf(out, "\033[2m");
}

static void unpaint(const struct screen *screen, struct buffer *out)
{
    if (screen->colour)
        buffer_printf(out, "\033[m");
}

/* Appends exactly `width` characters. */
static void put(struct buffer *out, const char *text, int width)
{
    char *clipped = scene_clip(text, width);

    buffer_printf(out, "%-*s", larger(width, 0), clipped);
    free(clipped);
}

static bool same_ranks(const struct spot *one, const struct spot *other)
{
    return one && other && strcmp(one->label, other->label) == 0;
}

static bool threads_differ(const struct scene *scene, hwloc_obj_t core)
{
    const struct spot *first = &scene->spots[scene_cpu(core, 0)];

    for (int cpu = -1; (cpu = hwloc_bitmap_next(core->cpuset, cpu)) >= 0;)
        if (!same_ranks(first, &scene->spots[cpu]) || first->state != scene->spots[cpu].state)
            return true;
    return false;
}

static void measure(struct screen *screen)
{
    const struct scene *scene = screen->scene;
    int last = hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(scene->picture->topology));
    int room = screen->columns - FRAME, title = 0;

    screen->cell = 2 + scene->any_slow;
    for (; last >= 10; last /= 10)
        screen->cell++;
    for (const struct panel *panel = scene->panels; panel < scene->panels + scene->panel_count;
         panel++) {
        title = larger(title, (int)strlen(panel->title));
        for (int i = 0; i < panel->core_count; i++)
            screen->by_thread |= threads_differ(scene, panel->cores[i]);
    }
    /* A bar over one borrowed thread needs room to show that it is borrowed. */
    screen->cell = larger(screen->cell, scene->label_width + 2 +
                                            (screen->by_thread && scene->states[SPOT_BORROWED]));
    screen->across = scene_across(scene, room / screen->cell);
    screen->name_width = smaller(scene->name_width, room / 3);
    screen->inside =
        larger(larger(screen->across * screen->cell, title + 2),
               screen->name_width + smaller(scene->detail_width, DETAIL_ROOM) + RANKS_ROOM + 2);
    screen->inside = smaller(screen->inside, room);
}

/* Ends a line of a box, of which `used` characters are written. */
static void add_line(const struct screen *screen, struct buffer *content, int used,
                     struct strv *box)
{
    strv_addf(box, "| %s%*s |", content->size ? content->data : "", screen->inside - used, "");
    buffer_release(content);
}

/* NULL past the ends of the row, and for a thread that the core lacks. */
static const struct spot *spot_at(const struct screen *screen, hwloc_obj_t *cores, int count,
                                  int at, int thread)
{
    int cpu = at >= 0 && at < count ? scene_cpu(cores[at], thread) : -1;

    return cpu < 0 ? NULL : &screen->scene->spots[cpu];
}

static void draw_cell(const struct screen *screen, const struct spot *spot, bool opens, bool closes,
                      struct buffer *out)
{
    int left = screen->cell;

    paint(screen, spot->state, spot->rank, out);
    if (spot->ranks) {
        if (opens)
            buffer_printf(out, "[%s", spot->label);
        repeat(out, fills[spot->state], left - closes - (opens ? 1 + (int)strlen(spot->label) : 0));
        repeat(out, ']', closes);
    } else {
        buffer_printf(out, " %-*c", left - 1, fills[spot->state]);
    }
    unpaint(screen, out);
}

/* One thread of some cores: a line of CPU numbers, and one of bars. */
static void draw_row(const struct screen *screen, hwloc_obj_t *cores, int count, int thread,
                     struct strv *box)
{
    struct buffer numbers = {0}, bars = {0};

    paint(screen, SPOT_IDLE, 0, &numbers);
    for (int i = 0; i < count; i++) {
        const struct spot *spot = spot_at(screen, cores, count, i, thread);
        char *number = spot ? xasprintf(" %d%s", scene_cpu(cores[i], thread), spot->slow ? "s" : "")
                            : xstrdup("");

        put(&numbers, number, screen->cell);
        free(number);
        if (spot)
            draw_cell(screen, spot, !same_ranks(spot, spot_at(screen, cores, count, i - 1, thread)),
                      !same_ranks(spot, spot_at(screen, cores, count, i + 1, thread)), &bars);
        else
            repeat(&bars, ' ', screen->cell);
    }
    unpaint(screen, &numbers);
    add_line(screen, &numbers, count * screen->cell, box);
    add_line(screen, &bars, count * screen->cell, box);
}

static void draw_fitting(const struct screen *screen, const struct fitting *fitting,
                         struct strv *box)
{
    int room = screen->inside - screen->name_width - 2;
    char *ranks = scene_name_ranks(screen->scene, fitting->ranks,
                                   larger(RANKS_ROOM, room - (int)strlen(fitting->detail)));
    bool single = hwloc_bitmap_weight(fitting->ranks) == 1;
    struct buffer line = {0};

    put(&line, fitting->name, screen->name_width);
    repeat(&line, ' ', 1);
    put(&line, fitting->detail, room - (int)strlen(ranks));
    repeat(&line, ' ', 1);
    if (single)
        paint(screen, SPOT_CLAIMED, hwloc_bitmap_first(fitting->ranks), &line);
    buffer_printf(&line, "%s", ranks);
    if (single)
        unpaint(screen, &line);
    add_line(screen, &line, screen->inside, box);
    free(ranks);
}

static void draw_panel(const struct screen *screen, const struct panel *panel, struct strv *box)
{
    for (int first = 0; first < panel->core_count; first += screen->across) {
        int count = smaller(screen->across, panel->core_count - first), threads = 1;

        for (int i = 0; screen->by_thread && i < count; i++)
            threads = larger(threads, hwloc_bitmap_weight(panel->cores[first + i]->cpuset));
        if (first > 0 && threads > 1)
            add_line(screen, &(struct buffer){0}, 0, box);
        for (int thread = 0; thread < threads; thread++)
            draw_row(screen, &panel->cores[first], count, thread, box);
    }
    for (int i = 0; i < panel->fitting_count; i++)
        draw_fitting(screen, &panel->fittings[i], box);
}

/* The tops of some boxes, or without titles their bottoms. */
static void draw_edges(const struct screen *screen, const struct panel *panels, int count,
                       bool titled, struct buffer *out)
{
    for (int i = 0; i < count; i++) {
        buffer_printf(out, i ? " +-" : "+-");
        if (titled)
            buffer_printf(out, " %s ", panels[i].title);
        repeat(out, '-', screen->inside - (titled ? (int)strlen(panels[i].title) + 2 : 0));
        buffer_printf(out, i + 1 < count ? "-+" : "-+\n");
    }
}

static void draw_side_by_side(const struct screen *screen, const struct panel *panels, int count,
                              struct buffer *out)
{
    struct strv *boxes = xcalloc((size_t)count, sizeof *boxes);
    int height = 0;

    for (int i = 0; i < count; i++) {
        draw_panel(screen, &panels[i], &boxes[i]);
        height = larger(height, (int)boxes[i].count);
    }
    draw_edges(screen, panels, count, true, out);
    for (int line = 0; line < height; line++) {
        for (int i = 0; i < count; i++) {
            if (line == (int)boxes[i].count)
                add_line(screen, &(struct buffer){0}, 0, &boxes[i]);
            buffer_printf(out, "%s%c", boxes[i].items[line], i + 1 < count ? ' ' : '\n');
        }
    }
    draw_edges(screen, panels, count, false, out);
    for (int i = 0; i < count; i++)
        strv_release(&boxes[i]);
    free(boxes);
}

/* Fills lines with phrases, which stay whole where they can. */
static void flow(const struct screen *screen, const struct strv *phrases, const char *separator,
                 struct buffer *out)
{
    for (size_t i = 0, used = 0; i < phrases->count; i++) {
        char *phrase = scene_clip(phrases->items[i], screen->columns);
        bool fits = used + strlen(separator) + strlen(phrase) <= (size_t)screen->columns;

        buffer_printf(out, "%s%s", i == 0 ? "" : fits ? separator : "\n", phrase);
        used = strlen(phrase) + (i > 0 && fits ? used + strlen(separator) : 0);
        free(phrase);
    }
    buffer_printf(out, "\n");
}

static void draw_heading(const struct screen *screen, struct buffer *out)
{
    const struct scene *scene = screen->scene;
    char *summary = strv_join(&scene->facts, ", ");
    char *title = scene_clip(scene->title, screen->columns - 1);
    bool one_line = strlen(title) + strlen(summary) + 2 <= (size_t)screen->columns;

    buffer_printf(out, "%s:%c", title, one_line ? ' ' : '\n');
    flow(screen, &scene->facts, ", ", out);
    free(summary);
    free(title);
}

static void draw_legend(const struct screen *screen, struct buffer *out)
{
    const struct scene *scene = screen->scene;
    struct strv phrases = {0};
    bool threaded = false;

    strv_add(&phrases, scene->any_shared ? "[7+2] rank 7 and 2 more" : "[7] rank 7");
    for (int state = SPOT_STATES - 1; state >= 0; state--)
        if (scene->states[state])
            strv_addf(&phrases, "%c %s", fills[state], scene_meaning(state));
    if (scene->any_slow)
        strv_add(&phrases, "s slow core");
    for (int i = 0; i < scene->panel_count; i++)
        threaded |= scene->panels[i].threads > 1;
    strv_add(&phrases, threaded && !screen->by_thread ? "cores go by their first CPU"
                                                      : "CPU numbers stand above");
    flow(screen, &phrases, "   ", out);
    strv_release(&phrases);
}

static void draw_table(const struct screen *screen, struct buffer *out)
{
    const struct scene *scene = screen->scene;
    int widths[SCENE_COLUMNS], excess = -screen->columns - 2;

    memcpy(widths, scene->widths, sizeof widths);
    for (int i = 0; i < SCENE_COLUMNS; i++)
        excess += widths[i] ? widths[i] + 2 : 0;
    for (; excess > 0; excess--) {
        int widest = 1;

        for (int i = 2; i < SCENE_COLUMNS; i++)
            widest = widths[i] > widths[widest] ? i : widest;
        widths[widest]--;
    }
    for (const struct line *line = scene->lines; line < scene->lines + scene->line_count; line++) {
        struct buffer rest = {0};

        repeat(out, '\n', line == scene->lines);
        paint(screen, line->rank < 0 ? SPOT_IDLE : SPOT_CLAIMED, line->rank, out);
        buffer_printf(out, "%*s", widths[0], line->cells[0]);
        if (line->rank >= 0)
            unpaint(screen, out);
        for (int i = 1; i < SCENE_COLUMNS; i++) {
            repeat(&rest, ' ', widths[i] ? 2 : 0);
            put(&rest, line->cells[i], widths[i]);
        }
        while (rest.size && rest.data[rest.size - 1] == ' ')
            rest.size--;
        buffer_append(out, rest.data, rest.size);
        if (line->rank < 0)
            unpaint(screen, out);
        buffer_printf(out, "\n");
        buffer_release(&rest);
    }
}

void picture_draw_text(const struct picture *picture, int columns, bool colour, struct buffer *out)
{
    struct scene scene;
    struct screen screen = {&scene, larger(columns, LEAST_COLUMNS), colour};

    scene_init(&scene, picture);
    measure(&screen);
    draw_heading(&screen, out);
    int abreast = (screen.columns + 1) / (screen.inside + FRAME + 1);
    for (int first = 0; first < scene.panel_count; first += abreast)
        draw_side_by_side(&screen, &scene.panels[first],
                          smaller(abreast, scene.panel_count - first), out);
    draw_legend(&screen, out);
    draw_table(&screen, out);
    scene_release(&scene);
}
