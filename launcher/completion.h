/* muster complete, which the scripts in completion/ ask what may be typed next. */
#pragma once

/* `muster` is the whole program, whose commands are asked for their tables. */
int completion_run(int (*muster)(int argc, char **argv), int argc, char **argv);
