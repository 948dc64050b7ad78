/* Pictures as SVG: a card for each panel, in which a core is a column of its threads.
 * The font is monospaced, so that text can be measured without it. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "topo/scene.h"
#include "topo/topology.h"

/* In pixels. */
enum {
    PAGE = 1280, /* the most that a row of cards or the table takes */
    MARGIN = 20,
    PADDING = 10,
    GAP = 4,
    LETTER = 7, /* the width of ordinary text, rounded up */
    LINE = 20,
    SPOT_HEIGHT = 28,
    FITTING_HEIGHT = 22,
    SWATCH = 12,
};

enum {
    MOST_ACROSS = 16,  /* cores, where there are several cards */
    MOST_SWATCHES = 8, /* colours beside a fitting's ranks */
    LEAST_PART = 8,    /* lines of the table before it is folded */
};

/* In letters. */
enum {
    MOST_CELL = 48,
    MOST_FITTING = 80,
    RANKS_ROOM = 16,
};

struct page {
    struct buffer body;
    int right, bottom; /* how far the drawing has come */
};

/* The measures that the cards of a scene have in common. */
struct sheet {
    struct page *page;
    const struct scene *scene;
    int cell, across, width;
};

static void extend(struct page *page, int right)
{
    if (right > page->right)
        page->right = right;
}

/* Cuts the text to `room` letters, and returns its width. */
static int draw_text(struct page *page, int x, int y, const char *style, const char *text, int room)
{
    char *clipped = scene_clip(text, room);
    int width = (int)strlen(clipped) * LETTER;

    buffer_printf(&page->body, "<text x=\"%d\" y=\"%d\" class=\"%s\">", x, y, style);
    for (const char *at = clipped; *at; at++)
        buffer_printf(&page->body, strchr("<>&\"'", *at) ? "&#%d;" : "%c", *at);
    buffer_printf(&page->body, "</text>\n");
    free(clipped);
    return width;
}

static void draw_box(struct page *page, int x, int y, int width, int height, const char *style)
{
    buffer_printf(&page->body,
                  "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"3\" class=\"%s\"/>\n", x,
                  y, width, height, style);
    extend(page, x + width);
}

/* A box in the colour of a local rank in a state. */
static void draw_patch(struct page *page, int x, int y, int width, int height,
                       enum spot_state state, int rank)
{
    char *style = state >= SPOT_BORROWED ? xasprintf("c%d%s", scene_colour(rank),
                                                     state == SPOT_BORROWED ? " pale" : "")
                                         : xstrdup(state == SPOT_IDLE ? "idle" : "barred");

    draw_box(page, x, y, width, height, style);
    free(style);
}

static void draw_core(const struct sheet *sheet, hwloc_obj_t core, int x, int y)
{
    int middle = x + sheet->cell / 2;

    for (int cpu = -1; (cpu = hwloc_bitmap_next(core->cpuset, cpu)) >= 0; y += SPOT_HEIGHT + 1) {
        const struct spot *spot = &sheet->scene->spots[cpu];
        char *number = xasprintf("%d%s", cpu, spot->slow ? "s" : "");

        draw_patch(sheet->page, x, y, sheet->cell, SPOT_HEIGHT, spot->state, spot->rank);
        if (spot->ranks)
            draw_text(sheet->page, middle, y + 14, spot->state == SPOT_CLAIMED ? "mid bold" : "mid",
                      spot->label, MOST_CELL);
        draw_text(sheet->page, middle, y + SPOT_HEIGHT - 4, "mid tiny", number, MOST_CELL);
        free(number);
    }
}

static int row_height(const struct panel *panel)
{
    return panel->threads * (SPOT_HEIGHT + 1) + 2 * GAP;
}

static void draw_cores(const struct sheet *sheet, const struct panel *panel, int left, int top)
{
    for (int i = 0; i < panel->core_count; i++) {
        hwloc_obj_t tile = topology_tile(panel->cores[i]);
        bool second = tile && i % sheet->across && tile == topology_tile(panel->cores[i - 1]);

        /* The cores of a tile stand close together. */
        draw_core(sheet, panel->cores[i],
                  left + i % sheet->across * (sheet->cell + GAP) - (second ? GAP - 1 : 0),
                  top + i / sheet->across * row_height(panel));
    }
}

