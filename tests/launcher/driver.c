/* Runs a command. It does not call the library, although oshcc links it. */
#include <stdlib.h>

int main(int argc, char** argv) { return argc != 2 || system(argv[1]) != 0; }  // NOLINT(cert-env33-c)
