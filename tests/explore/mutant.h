/* Forced into every file. mutate.py turns an expression into a choice between the
 * real one and a faulty one, so that one build serves for the real code and for every mutant. */
#ifndef PADDOCK_TESTS_EXPLORE_MUTANT_H
#define PADDOCK_TESTS_EXPLORE_MUTANT_H

/* The number of the mutant that this process runs, or 0 for the real code. */
unsigned mutant_chosen(void) __attribute__((const));

#define MUTANT(number, faulty, real) (mutant_chosen() == (number) ? (faulty) : (real))

#endif
