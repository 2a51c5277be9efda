//! The built-in methods that are not pure.

use super::{Effect, Signature};

super::method_enum! {
    EffectMethod {
        Print "core.print(value: any) -> null" "Shows the text of a value." [];
        Log "core.log(message: any, level: string = \"info\", data?: any) -> null" "Records a log event." [];
        Progress "core.progress(done: number, total?: number, label?: string) -> null" "Reports progress." [];
        Checkpoint "core.checkpoint(label?: string, stop: bool = false) -> null"
            "Marks a point at which the host may save the run; stop also suspends it." [];
        Now "core.now() -> int" "The time in epoch milliseconds." [];
        Random "core.random() -> number" "A random float, at least 0 and below 1." [];
        Uuid "core.uuid() -> string" "A random UUID." [];
        Sleep "flow.sleep(ms: number) -> null" "Waits; other fibers run meanwhile." [InvalidArgument];
        Throttle "flow.throttle(key: string, per_second: number) -> null"
            "Waits so that the calls with this key are evenly spaced." [InvalidArgument];
        Break "flow.break() -> null" "Leaves the innermost loop." [];
        Continue "flow.continue() -> null" "Goes on to the next pass of the innermost loop." [];
        Spawn "task.spawn(fn: fn, args?: object) -> string"
            "Starts fn as a task, once the caller waits, and gives its token." [];
        Await "task.await(token: string, timeout_ms?: number) -> any"
            "The value or failure of a task." [UnknownToken Timeout Cancelled Deadlock];
        IsDone "task.is_done(token: string) -> bool"
            "Whether a task has ended; if not, other fibers run for a moment first." [UnknownToken];
        Cancel "task.cancel(token: string) -> null" "Cancels a task, unless it has ended." [UnknownToken];
        Gather "task.gather(tokens: array<string>, settle: bool = false) -> array"
            "The values of all the tasks, in order; the first failure cancels the rest. settle gives an envelope for \
             each instead." [UnknownToken Cancelled Deadlock];
        Race "task.race(tokens: array<string>) -> any"
            "Awaits the first task to end and cancels the rest." [UnknownToken InvalidArgument Cancelled Deadlock];
        Emit "events.emit(name: string, data?: any) -> null"
            "Tells the host, starts each subscribed handler as a fiber and ends each wait for the name." [];
        Subscribe "events.subscribe(name: string, fn: fn) -> string"
            "Has fn called with the data of each later emit, and gives an id." [];
        Unsubscribe "events.unsubscribe(id: string) -> null" "Ends a subscription." [UnknownToken];
        Wait "events.wait(name: string, data?: any, shape?: shape, timeout_ms?: number) -> any"
            "Waits for a later emit, or for an answer from outside that fits shape. data is shown to whoever answers."
            [Timeout];
    }
}

impl EffectMethod {
    pub(super) fn classify(self, signature: Signature) -> Signature {
        use EffectMethod::*;
        match self {
            Now | Random | Uuid | Wait => signature.effect(Effect::Read),
            // Only scheduling, but the clock decides their answers.
            Race | IsDone => Signature { deterministic: false, ..signature.effect(Effect::Local) },
            _ => signature.effect(Effect::Local),
        }
    }
}
