// As much of foveal_c.h as it takes to judge a frame.

using System.Runtime.InteropServices;

namespace Foveal;

public sealed class FovealException(int status, string message) : Exception(message)
{
    public int Status { get; } = status;
}

/// <summary>Json is a line of `foveal run --json`.</summary>
public sealed record Result(bool IsOk, string Json);

public sealed unsafe class Pipeline : SafeHandle
{
    public Pipeline(string recipeFile, params (string Key, string Value)[] keys) : base(0, true)
    {
        Native.Check(Native.foveal_recipe_load(recipeFile, out var recipe));
        try
        {
            foreach (var (key, value) in keys)
            {
                Native.Check(Native.foveal_recipe_set(recipe, key, value));
            }
            Native.Check(Native.foveal_pipeline_new(recipe, out handle));
        }
        finally
        {
            Native.foveal_recipe_free(recipe);
        }
    }

    public override bool IsInvalid => handle == 0;

    /// <summary>The pixels are pinned, and not copied.</summary>
    public Result Run(ReadOnlySpan<byte> bgr, int width, int height)
    {
        ArgumentOutOfRangeException.ThrowIfLessThan(bgr.Length, 3L * width * height);
        fixed (byte* pixels = bgr)
        {
            var frame = new Native.Frame
            {
                StructSize = sizeof(Native.Frame),
                Format = Native.Bgr,
                Width = width,
                Height = height,
                Plane0 = pixels,
            };
            Native.Check(Native.foveal_pipeline_run(this, frame, out var result));
            try
            {
                Native.Check(Native.foveal_result_json(result, out var json));
                return new(Native.foveal_result_is_ok(result) == 1, Marshal.PtrToStringUTF8(json)!);
            }
            finally
            {
                Native.foveal_result_free(result);
            }
        }
    }

    protected override bool ReleaseHandle()
    {
        Native.foveal_pipeline_free(handle);
        return true;
    }
}

static unsafe partial class Native
{
    const string Library = "libfoveal_c.so.1";
    public const int Bgr = 2;

    [StructLayout(LayoutKind.Sequential)]
    public struct Frame
    {
        public nint StructSize;
        public int Format, Width, Height, Bits;
        public ulong Flags;
        public void* Plane0, Plane1, Plane2;
        public nint Stride0, Stride1, Stride2;
    }

    public static void Check(int status)
    {
        if (status != 0)
        {
            throw new FovealException(status, Marshal.PtrToStringUTF8(foveal_last_error())!);
        }
    }

    [LibraryImport(Library)]
    private static partial nint foveal_last_error();

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int foveal_recipe_load(string path, out nint recipe);

    [LibraryImport(Library, StringMarshalling = StringMarshalling.Utf8)]
    public static partial int foveal_recipe_set(nint recipe, string key, string value);

    [LibraryImport(Library)]
    public static partial void foveal_recipe_free(nint recipe);

    [LibraryImport(Library)]
    public static partial int foveal_pipeline_new(nint recipe, out nint pipeline);

    [LibraryImport(Library)]
    public static partial int foveal_pipeline_run(Pipeline pipeline, in Frame frame, out nint result);

    [LibraryImport(Library)]
    public static partial void foveal_pipeline_free(nint pipeline);

    [LibraryImport(Library)]
    public static partial int foveal_result_is_ok(nint result);

    [LibraryImport(Library)]
    public static partial int foveal_result_json(nint result, out nint json);

    [LibraryImport(Library)]
    public static partial void foveal_result_free(nint result);
}
