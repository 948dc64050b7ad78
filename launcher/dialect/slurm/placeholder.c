#include "launcher/dialect/dialects.h"

int command_srun(int argc, char **argv)
{
    return 125;
}

int command_salloc(int argc, char **argv)
{
    return 125;
}

int command_sbatch(int argc, char **argv)
{
    return 125;
}
