#include "launcher/dialect/dialects.h"

int command_mpirun(int argc, char **argv)
{
    return 125;
}

int command_rsh(int argc, char **argv)
{
    return 125;
}
