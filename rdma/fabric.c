#include "rdma/fabric.h"

#include <dirent.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"

static const struct sign {
    const char *folder;
    const char *entry_prefix;
    enum fabric means;
} signs[] = {
    {"/sys/class/infiniband", "", FABRIC_ADAPTER},
    {"/sys/class/infiniband", "qib", FABRIC_TRUE_SCALE},
    {"/sys/class/infiniband", "ipath", FABRIC_TRUE_SCALE},
    {"/sys/class/infiniband", "hfi1", FABRIC_OMNI_PATH},
    {"/sys/class/ipath", "", FABRIC_ADAPTER | FABRIC_TRUE_SCALE},
    {"/sys/class/hfi1", "", FABRIC_ADAPTER | FABRIC_OMNI_PATH},
    {"/sys/class/cxi", "", FABRIC_ADAPTER},
    {"/sys/class/gni", "", FABRIC_ADAPTER},
    {"/sys/class/bxi", "", FABRIC_ADAPTER},
    {"/proc/driver/nvidia", "", FABRIC_GPU},
    {"/sys/class/kfd", "", FABRIC_GPU},
    {"/sys/class/misc", "xpmem", FABRIC_KERNEL_COPY},
    {"/sys/class/misc", "knem", FABRIC_KERNEL_COPY},
};

static bool is_present(const struct sign *sign)
{
    char *path = file_system_path("%s", sign->folder);
    DIR *folder = opendir(path);
    bool found = false;

    for (struct dirent *entry; folder && !found && (entry = readdir(folder));)
        found = entry->d_name[0] != '.' &&
                strncmp(entry->d_name, sign->entry_prefix, strlen(sign->entry_prefix)) == 0;
    if (folder)
        closedir(folder);
    free(path);
    return found;
}

unsigned fabric_survey(void)
{
    unsigned found = 0;

    for (size_t i = 0; i < LENGTH(signs); i++)
        if (is_present(&signs[i]))
            found |= signs[i].means;
    return found;
}
