/* Preloaded into a PMIx client, it makes the client claim to be root. */

#include <unistd.h>

uid_t geteuid(void)
{
    return 0;
}

gid_t getegid(void)
{
    return 0;
}
