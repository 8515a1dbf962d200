/*
 * The windows of remote calls, as spml/calls/call_windows.cpp keeps them. A packet is one call, and a window holds one.
 * Each handler forwards its call to the next PE of a ring until its hops are used up. Any PE may be busy for any time.
 *
 * Checked: every program can make all its calls, and no more than MOST packets ever exist.
 * Parameters: PES, SENDERS, CALLS of each sender, HOPS, MOST, and what a PE keeps back of its callers' credit.
 */
#define WINDOW 1
#ifndef KEPT
#define KEPT(taken) (taken - WINDOW)
#endif
#define NEXT ((me + 1) % PES)
#define PREVIOUS ((me + PES - 1) % PES)
#define OVERDRAFT (overdrawn && taken[me] >= WINDOW -> KEPT(taken[me]) : 0)

chan inbox[PES] = [SENDERS * CALLS] of {byte};
byte taken[PES];  /* of the window to the next PE */
byte credit[PES]; /* on its way to this PE */
byte packets;

active[PES] proctype pe() {
    byte me = _pid, left = (_pid < SENDERS -> CALLS : 0), owed, hops;
    bool overdrawn;
    do
    :: d_step { left > 0 && taken[me] < WINDOW ->
        left--; taken[me]++; packets++; inbox[NEXT]!HOPS; assert(packets <= MOST) }
    :: d_step { nempty(inbox[me]) ->
        inbox[me]?hops; owed++;
        if
        :: hops > 0 -> taken[me]++; overdrawn = true; inbox[NEXT]!hops - 1
        :: else -> packets--
        fi;
        hops = 0 }
    :: d_step { owed > OVERDRAFT -> credit[PREVIOUS] = credit[PREVIOUS] + owed - OVERDRAFT; owed = OVERDRAFT }
    :: d_step { credit[me] > 0 ->
        taken[me] = taken[me] - credit[me]; credit[me] = 0; overdrawn = overdrawn && taken[me] >= WINDOW }
    :: timeout -> assert(left == 0 && taken[me] == 0); break
    od
}
