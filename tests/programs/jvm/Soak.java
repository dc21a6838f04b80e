import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** Soak SECONDS: all the Moments at once, in threads that come and go. Needs Moments as an agent. */
public class Soak {
    static final String[] MOMENTS = ("dispatch intrinsics replacement unloading redefinition handles "
        + "reflection lambdas recursion overflow exceptions garbage threads").split(" ");
    static final Map<String, Long> results = new ConcurrentHashMap<>();

    static void tour(int first) {
        try {
            for (int i = 0; i < MOMENTS.length; i++) {
                String moment = MOMENTS[(first + i) % MOMENTS.length];
                long result = Moments.once(moment);
                if (results.computeIfAbsent(moment, key -> result) != result)
                    throw new AssertionError(moment);
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }

    /** A virtual thread, where the JDK has them. */
    static Thread startLight(Runnable work) throws Exception {
        try {
            return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class)
                .invoke(null, work);
        } catch (NoSuchMethodException older) {
            Thread thread = new Thread(work);
            thread.start();
            return thread;
        }
    }

    public static void main(String[] arguments) throws Exception {
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1000000000L;
        do {
            Thread heavy = new Thread(() -> tour(0));
            heavy.start();
            Thread light = startLight(() -> tour(6));
            heavy.join();
            light.join();
        } while (System.nanoTime() < end);
        System.out.println(new TreeMap<>(results));
    }
}
