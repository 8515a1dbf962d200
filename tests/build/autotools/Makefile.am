lib_LTLIBRARIES = libneighbour.la
libneighbour_la_SOURCES = neighbour.c
bin_PROGRAMS = ring
ring_LDADD = libneighbour.la
