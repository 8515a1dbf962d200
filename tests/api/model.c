// model [SEED [ROUNDS]]: random puts, gets, atomics, signals, fences and quiets, on any number of PEs.
//
// Three things are checked. What a PE reads back agrees with its model of its own lanes. A message is complete by the
// time its flag is seen, also by a third PE. And counters that all PEs update lose nothing.
#include "model/operations.h"

enum { STEPS = 120, COUNTERS = 4 };
enum { BY_SIGNAL, BY_SIGNAL_NBI, BY_FENCE_AND_ATOMIC, BY_FENCE_AND_PUT, BY_QUIET_VIA_THIRD, WAYS };

#define MOST_MESSAGE (200 * KIB)
#define MOST_LANE (256 * KIB)

typedef struct {
    unsigned char lanes[4 * MIB];
    unsigned char mailbox[MOST_MESSAGE];
    uint64_t flag;
    uint64_t counters[COUNTERS];
} Segment;

// In a round every PE sends one message of the same kind.
typedef struct {
    int way, shift, detour;
    size_t bytes;
    Segment *payload, *flag;
    uint64_t number;
} Message;

static Segment global;
static Segment* places[SEGMENTS];
static uint64_t* added;  // by this PE, for each PE, segment and counter

static Message message_of_round(uint64_t seed, int round) {
    uint64_t common = mix(seed) + 100U * round;
    Message message = {.way = round % WAYS, .number = round + 1};
    message.shift = npes > 1 ? 1 + (int)random_below(&common, npes - 1) : 0;
    message.detour = message.way == BY_QUIET_VIA_THIRD ? (int)random_below(&common, npes) : 0;
    message.bytes = random_size(&common, MOST_MESSAGE);
    message.payload = places[random_below(&common, SEGMENTS)];
    message.flag = places[random_below(&common, SEGMENTS)];
    return message;
}

static void send(const Message* message, int context, unsigned char* source) {
    shmem_ctx_t ctx = contexts[context];
    const int reader = number_in(context, (me + message->shift) % npes);
    const int keeper = number_in(context, (me + message->shift + message->detour) % npes);
    unsigned char* mailbox = message->payload->mailbox;
    uint64_t* flag = &message->flag->flag;
    fill_pattern(source, message->bytes, message->number * npes + me);

    if (message->way == BY_SIGNAL || message->way == BY_SIGNAL_NBI) {
        (message->way == BY_SIGNAL ? shmem_ctx_putmem_signal : shmem_ctx_putmem_signal_nbi)(
            ctx, mailbox, source, message->bytes, flag, message->number, SHMEM_SIGNAL_SET, reader);
        return;
    }
    const size_t head = roll(message->bytes + 1);
    shmem_ctx_putmem_nbi(ctx, mailbox + head, source + head, message->bytes - head, keeper);
    shmem_ctx_putmem(ctx, mailbox, source, head, keeper);
    if (message->way == BY_QUIET_VIA_THIRD) {
        quiet(context, -1);
    } else {
        fence(context);
    }
    (message->way == BY_FENCE_AND_PUT ? shmem_ctx_uint64_p : shmem_ctx_uint64_atomic_set)(ctx, flag, message->number,
                                                                                          reader);
}

static void receive(const Message* message) {
    static unsigned char fetched[MOST_MESSAGE];
    const unsigned char* payload = message->payload->mailbox;
    if (message->detour) {
        shmem_getmem(fetched, payload, message->bytes, (me + message->detour) % npes);
        payload = fetched;
    }
    CHECK(has_pattern(payload, message->bytes, message->number * npes + (me + npes - message->shift) % npes));
}

static void add_to_a_counter(int context) {
    const int pe = (int)roll(npes), segment = (int)roll(SEGMENTS), counter = (int)roll(COUNTERS);
    uint64_t* cell = &places[segment]->counters[counter];
    uint64_t* mine = &added[(pe * SEGMENTS + segment) * COUNTERS + counter];
    const uint64_t amount = roll(1000);
    if (roll(8)) {
        shmem_ctx_uint64_atomic_add(contexts[context], cell, amount, number_in(context, pe));
    } else {
        shmem_ctx_uint64_atomic_fetch_add(contexts[context], cell, amount, number_in(context, pe));
    }
    *mine += amount;
}

