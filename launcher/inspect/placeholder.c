#include "launcher/commands/commands.h"

int command_ps(int argc, char **argv)
{
    return 125;
}

int command_top(int argc, char **argv)
{
    return 125;
}

int command_stacks(int argc, char **argv)
{
    return 125;
}

int command_debug(int argc, char **argv)
{
    return 125;
}

int command_signal(int argc, char **argv)
{
    return 125;
}
