/* A MUSTER_SYSROOT tree for one test. */
#pragma once

#include <stdio.h>

#include "base/file.h"
#include "base/knob.h"
#include "launcher/agent/scratch.h"
#include "tests/unit/unit.h"

static inline int make_sysroot(void **state)
{
    char path[] = "/tmp/muster-sysroot-XXXXXX";

    return mkdtemp(path) ? setenv("MUSTER_SYSROOT", path, 1) : -1;
}

static inline int remove_sysroot(void **state)
{
    char *path = file_system_path("%s", "");

    scratch_remove_tree(path);
    free(path);
    return unsetenv("MUSTER_SYSROOT");
}

static inline void put_file(const char *folder, const char *name, const char *text)
{
    char *path = file_system_path("%s/%s", folder, name);
    struct error error;

    file_make_parents(path);
    assert_int_equal(file_replace(path, text, strlen(text), &error), 0);
    free(path);
}

/* The caller frees the result. */
static inline char *get_file(const char *folder, const char *name)
{
    char *path = file_system_path("%s", folder);
    char *text = knob_read(path, name);

    free(path);
    assert_non_null(text);
    return text;
}
