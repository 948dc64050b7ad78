#include "launcher/dialect/dialects.h"

int command_poe(int argc, char **argv)
{
    return 125;
}
