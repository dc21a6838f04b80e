/** Calls one native method, often enough to be compiled. */
public class Native {
    static native int answer();

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        long sum = 0;
        for (int i = 0; i < 30_000; i++)
            sum += answer();
        System.out.println(sum);
    }
}
