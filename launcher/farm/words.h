/* The arguments with which a line starts. */
#pragma once

#include <stdbool.h>

#include "base/strv.h"

#define WORDS_SHELL "/bin/sh"

/* Appends the line's words, if all that a shell would do is to split it and start a program. */
bool words_split(const char *text, struct strv *argv);

/* Appends the arguments that make the shell run it. */
void words_for_shell(const char *text, struct strv *argv);
