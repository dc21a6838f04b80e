import java.util.Random;
import java.util.regex.Pattern;
import java.util.zip.Deflater;

/** Censors a log in Java and compresses it in C, for `make demo`. */
public class Archive {
    static final Pattern CARD = Pattern.compile("[0-9]{4}-[0-9]{4}");

    static String write(Random random) {
        StringBuilder log = new StringBuilder();
        for (int line = 0; line < 20000; line++)
            log.append("order ").append(line).append(" paid with ")
               .append(random.nextInt(10000)).append('-').append(random.nextInt(10000)).append('\n');
        return log.toString();
    }

    static String censor(String log) {
        return CARD.matcher(log).replaceAll("****");
    }

    static int compress(String log) {
        Deflater deflater = new Deflater(Deflater.BEST_COMPRESSION);
        deflater.setInput(log.getBytes());
        deflater.finish();
        int size = deflater.deflate(new byte[log.length()]);
        deflater.end();
        return size;
    }

    public static void main(String[] arguments) {
        Random random = new Random(1);
        long size = 0;
        for (int day = 0; day < 30; day++)
            size += compress(censor(write(random)));
        System.out.println(size + " bytes");
    }
}
