/* Everything that a test of a running pool uses. */
#ifndef PADDOCK_TESTS_ALL_H
#define PADDOCK_TESTS_ALL_H

#include "base/clock.h"
#include "support/fake.h"
#include "support/latch.h"
#include "support/pools.h"
#include "support/process.h"
#include "support/random.h"
#include "support/test.h"
#include "support/witness.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#endif
