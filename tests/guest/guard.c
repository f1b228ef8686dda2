/* Stops a program before main() unless it is in a guest: these tests change cgroups and CPUs. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Only tests/guest/init makes this file, once the guest has booted. */
__attribute__((constructor)) static void refuse_outside_a_guest(void)
{
    if (access("/etc/paddock-guest", F_OK) == 0)
        return;
    fputs("These tests change cgroups and take CPUs offline, so they only run in a guest. "
          "Use scripts/test-guests.\n",
          stderr);
    exit(EXIT_FAILURE);
}
