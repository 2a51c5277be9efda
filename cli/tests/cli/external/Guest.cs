using System;
using System.Linq;
using System.Numerics;
using System.Threading.Tasks;

namespace Shop;

public enum Size { Small, Large }

public record Line(string Name, int Count, Size Size);

public class Guest
{
    public static BigInteger Same(BigInteger n) => n;

    public static async Task<Line> Largest(Line[] lines, int times = 1)
    {
        await Task.Yield();
        var line = lines.MaxBy(line => line.Count)!;
        return line with { Count = line.Count * times };
    }

    public async ValueTask Noisy()
    {
        await Task.Yield();
        Console.WriteLine($"noise {Console.ReadLine()}");
        Console.Error.WriteLine("noise");
    }

    public static async Task Fail()
    {
        await Task.Yield();
        throw new InvalidOperationException("out of stock");
    }

    public static void Hang()
    {
        System.IO.File.WriteAllText("ids", $"{Environment.ProcessId}");
        Task.Delay(-1).Wait();
    }
}
