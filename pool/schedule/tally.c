#include "pool/schedule/tally.h"

#include <string.h>
#include <sys/param.h>

void tally_count(struct tally *tally, int room, int change)
{
    if (!room)
        return;
    tally->nodes += change;
    tally->ranks += change * room;
    tally->with_room[room] += change;
    tally->highest = MAX(tally->highest, room);
}

void tally_clear(struct tally *tally)
{
    memset(tally->with_room, 0, (size_t)(tally->highest + 1) * sizeof *tally->with_room);
    tally->ranks = tally->nodes = tally->highest = 0;
}

bool tally_suffices(const struct tally *tally, const struct need *need, int least_nodes)
{
    const struct demand *demand = &need->demand;
    int64_t missing = demand->ranks;

    if (tally->nodes < least_nodes || tally->ranks < missing || (missing && missing < least_nodes))
        return false;
    int left = demand->most_nodes ? demand->most_nodes : tally->nodes;

    for (int room = tally->highest; room > 0 && left > 0 && missing > 0; room--) {
        int taken = MIN(left, tally->with_room[room]);

        left -= taken;
        missing -= (int64_t)taken * room;
    }
    return missing <= 0;
}
