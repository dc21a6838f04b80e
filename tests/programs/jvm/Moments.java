import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.zip.CRC32;

/**
 * The moments at which a JVM's stack is hardest to read. Usage: Moments SECONDS MOMENT...
 * Each is repeated for about that much CPU time, and must give the same result every time.
 */
public class Moments {
    static Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) { instrumentation = given; }

    static long mix(long x) { return x * 6364136223846793005L + (x >>> 29) + 1; }

    static long churn(long x, int turns) {
        for (int i = 0; i < turns; i++) x = mix(x) % 1000003; // the churning line
        return x;
    }

    interface Shape { long area(long x); }
    abstract static class Solid implements Shape { abstract long volume(long x); }
    static class Cube extends Solid {
        public long area(long x) { return x + 1; }
        long volume(long x) { return x + 2; }
    }
    static class Ball extends Solid {
        public long area(long x) { return x ^ 3; }
        long volume(long x) { return x ^ 4; }
    }
    static class Cone extends Solid {
        public long area(long x) { return x * 5; }
        long volume(long x) { return x * 7; }
    }

    /** Callees that are little but prologue and epilogue, behind dispatch stubs. */
    static long dispatch() {
        Solid[] solids = {new Cube(), new Ball(), new Cone()};
        Shape[] shapes = solids;
        long x = 1;
        for (int i = 0; i < 30000; i++) x = solids[i % 3].volume(shapes[(i + 1) % 3].area(x));
        return x;
    }

    static long intrinsics() throws Exception {
        byte[] bytes = new byte[1 << 16];
        long[] from = new long[1 << 13], to = new long[1 << 13];
        long x = 0;
        for (int i = 0; i < 100; i++) x += copy(from, to);
        CRC32 sum = new CRC32();
        sum.update(bytes, 0, bytes.length);
        x += sum.getValue() + MessageDigest.getInstance("SHA-256").digest(bytes)[0];
        for (int i = 1; i < 1000; i++) x += (long) (Math.pow(i, 0.3) + Math.sin(i) + Math.log(i));
        return x + BigInteger.valueOf(3).pow(2000).multiply(BigInteger.TEN.pow(900)).bitCount();
    }

    static long copy(long[] from, long[] to) {
        System.arraycopy(from, 0, to, 0, from.length);
        return to[1];
    }

    /** Every copy of this class is compiled afresh, and then surprised. Its name is rewritten. */
    public static class GuestA implements LongUnaryOperator {
        static long step(long x, boolean odd) { return odd ? ~x : x * 31 % 1000003; }

        public long applyAsLong(long x) {
            for (int i = 0; i < 400000; i++) x = step(x + i, i > 390000 && i % 64 == 0);
            return x;
        }
    }

    static byte[] classFile(String name) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (InputStream in = Moments.class.getResourceAsStream(name + ".class")) {
            byte[] buffer = new byte[4096];
            for (int count; (count = in.read(buffer)) > 0; ) bytes.write(buffer, 0, count);
        }
        return bytes.toByteArray();
    }

    static class Host extends ClassLoader {
        LongUnaryOperator guest(String name) throws Exception {
            byte[] code = new String(classFile("Moments$GuestA"), StandardCharsets.ISO_8859_1)
                .replace("GuestA", name).getBytes(StandardCharsets.ISO_8859_1);
            return (LongUnaryOperator) defineClass(null, code, 0, code.length)
                .getConstructor().newInstance();
        }
    }

    /** On-stack replacement, then deoptimisation. */
    static long replacement() throws Exception { return new Host().guest("GuestA").applyAsLong(1); }

    static long visitB() throws Exception { return new Host().guest("GuestB").applyAsLong(2); }

    static long visitC() throws Exception { return new Host().guest("GuestC").applyAsLong(3); }

    /** Each guest's methods and code are freed, and the other takes their addresses. */
    static long unloading() throws Exception {
        long x = visitB();
        System.gc();
        x += visitC();
        System.gc();
        return x;
    }

    static class Patient {
        static long live() { return churn(1, 200000); }
    }

    /** Needs this class as a Java agent. */
    static long redefinition() throws Exception {
        instrumentation.redefineClasses(
            new ClassDefinition(Patient.class, classFile("Moments$Patient")));
        return Patient.live();
    }

    public static long target(long x) { return churn(x, 20); }

    static long handles() throws Throwable {
        MethodHandle plain = MethodHandles.lookup()
            .findStatic(Moments.class, "target", MethodType.methodType(long.class, long.class));
        MethodHandle twice = MethodHandles.filterReturnValue(plain, plain);
        long x = 1;
        for (int i = 0; i < 5000; i++) x = (long) twice.invokeExact(x);
        return x;
    }

    static long reflection() throws Exception {
        Method method = Moments.class.getMethod("target", long.class);
        long x = 1;
        for (int i = 0; i < 5000; i++) x = (Long) method.invoke(null, x);
        return x;
    }

    static long lambdas() {
        LongUnaryOperator operator = x -> churn(x, 50000);
        return operator.applyAsLong(1);
    }

    static long descend(int depth) { return depth == 0 ? churn(1, 100000) : descend(depth - 1) + 1; }

    static long recursion() { return descend(3000); }

    static long fall(long x) { return fall(x + 1) + 1; }

    static long overflow() {
        try {
            return fall(0);
        } catch (StackOverflowError expected) {
            return 1;
        }
    }

    static int fail(int depth) {
        if (depth == 0) throw new IllegalStateException();
        return fail(depth - 1) + 1;
    }

    static long exceptions() {
        long caught = 0;
        for (int i = 0; i < 300; i++) {
            try {
                caught += i % 2 == 0 ? fail(i % 8) : 1 / (i % 3);
            } catch (IllegalStateException | ArithmeticException expected) {
                caught++;
            }
        }
        return caught;
    }

    static final Object[] kept = new Object[1 << 16];

    static long garbage() {
        long x = 0;
        for (int i = 0; i < kept.length; i++) {
            kept[i] = new long[i % 64];
            x += i;
        }
        return x;
    }

    static long threads() throws Exception {
        long[] total = {0};
        List<Thread> workers = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            workers.add(new Thread(() -> {
                for (int turn = 0; turn < 200; turn++)
                    synchronized (total) { total[0] += churn(turn, 100); }
            }, "a worker with a long name"));
            workers.get(i).start();
        }
        for (Thread worker : workers) worker.join();
        return total[0];
    }

    static long once(String moment) throws Throwable {
        switch (moment) {
        case "dispatch": return dispatch();
        case "intrinsics": return intrinsics();
        case "replacement": return replacement();
        case "unloading": return unloading();
        case "redefinition": return redefinition();
        case "handles": return handles();
        case "reflection": return reflection();
        case "lambdas": return lambdas();
        case "recursion": return recursion();
        case "overflow": return overflow();
        case "exceptions": return exceptions();
        case "garbage": return garbage();
        case "threads": return threads();
        default: throw new IllegalArgumentException(moment);
        }
    }

    /** Some moments leave nearly all of their work to other threads. */
    static double cpu() {
        return (3 * ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() +
                ((com.sun.management.OperatingSystemMXBean)
                     ManagementFactory.getOperatingSystemMXBean()).getProcessCpuTime()) / 4e9;
    }

    public static void main(String[] arguments) throws Throwable {
        for (int i = 1; i < arguments.length; i++) {
            long first = once(arguments[i]);
            for (double end = cpu() + Double.parseDouble(arguments[0]); cpu() < end; )
                if (once(arguments[i]) != first) throw new AssertionError(arguments[i]);
            System.out.println(arguments[i] + " " + first);
        }
    }
}
