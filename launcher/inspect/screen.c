#include "launcher/inspect/screen.h"

#include "config.h"

#ifdef HAVE_NCURSES
#define NCURSES_NOMACROS
#include <curses.h>
#include <dlfcn.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(cbreak) X(curs_set) X(delscreen) X(endwin) X(getmaxx) X(getmaxy) X(is_term_resized) \
    X(keypad) X(newterm) X(nodelay) X(noecho) X(resizeterm) X(wattrset) X(werase) X(wgetch) \
    X(winsnstr) X(wmove) X(wrefresh)
/* clang-format on */
#define MEMBER(name) __typeof__(name) *(name);
#define FIND(name) &&(*(void **)&nc.name = dlsym(library, #name))

static struct {
    FUNCTIONS(MEMBER)
    SCREEN *terminal;
    WINDOW *window;
} nc;

int screen_open(struct error *error)
{
    void *library = dlopen("libncursesw.so.6", RTLD_NOW);
    WINDOW **window = library ? dlsym(library, "stdscr") : NULL;

    if (!(window FUNCTIONS(FIND)))
        return error_set(error, "cannot load ncurses: %s", dlerror());
    setlocale(LC_CTYPE, "");
    if (!(nc.terminal = nc.newterm(NULL, stdout, stdin)))
        return error_set(error, "ncurses does not know the terminal that TERM names");
    nc.window = *window;
    nc.cbreak();
    nc.noecho();
    nc.curs_set(0);
    nc.keypad(nc.window, true);
    nc.nodelay(nc.window, true);
    return 0;
}

void screen_close(void)
{
    nc.endwin();
    nc.delscreen(nc.terminal);
}

void screen_clear(int *rows, int *columns)
{
    struct winsize size = {0};

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 &&
        nc.is_term_resized(size.ws_row, size.ws_col))
        nc.resizeterm(size.ws_row, size.ws_col);
    nc.werase(nc.window);
    *rows = nc.getmaxy(nc.window);
    *columns = nc.getmaxx(nc.window);
}

/* Inserted text never wraps. */
void screen_put(int row, enum screen_style style, const char *text)
{
    static const int attributes[] = {A_NORMAL, A_BOLD, A_REVERSE};

    nc.wattrset(nc.window, attributes[style]);
    if (nc.wmove(nc.window, row, 0) == OK)
        nc.winsnstr(nc.window, text, -1);
}

void screen_show(void)
{
    nc.wrefresh(nc.window);
}

int screen_read_key(void)
{
    /* In the order of enum screen_key. */
    static const int keys[] = {ERR, KEY_UP, KEY_DOWN, KEY_PPAGE, KEY_NPAGE, KEY_HOME, KEY_END};
    int key = nc.wgetch(nc.window);

    for (int i = 0; i < -SCREEN_END; i++)
        if (key == keys[i])
            return SCREEN_NO_KEY - i;
    return key;
}
#else
int screen_open(struct error *error)
{
    return error_set(error, "this Muster was built without ncurses");
}

void screen_close(void)
{
}

void screen_clear(int *rows, int *columns)
{
    *rows = *columns = 0;
}

void screen_put(int row, enum screen_style style, const char *text)
{
}

void screen_show(void)
{
}

int screen_read_key(void)
{
    return SCREEN_NO_KEY;
}
#endif
