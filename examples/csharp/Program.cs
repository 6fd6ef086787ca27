// Judges one frame of BGR bytes, as a camera's SDK would give it: Inspect RECIPE FRAME WIDTH HEIGHT

if (args.Length != 4)
{
    Console.Error.WriteLine("usage: Inspect RECIPE FRAME WIDTH HEIGHT");
    return 2;
}
try
{
    using var pipeline = new Foveal.Pipeline(args[0], ("verdict", "true"));
    var result = pipeline.Run(File.ReadAllBytes(args[1]), int.Parse(args[2]), int.Parse(args[3]));
    Console.WriteLine(result.IsOk ? "OK" : "NG");
    Console.WriteLine(result.Json);
    return 0;
}
catch (Foveal.FovealException error)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}
