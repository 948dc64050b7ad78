/* Other launchers' commands. Each gets its own name as argv[0], and returns an exit status. */
#pragma once

#include <stdbool.h>

int command_srun(int argc, char **argv);
int command_salloc(int argc, char **argv);
int command_sbatch(int argc, char **argv);
int command_squeue(int argc, char **argv);
int command_scancel(int argc, char **argv);
int command_sinfo(int argc, char **argv);
int command_sacct(int argc, char **argv);
int command_scontrol(int argc, char **argv);
int command_mpirun(int argc, char **argv); /* and mpiexec */
int command_poe(int argc, char **argv);

/* The remote shell of the MPI libraries' own launchers: see mpirun/stock.h. */
int command_rsh(int argc, char **argv);