static void draw_fitting(const struct sheet *sheet, const struct fitting *fitting, int x, int y)
{
    int width = sheet->width - 2 * PADDING, right = x + width - GAP, base = y + 15;
    int count = hwloc_bitmap_weight(fitting->ranks), letters = width / LETTER;
    char *ranks = scene_name_ranks(sheet->scene, fitting->ranks, RANKS_ROOM);
    int rank = -1, swatches = count <= MOST_SWATCHES ? count : 0;

    draw_box(sheet->page, x, y, width, FITTING_HEIGHT, count ? "used" : "unused");
    right -= swatches * (SWATCH / 2 + 1);
    for (int i = 0; i < swatches; i++)
        draw_patch(sheet->page, right + i * (SWATCH / 2 + 1), y + GAP, SWATCH / 2,
                   FITTING_HEIGHT - 2 * GAP, SPOT_CLAIMED,
                   rank = hwloc_bitmap_next(fitting->ranks, rank));
    right -= GAP;
    right -= draw_text(sheet->page, right, base, "end", ranks, letters);
    x += LETTER;
    x += draw_text(sheet->page, x, base, "bold", fitting->name, letters / 4) + LETTER;
    draw_text(sheet->page, x, base, "dim", fitting->detail, (right - x) / LETTER - 1);
    free(ranks);
}

static int cores_height(const struct sheet *sheet, const struct panel *panel)
{
    return (panel->core_count + sheet->across - 1) / sheet->across * row_height(panel);
}

static void draw_cards(const struct sheet *sheet, const struct panel *panels, int count)
{
    struct page *page = sheet->page;
    int height = 0;

    for (int i = 0; i < count; i++) {
        int own =
            cores_height(sheet, &panels[i]) + panels[i].fitting_count * (FITTING_HEIGHT + GAP);

        height = own > height ? own : height;
    }
    height += LINE + 2 * PADDING - GAP;
    for (int i = 0; i < count; i++) {
        int x = MARGIN + i * (sheet->width + PADDING), y = page->bottom + PADDING + LINE;

        draw_box(page, x, page->bottom, sheet->width, height, "card");
        draw_text(page, x + PADDING, y - 9, "bold", panels[i].title, MOST_CELL);
        draw_cores(sheet, &panels[i], x + PADDING, y);
        y += cores_height(sheet, &panels[i]);
        for (int k = 0; k < panels[i].fitting_count; k++, y += FITTING_HEIGHT + GAP)
            draw_fitting(sheet, &panels[i].fittings[k], x + PADDING, y);
    }
    page->bottom += height + PADDING;
}

static void draw_panels(struct page *page, const struct scene *scene)
{
    int cell = (scene->label_width < 3 ? 3 : scene->label_width) * LETTER + PADDING;
    int most = (PAGE - 2 * PADDING) / (cell + GAP);
    int letters = scene->name_width + scene->detail_width + RANKS_ROOM + 5;
    int least = (letters < MOST_FITTING ? letters : MOST_FITTING) * LETTER;
    struct sheet sheet = {page, scene, cell};

    sheet.across =
        scene_across(scene, scene->panel_count > 1 && most > MOST_ACROSS ? MOST_ACROSS : most);
    sheet.width = sheet.across * (cell + GAP) - GAP;
    sheet.width = (sheet.width > least ? sheet.width : least) + 2 * PADDING;
    int abreast = (PAGE + PADDING) / (sheet.width + PADDING);
    for (int first = 0; first < scene->panel_count; first += abreast)
        draw_cards(&sheet, &scene->panels[first],
                   scene->panel_count - first < abreast ? scene->panel_count - first : abreast);
}

static void draw_legend(struct page *page, const struct scene *scene)
{
    int x = MARGIN, y = page->bottom;
    char *rest = xasprintf("rank above CPU number%s%s",
                           scene->any_shared ? "; 7+2 is rank 7 and 2 more" : "",
                           scene->any_slow ? "; s is a slow core" : "");

    for (int state = SPOT_STATES - 1; state >= 0; state--) {
        if (!scene->states[state])
            continue;
        draw_patch(page, x, y, SWATCH, SWATCH, state, 0);
        x += SWATCH + GAP;
        x += draw_text(page, x, y + 10, "dim", scene_meaning(state), MOST_CELL) + 2 * LETTER;
    }
    extend(page, x + draw_text(page, x, y + 10, "dim", rest, PAGE / LETTER));
    page->bottom += LINE + PADDING;
    free(rest);
}

