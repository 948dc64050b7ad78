/* The files that --stage brings to a node. */
#pragma once

#include "base/frame.h"
#include "launcher/agent/node.h"

/* Takes MESSAGE_STAGE. */
int staging_receive(const struct node *node, struct frame *frame, struct error *error);

/* The name under which a file is staged: a plain relative path stays as it is, and any other
 * loses its folders. It points into the path. */
const char *staging_name(const char *path);

/* The node's copy of a program, for the caller to free, or NULL. */
char *staging_find_program(const struct node *node, const char *name);

/* Where ranks work: the caller's directory if the node has it, with the named files in it, and
 * otherwise a folder of links to the staged files. The result belongs to the node or the caller. */
const char *staging_directory(const struct node *node, const char *directory);

/* Sets MUSTER_STAGE_DIR, and lets the loader find staged libraries. */
void staging_export(const struct node *node, struct strv *env);
