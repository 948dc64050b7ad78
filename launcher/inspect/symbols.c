#include "config.h"

#ifdef HAVE_LIBDW
#include <ctype.h>
#include <dlfcn.h>
#include <dwarf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/strv.h"
#include "launcher/inspect/subjects.h"
#include "launcher/inspect/symbols.h"
#include "launcher/pool/commands/cell.h"

static const char *path_of(Dwfl_Module *module, Dwarf_Addr *start)
{
    return dw.dwfl_module_info(module, NULL, start, NULL, NULL, NULL, NULL, NULL);
}

static const char *file_of(Dwfl_Module *module)
{
    const char *name = module ? basename(path_of(module, NULL)) : "?";

    return strncmp(name, "[vdso", strlen("[vdso")) == 0 ? "[vdso]" : name;
}

struct spot symbols_locate(struct symbols *symbols, Dwfl *dwfl, Dwarf_Addr address, bool *is_needed)
{
    Dwfl_Module *module = dw.dwfl_addrmodule(dwfl, address);
    Dwfl_Module *first;
    Dwarf_Addr start;
    Dwarf_Addr first_start;

    if (!module)
        return (struct spot){0};
    const char *path = path_of(module, &start);
    for (size_t i = 0; (first = queue_at(&symbols->modules, i)); i++)
        if (strcmp(path_of(first, &first_start), path) == 0)
            return (struct spot){first, address - start + first_start};
    queue_push(&symbols->modules, module);
    *is_needed = true;
    return (struct spot){module, address};
}

/* C++ is for libstdc++, and gfortran writes __module_MOD_name. The caller frees the result. */
static char *demangle(const char *symbol)
{
    char *name = xstrndup(symbol, strcspn(symbol, "@"));
    const char *mark = strncmp(name, "__", 2) == 0 ? strstr(name + 2, "_MOD_") : NULL;
    void *library = strncmp(name, "_Z", 2) == 0 ? dlopen("libstdc++.so.6", RTLD_LAZY) : NULL;
    char *(*cxx)(const char *, char *, size_t *, int *) = NULL;
    char *plain = NULL;

    if (library && (*(void **)&cxx = dlsym(library, "__cxa_demangle")))
        plain = cxx(name, NULL, NULL, &(int){0});
    else if (mark)
        plain = xasprintf("%.*s::%s", (int)(mark - name - 2), name + 2, mark + strlen("_MOD_"));
    if (!plain)
        return name;
    free(name);
    return plain;
}

/* Takes the place. Frames go in front, so that the outermost comes first. */
static void add_frame(json_t *frames, const char *symbol, char *place)
{
    char *name = demangle(symbol);
    char *tame_name = cell_tame(name);
    char *tame_place = cell_tame(place);

    json_array_insert_new(frames, 0, json_sprintf("%s\t%s", tame_name, tame_place));
    free(tame_place);
    free(tame_name);
    free(name);
    free(place);
}

/* clang writes no table of its units' addresses. */
static Dwarf_Die *find_unit(struct spot spot, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dw.dwfl_module_addrdie(spot.module, spot.address, bias);

    if (unit && dw.dwarf_haspc(unit, spot.address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dw.dwfl_module_nextcu(spot.module, unit, bias));)
        if (dw.dwarf_haspc(unit, spot.address - *bias) > 0)
            break;
    return unit;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Word number = 0;

    dw.dwarf_formudata(dw.dwarf_attr_integrate(die, attribute, &(Dwarf_Attribute){0}), &number);
    return number;
}

static char *name_place(struct spot spot, const char *file, int line)
{
    return file && line > 0 ? xasprintf("%s:%d", basename(file), line)
                            : xstrdup(file_of(spot.module));
}

/* A mangled name has the scope in it. Any other symbol is the compiler's spelling, as MAIN__ is. */
static const char *name_function(Dwarf_Die *die, const char *symbol)
{
    const char *linked = dw.dwarf_formstring(
        dw.dwarf_attr_integrate(die, DW_AT_linkage_name, &(Dwarf_Attribute){0}));
    const char *name = linked ? linked : symbol;

    if (name && (strncmp(name, "_Z", 2) == 0 || strstr(name, "_MOD_")))
        return name;
    return dw.dwarf_diename(die) ? dw.dwarf_diename(die) : name ? name : "?";
}

/* With a frame for each function that was inlined there. */
static void add_source_frames(json_t *frames, struct spot spot, const char *symbol)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = find_unit(spot, &bias);
    Dwarf_Die *inner = NULL;
    Dwarf_Die *scopes = NULL;
    Dwarf_Files *files = NULL;
    int line = 0;

    if (!unit)
        return;
    Dwarf_Line *row = dw.dwarf_getsrc_die(unit, spot.address - bias);
    const char *file = dw.dwarf_linesrc(row, NULL, NULL);
    int count = dw.dwarf_getscopes(unit, spot.address - bias, &inner) > 0
                    ? dw.dwarf_getscopes_die(inner, &scopes)
                    : 0;
    bool is_complete = false;
    dw.dwarf_lineno(row, &line);
    dw.dwarf_getsrcfiles(unit, &files, NULL);
    for (int i = 0; i < count && !is_complete; i++) {
        is_complete = dw.dwarf_tag(&scopes[i]) == DW_TAG_subprogram;
        if (!is_complete && dw.dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        add_frame(frames, name_function(&scopes[i], is_complete ? symbol : NULL),
                  name_place(spot, file, line));
        file = dw.dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL);
        line = (int)number_of(&scopes[i], DW_AT_call_line);
    }
    if (!is_complete && symbol)
        add_frame(frames, symbol, name_place(spot, file, line));
    free(scopes);
    free(inner);
}

