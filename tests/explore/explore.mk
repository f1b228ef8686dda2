# Builds the library and the scenarios against the made-up machine. driver.py runs this in a
# directory where mutate.py has put its copy of src/.
here := $(dir $(lastword $(MAKEFILE_LIST)))
packages = inih numa libcgroup
flags := -std=c11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -Isrc -I$(here).. -g1 -fno-pie \
	-include explore/mutant.h $(shell pkg-config --cflags $(packages))
redirected = -include explore/system.h -DSYSTEM_REDIRECT -w
watched = -O1 -fsanitize=thread --param tsan-instrument-func-entry-exit=0

# Settings and plans are worked out by one thread at a time, and would only slow each run.
planning = $(wildcard $(addprefix src/,cgroup/*.c config/*.c plan/*.c sysfs/*.c base/cpuset.c))
library = $(filter-out src/base/futex.c $(planning), \
	$(wildcard $(addprefix src/,base/*.c sched/*.c task/*.c pool/*.c)))
machine = atomics.c main.c order.c scenario.c system.c world.c
scenarios = $(filter-out $(machine),$(notdir $(wildcard $(here)*.c)))
objects = $(patsubst %.c,%.o,$(planning) $(library) $(machine) $(scenarios))
vpath %.c $(here)

explore: $(objects)
	$(CC) -no-pie -o $@ $^ $(shell pkg-config --libs $(packages)) -lm

$(planning:.c=.o): own = $(redirected) -O1
$(library:.c=.o): own = $(redirected) $(watched)
$(machine:.c=.o): own = -Wall -Wextra -Wconversion -O2
$(scenarios:.c=.o): own = -Wall -Wextra -Wconversion $(watched)

%.o: %.c $(here)explore.mk
	$(CC) $(flags) $(own) -MMD -MP -c $< -o $@

-include $(objects:.o=.d)
