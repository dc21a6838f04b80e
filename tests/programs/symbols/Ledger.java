package shop.books;

import java.math.BigInteger;

/** Spends its time on one line of its own, and below that in the JDK. */
public class Ledger {
    static BigInteger balance(int years) {
        BigInteger sum = BigInteger.ONE;
        for (int year = 0; year < years; year++)
            sum = sum.multiply(BigInteger.valueOf(year + 2)); // the compounding line
        return sum;
    }

    public static void main(String[] arguments) {
        var threads = java.lang.management.ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + 300_000_000L;
        while (threads.getCurrentThreadCpuTime() < end)
            balance(3000);
    }
}
