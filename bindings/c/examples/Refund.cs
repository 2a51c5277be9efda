// Runs refund.jsonl through P/Invoke: gives it a method, answers its question and prints its value.
//
//     LD_LIBRARY_PATH=LIBRARY_FOLDER dotnet run -- "$(cat refund.jsonl)" 7

using System.Runtime.InteropServices;
using System.Runtime.InteropServices.Marshalling;
using System.Text.Json.Nodes;
using Microsoft.Win32.SafeHandles;
using static Llmol;

static unsafe class Refund
{
    static int Main(string[] args)
    {
        try
        {
            Console.WriteLine(Run(source: args[0], order: args[1]));
            return 0;
        }
        catch (LlmolException failed)
        {
            Console.Error.WriteLine(failed.Message);
            return (int)failed.Status;
        }
    }

    static string Run(string source, string order)
    {
        using Engine engine = NewEngine();
        Expect(Status.Ok, llmol_load(engine, "refund.jsonl", source, out Compiled program));
        using (program)
        {
            Expect(Status.Ok, llmol_start(program, order, out Running run));
            using (run)
            {
                foreach (JsonNode? wait in JsonNode.Parse(Proceed(run, Status.Suspended))!.AsArray())
                    Expect(Status.Ok, llmol_answer(run, (string)wait!["id"]!, "true"));
                return Proceed(run, Status.Ok);
            }
        }
    }

    static Engine NewEngine()
    {
        fixed (byte* declaration = "shop.total(order: int) -> int\0"u8, hint = "What an order cost, in cents.\0"u8)
        {
            var total = new Method { Declaration = declaration, Hint = hint, Effect = Effect.Read, Function = &Total };
            Expect(Status.Ok, llmol_engine_new("timeout = '10s'", null, &total, 1, out Engine engine));
            return engine;
        }
    }

    static string Proceed(Running run, Status wanted)
    {
        Status status = llmol_proceed(run, &Show, 0, out Text json);
        using (json)
        {
            Expect(wanted, status);
            return json.ToString();
        }
    }

    // No exception may pass into llmol, so each becomes a failure that the program can handle.
    [UnmanagedCallersOnly]
    static void Total(nint context, byte* args, nint reply)
    {
        try
        {
            int order = (int)JsonNode.Parse(Utf8StringMarshaller.ConvertToManaged(args)!)!["order"]!;
            if (order < 1)
                llmol_reply_failure(reply, "NoSuchOrder", "orders count from 1", null);
            else
                llmol_reply_value(reply, JsonValue.Create(order * 250L).ToJsonString());
        }
        catch (Exception thrown)
        {
            llmol_reply_failure(reply, thrown.GetType().Name, thrown.Message, null);
        }
    }

    [UnmanagedCallersOnly]
    static void Show(nint context, byte* json) => Console.WriteLine(Utf8StringMarshaller.ConvertToManaged(json));
}

// The part of llmol.h that the example uses.
static unsafe partial class Llmol
{
    const string Library = "llmol_c";

    public enum Status { Ok = 0, Failed = 1, Refused = 2, Invalid = 4, Suspended = 5, Denied = 6, Limit = 7, Panic = 70 }

    public enum Effect : uint { Write, Idempotent, Read }

    public struct Method
    {
        public byte* Declaration, Hint;
        public Effect Effect;
        public delegate* unmanaged<nint, byte*, nint, void> Function;
        public nint Context = 0;

        public Method() { }
    }

    public sealed class LlmolException(Status status, string? message) : Exception(message)
    {
        public Status Status => status;
    }

    public static void Expect(Status wanted, Status status)
    {
        if (status != wanted)
            throw new LlmolException(status, Marshal.PtrToStringUTF8(llmol_last_error()));
    }

    public abstract class Owned(Action<nint> free) : SafeHandleZeroOrMinusOneIsInvalid(ownsHandle: true)
    {
        protected override bool ReleaseHandle()
        {
            free(handle);
            return true;
        }
    }

    public sealed class Engine() : Owned(llmol_engine_free);

    public sealed class Compiled() : Owned(llmol_program_free);

    public sealed class Running() : Owned(llmol_run_free);

    public sealed class Text() : Owned(llmol_text_free)
    {
        public override string ToString() => Marshal.PtrToStringUTF8(handle) ?? "";
    }

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status llmol_engine_new(string? config, string? root, Method* methods, nuint count, out Engine engine);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status llmol_load(Engine engine, string name, string source, out Compiled program);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status llmol_start(Compiled program, string? input, out Running run);

    [LibraryImport(Library)]
    public static partial Status llmol_proceed(Running run, delegate* unmanaged<nint, byte*, void> onEvent, nint context, out Text json);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status llmol_answer(Running run, string id, string value);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status llmol_reply_value(nint reply, string value);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial Status llmol_reply_failure(nint reply, string kind, string message, string? data);

    [LibraryImport(Library)] private static partial nint llmol_last_error();
    [LibraryImport(Library)] private static partial void llmol_engine_free(nint engine);
    [LibraryImport(Library)] private static partial void llmol_program_free(nint program);
    [LibraryImport(Library)] private static partial void llmol_run_free(nint run);
    [LibraryImport(Library)] private static partial void llmol_text_free(nint text);
}
