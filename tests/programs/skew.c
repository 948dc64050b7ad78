/* A library that, once preloaded, puts libev's time of day SKEW seconds ahead. Time namespaces
 * shift only the other clocks. */

#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

int gettimeofday(struct timeval *time, void *zone)
{
    const char *skew = getenv("SKEW");
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    *time = (struct timeval){now.tv_sec + (skew ? strtol(skew, NULL, 10) : 0), now.tv_nsec / 1000};
    return 0;
}
