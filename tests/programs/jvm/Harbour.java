/** Work for Octave to ask for. */
public class Harbour {
    static volatile long sink;

    static long load(long x) {
        for (int i = 0; i < 5000; i++) x = (x + i) % 1000003 * 31;
        return x;
    }

    public static double unload(double turns) {
        for (int i = 0; i < turns; i++) sink = load(sink); // the loading line
        return sink;
    }
}
