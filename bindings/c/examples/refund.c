// Runs refund.jsonl: gives it a method, saves it while it waits, then answers and finishes it.
//
//     cc refund.c -I ../include -L LIBRARY_FOLDER -l llmol_c -o refund && ./refund "$(cat refund.jsonl)" 7

#include <stdio.h>
#include <stdlib.h>

#include "llmol.h"

static void expect(llmol_status wanted, llmol_status status) {
    if (status != wanted) {
        fprintf(stderr, "%s\n", llmol_last_error());
        exit(status);
    }
}

// A real host would read `args` with its JSON library.
static void total(void *context, const char *args, llmol_reply *reply) {
    int order;
    if (sscanf(args, "{\"order\":%9d}", &order) != 1 || order < 1) {
        llmol_reply_failure(reply, "NoSuchOrder", "orders count from 1", args);
        return;
    }
    char cents[32];
    snprintf(cents, sizeof cents, "%lld", (long long)order * *(const int *)context);
    llmol_reply_value(reply, cents);
}

static void show(void *stream, const char *event) {
    fprintf(stream, "%s\n", event);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: refund PROGRAM_TEXT ORDER\n");
        return LLMOL_REFUSED;
    }
    int unit_price = 250;
    llmol_method methods[] = {
        {"shop.total(order: int) -> int", "What an order cost, in cents.", LLMOL_READ, total, &unit_price},
    };
    llmol_engine *engine;
    llmol_program *program;
    expect(LLMOL_OK, llmol_engine_new("timeout = '10s'", NULL, methods, 1, &engine));
    expect(LLMOL_OK, llmol_load(engine, "refund.jsonl", argv[1], &program));
    llmol_engine_free(engine);

    llmol_run *run;
    char *waits, id[21] = "";
    expect(LLMOL_OK, llmol_start(program, argv[2], &run));
    expect(LLMOL_SUSPENDED, llmol_proceed(run, show, stdout, &waits));
    sscanf(waits, "[{\"id\":\"%20[0-9]", id);
    llmol_text_free(waits);

    uint8_t *saved;
    size_t length;
    expect(LLMOL_OK, llmol_save(run, &saved, &length));
    llmol_run_free(run);

    // Later, perhaps in another process:
    char *value;
    expect(LLMOL_OK, llmol_restore(program, saved, length, &run));
    expect(LLMOL_OK, llmol_answer(run, id, "true"));
    expect(LLMOL_OK, llmol_proceed(run, show, stdout, &value));
    puts(value);

    llmol_text_free(value);
    llmol_run_free(run);
    llmol_bytes_free(saved, length);
    llmol_program_free(program);
    return 0;
}
