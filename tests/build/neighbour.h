#ifndef QUIETUS_TESTS_NEIGHBOUR_H
#define QUIETUS_TESTS_NEIGHBOUR_H

/* Collective: stores this PE's number in `symmetric` on the next PE. */
void tell_neighbour(int* symmetric);

#endif
