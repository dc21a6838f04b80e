import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.LongSupplier;

/** Each argument names a static method here to run. */
public class Layers {
    static volatile long sink;

    static native void intoC();

    static double cpuSeconds() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1e9;
    }

    static long scramble(long x) {
        return x % 1000003 * 31 + x / 7 % 11; // the hot line
    }

    public static long churn() {
        long x = sink;
        for (int i = 0; i < 5000; i++) x = scramble(x + i);
        return x;
    }

    static void spend(double seconds, LongSupplier work) {
        for (double end = cpuSeconds() + seconds; cpuSeconds() < end; ) sink = work.getAsLong();
    }

    static void backInJava() {
        spend(0.7, Layers::churn); // the way down
    }

    static void sandwich() {
        System.load(Paths.get("liblayers.so").toAbsolutePath().toString());
        intoC();
    }

    static void threads() throws InterruptedException {
        for (String name : new String[] {"a name of more than fifteen bytes", "\u5de5\u4f5c"}) {
            Thread thread = new Thread(() -> spend(0.2, Layers::churn), name);
            thread.start();
            thread.join();
        }
    }

    static long bottomless(long depth) {
        return bottomless(depth + 1) + 1;
    }

    static void traps() {
        int[][] rows = new int[1000][];
        for (int i = 1; i < rows.length; i++) rows[i] = new int[] {i - 1};
        int caught = 0;
        for (int i = 0; i < 20_000_000; i++) {
            try {
                sink = 100 / rows[i % rows.length][0];
            } catch (ArithmeticException | NullPointerException expected) {
                caught++;
            }
        }
        for (int i = 0; i < 20; i++) {
            try {
                bottomless(0);
            } catch (StackOverflowError expected) {
                caught++;
            }
        }
        System.out.println(caught + " caught");
    }

    /** Twins of one shape, so that each one's Method takes the place of the other's. */
    public static class Red implements LongSupplier {
        public long getAsLong() { return churn(); }
    }

    public static class Tan implements LongSupplier {
        public long getAsLong() { return churn(); }
    }

    static void load(String name) throws Exception {
        byte[] bytes = Files.readAllBytes(Paths.get("Layers$" + name + ".class"));
        Class<?> twin = new ClassLoader() {
            Class<?> define() { return defineClass(null, bytes, 0, bytes.length); }
        }.define();
        spend(0.01, (LongSupplier) twin.getConstructor().newInstance());
    }

    static void loadRed() throws Exception { load("Red"); }

    static void loadTan() throws Exception { load("Tan"); }

    static void unloading() throws Exception {
        for (int round = 0; round < 25; round++) {
            loadRed();
            System.gc();
            loadTan();
            System.gc();
        }
    }

    static void arguments() {
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
        System.out.println(System.getenv());
    }

    static void child() throws Exception {
        String java = System.getProperty("java.home") + "/bin/java";
        System.exit(5 + new ProcessBuilder(java, "Layers", "backInJava").inheritIO().start().waitFor());
    }

    public static void main(String[] names) throws Exception {
        for (String name : names) Layers.class.getDeclaredMethod(name).invoke(null);
    }
}
