#include "launcher/farm/words.h"

#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"

#define BLANKS " \t"

enum {
    LONGEST_ARGUMENT = 100000 /* Linux takes 128 KiB, and several times that in all */
};

/* The keywords and builtins of dash, bash, ksh and BusyBox. Some are programs too, which differ. */
static const char shell_words[] =
    " . : alias bg bind break builtin caller case cd chdir command compgen complete compopt "
    "continue coproc declare dirs disown do done echo elif else enable esac eval exec exit export "
    "false fc fg fi for function getopts hash help history if in jobs kill let local logout "
    "mapfile popd print printf pushd pwd read readarray readonly return select set shift shopt "
    "source suspend test then time times trap true type typeset ulimit umask unalias unset until "
    "wait whence while ";

static bool is_plain(char letter)
{
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || (unsigned char)letter > 127 ||
           strchr("_-+./,:=@%", letter);
}

/* Returns the end of the word, or NULL if it needs a shell. */
static const char *take_word(const char *at, struct buffer *word)
{
    while (*at && !strchr(BLANKS, *at)) {
        if (*at == '\'' || *at == '"') {
            size_t length = strcspn(at + 1, *at == '"' ? "\"$`\\" : "'");

            if (at[1 + length] != *at)
                return NULL;
            buffer_append(word, at + 1, length);
            at += length + 2;
        } else if (is_plain(*at)) {
            buffer_append(word, at++, 1);
        } else {
            return NULL;
        }
    }
    return at;
}

static bool names_a_program(const char *word)
{
    size_t length = strlen(word);

    if (length == 0 || strpbrk(word, "=%"))
        return false;
    for (const char *at = shell_words + 1; (at = strstr(at, word)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return false;
    return true;
}

bool words_split(const char *text, struct strv *argv)
{
    struct strv words = {0};

    while (text && *(text += strspn(text, BLANKS))) {
        struct buffer word = {0};

        text = take_word(text, &word);
        strv_adopt(&words, buffer_take(&word));
    }
    bool is_simple = text && words.count > 0 && names_a_program(words.items[0]);
    if (is_simple)
        strv_add_all(argv, words.items);
    strv_release(&words);
    return is_simple;
}

void words_for_shell(const char *text, struct strv *argv)
{
    size_t pieces = strlen(text) / LONGEST_ARGUMENT + 1;
    struct buffer script = {0};

    strv_split(argv, "-c --", " ");
    if (pieces == 1) {
        strv_add(argv, text);
        return;
    }
    buffer_printf(&script, "eval \"set --;");
    for (size_t i = 1; i <= pieces; i++)
        buffer_printf(&script, "${%zu}", i);
    buffer_printf(&script, "\"");
    strv_adopt(argv, buffer_take(&script));
    strv_add(argv, "sh");
    for (size_t i = 0; i < pieces; i++)
        strv_adopt(argv, xstrndup(text + i * LONGEST_ARGUMENT, LONGEST_ARGUMENT));
}
