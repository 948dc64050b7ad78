/* The subcommands of `muster pool` that have files of their own. */
#pragma once

int pool_start(int argc, char **argv);
int pool_bridge(int argc, char **argv);
