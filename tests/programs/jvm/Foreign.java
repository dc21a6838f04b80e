import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** Java calls libc's qsort, which calls Java, without JNI. Usage: Foreign ROUNDS */
public class Foreign {
    static int compare(MemorySegment left, MemorySegment right) {
        return Integer.compare(left.get(ValueLayout.JAVA_INT, 0), right.get(ValueLayout.JAVA_INT, 0));
    }

    static int sort(MethodHandle qsort, MemorySegment comparator, MemorySegment numbers)
            throws Throwable {
        long count = numbers.byteSize() / 4;
        for (int i = 0; i < count; i++) numbers.setAtIndex(ValueLayout.JAVA_INT, i, i * 7919 % 10007);
        qsort.invokeExact(numbers, count, 4L, comparator);
        return numbers.getAtIndex(ValueLayout.JAVA_INT, count / 2);
    }

    public static void main(String[] arguments) throws Throwable {
        Linker linker = Linker.nativeLinker();
        var number = ValueLayout.ADDRESS.withTargetLayout(ValueLayout.JAVA_INT);
        var comparison = FunctionDescriptor.of(ValueLayout.JAVA_INT, number, number);
        MethodHandle compare =
            MethodHandles.lookup().findStatic(Foreign.class, "compare", comparison.toMethodType());
        MethodHandle qsort = linker.downcallHandle(linker.defaultLookup().find("qsort").get(),
            FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.JAVA_LONG,
                                      ValueLayout.JAVA_LONG, ValueLayout.ADDRESS));
        MemorySegment comparator = linker.upcallStub(compare, comparison, Arena.global());
        MemorySegment numbers = Arena.global().allocate(4000, 4);
        long total = 0;
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--)
            total += sort(qsort, comparator, numbers);
        System.out.println(total);
    }
}
