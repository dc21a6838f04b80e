import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;

/** Calls native methods and bytecode a known number of times. */
public class Natives {
    static volatile long sink;

    static native int plus(int a, int b);

    /** More of each kind than fit in registers. */
    native double mixed(boolean z, byte b, char c, short s, int i, long j, float f, double d, int[] array,
            String text, float f2, double d2, double d3, double d4, double d5, double d6, double d7);

    static native byte registered(byte b);

    static synchronized native void fails();

    static native void neverCalled();

    static long spin(long x) {
        for (int i = 0; i < 1000; i++) x = x * 31 + x / 7;
        return x;
    }

    static void work() {
        for (int i = 0; i < 30000; i++) sink = spin(sink);
    }

    /** A loop to its first bytecode, a switch, a handler, and an object that is new across a branch. */
    static String reload(int turns) {
        do {
            work();
        } while (turns-- > 2);
        try {
            switch (turns) {
                case 0: return new String(sink > turns ? "zero" : "zero");
                case 1: throw new IllegalStateException();
                default: return "many";
            }
        } catch (IllegalStateException thrown) {
            return "line " + thrown.getStackTrace()[0].getLineNumber();
        }
    }

    static void idle() throws InterruptedException {
        Thread.sleep(300);
        for (long end = System.nanoTime() + 300_000_000; System.nanoTime() < end; )
            LockSupport.parkNanos(end - System.nanoTime());
    }

    static void natives() {
        System.load(Paths.get("libnatives.so").toAbsolutePath().toString());
        int sum = 0;
        for (int i = 0; i < 200_000; i++) sum = plus(sum, i); // the hot call
        System.out.println(plus(sum, 1) + " " + registered((byte) -5) + " " + registered((byte) 6));
        System.out.println(new Natives().mixed(true, (byte) -1, '\uffff', (short) -2, -3, 1L << 40, 0.5f,
                0.25, new int[7], "text", 1, 2, 3, 4, 5, 6, 7));
        try {
            fails();
        } catch (IllegalStateException expected) {
            System.out.println(expected.getMessage());
        }
        Runtime.getRuntime().freeMemory();
    }

    public static void main(String[] arguments) throws InterruptedException {
        if (arguments[0].equals("natives")) natives();
        if (arguments[0].equals("idle")) idle();
        for (int turns = 1; arguments[0].equals("reloads") && turns <= 3; turns++) {
            work();
            System.out.println(reload(turns).toUpperCase(java.util.Locale.ROOT));
        }
    }
}
