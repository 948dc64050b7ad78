/* A library that, once preloaded, puts the time of day SKEW seconds ahead. Time namespaces shift
 * only the other clocks. */

#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time)
{
    const char *skew = getenv("SKEW");
    long result = syscall(SYS_clock_gettime, clock, time);

    if (clock == CLOCK_REALTIME && skew)
        time->tv_sec += strtol(skew, NULL, 10);
    return (int)result;
}
