/* Seeded random numbers that are the same on every machine. */
#ifndef PADDOCK_TESTS_RANDOM_H
#define PADDOCK_TESTS_RANDOM_H

#include <stdlib.h>

/* For one thread. Any seed will do. */
struct random {
    unsigned short state[3];
};

static inline struct random random_seeded(unsigned seed)
{
    /* Neighbouring seeds would otherwise start with neighbouring numbers. */
    unsigned mixed = seed * 2654435761U;
    return (struct random){{0x330e, (unsigned short)mixed, (unsigned short)(mixed >> 16)}};
}

/* Returns a number from 0 to `bound` - 1. */
static inline unsigned random_below(struct random *random, unsigned bound)
{
    return (unsigned)(erand48(random->state) * bound);
}

#endif
