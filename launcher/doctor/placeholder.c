#include "launcher/commands/commands.h"

int command_doctor(int argc, char **argv)
{
    return 125;
}