static uint64_t digest(const unsigned char* lane) {
    uint64_t result = 0, word;
    for (size_t i = 0; i < lane_bytes; i += sizeof word) {
        memcpy(&word, lane + i, sizeof word);
        result += (word ^ word >> 32) * (2 * i + 1);
    }
    return result;
}

// Each PE looks at its own memory with plain loads, and compares it with what the others' models say.
static void compare_with_models(void) {
    enum { WORDS = SEGMENTS * (1 + COUNTERS) };
    uint64_t(*told)[WORDS] = malloc(npes * sizeof *told);
    uint64_t(*heard)[WORDS] = malloc(npes * sizeof *heard);
    for (int pe = 0; pe < npes; pe++) {
        for (int segment = 0; segment < SEGMENTS; segment++) {
            told[pe][segment] = digest(shadow_of((Range){pe, segment, 0, 0}));
        }
        memcpy(&told[pe][SEGMENTS], &added[pe * SEGMENTS * COUNTERS], sizeof(uint64_t[SEGMENTS][COUNTERS]));
    }
    CHECK(shmem_alltoallmem(SHMEM_TEAM_WORLD, heard, told, sizeof *told) == 0);
    for (int segment = 0; segment < SEGMENTS; segment++) {
        for (int pe = 0; pe < npes; pe++) CHECK(digest(lane_of(pe, segment)) == heard[pe][segment]);
        for (int counter = 0; counter < COUNTERS; counter++) {
            uint64_t sum = 0;
            for (int pe = 0; pe < npes; pe++) sum += heard[pe][SEGMENTS + segment * COUNTERS + counter];
            CHECK(places[segment]->counters[counter] == sum);
        }
    }
    free(told);
    free(heard);
}

static void play_round(const Message* message) {
    static unsigned char source[MOST_MESSAGE];
    const int usual = (int)roll(CONTEXTS), in_session = roll(3) == 0;
    const size_t sending_step = roll(STEPS);
    int received = 0;
    if (in_session) shmem_ctx_session_start(contexts[usual], SHMEM_CTX_SESSION_BATCH, NULL, 0);
    for (size_t step = 0; step < STEPS; step++) {
        const int context = roll(8) ? usual : (int)roll(CONTEXTS);
        if (step == sending_step) send(message, context, source);
        if (step % 4 == 0) add_to_a_counter(context);
        random_operation(context);
        // A test also sends what is waiting to be batched, so it must not come at every step.
        if (!received && __atomic_load_n(&message->flag->flag, __ATOMIC_ACQUIRE) == message->number) {
            received = shmem_uint64_test(&message->flag->flag, SHMEM_CMP_EQ, message->number);
            if (received) receive(message);
        }
    }
    if (!received) {
        shmem_uint64_wait_until(&message->flag->flag, SHMEM_CMP_EQ, message->number);
        receive(message);
    }
    if (in_session) shmem_ctx_session_stop(contexts[usual]);
    for (int context = 0; context < CONTEXTS; context++) quiet(context, -1);
    shmem_sync_all();
}

int main(int argc, char** argv) {
    const uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    const int rounds = argc > 2 ? atoi(argv[2]) : 15;
    shmem_init();
    find_neighbours();
    dice = mix(mix(seed) + me);

    places[0] = &global;
    places[1] = symmetric_zeros(sizeof(Segment));
    for (int i = 0; i < SEGMENTS; i++) segments[i] = places[i]->lanes;
    lane_bytes = sizeof global.lanes / npes < MOST_LANE ? sizeof global.lanes / npes / 64 * 64 : MOST_LANE;
    CHECK(lane_bytes >= 4 * KIB);
    shadows = calloc((size_t)npes * SEGMENTS, lane_bytes);
    added = calloc(npes, sizeof(uint64_t[SEGMENTS][COUNTERS]));
    contexts[0] = SHMEM_CTX_DEFAULT;
    CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &contexts[1]) == 0);
    CHECK(shmem_team_create_ctx(reversed_world(), 0, &contexts[2]) == 0);

    for (int round = 0; round < rounds; round++) {
        const Message message = message_of_round(seed, round);
        play_round(&message);
        compare_with_models();
        shmem_sync_all();
    }
    shmem_ctx_destroy(contexts[1]);
    shmem_finalize();
    free(shadows);
    free(added);
    return 0;
}