static int column_width(const struct scene *scene, int column)
{
    int letters = scene->widths[column] < MOST_CELL ? scene->widths[column] : MOST_CELL;

    return letters ? (letters + 2) * LETTER : 0;
}

static void draw_line(struct page *page, const struct scene *scene, const struct line *line, int x,
                      int y)
{
    if (line->rank >= 0)
        draw_patch(page, x, y, column_width(scene, 0) - LETTER, LINE - 2, SPOT_CLAIMED, line->rank);
    x += GAP;
    for (int i = 0; i < SCENE_COLUMNS; x += column_width(scene, i++))
        if (scene->widths[i])
            draw_text(page, x, y + 13,
                      line->rank < 0 ? "dim"
                      : i            ? "plain"
                                     : "bold",
                      line->cells[i], MOST_CELL);
    extend(page, x);
}

/* The table is folded into as many parts as fit under the cards, each with the heading. */
static void draw_table(struct page *page, const struct scene *scene)
{
    int width = MARGIN, count = scene->line_count - 1;

    if (count <= 0)
        return;
    for (int i = 0; i < SCENE_COLUMNS; i++)
        width += column_width(scene, i);
    int parts = page->right > width ? page->right / width : 1;

    if (parts > (count - 1) / LEAST_PART + 1)
        parts = (count - 1) / LEAST_PART + 1;
    int height = (count - 1) / parts + 1;
    for (int i = 0; i < count; i++) {
        int x = MARGIN + i / height * width;

        if (i % height == 0)
            draw_line(page, scene, &scene->lines[0], x, page->bottom);
        draw_line(page, scene, &scene->lines[i + 1], x, page->bottom + (i % height + 1) * LINE);
    }
    page->bottom += (height + 1) * LINE;
}

static void draw_picture(struct page *page, const struct picture *picture)
{
    struct scene scene;

    scene_init(&scene, picture);
    char *summary = strv_join(&scene.facts, ", ");
    /* The title's letters are half as large again. */
    extend(page, MARGIN + draw_text(page, MARGIN, page->bottom + 14, "title", scene.title,
                                    PAGE / LETTER * 2 / 3) *
                              3 / 2);
    extend(page,
           MARGIN + draw_text(page, MARGIN, page->bottom + 32, "dim", summary, PAGE / LETTER));
    page->bottom += 2 * LINE + GAP;
    draw_panels(page, &scene);
    draw_legend(page, &scene);
    draw_table(page, &scene);
    page->bottom += MARGIN;
    free(summary);
    scene_release(&scene);
}

static void write_styles(struct buffer *out)
{
    static const int levels[] = {0x00, 0x5f, 0x87, 0xaf, 0xd7, 0xff};

    buffer_printf(out, "<style>\n"
                       "text{font-family:'DejaVu Sans Mono',Menlo,Consolas,monospace;"
                       "font-size:11.5px;fill:#16191d}\n"
                       ".title{font-size:17px;font-weight:bold}.bold{font-weight:bold}\n"
                       ".dim{fill:#59626d}.tiny{font-size:8px;fill:#3d444d}\n"
                       ".mid{text-anchor:middle}.end{text-anchor:end}\n"
                       ".card{fill:#f6f8fa;stroke:#b9c1ca}.used{fill:#fff;stroke:#8c959f}\n"
                       ".unused{fill:none;stroke:#b9c1ca;stroke-dasharray:3 3}\n"
                       ".idle{fill:#fff;stroke:#d0d7de}.barred{fill:#afb8c1}\n"
                       ".pale{fill-opacity:.35}\n");
    for (int rank = 0; rank < SCENE_COLOURS; rank++) {
        int cube = scene_colour(rank) - 16;

        buffer_printf(out, ".c%d{fill:#%02x%02x%02x}\n", scene_colour(rank), levels[cube / 36],
                      levels[cube / 6 % 6], levels[cube % 6]);
    }
    buffer_printf(out, "</style>\n");
}

void picture_draw_svg(const struct picture *pictures, size_t count, struct buffer *out)
{
    struct page page = {.bottom = MARGIN};

    for (size_t i = 0; i < count; i++)
        draw_picture(&page, &pictures[i]);
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                  "viewBox=\"0 0 %d %d\">\n",
                  page.right + MARGIN, page.bottom, page.right + MARGIN, page.bottom);
    write_styles(out);
    buffer_printf(out, "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n",
                  page.body.size ? page.body.data : "");
    buffer_release(&page.body);
}
