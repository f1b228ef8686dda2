/* The calling thread's NUMA memory policy, through libnuma. */
#ifndef PADDOCK_SYSFS_MEMORY_H
#define PADDOCK_SYSFS_MEMORY_H

#define MEMORY_MAX_NODES 1024 /* the most that Linux can be built for */

struct memory_policy {
    int mode;
    unsigned long nodes[MEMORY_MAX_NODES / (8 * sizeof(unsigned long))];
};

/* Each returns 0 or a negative errno. */
int memory_save(struct memory_policy *policy);
int memory_restore(const struct memory_policy *policy);
int memory_prefer(unsigned node);

#endif
