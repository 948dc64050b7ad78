/* The functions of libdw and libelf, loaded on first use. Include it only under HAVE_LIBDW. */
#pragma once

#include <elfutils/libdwfl.h>

#include "base/error.h"

/* clang-format off */
#define LIBDW_FUNCTIONS(X) \
    X(dwarf_attr_integrate) X(dwarf_diename) X(dwarf_filesrc) X(dwarf_formstring) \
    X(dwarf_formudata) X(dwarf_getscopes) X(dwarf_getscopes_die) X(dwarf_getsrc_die) \
    X(dwarf_getsrcfiles) X(dwarf_haspc) X(dwarf_lineno) X(dwarf_linesrc) X(dwarf_tag) \
    X(dwfl_addrmodule) X(dwfl_attach_state) X(dwfl_begin) X(dwfl_build_id_find_elf) \
    X(dwfl_core_file_attach) X(dwfl_core_file_report) X(dwfl_end) X(dwfl_errmsg) X(dwfl_frame_pc) \
    X(dwfl_getmodules) X(dwfl_getthread_frames) X(dwfl_linux_proc_report) X(dwfl_module_addrdie) \
    X(dwfl_module_addrname) X(dwfl_module_info) X(dwfl_module_nextcu) X(dwfl_report_end) \
    X(dwfl_standard_find_debuginfo) X(dwfl_thread_state_register_pc) \
    X(dwfl_thread_state_registers) X(elf_begin) X(elf_memory) X(elf_version)
/* clang-format on */

#define LIBDW_MEMBER(name) __typeof__(name) *(name);
extern struct libdw {
    LIBDW_FUNCTIONS(LIBDW_MEMBER)
} dw;

/* From then on, libdw asks no server for debug information. */
int libdw_load(struct error *error);
