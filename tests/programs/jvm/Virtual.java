import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Virtual threads that yield at the bottom of a deep stack. Usage: Virtual ROUNDS */
public class Virtual {
    static long work(long x) {
        for (int i = 0; i < 20000; i++) x = (x * 31 + i) % 1000003;
        return x;
    }

    static long inner(long x) {
        for (int turn = 0; turn < 10; turn++) {
            Thread.yield();
            x = work(x);
        }
        return x;
    }

    /** Some of its arguments travel on the stack. */
    static long descend(int depth, long a, long b, long c, long d, long e, long f, long g) {
        return depth == 0 ? inner(a + g) : descend(depth - 1, b, c, d, e, f, g, a) + 1;
    }

    static long outer(long x) { return descend(40, x, 2, 3, 4, 5, 6, 7); }

    public static void main(String[] arguments) throws Exception {
        AtomicLong total = new AtomicLong();
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--) {
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < 20; i++)
                threads.add(Thread.startVirtualThread(() -> total.addAndGet(outer(1))));
            if (round % 8 == 0) System.gc();
            for (Thread thread : threads) thread.join();
        }
        System.out.println(total);
    }
}
