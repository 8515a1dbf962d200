// The checker's definitions of the routines, compiled as one translation unit.
#include "races/routines/collectives.cpp"
#include "races/routines/communication.cpp"
#include "races/routines/extensions.cpp"
#include "races/routines/irregular.cpp"
#include "races/routines/management.cpp"
#include "races/routines/ordering.cpp"
