#include "pool/schedule/stock.h"

#include <sys/param.h>

int units_next(const struct units *units, int unit)
{
    for (unit++; unit < UNITS_WORDS * 64; unit += 64 - unit % 64) {
        uint64_t rest = units->words[unit / 64] >> unit % 64;

        if (rest)
            return unit + __builtin_ctzll(rest);
    }
    return -1;
}

int units_count_common(const struct units *units, const struct units *others)
{
    int count = 0;

    for (int i = 0; i < UNITS_WORDS; i++)
        if (units->words[i] & others->words[i])
            count += __builtin_popcountll(units->words[i] & others->words[i]);
    return count;
}

void units_keep(struct units *units, const struct units *others)
{
    for (int i = 0; i < UNITS_WORDS; i++)
        units->words[i] &= others->words[i];
}

void units_drop(struct units *units, const struct units *others)
{
    for (int i = 0; i < UNITS_WORDS; i++)
        units->words[i] &= ~others->words[i];
}

void units_fill(struct units *units, const struct units *source, const struct units *mask,
                int64_t count)
{
    int64_t missing = count - units_count_common(units, mask);
    struct units rest = *source;

    units_keep(&rest, mask);
    units_drop(&rest, units);
    for (int unit = -1; missing > 0 && (unit = units_next(&rest, unit)) >= 0; missing--)
        units_set(units, unit);
}

void stock_take(struct stock *stock, const struct stock *part)
{
    units_drop(&stock->units, &part->units);
    for (int i = UNIT_RESOURCES; i < RESOURCE_CAP; i++)
        stock->amounts[i] -= part->amounts[i];
}

void stock_give(struct stock *stock, const struct stock *part)
{
    for (int i = 0; i < UNITS_WORDS; i++)
        stock->units.words[i] |= part->units.words[i];
    for (int i = UNIT_RESOURCES; i < RESOURCE_CAP; i++)
        stock->amounts[i] += part->amounts[i];
}

void stock_limit(struct stock *stock, const struct stock *other)
{
    units_keep(&stock->units, &other->units);
    for (int i = UNIT_RESOURCES; i < RESOURCES; i++)
        stock->amounts[i] = MIN(stock->amounts[i], other->amounts[i]);
}
