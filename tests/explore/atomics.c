/* Atomic operations, as weak as C11 and ARM both let them be.
 *
 * Each object keeps its last few values. A load may get any of them, except one older than a value
 * that was written or read before the load, in the sense of happens-before. A sequentially
 * consistent load also gets none older than such an operation has seen. Updates get the newest.
 *
 * One rule goes beyond C11: a sequentially consistent write and the thread's next such read act
 * together as a fence. docs/concurrency.md says why processors keep it. */
#include "explore/table.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { KEPT_VALUES = 8 };

struct value {
    uint64_t bits;
    struct past released; /* what acquiring it gives */
    struct past seen;     /* when each thread first wrote or read it, or 0 */
    bool seen_in_order;   /* by a sequentially consistent operation */
};

struct object {
    unsigned newest, size;
    struct value values[KEPT_VALUES];
};

struct operation {
    volatile void *address;
    unsigned size;
    int order;
    uintptr_t site;
};

bool atomics_traced;

static struct table addresses;
static struct object objects[TABLE_CAPACITY];
static unsigned stale_quarters; /* how many loads in four get an old value, if they may */

/* A fence hides old values, but makes nothing happen before anything else. */
static struct fences {
    struct past passed; /* what came before any fence */
    struct fence {
        bool begun;
        struct past before, visible;
    } of[WORLD_THREADS];
} fences;

void atomics_reset(void)
{
    fences = (struct fences){0};
    table_clear(&addresses);
    stale_quarters = world_random(4);
}

static struct value *value_at(struct object *object, unsigned age)
{
    return &object->values[(object->newest - age) % KEPT_VALUES];
}

/* Memory holds the newest value, unless a plain write has begun the object's life afresh. */
static struct object *begin(const struct operation *operation)
{
    world_step(operation->site);
    uint64_t bits = 0;
    memcpy(&bits, (void *)operation->address, operation->size);
    bool is_new = false;
    struct object *object =
        &objects[table_number(&addresses, (uintptr_t)operation->address, &is_new)];
    if (is_new || object->size != operation->size || value_at(object, 0)->bits != bits) {
        object->newest = 0;
        object->size = operation->size;
        object->values[0] = (struct value){.bits = bits};
    }
    return object;
}

static void note(const struct operation *operation, struct value *value, bool writes, unsigned age)
{
    order_access(operation->address, operation->size, writes, true, operation->site);
    if (!value->seen.of[world_self])
        value->seen.of[world_self] = order_pasts[world_self].of[world_self];
    value->seen_in_order |= operation->order == memory_order_seq_cst;
    if (atomics_traced)
        printf("  thread %u %s %" PRIx64 "%s [%" PRIxPTR "] at %#" PRIxPTR "\n", world_self,
               writes ? "writes" : "reads", value->bits, age ? " (stale)" : "",
               (uintptr_t)operation->address, operation->site);
}

static void end_fence(const struct operation *operation)
{
    struct fence *fence = &fences.of[world_self];
    if (operation->order == memory_order_seq_cst && fence->begun) {
        fence->begun = false;
        order_merge(&fences.passed, &fence->before);
        fence->visible = fences.passed;
    }
}

static uint64_t get(const struct operation *operation, struct object *object, unsigned age)
{
    struct value *value = value_at(object, age);
    if (operation->order != memory_order_relaxed && operation->order != memory_order_release)
        order_acquire(&value->released);
    note(operation, value, false, age);
    return value->bits;
}

/* An update passes on what the value before it released. */
static void put(const struct operation *operation, struct object *object, uint64_t bits,
                bool updates)
{
    struct value value = {.bits = bits};
    if (updates)
        value.released = value_at(object, 0)->released;
    note(operation, &value, true, 0);
    if (operation->order >= memory_order_release)
        order_release(&value.released);
    if (operation->order == memory_order_seq_cst) {
        fences.of[world_self].begun = true;
        order_release(&fences.of[world_self].before);
    }
    object->newest++;
    *value_at(object, 0) = value;
    memcpy((void *)operation->address, &bits, operation->size);
}

static bool hides_older_values(const struct value *value, int order)
{
    const struct past *visible = &fences.of[world_self].visible;
    for (unsigned thread = 0; thread < WORLD_THREADS; thread++) {
        uint32_t seen = value->seen.of[thread];
        if (seen && (seen <= order_pasts[world_self].of[thread] || seen <= visible->of[thread]))
            return true;
    }
    return order == memory_order_seq_cst && value->seen_in_order;
}

static uint64_t load(const struct operation *operation)
{
    struct object *object = begin(operation);
    end_fence(operation);
    unsigned age = 0;
    while (age < smaller(object->newest, KEPT_VALUES - 1) &&
           !hides_older_values(value_at(object, age), operation->order))
        age++;
    if (age)
        age = world_random(4) < stale_quarters ? 1 + world_random(age) : 0;
    return get(operation, object, age);
}

/* What the compiler calls. */

#define OPERATION(address, order) (&(struct operation){address, sizeof *(address), order, CALLER})

#define UPDATE(width, name, result)                                                                \
    HOOK(uint##width##_t __tsan_atomic##width##_##name(volatile uint##width##_t *address,          \
                                                       uint##width##_t operand, int order))        \
    {                                                                                              \
        const struct operation *operation = OPERATION(address, order);                             \
        struct object *object = begin(operation);                                                  \
        uint##width##_t old = (uint##width##_t)get(operation, object, 0);                          \
        put(operation, object, (uint##width##_t)(result), true);                                   \
        return old;                                                                                \
    }

#define COMPARE(width, strength, fails_anyway)                                                     \
    HOOK(bool __tsan_atomic##width##_compare_exchange_##strength(                                  \
        volatile uint##width##_t *address, uint##width##_t *expected, uint##width##_t desired,     \
        int order, int failure_order))                                                             \
    {                                                                                              \
        struct operation *operation = OPERATION(address, order);                                   \
        struct object *object = begin(operation);                                                  \
        bool succeeds = *address == *expected && !(fails_anyway);                                  \
        operation->order = succeeds ? order : failure_order;                                       \
        *expected = (uint##width##_t)get(operation, object, 0);                                    \
        if (succeeds)                                                                              \
            put(operation, object, desired, true);                                                 \
        return succeeds;                                                                           \
    }

#define ATOMICS(width)                                                                             \
    HOOK(                                                                                          \
        uint##width##_t __tsan_atomic##width##_load(volatile uint##width##_t *address, int order)) \
    {                                                                                              \
        return (uint##width##_t)load(OPERATION(address, order));                                   \
    }                                                                                              \
    HOOK(void __tsan_atomic##width##_store(volatile uint##width##_t *address,                      \
                                           uint##width##_t bits, int order))                       \
    {                                                                                              \
        const struct operation *operation = OPERATION(address, order);                             \
        put(operation, begin(operation), bits, false);                                             \
    }                                                                                              \
    UPDATE(width, exchange, operand)                                                               \
    UPDATE(width, fetch_add, (old + operand))                                                      \
    UPDATE(width, fetch_sub, (old - operand))                                                      \
    UPDATE(width, fetch_and, (old & operand))                                                      \
    UPDATE(width, fetch_or, (old | operand))                                                       \
    UPDATE(width, fetch_xor, (old ^ operand))                                                      \
    COMPARE(width, strong, false)                                                                  \
    COMPARE(width, weak, !world_random(16))

ATOMICS(8)
ATOMICS(16)
ATOMICS(32)
ATOMICS(64)
