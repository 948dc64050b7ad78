#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "launcher/process.h"

static int refuse(void)
{
    errno = EPERM;
    return -1;
}

pid_t __wrap_fork(void)
{
    return refuse();
}

pid_t __wrap_process_start(const struct process_setting *setting)
{
    return refuse();
}

int __wrap_connect(int fd, const struct sockaddr *address, socklen_t size)
{
    return refuse();
}

/* This bounds the product of all ranges from above: a span is no longer than its upper end. */
bool fuzz_is_costly(const uint8_t *bytes, size_t size)
{
    double names = 1;
    double choices = 0;
    double number = 0;
    bool inside = false;
    bool upper = false;

    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '[' && !inside) {
            inside = true;
            choices = number = 0;
        } else if (inside && isdigit(bytes[i])) {
            number = 10 * number + (bytes[i] - '0');
        } else if (inside && (bytes[i] == ',' || bytes[i] == ']')) {
            choices += 1 + (upper ? number : 0);
            upper = false;
            inside = bytes[i] == ',';
            names *= inside ? 1 : choices;
        } else if (inside && bytes[i] == '-') {
            upper = true;
            number = 0;
        }
    }
    return names > 2000;
}

bool fuzz_has_costly_number(const uint8_t *bytes, size_t size)
{
    size_t digits = 0;

    for (size_t i = 0; i <= size; i++) {
        bool is_digit = i < size && isdigit(bytes[i]);

        if (!is_digit && digits > 4 && digits < 9)
            return true;
        digits = is_digit ? digits + (digits > 0 || bytes[i] != '0') : 0;
    }
    return false;
}

void fuzz_enter(const char *folder)
{
    static char *home;

    if (!home) {
        mkdir(folder, 0700);
        require(chdir(folder) == 0 && (home = getcwd(NULL, 0)));
    }
    clearenv();
    setenv("HOME", home, 1);
    setenv("TMPDIR", home, 1);
    setenv("MUSTER_CONFIG_DIR", home, 1);
    setenv("MUSTER_SYSROOT", home, 1);
    setenv("TZ", "UTC0", 1);
}

void fuzz_put(const char *path, const void *bytes, size_t size)
{
    int fd = openat(AT_FDCWD, path, O_WRONLY | O_CREAT, 0700);

    require(fd >= 0 && file_write_fd(fd, bytes, size) == 0 && ftruncate(fd, (off_t)size) == 0);
    close(fd);
}

bool fuzz_take(const char **text, const char *word)
{
    size_t length = strlen(word);
    bool is_there = strncmp(*text, word, length) == 0 && (*text)[length] == ' ';

    *text += is_there ? length + 1 : 0;
    return is_there;
}
