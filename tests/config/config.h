/* What the tests of settings share. */
#ifndef PADDOCK_TESTS_CONFIG_H
#define PADDOCK_TESTS_CONFIG_H

#include "paddock.h"
#include "support/test.h"

/* Parses text that must be valid. */
paddock_settings *parse(const char *text);

/* Returns valid settings as a file. The caller frees it. */
char *written(const paddock_settings *settings);

#endif
