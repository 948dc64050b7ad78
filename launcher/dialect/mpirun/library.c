#include "launcher/dialect/mpirun/library.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

struct image {
    int fd;
    ElfW(Phdr) segments[32];
    size_t segment_count;
    ElfW(Dyn) entries[128];
    size_t entry_count;
};

/* Returns how many items it has read. */
static size_t read_items(int fd, void *items, size_t size, size_t count, ElfW(Off) offset)
{
    ssize_t got = pread(fd, items, size * count, (off_t)offset);

    return got < 0 ? 0 : (size_t)got / size;
}

static void read_entries(struct image *image)
{
    ElfW(Ehdr) header;

    if (!read_items(image->fd, &header, sizeof header, 1, 0) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_phentsize != sizeof *image->segments || header.e_phnum > LENGTH(image->segments))
        return;
    image->segment_count = read_items(image->fd, image->segments, sizeof *image->segments,
                                      header.e_phnum, header.e_phoff);
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == PT_DYNAMIC)
            image->entry_count = read_items(image->fd, image->entries, sizeof *image->entries,
                                            LENGTH(image->entries), image->segments[i].p_offset);
    for (size_t i = 0; i < image->entry_count; i++)
        if (image->entries[i].d_tag == DT_NULL)
            image->entry_count = i;
}

/* Where in the file the libraries' names are. */
static ElfW(Off) find_names(const struct image *image)
{
    ElfW(Addr) address = 0;

    for (size_t i = 0; i < image->entry_count; i++)
        if (image->entries[i].d_tag == DT_STRTAB)
            address = image->entries[i].d_un.d_ptr;
    for (const ElfW(Phdr) *at = image->segments; at < image->segments + image->segment_count; at++)
        if (at->p_type == PT_LOAD && address - at->p_vaddr < at->p_filesz)
            return address - at->p_vaddr + at->p_offset;
    return 0;
}

/* All of MPICH's family have the version 12, and all of Open MPI's since its 3.0 have 40. */
static enum convention manner_of(const char *name)
{
    if (strncmp(name, "libmpi", strlen("libmpi")) != 0)
        return CONVENTION_MUSTER;
    if (strstr(name, "mpich") || strstr(name, ".so.12"))
        return CONVENTION_HYDRA;
    return strstr(name, ".so.40") ? CONVENTION_OPENMPI : CONVENTION_MUSTER;
}

enum convention library_find_manner(const char *path)
{
    struct image image = {open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    enum convention manner = CONVENTION_MUSTER;

    if (image.fd < 0)
        return manner;
    read_entries(&image);
    ElfW(Off) names = find_names(&image);
    for (size_t i = 0; manner == CONVENTION_MUSTER && i < image.entry_count; i++) {
        char name[64] = "";

        if (image.entries[i].d_tag == DT_NEEDED &&
            read_items(image.fd, name, 1, sizeof name - 1, names + image.entries[i].d_un.d_val))
            manner = manner_of(name);
    }
    close(image.fd);
    return manner;
}
