/* llmol as a C library. Generated from the Rust source: run the tests with LLMOL_UPDATE_HEADER=1 to write it again.
 *
 * - Text is UTF-8 and ends in NUL. Values are JSON text.
 * - A pointer that you pass in is borrowed for that call only, unless its comment says otherwise.
 * - What a function puts in `out` is yours, until you give it to the matching `llmol_*_free`. Handles may be freed in
 *   any order. `out` is set to NULL where there is nothing to give.
 * - A function that can fail gives an `llmol_status`, and `llmol_last_error` then says why. No panic passes. */

#ifndef LLMOL_H
#define LLMOL_H

#include <stddef.h>
#include <stdint.h>

// A method that is never repeated.
#define LLMOL_WRITE 0

// A write that is harmless to repeat.
#define LLMOL_IDEMPOTENT 1

// A method that changes nothing.
#define LLMOL_READ 2

// The numbers are the exit codes of the `llmol` command.
typedef enum llmol_status {
    LLMOL_OK = 0,
    // The program failed, or was cancelled.
    LLMOL_FAILED = 1,
    // An argument is NULL, is not UTF-8 or JSON, or does not fit. Nothing was changed.
    LLMOL_REFUSED = 2,
    // The program has errors.
    LLMOL_INVALID = 4,
    // The run waits for answers, or stopped at a checkpoint.
    LLMOL_SUSPENDED = 5,
    // The program needs a grant that the engine lacks.
    LLMOL_DENIED = 6,
    // The run reached a limit.
    LLMOL_LIMIT = 7,
    // A fault of llmol itself. A run that gave this can only be freed.
    LLMOL_PANIC = 70,
} llmol_status;

// What programs may use, and their limits. Threads may share it.
typedef struct llmol_engine llmol_engine;

// A checked and compiled program. Threads may share it, and it may outlive its engine.
typedef struct llmol_program llmol_program;

// Where a method puts its answer. It lasts for that one call. Without an answer, the value is null.
typedef struct llmol_reply llmol_reply;

// A program with its input, at some point between its start and its end. It may move between threads, and outlive its
// program. While it proceeds, only `llmol_cancel` works on it, and it must not be freed.
typedef struct llmol_run llmol_run;

// `args` is a JSON object of the named arguments, which have the declared types. The function is called on the thread
// of the run, so on several at once if runs are. It must return: no exception or `longjmp` may leave it.
typedef void (*llmol_method_fn)(void *context, const char *args, struct llmol_reply *reply);

// A function of yours that programs can call.
typedef struct llmol_method {
    // Such as `shop.price(item: string, count: int = 1) -> int`.
    const char *declaration;
    // What it does, for the model that writes the program.
    const char *hint;
    // `LLMOL_WRITE`, `LLMOL_IDEMPOTENT` or `LLMOL_READ`.
    uint32_t effect;
    llmol_method_fn function;
    // Passed to `function`. It stays yours, and must last as long as any run of the engine's programs proceeds.
    void *context;
} llmol_method;

// `event` is a JSON object, such as `{"event":"print","text":"hello"}`. The function must return.
typedef void (*llmol_event_fn)(void *context, const char *event);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Why the last call on this thread did not give `LLMOL_OK`. The text is llmol's, and lasts until the next such call.
const char *llmol_last_error(void);

// Like every `llmol_*_free`, it takes NULL too.
void llmol_text_free(char *text);

// `config` is the TOML text of a `--config` file: grants, secrets, approvals and limits. With NULL, programs reach only
// `methods`, under tight limits. `module_root` is the folder beneath which they may `use` modules, or NULL for none.
enum llmol_status llmol_engine_new(const char *config,
                                   const char *module_root,
                                   const struct llmol_method *methods,
                                   size_t method_count,
                                   struct llmol_engine **out);

void llmol_engine_free(struct llmol_engine *engine);

// Makes every static check, and runs nothing. With `LLMOL_OK` and with `LLMOL_INVALID`, `out` is a JSON array of
// diagnostics. `name` is what they call the source.
enum llmol_status llmol_validate(const struct llmol_engine *engine, const char *name, const char *source, char **out);

// Validates, checks the grants and compiles. Gives `LLMOL_INVALID` or `LLMOL_DENIED` if the program cannot run.
enum llmol_status llmol_load(const struct llmol_engine *engine,
                             const char *name,
                             const char *source,
                             struct llmol_program **out);

void llmol_program_free(struct llmol_program *program);

// Answers with this JSON value.
enum llmol_status llmol_reply_value(struct llmol_reply *reply, const char *value);

// Answers with a failure. `data` is JSON, or NULL. For a write, the kinds `Timeout` and `NetworkError` become `InDoubt`.
enum llmol_status llmol_reply_failure(struct llmol_reply *reply,
                                      const char *kind,
                                      const char *message,
                                      const char *data);

// A run that has not begun. `input` is the JSON of `$input`, or NULL.
enum llmol_status llmol_start(const struct llmol_program *program, const char *input, struct llmol_run **out);

// Runs on this thread until the program ends or is suspended. `on_event` may be NULL. `out` is JSON:
//
// - with `LLMOL_OK`, the program's value;
// - with `LLMOL_FAILED` or `LLMOL_LIMIT`, `{"error":{"Kind","Message","Data"},"trace":[{"def","line"}],"limit"}`;
// - with `LLMOL_SUSPENDED`, `[{"id","target","args","reason"}]`. Answer those, and proceed again.
enum llmol_status llmol_proceed(const struct llmol_run *run, llmol_event_fn on_event, void *context, char **out);

// Answers the wait with this `id` by a JSON value: for an approval, `true` or `false`.
enum llmol_status llmol_answer(const struct llmol_run *run, const char *id, const char *value);

// Fails the run with the kind `Cancelled`, from any thread.
enum llmol_status llmol_cancel(const struct llmol_run *run);

// The whole state of a run that is suspended or has not begun. It suits the same program in the same release.
enum llmol_status llmol_save(const struct llmol_run *run, uint8_t **out, size_t *out_length);

// A run from the bytes of `llmol_save`. They are checked, and refused if they are damaged or of another program.
enum llmol_status llmol_restore(const struct llmol_program *program,
                                const uint8_t *bytes,
                                size_t length,
                                struct llmol_run **out);

void llmol_run_free(struct llmol_run *run);

// `length` is the one that `llmol_save` gave.
void llmol_bytes_free(uint8_t *bytes, size_t length);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LLMOL_H */
