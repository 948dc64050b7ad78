/* The folder of links by which Muster answers to other launchers' names. */
#pragma once

/* The folder that belongs to this program: in its prefix, or in the tree that it was built in.
 * NULL if it is missing. The caller frees it. */
char *links_folder(void);

/* Puts it first on this process's PATH. */
void links_put_first(void);

/* Finds a program on PATH as file_find_program() does, but never one of Muster's links. */
char *links_find_real(const char *name);
