/** Divides by zero and follows null on purpose, in code that is hot enough to be compiled. */
public class Divide {
    static int share(int whole, int parts, int[] bonus) {
        try {
            return whole / parts + bonus[0];
        } catch (ArithmeticException | NullPointerException expected) {
            return 1;
        }
    }

    public static void main(String[] arguments) {
        int[] bonus = {2};
        long sum = 0;
        for (int i = 0; i < 300_000; i++)
            sum += share(i, i % 1000, i % 1001 == 0 ? null : bonus);
        System.out.println(sum);
    }
}
