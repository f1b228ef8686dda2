# One build for the whole tree. Each directory lists its own files in a module.am.
ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(srcdir)/tests $(LIBRARY_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden -Wall -Wextra -Wconversion -Wshadow \
	-Wstrict-prototypes -Wmissing-prototypes
if WERROR
AM_CFLAGS += -Werror
endif
AM_CXXFLAGS = -pthread -Wall -Wextra -Wconversion
ARFLAGS = cr
# Compile each file once. packaging/libraries.am makes the static archive from the same objects.
AM_LIBTOOLFLAGS = --tag=disable-static

# The library with its internal names, for the command and the tests.
noinst_LTLIBRARIES = libinternal.la
libinternal_la_SOURCES =
libinternal_la_LIBADD = $(LIBRARY_LIBS) -lm

bin_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =
EXTRA_DIST =
CLEANFILES =
LDADD = libinternal.la $(CMOCKA_LIBS)

include packaging/libraries.am
include packaging/files.am
include packaging/manual.am

include src/base/module.am
include src/sysfs/module.am
include src/cgroup/module.am
include src/config/module.am
include src/plan/module.am
include src/sched/module.am
include src/task/module.am
include src/pool/module.am
include src/report/module.am
include src/cli/module.am

include tests/harness.am
include tests/support/module.am
include tests/base/module.am
include tests/sysfs/module.am
include tests/cgroup/module.am
include tests/config/module.am
include tests/plan/module.am
include tests/sched/module.am
include tests/task/module.am
include tests/pool/module.am
include tests/fault/module.am
include tests/soak/module.am
include tests/explore/module.am
include docs/examples/module.am
include tests/report/module.am
include tests/service/module.am
include tests/cli/module.am
include tests/packaging/module.am
include tests/bench/module.am
include tests/fuzz/module.am
include tests/guest/module.am
