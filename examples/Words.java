import java.util.*;

class Words {
    static List<String> distinct(List<String> words) {
        List<String> seen = new ArrayList<>();
        for (String word : words) {
            String lower = word.toLowerCase();
            if (!seen.contains(lower))
                seen.add(lower);
        }
        return seen;
    }

    public static void main(String[] args) {
        Random random = new Random(1);
        List<String> words = new ArrayList<>();
        for (int i = 0; i < 150_000; i++)
            words.add("Word" + random.nextInt(10_000));
        System.out.println(distinct(words).size());
    }
}
