// Carries out one call of llmol's `csharp` provider. `mod.rs` describes the exchange.

using System;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Numerics;
using System.Reflection;
using System.Text.Json;
using System.Text.Json.Serialization;
using System.Threading.Tasks;

static class Runner
{
    static readonly JsonSerializerOptions Options = new()
    {
        IncludeFields = true,
        PropertyNameCaseInsensitive = true,
        Converters = { new BigIntegers(), new Doubles(), new JsonStringEnumConverter() },
    };

    // Of the overloads that can take an argument, the one whose type comes first here gets it.
    static readonly Type[] ForInts =
        { typeof(int), typeof(long), typeof(ulong), typeof(BigInteger), typeof(decimal), typeof(double) };
    static readonly Type[] ForOthers = { typeof(string), typeof(bool), typeof(double), typeof(decimal) };

    static void Main(string[] arguments)
    {
        CultureInfo.DefaultThreadCurrentCulture = CultureInfo.InvariantCulture;
        var request = JsonDocument.Parse(Console.OpenStandardInput(), new() { MaxDepth = 10_000 }).RootElement;
        byte[] reply;
        try
        {
            reply = JsonSerializer.SerializeToUtf8Bytes(new { value = CarryOut(request.GetProperty("args")) }, Options);
        }
        catch (Exception thrown)
        {
            var error = new { type = thrown.GetType().FullName, message = thrown.Message, traceback = $"{thrown}" };
            reply = JsonSerializer.SerializeToUtf8Bytes(new { error });
        }
        File.WriteAllBytes(arguments[0], reply);
    }

    static object? CarryOut(JsonElement call)
    {
        string Text(string key) => call.GetProperty(key).GetString()!;
        var isPath = Text("assembly").EndsWith(".dll", StringComparison.OrdinalIgnoreCase);
        var assembly = isPath ? Assembly.LoadFrom(Path.GetFullPath(Text("assembly"))) : Assembly.Load(Text("assembly"));
        var type = assembly.GetType(Text("type"))
            ?? throw new TypeLoadException($"there is no type {Text("type")}; name it with its namespace");
        call.TryGetProperty("args", out var args);
        var (method, values) = Choose(type, Text("method"), args);
        const BindingFlags Unwrapped = BindingFlags.DoNotWrapExceptions;
        var instance = method.IsStatic
            ? null
            : Activator.CreateInstance(type, BindingFlags.Public | BindingFlags.Instance | Unwrapped, null, null, null);
        return Awaited(method.Invoke(instance, Unwrapped, null, values, null), method.ReturnType);
    }

    static (MethodInfo, object?[]) Choose(Type type, string name, JsonElement args)
    {
        var overloads = type.GetMethods().Where(method => method.Name == name && !method.IsGenericMethod).ToArray();
        if (overloads.Length == 0)
        {
            var names = string.Join(", ", type.GetMethods().Select(method => method.Name).Distinct().Take(40));
            throw new MissingMethodException($"{type} has no public, non-generic method {name}; it has {names}");
        }
        var why = "";
        foreach (var method in overloads.OrderBy(method => method.GetParameters().Sum(p => Rank(p, Given(p, args)))))
        {
            try
            {
                return (method, Bind(method.GetParameters(), args));
            }
            catch (Exception misfit) when (misfit is JsonException or NotSupportedException or InvalidOperationException)
            {
                why += $"\n{method}: {misfit.Message}";
            }
        }
        throw new ArgumentException($"{type}.{name} cannot take these arguments.{why}");
    }

    static JsonElement? Given(ParameterInfo parameter, JsonElement args) => args.ValueKind switch
    {
        JsonValueKind.Array when parameter.Position < args.GetArrayLength() => args[parameter.Position],
        JsonValueKind.Object when args.TryGetProperty(parameter.Name ?? "", out var value) => value,
        _ => null,
    };

    static int Rank(ParameterInfo parameter, JsonElement? given)
    {
        var isInt = given is { ValueKind: JsonValueKind.Number } number && IsInt(number.GetRawText());
        var rank = Array.IndexOf(isInt ? ForInts : ForOthers, parameter.ParameterType);
        return rank >= 0 ? rank : parameter.ParameterType == typeof(object) ? 20 : 10;
    }

    static object?[] Bind(ParameterInfo[] parameters, JsonElement args)
    {
        var count = args.ValueKind switch
        {
            JsonValueKind.Array => args.GetArrayLength(),
            JsonValueKind.Object => args.EnumerateObject().Count(),
            _ => 0,
        };
        if (parameters.Count(parameter => Given(parameter, args) != null) < count)
        {
            throw new JsonException("an argument matches no parameter");
        }
        return Array.ConvertAll(parameters, parameter => Given(parameter, args) switch
        {
            { } value when parameter.ParameterType == typeof(object) => Natural(value),
            { } value => value.Deserialize(parameter.ParameterType, Options),
            null when parameter.IsOptional => Type.Missing,
            null => throw new JsonException($"{parameter.Name} is missing"),
        });
    }

    static object? Natural(JsonElement value) => value.ValueKind switch
    {
        JsonValueKind.Null => null,
        JsonValueKind.String => value.GetString(),
        JsonValueKind.True or JsonValueKind.False => value.GetBoolean(),
        JsonValueKind.Number when value.TryGetInt64(out var small) => small,
        JsonValueKind.Number when IsInt(value.GetRawText()) => BigInteger.Parse(value.GetRawText()),
        JsonValueKind.Number => value.GetDouble(),
        _ => value,
    };

    static object? Awaited(object? result, Type declared)
    {
        var outer = declared.IsGenericType ? declared.GetGenericTypeDefinition() : declared;
        if (outer == typeof(ValueTask) || outer == typeof(ValueTask<>))
        {
            result = declared.GetMethod("AsTask")!.Invoke(result, null);
        }
        if (result is not Task task)
        {
            return result;
        }
        task.GetAwaiter().GetResult();
        return declared.IsGenericType ? task.GetType().GetProperty("Result")!.GetValue(task) : null;
    }

    static bool IsInt(string json) => json.TrimStart('-').All(char.IsAsciiDigit);

    sealed class BigIntegers : JsonConverter<BigInteger>
    {
        public override BigInteger Read(ref Utf8JsonReader reader, Type type, JsonSerializerOptions options)
        {
            var json = JsonElement.ParseValue(ref reader).GetRawText();
            return IsInt(json) ? BigInteger.Parse(json) : throw new JsonException();
        }

        public override void Write(Utf8JsonWriter writer, BigInteger value, JsonSerializerOptions options) =>
            writer.WriteRawValue(value.ToString(CultureInfo.InvariantCulture));
    }

    // Left alone, 2.0 would be written as 2, which is an int.
    sealed class Doubles : JsonConverter<double>
    {
        public override double Read(ref Utf8JsonReader reader, Type type, JsonSerializerOptions options) =>
            reader.GetDouble();

        public override void Write(Utf8JsonWriter writer, double value, JsonSerializerOptions options)
        {
            var json = value.ToString("R", CultureInfo.InvariantCulture);
            if (!double.IsFinite(value))
            {
                throw new NotFiniteNumberException($"the result holds {json}, which is not JSON");
            }
            writer.WriteRawValue(IsInt(json) ? json + ".0" : json);
        }
    }
}
