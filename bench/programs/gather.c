// Index gather: every PE reads random cells of a table that is spread over all PEs, 8 MiB on each, into an array.
// The figures are nanoseconds per element of one PE.
#include "ways.h"

enum { CELLS = 1 << 20, ELEMENTS = 1 << 20, ITEMS_PER_STEP = 512 };

static long *table, *gathered;
static Place* wanted_places;

static long value_at(Place place) { return (long)place.pe * CELLS + place.cell + 1; }

static inline void gather_one(size_t i, void* unused) {
    (void)unused;
    gathered[i] = shmem_long_g(&table[wanted_places[i].cell], wanted_places[i].pe);
}

static void plain(long n) {
    for (; n > 0; n -= ELEMENTS)
        for (long i = 0, count = smaller(n, ELEMENTS); i < count; i++) gather_one(i, NULL);
    shmem_barrier_all();
}

static void forall(long n) {
    for (; n > 0; n -= ELEMENTS) shmemx_forall(smaller(n, ELEMENTS), gather_one, NULL);
    shmem_barrier_all();
}

typedef struct {
    uint32_t element, cell;
} Question;

typedef struct {
    long element, value;
} Answer;

// The pair that is in use, and the two pairs to choose from.
static shmemx_handler_t ask, answer, for_calls[2], for_items[2];

static inline void on_question(const void* data, size_t bytes, int from, void* unused) {
    (void)bytes, (void)unused;
    const Question* question = data;
    shmemx_call(answer, &(Answer){question->element, table[question->cell]}, sizeof(Answer), from);
}

static inline void on_answer(const void* data, size_t bytes, int from, void* unused) {
    (void)bytes, (void)from, (void)unused;
    const Answer* given = data;
    gathered[given->element] = given->value;
}

// As by hand, the table is read in a loop that does nothing else.
static void on_questions(const void* items, size_t count, int from, void* unused) {
    (void)unused;
    for (const Question *asked = items, *end = asked + count; asked < end; asked += ITEMS_PER_STEP) {
        long values[ITEMS_PER_STEP];
        const long step = smaller(end - asked, ITEMS_PER_STEP);
        for (long k = 0; k < step; k++) values[k] = table[asked[k].cell];
        for (long k = 0; k < step; k++)
            shmemx_call(answer, &(Answer){asked[k].element, values[k]}, sizeof(Answer), from);
    }
}

ITEMS_HANDLER(on_answers, on_answer, Answer)

static void ask_with(const shmemx_handler_t handlers[2], long n) {
    ask = handlers[0], answer = handlers[1];
    for (; n > 0; n -= ELEMENTS) {
        for (long i = 0, count = smaller(n, ELEMENTS); i < count; i++)
            shmemx_call(ask, &(Question){i, wanted_places[i].cell}, sizeof(Question), wanted_places[i].pe);
    }
    shmemx_drain();
}

static void calls(long n) { ask_with(for_calls, n); }
static void items(long n) { ask_with(for_items, n); }

static Exchange questions, answers;
static const long** next_answer;

// Answers come in the order of the questions, so neither names the element.
static void gather_round(long first, long end) {
    for (long i = first; i < end; i++)
        add_item(&questions, wanted_places[i].pe, &wanted_places[i].cell, sizeof(uint32_t));
    send_round(&questions);
    for (int pe = 0; pe < npes; pe++) {
        const uint32_t* cells = items_from(&questions, pe);
        long* values = (long*)outgoing_for(&answers, pe);
        const size_t count = count_from(&questions, pe, sizeof *cells);
        for (size_t k = 0; k < count; k++) values[k] = table[cells[k]];
        answers.cursors[pe] = (char*)(values + count);
    }
    send_round(&answers);
    for (int pe = 0; pe < npes; pe++) next_answer[pe] = items_from(&answers, pe);
    for (long i = first; i < end; i++) gathered[i] = *next_answer[wanted_places[i].pe]++;
}

static void by_hand(long n) {
    for (; n > 0; n -= ELEMENTS) {
        for (long first = 0, count = smaller(n, ELEMENTS); first < count; first += ITEMS_PER_ROUND)
            gather_round(first, smaller(first + ITEMS_PER_ROUND, count));
    }
}

static void verify(long n) {
    for (long i = 0; i < smaller(n, ELEMENTS); i++) {
        check(gathered[i] == value_at(wanted_places[i]), "gather");
        gathered[i] = 0;
    }
}

int main(int argc, char** argv) {
    (void)argc;
    start_benchmark(argv);
    table = symmetric_array(CELLS, sizeof *table);
    gathered = private_array(ELEMENTS, sizeof *gathered);
    wanted_places = private_array(ELEMENTS, sizeof *wanted_places);
    for (uint32_t cell = 0; cell < CELLS; cell++) table[cell] = value_at((Place){cell, me});
    for (long i = 0; i < ELEMENTS; i++) wanted_places[i] = place_of(scramble(random_seed(me) + i), CELLS);
    for_calls[0] = shmemx_register(on_question, NULL);
    for_calls[1] = shmemx_register(on_answer, NULL);
    for_items[0] = shmemx_register_items(sizeof(Question), on_questions, NULL);
    for_items[1] = shmemx_register_items(sizeof(Answer), on_answers, NULL);
    questions = make_exchange(ITEMS_PER_ROUND * sizeof(uint32_t));
    answers = make_exchange(ITEMS_PER_ROUND * sizeof(long));
    next_answer = private_array(npes, sizeof *next_answer);
    measure_ways("gather", NULL, (Ways){plain, forall, calls, items, by_hand}, verify);
    shmem_finalize();
    return 0;
}
