/* Two instances of a library share their host's threads, and each ends without harming the rest.
 *
 *     cc contexts.c $(pkg-config --cflags --libs paddock) && ./a.out */
#include <paddock.h>

/* The library: it tallies numbers in the background. */

struct tally {
    paddock_context *context;
    paddock_group *adder;
    unsigned total;
    struct entry {
        struct tally *tally;
        unsigned amount;
    } entries[100];
    size_t count;
};

/* With a NULL pool, the context would make one of its own. */
static int tally_open(struct tally *tally, paddock_pool *pool, paddock_error *error)
{
    /* Every instance uses this name. One job at a time means that `total` needs no lock. */
    paddock_group_settings adder = {.name = "adder", .concurrency = 1};
    int code = paddock_context_new(&tally->context, pool, NULL, error);
    if (code == 0 &&
        (code = paddock_context_group_new(&tally->adder, tally->context, &adder, error)))
        paddock_context_free(tally->context);
    return code;
}

static int add_entry(void *arg)
{
    struct entry *entry = arg;
    entry->tally->total += entry->amount;
    return 0;
}

static int tally_add(struct tally *tally, unsigned amount)
{
    if (tally->count == sizeof tally->entries / sizeof *tally->entries)
        return -1;
    struct entry *entry = &tally->entries[tally->count++];
    *entry = (struct entry){tally, amount};
    return paddock_submit(tally->adder, add_entry, entry);
}

/* Finishes this instance's work, and nobody else's. */
static unsigned tally_close(struct tally *tally)
{
    paddock_context_free(tally->context);
    return tally->total;
}

/* The host. */

static int report(void *squares)
{
    printf("squares: %u\n", tally_close(squares)); /* safe inside the host's job too */
    return 0;
}

int main(void)
{
    static struct tally numbers, squares;
    paddock_pool *pool;
    paddock_error error;
    if (paddock_pool_new(&pool, NULL, &error) < 0 || tally_open(&numbers, pool, &error) < 0 ||
        tally_open(&squares, pool, &error) < 0) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    int failed = 0;
    for (unsigned n = 1; n <= 100 && !failed; n++)
        failed = tally_add(&numbers, n) || tally_add(&squares, n * n);

    printf("numbers: %u\n", tally_close(&numbers));
    failed |= paddock_submit(paddock_pool_group(pool, NULL), report, &squares);
    return paddock_pool_free(pool) || failed;
}