/* The array belongs to the symbols. Without a name, the offset is what addr2line takes. */
static const json_t *frames_at(struct symbols *symbols, struct spot spot)
{
    char key[64];

    snprintf(key, sizeof key, "%p %" PRIx64, (void *)spot.module, spot.address);
    if (!symbols->frames)
        symbols->frames = json_object();
    if (json_object_get(symbols->frames, key))
        return json_object_get(symbols->frames, key);
    json_t *frames = json_array();
    const char *symbol = spot.module ? dw.dwfl_module_addrname(spot.module, spot.address) : NULL;
    Dwarf_Addr start = 0;
    if (spot.module && path_of(spot.module, &start))
        add_source_frames(frames, spot, symbol);
    if (json_array_size(frames) == 0)
        add_frame(frames, symbol ? symbol : "?",
                  symbol ? xstrdup(file_of(spot.module))
                         : xasprintf("%s+0x%" PRIx64, file_of(spot.module), spot.address - start));
    json_object_set_new(symbols->frames, key, frames);
    return frames;
}

/* The standard's name for PMPI_Send, mpi_send_, mpi_send_f08_ or ompi_send_f; else NULL. */
static char *name_mpi_call(const char *symbol)
{
    bool is_open_mpi = *symbol == 'o';
    const char *start = symbol + (is_open_mpi || tolower((unsigned char)*symbol) == 'p');

    if (strncasecmp(start, "mpi_", 4) != 0 || !start[4])
        return NULL;
    char *name = xasprintf("MPI_%c%s", toupper((unsigned char)start[4]), start + 5);
    char *end = name + strlen(name);
    while (end[-1] == '_')
        *--end = '\0';
    char *suffix = strrchr(name, '_');
    if (suffix && (strcmp(suffix, "_f") == 0 || strncmp(suffix, "_f08", 4) == 0)) {
        *suffix = '\0';
    } else if (is_open_mpi) {
        free(name);
        return NULL;
    }
    return name;
}

static const char *symbol_at(struct spot spot)
{
    const char *symbol = spot.module ? dw.dwfl_module_addrname(spot.module, spot.address) : NULL;

    return symbol ? symbol : "";
}

/* A library that is linked in shows only by the names that the standard reserves. */
static bool is_in_mpi(struct symbols *symbols, struct spot spot)
{
    if (subjects_is_mpi_library(file_of(spot.module)))
        return true;
    const char *name = json_string_value(json_array_get(frames_at(symbols, spot), 0));
    return strncmp(name + (*name == 'P'), "MPI_", 4) == 0;
}

/* Adds one frame for the call that begins below `depth`, and returns the depth at which the library
 * has called its caller's file back, or 0. */
static size_t fold_mpi(const struct spot *stack, size_t depth, Dwfl_Module *caller,
                       struct strv *lines)
{
    Dwfl_Module *library = stack[depth - 1].module;
    char *name = NULL;

    for (; depth > 0 && (stack[depth - 1].module != caller || library == caller); depth--)
        if (!name)
            name = name_mpi_call(symbol_at(stack[depth - 1]));
    char *line = name ? xstrdup(name) : xasprintf("an MPI call in %s", file_of(library));
    char *tame = cell_tame(line);
    strv_addf(lines, "%s\t", tame);
    free(tame);
    free(line);
    free(name);
    return depth;
}

/* The frames of the C library that lead to main() or to a thread say nothing. */
static size_t skip_start(const struct spot *stack, size_t depth)
{
    size_t left = depth;

    for (size_t skipped = 0; left > 1 && skipped < 4; skipped++, left--) {
        bool is_libc = strncmp(file_of(stack[left - 1].module), "libc.so", strlen("libc.so")) == 0;

        if (!is_libc && skipped > 0)
            return skipped > 1 ? left : depth;
    }
    return depth;
}

char *symbols_describe(struct symbols *symbols, const struct spot *stack, size_t depth)
{
    struct strv lines = {0};
    Dwfl_Module *caller = NULL;

    for (depth = skip_start(stack, depth); depth > 0;) {
        size_t rest =
            is_in_mpi(symbols, stack[depth - 1]) ? fold_mpi(stack, depth, caller, &lines) : depth;

        if (rest < depth) {
            depth = rest;
            continue;
        }
        const json_t *frames = frames_at(symbols, stack[--depth]);
        for (size_t i = 0; i < json_array_size(frames); i++)
            strv_add(&lines, json_string_value(json_array_get(frames, i)));
        caller = stack[depth].module;
    }
    char *path = strv_join(&lines, "\n");
    strv_release(&lines);
    return path;
}
#endif
