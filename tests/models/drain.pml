/*
 * The end of a drain, as spml/calls/remote_calls.cpp finds it. In each of ROUNDS, PE 0 makes a call and all PEs drain.
 * Handlers make further calls, up to BUDGET in all, to any PE. They run on another thread, at any time.
 *
 * Checked: when a PE leaves a drain, all calls of that round have run; no call runs in an earlier round than its own;
 * and every PE gets to the end. IS_OVER is the test that ends a drain.
 */
#ifndef IS_OVER
#define IS_OVER (total_sent[turn] == run_at_last_sum)
#endif
#ifndef MAY_RUN
#define MAY_RUN(round) (round <= epoch[me])
#endif
#define AT(pe, round) ((pe) * ROUNDS + (round))

byte epoch[PES], sent[PES], has_run[PES];
byte outbox[PES * PES];
byte inbox[PES * ROUNDS];
byte unfinished[ROUNDS]; /* calls that were made and have not returned */
byte budget = BUDGET;
bool is_running[PES];
/* Sums alternate between two places. */
byte total_sent[2], total_run[2], arrived[2], departed[2];

inline call(to) { outbox[me * PES + to]++; unfinished[epoch[me]]++ }

inline send_all() {
    for (i : 0 .. PES - 1) {
        inbox[AT(i, epoch[me])] = inbox[AT(i, epoch[me])] + outbox[me * PES + i];
        sent[me] = sent[me] + outbox[me * PES + i];
        outbox[me * PES + i] = 0
    };
    i = 0
}

active[PES] proctype program() {
    byte me = _pid, i, own_run, run_at_last_sum;
    bit turn, is_over;
    do
    :: epoch[me] == ROUNDS -> break
    :: else ->
        atomic { if :: me == 0 -> call(1) :: else fi };
        do
        :: is_over -> break
        :: else ->
            atomic { !is_running[me] -> own_run = has_run[me] };
            d_step {
                send_all();
                total_sent[turn] = total_sent[turn] + sent[me];
                total_run[turn] = total_run[turn] + own_run;
                arrived[turn]++; own_run = 0 };
            d_step { arrived[turn] == PES ->
                is_over = IS_OVER; run_at_last_sum = total_run[turn]; departed[turn]++;
                if
                :: departed[turn] == PES -> total_sent[turn] = 0; total_run[turn] = 0; arrived[turn] = 0; departed[turn] = 0
                :: else
                fi;
                turn = !turn }
        od;
        atomic { assert(unfinished[epoch[me]] == 0); epoch[me]++; is_over = 0 }
    od
}

active[PES] proctype handlers() {
    byte me = _pid - PES, i, round;
end:
    do
    :: atomic {
            if
            :: inbox[AT(me, 0)] > 0 -> round = 0
            :: inbox[AT(me, ROUNDS - 1)] > 0 && MAY_RUN(ROUNDS - 1) -> round = ROUNDS - 1
            fi;
            assert(round == epoch[me]); inbox[AT(me, round)]--; is_running[me] = true };
        do
        :: atomic { budget > 0 -> budget--; select(i : 0 .. PES - 1); call(i); i = 0 }
        :: d_step { send_all() }
        :: break
        od;
        atomic { unfinished[round]--; has_run[me]++; is_running[me] = false; round = 0 }
    od
}
