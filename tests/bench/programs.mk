# Builds the benchmark programs; scripts/bench runs it in build/bench. They stay out of the main
# build, so that only scripts/bench needs the peers and paddock is used as it is installed.
HERE := $(patsubst %/,%,$(dir $(abspath $(lastword $(MAKEFILE_LIST)))))
PREFIX := $(CURDIR)/installed/usr/local

# Aligned code keeps a shared loop equally fast wherever each program's linker puts it.
FLAGS = -O3 -g -falign-functions=64 -falign-loops=64 -pthread -D_GNU_SOURCE -I$(HERE)/.. \
	-Wall -Wextra -Wconversion -Wshadow
C_FLAGS = -std=c11 $(FLAGS) -Wstrict-prototypes -Wmissing-prototypes
HEADERS := $(wildcard $(HERE)/common/*.h $(HERE)/paddock/*.h)
objects = $(patsubst $(HERE)/%.c,objects/%.o,$(wildcard $(HERE)/$(1)/*.c))
COMMON := $(call objects,common)
LINK = -o $@ $(filter %.c %.cpp %.o %.a,$^) -lz -lm

.PHONY: all
all: $(addprefix bin/,paddock limit serial mutex pthreadpool libgomp libomp libuv glib tbb rayon)
$(shell mkdir -p bin objects/common objects/paddock)

objects/%.o: $(HERE)/%.c $(HEADERS)
	$(CC) $(C_FLAGS) -isystem $(PREFIX)/include -c -o $@ $<

$(call objects,paddock): $(PREFIX)/include/paddock.h
bin/paddock: $(call objects,paddock) $(COMMON)
	$(CC) $(FLAGS) $(LINK) -L$(PREFIX)/lib -Wl,-rpath,$(PREFIX)/lib -lpaddock

# Not measured: it only borrows the library's code for temporary cgroups.
bin/limit: $(HERE)/limit.c objects/common/harness.o ../release/.libs/libinternal.a
	$(CC) $(C_FLAGS) -fno-lto -I$(HERE)/../../src $(LINK) $$(pkg-config --libs inih numa libcgroup)

bin/pthreadpool: PEER_FLAGS = -lpthreadpool
bin/libuv: PEER_FLAGS = $$(pkg-config --cflags --libs libuv)
bin/glib: PEER_FLAGS = $$(pkg-config --cflags --libs glib-2.0)
bin/serial bin/mutex bin/pthreadpool bin/libuv bin/glib: bin/%: $(HERE)/peers/%.c $(COMMON)
	$(CC) $(C_FLAGS) $(LINK) $(PEER_FLAGS)

bin/libgomp: $(HERE)/peers/openmp.c $(COMMON)
	gcc $(C_FLAGS) -fopenmp $(LINK)

bin/libomp: $(HERE)/peers/openmp.c $(COMMON)
	clang $(C_FLAGS) -fopenmp=libomp $(LINK)

objects/tbb.o: $(HERE)/peers/tbb.cpp $(HERE)/common/peer.h
	$(CXX) -std=c++17 $(FLAGS) -Wno-shadow -DNDEBUG -c -o $@ $<

bin/tbb: objects/tbb.o $(COMMON)
	$(CXX) $(FLAGS) $(LINK) -ltbb

# Cargo works on a copy, to keep its lock file out of the sources, and takes Debian's crates.
rayon/target/release/librayon_peer.a: $(wildcard $(HERE)/peers/rayon/*)
	mkdir -p rayon/.cargo && cp $^ rayon/
	printf '%s\n' '[source.crates-io]' 'replace-with = "debian"' '[source.debian]' \
		'directory = "/usr/share/cargo/registry"' >rayon/.cargo/config.toml
	cd rayon && cargo build --quiet --release --offline && touch ../$@

bin/rayon: $(COMMON) rayon/target/release/librayon_peer.a
	$(CC) $(FLAGS) $(LINK) -ldl
