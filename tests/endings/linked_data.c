/* The symmetric variables of linked_main.c that live in another object or archive. */
long other_data = 2;
long other_bss[1024];
__attribute__((common)) long other_common;
