#include "launcher/dialect/dialects.h"

int command_squeue(int argc, char **argv)
{
    return 125;
}

int command_scancel(int argc, char **argv)
{
    return 125;
}

int command_sinfo(int argc, char **argv)
{
    return 125;
}

int command_sacct(int argc, char **argv)
{
    return 125;
}

int command_scontrol(int argc, char **argv)
{
    return 125;
}
